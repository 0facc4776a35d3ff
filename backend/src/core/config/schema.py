"""Check a YAML document against a pydantic model, and describe each error with its likely fix."""

import copy
import json
from collections.abc import Iterable
from functools import cache
from types import UnionType
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)
from pydantic_core import ErrorDetails
from rapidfuzz import fuzz, process

from ..errors import ConfigError, Problem
from ..util.json_schema import checked_schema
from .yaml_reader import Key, YamlDocument

T = TypeVar("T")

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def _schema_as_text(value: Any) -> str:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = json.loads(value)
    if not isinstance(value, dict):
        raise ValueError('must be a JSON Schema, with "type: object" and so on indented under it.')
    return checked_schema(value)


SchemaText = Annotated[str, BeforeValidator(_schema_as_text, json_schema_input_type=dict[str, Any])]
"""A JSON Schema. It is kept as text, since a stored mapping loses the order of its keys."""


class Section(BaseModel):
    """A part of a YAML file. Attribute docstrings become the JSON Schema's descriptions."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        allow_inf_nan=False,
        defer_build=True,  # most are only ever checked as part of a file
    )


def suggest(word: str, choices: Iterable[str]) -> str:
    """`Did you mean "x"?` for the nearest choice, else the choices; with a leading space."""
    known = list(choices)
    near = process.extractOne(word, known, scorer=fuzz.ratio, processor=str.lower, score_cutoff=60)
    if near:
        return f' Did you mean "{near[0]}"?'
    more = ", ..." if len(known) > 20 else ""
    return f" Choose from: {', '.join(known[:20])}{more}." if known else ""


def describe_faults(error: ValidationError) -> str:
    """The errors in one line, for a model that must correct its reply or its arguments."""
    faults = error.errors(include_input=False)[:5]
    return "; ".join(f"{'.'.join(map(str, f['loc'])) or 'the value'}: {f['msg']}" for f in faults)


def load(document: YamlDocument, shape: type[T]) -> T:
    """Validate a file that stands alone, raising with all of its problems."""
    value = validate(document, shape)
    if value is None or document.problems:
        raise ConfigError(sorted(document.problems, key=lambda problem: problem.line))
    return value


def validate(
    document: YamlDocument, shape: type[T], at: Key = (), unknown: list[Problem] | None = None
) -> T | None:
    """Validate the value at `at`, adding its faults to `document.problems`.

    Unknown keys go to `unknown` if that is given. They are left out of the result, so that
    further checks can go on; after any other fault the result is None.
    """
    if not document.readable:
        return None
    holder = [copy.deepcopy(_descend(document.data, at))]
    if holder[0] is None and not at:
        holder[0] = {}
    faults: dict[Key, str] = {}
    while True:
        try:
            return _adapter(shape).validate_python(holder[0])
        except ValidationError as error:
            errors = error.errors()
        repaired = False
        for fault in errors:
            inner = _data_key(holder[0], fault)
            key, (*parents, last) = (*at, *inner), (0, *inner)
            if fault["type"] == "extra_forbidden":
                message = f'unknown key "{last}".{suggest(str(last), _fields(shape, inner[:-1]))}'
                found = document.problems if unknown is None else unknown
                if last in (parent := _descend(holder, tuple(parents))):
                    found.append(document.problem(key, message))
                    del parent[last]
                    repaired = True
            elif fault["type"] == "string_type" and key in document.spellings:
                parent = _descend(holder, tuple(parents))
                repaired = repaired or parent[last] != document.spellings[key]
                parent[last] = document.spellings[key]
            elif fault["type"] != "too_short" or not fault["input"]:  # else an item has the error
                faults.setdefault(key, _describe(fault))
        if not repaired:
            break
        faults.clear()
    for key, message in faults.items():
        document.report(key, message)
    return None


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


def _descend(data: Any, key: Key) -> Any:
    for part in key:
        data = data[part]
    return data


def _data_key(data: Any, fault: ErrorDetails) -> Key:
    """The fault's place in the data, without the labels that pydantic gives to union members."""
    key: list[str | int] = []
    for part in fault["loc"]:
        in_list = isinstance(data, list) and isinstance(part, int) and part < len(data)
        if in_list or (isinstance(data, dict) and part in data):
            key.append(part)
            data = _descend(data, (part,))
    return (*key, fault["loc"][-1]) if fault["type"] == "missing" else tuple(key)


def _fields(shape: Any, key: Key) -> list[str]:
    """The keys that the model allows at this place."""
    origin, arguments = get_origin(shape), get_args(shape)
    if origin is Annotated:
        return _fields(arguments[0], key)
    if origin in (Union, UnionType):
        return [name for member in arguments for name in _fields(member, key)]
    if isinstance(shape, type) and issubclass(shape, BaseModel):
        fields = {f.alias or name: f.annotation for name, f in shape.model_fields.items()}
        return _fields(fields.get(str(key[0])), key[1:]) if key else list(fields)
    if arguments and key:
        return _fields(arguments[0 if isinstance(key[0], int) else -1], key[1:])
    return []


def _describe(fault: ErrorDetails) -> str:
    kind, value = fault["type"], fault["input"]
    if kind == "missing":
        return f'is missing. Add "{fault["loc"][-1]}: ...".'
    if kind == "value_error":
        return fault["msg"].removeprefix("Value error, ")
    if value is None or kind == "string_too_short":
        return "is empty. Give it a value."
    if value == "None":
        return 'YAML reads None as the text "None". Remove the line, or write [] for an empty list.'
    if kind == "literal_error":
        choices = fault.get("ctx", {})["expected"].replace(" or ", ", ").split(", ")
        return f'cannot be "{value}".{suggest(str(value), (c.strip(chr(39)) for c in choices))}'
    if kind in ("tuple_type", "list_type"):
        example = f"[{value}]" if isinstance(value, str) and len(value) < 40 else "[a, b]"
        return f"must be a list, such as {example}."
    if kind in ("dict_type", "model_type"):
        return 'must hold indented "key: value" lines.'
    if kind == "string_type":
        return 'must be text. Quote it, or write ">" and put it on the lines below.'
    shown = f', not "{value}"' if isinstance(value, str | int | float) else ""
    return f"{fault['msg'].replace('Input should', 'must').split(', unable')[0]}{shown[:60]}."
