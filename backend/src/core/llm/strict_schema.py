"""JSON Schemas in the subset that providers can enforce."""

import re
from typing import Any

_KEPT = {"type", "title", "description", "enum", "const", "required", "$ref"}
# Providers differ on these. The reply is checked against the whole schema afterwards.
_DROPPED = {
    "$schema", "default", "examples", "format", "pattern", "minLength", "maxLength", "minimum",
    "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems",
    "uniqueItems",
}  # fmt: skip
_DEFINITION = re.compile(r"#(/\$defs/[^/]+)?")


class _NotStrictError(Exception):
    pass


def strict_schema(schema: dict[str, Any], *, allow_optional: bool) -> dict[str, Any] | None:
    """The schema with its objects closed and its bounds left out, or None if it cannot be."""
    try:
        return _convert(schema, allow_optional)
    except _NotStrictError:
        return None


def _convert(node: Any, allow_optional: bool) -> dict[str, Any]:
    if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "$ref"}:
        raise _NotStrictError
    if _is_refused(node):
        raise _NotStrictError
    if "$ref" in node and "$defs" not in node:
        return {"$ref": node["$ref"]}  # OpenAI allows nothing beside it.
    result: dict[str, Any] = {}
    for key, value in node.items():
        if key in ("properties", "$defs"):
            result[key] = {name: _convert(part, allow_optional) for name, part in value.items()}
        elif key == "items":
            result[key] = _convert(value, allow_optional)
        elif key == "anyOf":
            result[key] = [_convert(part, allow_optional) for part in value]
        elif key in _KEPT:
            result[key] = value
        elif key not in _DROPPED and (key, value) != ("additionalProperties", False):
            raise _NotStrictError
    types = node.get("type", ())
    if "array" in types and "items" not in node:
        raise _NotStrictError
    if "object" in types:
        fields = set(node.get("properties", ()))
        if not fields or not (allow_optional or fields == set(node.get("required", ()))):
            raise _NotStrictError
        result["additionalProperties"] = False
    return result


def _is_refused(node: dict[str, Any]) -> bool:
    """OpenAI follows no other reference. Anthropic takes no choice beside a type, and only plain
    values in an enum."""
    values = [*node.get("enum", ()), node.get("const")]
    return (
        not _DEFINITION.fullmatch(str(node.get("$ref", "#")))
        or ("anyOf" in node and bool(node.keys() & {"type", "properties"}))
        or any(isinstance(value, list | dict) for value in values)
    )
