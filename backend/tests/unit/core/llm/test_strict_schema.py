from typing import Any

import pytest
from pydantic import BaseModel, Field, create_model

from core.llm.structured import strict_schema


class Line(BaseModel):
    default: int = Field(ge=0)


def schema_of(kind, default=...):
    return create_model("Order", value=(kind, default)).model_json_schema()


def test_nested_objects_are_closed_and_lose_only_their_bounds():
    strict = strict_schema(schema_of(list[Line] | None), allow_optional=False)
    assert strict["additionalProperties"] is False
    assert strict["$defs"]["Line"] == {
        "title": "Line",
        "type": "object",
        "properties": {"default": {"title": "Default", "type": "integer"}},
        "required": ["default"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize("kind", [dict, dict[str, int], Any, list, tuple[int, str]])
def test_open_shapes_do_not_qualify(kind):
    assert strict_schema(schema_of(kind), allow_optional=True) is None


def test_optional_fields_qualify_only_where_allowed():
    assert strict_schema(schema_of(int, 1), allow_optional=False) is None
    assert "value" in strict_schema(schema_of(int, 1), allow_optional=True)["properties"]


@pytest.mark.parametrize(
    "field",
    [
        {"$ref": "#/properties/other"},
        {"type": "string", "anyOf": [{"type": "string", "const": "a"}]},
        {"type": "array", "items": {"type": "integer"}, "enum": [[1, 2]]},
    ],
)
def test_what_a_provider_would_refuse_does_not_qualify(field):
    schema = {"type": "object", "properties": {"value": field}, "required": ["value"]}
    assert strict_schema(schema, allow_optional=True) is None
