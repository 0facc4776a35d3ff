"""A tool, whatever it was made from."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar, overload

from ..config.hashing import digest
from ..errors import UsageError
from .signatures import Arguments, from_crewai_tool, from_function

F = TypeVar("F")
"""To a type checker a tool is what it was made from, as it can be called in the same way."""

DEFAULT_TIMEOUT = 60.0
DEFAULT_MAX_OUTPUT_CHARS = 20_000

ApprovalCheck = Callable[[Arguments], bool | Awaitable[bool]]


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
    function: Callable[..., Any]
    check: Callable[[Arguments], Arguments]
    """Turns the model's arguments into the function's, or raises ValueError."""
    approval: bool | ApprovalCheck = False
    idempotent: bool = False
    timeout: float | None = None
    max_output_chars: int | None = None
    python_name: str = ""
    """Of a CrewAI tool's class or function, by which its project may know it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """A decorated function stays callable by the host's own code."""
        return self.function(*args, **kwargs)

    @cached_property
    def wire_name(self) -> str:
        """Providers take only ASCII. A hash keeps apart names that lose their other letters."""
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", self.name):
            return self.name
        words = "_".join(re.findall(r"[a-z0-9]+", self.name.lower().replace("'", "")))
        if self.name.isascii() and re.fullmatch(r"[a-z]\w{0,63}", words):
            return words
        return "_".join(filter(None, ("tool", words[:40], digest(self.name)[:8])))

    @cached_property
    def declaration(self) -> dict[str, Any]:
        """What a model is told."""
        described = self.description or ("" if self.name == self.wire_name else self.name)
        if described != self.name and not self.name.isascii():
            described = f"{self.name}: {described}"
        return {"name": self.wire_name, "description": described, "parameters": self.parameters}


@overload
def tool(
    function: F,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    approval: bool | ApprovalCheck = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> F: ...


@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    approval: bool | ApprovalCheck = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> Callable[[F], F]: ...


def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    approval: bool | ApprovalCheck = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> Any:
    """Give a function (sync or async) or a CrewAI tool its rules. It also works as a decorator.

    `approval` pauses the run for a person: always, or when a function of the arguments returns
    anything but False, or raises. An `idempotent` tool may be run again after a crash.
    """
    if timeout is not None and not timeout > 0:
        raise UsageError(f"A tool's timeout must be a positive number of seconds, not {timeout}.")
    rules = {
        "name": name,
        "description": description,
        "approval": approval,
        "idempotent": idempotent,
        "timeout": timeout,
    }
    if function is None:
        return partial(tool, **rules)
    return replace(as_tool(function), **{rule: value for rule, value in rules.items() if value})


def as_tool(source: Any) -> Tool:
    if isinstance(source, Tool):
        return source
    if not inspect.isclass(source) and hasattr(source, "args_schema") and hasattr(source, "run"):
        made_from = getattr(source, "func", None) or type(source)
        return Tool(*from_crewai_tool(source), python_name=getattr(made_from, "__name__", ""))
    if callable(source) and not inspect.isclass(source):
        return Tool(*from_function(source))
    hint = " Pass an instance, not the class." if inspect.isclass(source) else ""
    raise UsageError(f"A tool is a function or a CrewAI tool, and {source!r} is neither.{hint}")
