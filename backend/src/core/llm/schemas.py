"""JSON Schemas in the subset that providers can enforce."""

import json
import re
from typing import Any

# MERGED from llm.strict_schema: JSON Schemas in the subset that providers can enforce.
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


# MERGED from llm.plain_schema: A tool's JSON Schema, cut down to the keywords that every provider takes. It only guides the model: arguments are still checked against the whole schema.
Schema = dict[str, Any]

_MAX_NODES = 2000
"""Writing references out can multiply a schema's size. Past this, they are left as bare types."""
_MAX_DEPTH = 20
_SAID_IN_WORDS = (
    "enum", "default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum",
    "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems",
)  # fmt: skip
_NULL = {"type": "null"}
_TYPE_OF = {bool: "boolean", int: "integer", float: "number"}


def plain_schema(schema: Schema) -> Schema:
    """An object with no references, and no choice at its top. Bounds move into descriptions."""
    plain = _Writer(schema).write(schema | {"type": "object"}, (), 0)
    return {"properties": {}} | plain


class _Writer:
    def __init__(self, root: Schema) -> None:
        self._root, self._nodes = root, 0

    def write(self, given: Any, within: tuple[str, ...], depth: int) -> Schema:
        node, within = self._joined(given, within, depth)
        options = [o for o in (*node.get("anyOf", ()), *node.get("oneOf", ())) if o != _NULL]
        kinds = node.get("type") or []
        kinds = [kinds] if isinstance(kinds, str) else [kind for kind in kinds if kind != "null"]
        rest = {name: value for name, value in node.items() if name not in ("anyOf", "oneOf")}
        if depth < _MAX_DEPTH and options and (kinds == ["object"] or "properties" in node):
            # Any option's fields may be given, so none of them is required.
            for option in options:
                fields = self._joined(option, within, depth)[0].get("properties", {})
                rest["properties"] = fields | rest.get("properties", {})
        elif depth < _MAX_DEPTH and len(options) == 1:
            return self.write(rest | {"allOf": options}, within, depth + 1)
        elif depth < _MAX_DEPTH and (options or len(kinds) > 1):
            shared = {"type": kinds} if kinds else {}
            choices = [shared | option for option in options if isinstance(option, dict)]
            choices = choices or [rest | {"type": kind, "description": ""} for kind in kinds]
            written = [self.write(choice, within, depth + 1) for choice in choices]
            return _described({"anyOf": written}, rest)
        return self._typed(rest, kinds, within, depth)

    def _typed(self, node: Schema, kinds: list[str], within: tuple[str, ...], depth: int) -> Schema:
        if "const" in node:
            node["enum"] = [node["const"]]
        values = [value for value in node.get("enum", ()) if value is not None]
        guessed = _TYPE_OF.get(type(values[0]), "string") if values else "string"
        kind = kinds[0] if kinds else "object" if "properties" in node else guessed
        plain: Schema = {"type": kind}
        if values and all(isinstance(value, str) for value in values):
            plain["enum"], node["enum"] = values, None
        if kind == "array":
            items = node.get("prefixItems") or node.get("items")
            items = {"anyOf": items} if isinstance(items, list) else items
            plain["items"] = self.write(items if depth < _MAX_DEPTH else {}, within, depth + 1)
        if kind == "object" and depth < _MAX_DEPTH and (fields := node.get("properties")):
            plain["properties"] = {n: self.write(f, within, depth + 1) for n, f in fields.items()}
            if required := [name for name in node.get("required", ()) if name in fields]:
                plain["required"] = required
        return _described(plain, node)

    def _joined(
        self, given: Any, within: tuple[str, ...], depth: int
    ) -> tuple[Schema, tuple[str, ...]]:
        """The node with its `$ref` and `allOf` merged in, and the references that it is inside."""
        self._nodes += 1
        node = dict(given) if isinstance(given, dict) else {}
        parts = list(node.pop("allOf", ()))
        if isinstance(reference := node.pop("$ref", None), str):
            target = self._find(reference)
            if reference in within or self._nodes > _MAX_NODES:
                target = {"type": target.get("type", "object")}
            parts.append(target)
            within = (*within, reference)
        for part in parts if depth < _MAX_DEPTH else ():
            part, within = self._joined(part, within, depth + 1)
            node = _merged(part, node)
        return node, within

    def _find(self, reference: str) -> Schema:
        found: Any = self._root if reference.startswith("#") else {}
        for step in reference.split("/")[1:]:
            if isinstance(found, list):
                found = {str(index): item for index, item in enumerate(found)}
            name = step.replace("~1", "/").replace("~0", "~")
            found = found.get(name) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}


def _merged(under: Schema, over: Schema) -> Schema:
    fields = under.get("properties", {}) | over.get("properties", {})
    required = list(dict.fromkeys([*under.get("required", ()), *over.get("required", ())]))
    return under | over | ({"properties": fields, "required": required} if fields else {})


def _described(plain: Schema, node: Schema) -> Schema:
    bounds = {name: node[name] for name in _SAID_IN_WORDS if node.get(name) is not None}
    said = (node.get("description"), bounds and json.dumps(bounds, ensure_ascii=False))
    text = " ".join(part for part in said if isinstance(part, str) and part)
    return plain | {"description": text} if text else plain
