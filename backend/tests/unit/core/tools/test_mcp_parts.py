import base64
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import types

from core.tools.mcp.connection import result_text
from core.util.json_schema import schema_check


def text_of(*content, structured=None):
    blocks = [{"type": "text", "text": c} if isinstance(c, str) else c for c in content]
    return result_text(types.CallToolResult(content=blocks, structuredContent=structured))


@given(st.dictionaries(st.text(), st.none() | st.integers() | st.text()))
def test_structured_content_is_given_exactly_once(value):
    assert json.loads(text_of(structured=value)) == value
    assert json.loads(text_of(json.dumps(value, indent=2), structured=value)) == value


def test_structured_content_is_added_only_where_the_text_lacks_it():
    assert text_of("2 found", structured={"ids": [4, 5]}) == '2 found\n{"ids": [4, 5]}'
    assert text_of("4", "5", structured={"result": [4, 5]}) == "4\n5"
    assert text_of(structured={"result": []}) == '{"result": []}'


@given(st.binary())
def test_binary_content_is_described(data):
    resource = {"uri": "file:///a.pdf", "blob": base64.b64encode(data).decode()}
    described = text_of({"type": "resource", "resource": resource})
    assert described == f"[file file:///a.pdf: unknown type, {len(data):,} bytes, not shown]"


def test_a_local_ref_is_followed_and_a_remote_one_is_not_fetched(model_server):
    check = schema_check(
        {
            "$defs": {"count": {"type": "integer"}},
            "properties": {"a": {"$ref": "#/$defs/count"}, "b": {"$ref": model_server.url}},
        }
    )
    with pytest.raises(ValueError, match="a: 'x' is not of type 'integer'"):
        check({"a": "x"})
    with pytest.raises(ValueError, match=r"\$ref"):
        check({"b": 1})
    assert model_server.most_in_flight == 0


def test_a_pattern_that_python_cannot_read_is_left_to_the_server():
    check = schema_check({"properties": {"a": {"pattern": r"^\p{L}+$"}, "b": {"pattern": "^x"}}})
    assert check({"a": "é"}) == {"a": "é"}
    with pytest.raises(ValueError, match="b: 'y' does not match"):
        check({"a": "é", "b": "y"})
