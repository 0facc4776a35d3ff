import functools
from datetime import date
from typing import Annotated

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from core.tools.builtin import calculator, current_time
from crewyard import ToolError, UsageError, run_context, tool


def book(json: Annotated[str, Field(description="Who")], day: date, nights: int = 1):
    """Book a room."""
    return json, day, nights


def test_a_function_is_described_and_its_arguments_converted():
    made = tool(book)
    assert (made.name, made.description) == ("book", "Book a room.")
    assert made.parameters["required"] == ["json", "day"]
    assert made.parameters["properties"]["json"] == {"type": "string", "description": "Who"}
    assert made(**made.check({"json": "a", "day": "2026-01-02"})) == ("a", date(2026, 1, 2), 1)
    with pytest.raises(ValueError, match="tenant_id"):
        made.check({"json": "a", "day": "2026-01-02", "tenant_id": "other"})


def test_what_the_host_binds_is_hidden_from_the_model():
    made = tool(functools.partial(book, nights=3))
    assert "nights" not in made.parameters["properties"]
    with pytest.raises(ValueError, match="nights"):
        made.check({"json": "a", "day": "2026-01-02", "nights": 9})


def test_as_a_decorator():
    @tool(approval=True, name="pay")
    def send(amount: int):
        return amount * 2

    assert (send.name, send.approval, send(2)) == ("pay", True, 4)
    assert tool(send, idempotent=True).approval is True


@given(st.text(min_size=1))
def test_any_name_has_an_ascii_form_that_providers_take(name):
    wire = tool(book, name=name).wire_name
    assert wire.isascii()
    assert wire.replace("-", "_").isidentifier()
    assert len(wire) <= 64


def test_what_cannot_be_a_tool():
    def takes_a_class(thing: UsageError): ...

    for source in (42, dict, takes_a_class):
        with pytest.raises(UsageError, match="tool"):
            tool(source)
    with pytest.raises(UsageError, match="only inside a tool"):
        run_context()


@pytest.mark.parametrize(
    ("expression", "value"), [("0.1 + 0.2", "0.3"), ("-(2 ** 10) / 4", "-256"), ("50 * 2", "100")]
)
def test_calculator(expression, value):
    assert calculator(expression) == value


@pytest.mark.parametrize(
    "expression", ["1/0", "9**9**9**9", "open('x')", "'a' * 9", "1 +", "(" * 400]
)
def test_calculator_refuses(expression):
    with pytest.raises(ToolError):
        calculator(expression)


def test_current_time():
    assert current_time("Asia/Shanghai").endswith("+08:00")
    with pytest.raises(ToolError, match="no time zone"):
        current_time("../etc/passwd")
