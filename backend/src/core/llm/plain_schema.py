"""A tool's JSON Schema, cut down to the keywords that every provider takes.

It only guides the model: arguments are still checked against the whole schema.
"""

import json
from typing import Any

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
