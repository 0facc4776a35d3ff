import json
from typing import Literal

from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from pydantic import BaseModel, Field

from core.llm.structured import plain_schema


class Part(BaseModel):
    kind: Literal["part"]
    parts: list["Part"] = []


class Order(BaseModel):
    count: int = Field(gt=0, description="How many.")
    part: Part | None = Field(default=None, description="Which.")
    either: Part | int
    size: Literal[1, 2]
    pair: tuple[int, int]
    title: list


def test_a_pydantic_schema():
    part = {
        "type": "object",
        "properties": {
            "kind": {"type": "string", "enum": ["part"]},
            "parts": {
                "type": "array",
                "items": {"type": "object"},
                "description": '{"default": []}',
            },
        },
        "required": ["kind"],
    }
    plain = plain_schema(Order.model_json_schema())
    assert plain["required"] == ["count", "either", "size", "pair", "title"]
    assert plain["properties"] == {
        "count": {"type": "integer", "description": 'How many. {"exclusiveMinimum": 0}'},
        "part": part | {"description": "Which."},
        "either": {"anyOf": [part, {"type": "integer"}]},
        "size": {"type": "integer", "description": '{"enum": [1, 2]}'},
        "pair": {
            "type": "array",
            "items": {"anyOf": [{"type": "integer"}] * 2},
            "description": '{"minItems": 2, "maxItems": 2}',
        },
        "title": {"type": "array", "items": {"type": "string"}},
    }


def test_a_choice_at_the_top_offers_every_field_and_requires_none():
    options = [{"properties": {name: {"type": "string"}}, "required": [name]} for name in "ab"]
    fields = {"a": {"type": "string"}, "b": {"type": "string"}}
    assert plain_schema({"oneOf": options}) == {"type": "object", "properties": fields}


def test_references_that_multiply_stay_small():
    levels = {
        str(n): {"properties": {name: {"$ref": f"#/$defs/{n + 1}"} for name in "abcd"}}
        for n in range(50)
    }
    assert len(json.dumps(plain_schema({"$ref": "#/$defs/0", "$defs": levels}))) < 200_000


LEAVES = st.sampled_from(
    [
        *(True, {}, {"type": "null"}, {"type": ["string", "integer", "null"]}, {"const": 1}),
        *({"enum": ["a", None]}, {"type": "array"}, {"type": "string", "pattern": "a"}),
        *({"$ref": place} for place in ("#", "#/properties/a", "#/anyOf/0", "other.json")),
    ]
)


def schemas(inner):
    several = st.lists(inner, min_size=1, max_size=3)
    keywords = dict.fromkeys(("anyOf", "oneOf", "allOf", "prefixItems"), several) | {
        "type": st.sampled_from(["object", "array", "string"]),
        "properties": st.dictionaries(st.sampled_from(["a", "type", "anyOf"]), inner),
        "required": st.just(["a"]),
        "items": inner,
    }
    return st.fixed_dictionaries({}, optional=keywords)


def nodes(node):
    yield node
    items = [node["items"]] if "items" in node else []
    for child in (*node.get("properties", {}).values(), *node.get("anyOf", ()), *items):
        yield from nodes(child)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(schemas(st.recursive(LEAVES, schemas, max_leaves=5)))
def test_any_schema_becomes_a_valid_one_in_the_subset(schema):
    plain = plain_schema(schema)
    Draft202012Validator.check_schema(plain)
    assert plain["type"] == "object"
    for node in nodes(plain):
        assert set(node) <= {
            "type",
            "anyOf",
            "description",
            "enum",
            "items",
            "properties",
            "required",
        }
        assert ("type" in node) != ("anyOf" in node)
        assert ("items" in node) == (node.get("type") == "array")
