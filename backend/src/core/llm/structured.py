"""Structured output: the JSON Schemas that a provider accepts, and the JSON that comes back."""

import bisect
import json
import re
from typing import Any

import jiter

Schema = dict[str, Any]

_STRICT_KEYWORDS = {"type", "title", "description", "enum", "const", "required", "$ref"}
# Providers differ on these. The reply is checked against the whole schema afterwards.
_DROPPED_KEYWORDS = {
    "$schema", "default", "examples", "format", "pattern", "minLength", "maxLength", "minimum",
    "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems", "maxItems",
    "uniqueItems",
}  # fmt: skip
_DEFINITION = re.compile(r"#(/\$defs/[^/]+)?")

_MAX_NODES = 2000
"""Writing references out can multiply a schema's size. Past this, they are left as bare types."""
_MAX_DEPTH = 20
_MOVED_TO_DESCRIPTION = (
    "enum", "default", "format", "pattern", "minimum", "maximum", "exclusiveMinimum",
    "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems",
)  # fmt: skip
_NULL = {"type": "null"}
_TYPE_OF = {bool: "boolean", int: "integer", float: "number"}

_STRING = r'"(?:[^"\\]++|\\.?)*+"?'
_STRINGS = re.compile(_STRING, re.DOTALL)
_TOKENS = re.compile(_STRING + r"|[{}\[\]]", re.DOTALL)
# A bracket that begins JSON, even faulty JSON, unlike those of {name}, [a link] or [0, 1).
_OPENING = re.compile(
    r"""\{\s*+(?:["'}]|\w++\s*+:|$)"""
    r"""|\[\s*+(?:[-\d][-+\d.,eE\s]*+)?(?:["{\[\]]|true|false|null|$)"""
)
_OBJECT_OPENING = re.compile(r'\{\s*+"')
_FENCE_BEFORE = re.compile(r"```(?:json)?\s*$", re.IGNORECASE)
_FENCED = re.compile(r"\s*+```(?:json)?+(.*)```\s*+", re.DOTALL | re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f]")


def strict_schema(schema: dict[str, Any], *, allow_optional: bool) -> dict[str, Any] | None:
    """The schema with its objects closed and its bounds left out, or None if it cannot be."""
    try:
        return _to_strict(schema, allow_optional)
    except _NotStrictError:
        return None


def plain_schema(schema: Schema) -> Schema:
    """Reduce a tool's schema to the keywords that every provider accepts.

    References are inlined and bounds move into descriptions. The result only guides the model:
    arguments are still checked against the whole schema.
    """
    plain = _SchemaSimplifier(schema).simplify(schema | {"type": "object"}, (), 0)
    return {"properties": {}} | plain


def extract_json(text: str) -> Any:
    """The JSON value in a reply. Of several, a fenced one wins, and then the longest.

    Raises ValueError if that value is faulty or cut short: no part of it is ever returned.
    """
    fenced = _FENCED.fullmatch(text)
    try:
        return _parse(fenced[1] if fenced else text)
    except ValueError:
        pass
    best, position = (False, 0, 0), 0
    while opening := _OPENING.search(text, position):
        start = opening.start()
        position = _end_of_value(text, start)
        in_fence = _FENCE_BEFORE.search(text, max(0, start - 32), start) is not None
        best = max(best, (in_fence, position - start, start))
    _, length, start = best
    if not length:
        raise ValueError("the reply holds no JSON")
    return _parse(_escape_controls(text[start : start + length]))


def partial_field(text: str, name: str) -> str:
    """The value so far of a top-level string field in an unfinished reply. It only ever grows."""
    opening = _OBJECT_OPENING.search(text)
    if not opening:
        return ""
    text = text[opening.start() :]
    if (fields := _parse_partial(text)) is None:
        # jiter refuses all of a faulty text, which would take back what has been streamed. So
        # raw line breaks are escaped, and the longest prefix that it accepts is used.
        text = _escape_controls(text)
        if (fields := _parse_partial(text)) is None:
            ends = range(1, len(text))
            valid = bisect.bisect(ends, False, key=lambda end: _parse_partial(text[:end]) is None)
            fields = _parse_partial(text[:valid]) or {}
    return value if isinstance(value := fields.get(name), str) else ""


class _NotStrictError(Exception):
    pass


def _to_strict(node: Any, allow_optional: bool) -> dict[str, Any]:
    if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "$ref"}:
        raise _NotStrictError
    if _is_refused(node):
        raise _NotStrictError
    if "$ref" in node and "$defs" not in node:
        return {"$ref": node["$ref"]}  # OpenAI allows no keyword beside a reference.
    result: dict[str, Any] = {}
    for key, value in node.items():
        if key in ("properties", "$defs"):
            result[key] = {name: _to_strict(part, allow_optional) for name, part in value.items()}
        elif key == "items":
            result[key] = _to_strict(value, allow_optional)
        elif key == "anyOf":
            result[key] = [_to_strict(part, allow_optional) for part in value]
        elif key in _STRICT_KEYWORDS:
            result[key] = value
        elif key not in _DROPPED_KEYWORDS and (key, value) != ("additionalProperties", False):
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
    """OpenAI follows references only into `$defs`. Anthropic accepts no `anyOf` beside a type,
    and only scalars in an enum."""
    values = [*node.get("enum", ()), node.get("const")]
    return (
        not _DEFINITION.fullmatch(str(node.get("$ref", "#")))
        or ("anyOf" in node and bool(node.keys() & {"type", "properties"}))
        or any(isinstance(value, list | dict) for value in values)
    )


class _SchemaSimplifier:
    def __init__(self, root: Schema) -> None:
        self._root, self._nodes = root, 0

    def simplify(self, given: Any, open_refs: tuple[str, ...], depth: int) -> Schema:
        node, open_refs = self._resolve(given, open_refs, depth)
        options = [o for o in (*node.get("anyOf", ()), *node.get("oneOf", ())) if o != _NULL]
        kinds = node.get("type") or []
        kinds = [kinds] if isinstance(kinds, str) else [kind for kind in kinds if kind != "null"]
        rest = {name: value for name, value in node.items() if name not in ("anyOf", "oneOf")}
        if depth < _MAX_DEPTH and options and (kinds == ["object"] or "properties" in node):
            # Any option's fields may be given, so none of them is required.
            for option in options:
                fields = self._resolve(option, open_refs, depth)[0].get("properties", {})
                rest["properties"] = fields | rest.get("properties", {})
        elif depth < _MAX_DEPTH and len(options) == 1:
            return self.simplify(rest | {"allOf": options}, open_refs, depth + 1)
        elif depth < _MAX_DEPTH and (options or len(kinds) > 1):
            shared = {"type": kinds} if kinds else {}
            choices = [shared | option for option in options if isinstance(option, dict)]
            choices = choices or [rest | {"type": kind, "description": ""} for kind in kinds]
            simplified = [self.simplify(choice, open_refs, depth + 1) for choice in choices]
            return _with_description({"anyOf": simplified}, rest)
        return self._typed(rest, kinds, open_refs, depth)

    def _typed(
        self, node: Schema, kinds: list[str], open_refs: tuple[str, ...], depth: int
    ) -> Schema:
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
            plain["items"] = self.simplify(
                items if depth < _MAX_DEPTH else {}, open_refs, depth + 1
            )
        if kind == "object" and depth < _MAX_DEPTH and (fields := node.get("properties")):
            plain["properties"] = {
                n: self.simplify(f, open_refs, depth + 1) for n, f in fields.items()
            }
            if required := [name for name in node.get("required", ()) if name in fields]:
                plain["required"] = required
        return _with_description(plain, node)

    def _resolve(
        self, given: Any, open_refs: tuple[str, ...], depth: int
    ) -> tuple[Schema, tuple[str, ...]]:
        """The node with its `$ref` and `allOf` merged in, and the references that it is inside."""
        self._nodes += 1
        node = dict(given) if isinstance(given, dict) else {}
        parts = list(node.pop("allOf", ()))
        if isinstance(reference := node.pop("$ref", None), str):
            target = self._find(reference)
            if reference in open_refs or self._nodes > _MAX_NODES:
                target = {"type": target.get("type", "object")}
            parts.append(target)
            open_refs = (*open_refs, reference)
        for part in parts if depth < _MAX_DEPTH else ():
            part, open_refs = self._resolve(part, open_refs, depth + 1)
            node = _merged(part, node)
        return node, open_refs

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


def _with_description(plain: Schema, node: Schema) -> Schema:
    bounds = {name: node[name] for name in _MOVED_TO_DESCRIPTION if node.get(name) is not None}
    parts = (node.get("description"), bounds and json.dumps(bounds, ensure_ascii=False))
    text = " ".join(part for part in parts if isinstance(part, str) and part)
    return plain | {"description": text} if text else plain


def _end_of_value(text: str, start: int) -> int:
    depth = 0
    for token in _TOKENS.finditer(text, start):
        depth += 0 if token[0][0] == '"' else 1 if token[0] in "{[" else -1
        if depth == 0:
            return token.end()
    raise ValueError("the JSON is not complete")


def _escape_controls(text: str) -> str:
    """Models often put real line breaks in a JSON string, and their meaning is not in doubt."""
    return _STRINGS.sub(
        lambda string: _CONTROL.sub(lambda c: f"\\u{ord(c[0]):04x}", string[0]), text
    )


def _parse(text: str) -> Any:
    return jiter.from_json(text.encode(errors="replace"), allow_inf_nan=False)


def _parse_partial(text: str) -> dict[str, Any] | None:
    """The object that the text begins, or None if it is faulty. A key may not be written twice."""
    data = text.encode(errors="replace")
    try:
        return jiter.from_json(data, partial_mode="trailing-strings", catch_duplicate_keys=True)
    except ValueError:
        return None
