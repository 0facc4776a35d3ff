"""Check values against a JSON Schema that a user or a server gave."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from typing import Any, cast

MAX_SCHEMA_CHARS = 100_000
_MAX_FAULT_CHARS = 300
# A few references that each lead to the next several times would take years to follow.
_MAX_REFERENCES = 50_000
_SCHEMA_MAPS = ("properties", "$defs", "definitions", "dependentSchemas")
_NOT_SCHEMAS = ("enum", "const", "default", "examples", "required")
_TYPE_KEYWORDS = {"type", "anyOf", "oneOf", "allOf", "enum", "$ref"}
_SLOW_KEYWORDS = {"patternProperties", "$dynamicRef", "$recursiveRef"}


def schema_check(schema: dict[str, Any]) -> Callable[[Any], Any]:
    """A function that returns its argument or raises ValueError, as this does for a bad schema."""
    from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    try:
        dialect = cast(Any, validators.validator_for(schema, default=Draft202012Validator))
        dialect.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise ValueError(_described(error)) from None
    except (TypeError, AttributeError, RecursionError):
        raise ValueError('it is nested too deeply, or its "$schema" is not text') from None
    followed = 0

    def reference(*given: Any) -> Iterator[Any]:
        nonlocal followed
        if (followed := followed + 1) > _MAX_REFERENCES:
            raise RecursionError
        yield from dialect.VALIDATORS["$ref"](*given)

    def pattern(_validator: Any, text: str, value: Any, _schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and (known := _compiled(text)) and not known.search(value):
            yield ValidationError(f"{value!r} does not match {text!r}")

    # With no registry of its own, jsonschema would download a remote $ref.
    own = {"pattern": pattern, "$ref": reference}
    root = {key: value for key, value in schema.items() if key != "$schema"}
    validator = validators.extend(dialect, own)(root, registry=Registry())

    def check(value: Any) -> Any:
        nonlocal followed
        followed = 0
        try:
            fault = best_match(validator.iter_errors(value))
        except (Unresolvable, RecursionError, re.error):
            raise ValueError("the schema has a $ref or pattern that cannot be used") from None
        if fault is not None:
            raise ValueError(_described(fault))
        return value

    return check


def checked_schema(schema: Mapping[str, Any]) -> str:
    """A user's schema for a result, as text. The ValueError's message follows the schema's name."""
    try:
        text = json.dumps(dict(schema), ensure_ascii=False, allow_nan=False)
        text.encode()
    except (TypeError, ValueError, RecursionError):
        raise ValueError("holds a value that JSON cannot, or is nested too deeply.") from None
    if len(text) > MAX_SCHEMA_CHARS:
        raise ValueError(f"is longer than {MAX_SCHEMA_CHARS:,} characters.")
    _require_usable(text)
    return text


def embedded(schema: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The schema as a part of another, and the `$defs` that the other must then have."""
    own = json.loads(json.dumps(schema))
    for node in _subschemas(own):
        if isinstance(target := node.get("$ref"), str):
            moved, count = re.subn(r"^#/(?:\$defs|definitions)/", "#/$defs/", target)
            node["$ref"] = moved if count else f"#/$defs/_data{target[1:]}"
    is_recursive = any("_data" in node.get("$ref", "") for node in _subschemas(own))
    definitions = own.pop("definitions", {}) | own.pop("$defs", {})
    own = {key: value for key, value in own.items() if key not in ("$schema", "$id")}
    if is_recursive:
        return {"$ref": "#/$defs/_data"}, definitions | {"_data": own}
    return own, definitions


@lru_cache(maxsize=64)
def _require_usable(text: str) -> None:
    schema = json.loads(text)
    try:
        schema_check(schema)
    except ValueError as error:
        raise ValueError(f"is not valid: {error}") from None
    if not schema.keys() & _TYPE_KEYWORDS:
        raise ValueError(
            'has no "type", so it would accept anything. Begin it with "type: object".'
        )
    for node in _subschemas(schema):
        if slow := node.keys() & (
            _SLOW_KEYWORDS if node is schema else {*_SLOW_KEYWORDS, "$schema"}
        ):
            raise ValueError(f'has "{min(slow)}", which is not supported there.')
        if "pattern" in node and not _compiled(node["pattern"]):
            raise ValueError(f"has the pattern {node['pattern']!r}, which is not in RE2's syntax.")
        if "$ref" in node and not _has_target(schema, node["$ref"]):
            raise ValueError(f'refers to "{node["$ref"]}", which is not a part of it.')


def _subschemas(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, list):
        for item in node:
            yield from _subschemas(item)
    elif isinstance(node, dict):
        yield node
        for key, value in node.items():
            if key not in _NOT_SCHEMAS:
                is_map = key in _SCHEMA_MAPS and isinstance(value, dict)
                yield from _subschemas(list(value.values()) if is_map else value)


def _has_target(schema: dict[str, Any], reference: Any) -> bool:
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference)
    except (Unresolvable, ValueError, TypeError, AttributeError):
        return False
    return reference == "#" or reference.startswith("#/")


def _compiled(pattern: str) -> Any:
    """RE2 takes linear time whatever the pattern. None for one that it lacks, as a look-ahead."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(re.sub(r"\\u([0-9a-fA-F]{4})", r"\\x{\1}", pattern), options)
    except (re2.error, TypeError):
        return None


def _described(fault: Any) -> str:
    place = ".".join(map(str, fault.absolute_path))
    # The message starts with the value, which may be long, and ends with what is wrong.
    return f"{place}: " * bool(place) + fault.message[-_MAX_FAULT_CHARS:]
