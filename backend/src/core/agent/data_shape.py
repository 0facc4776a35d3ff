"""The shape of a typed result: a JSON Schema, and where this process has it, the Python type."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import (
    AfterValidator,
    BaseModel,
    PlainSerializer,
    PydanticUndefinedAnnotation,
    PydanticUserError,
    RootModel,
    TypeAdapter,
    ValidationError,
    WrapSerializer,
    WrapValidator,
    create_model,
)

from ..config.schema import describe_faults
from ..errors import ModelOutputError, UsageError
from ..llm.call import schema_of
from ..util.hashing import canonical_json
from ..util.json_schema import checked_schema, embedded, schema_check
from .replies import Organized

_MAX_KNOWN = 256
_known_types: dict[tuple[str, str], Any] = {}
"""The types that this process has been given, by name and schema."""


class Data(NamedTuple):
    json: Any
    output: Any
    """As the Python type, if there is one."""


@dataclass(frozen=True)
class DataShape:
    text: str
    """The JSON Schema. As text it keeps the order of its fields, which a model writes in."""
    reply: type[Organized]
    """Reads a reply to the user that has such `data`."""
    reply_schema: dict[str, Any]
    bare: type[RootModel[Any]] | None = None
    """Reads the data alone. The packaged scenarios' shapes are never asked for alone."""
    is_optional: bool = False


def data_in(value: Any) -> Data | None:
    """From a reply that a `DataShape` has read, or from one of the packaged shapes."""
    value = dict(value)["data"] if isinstance(value, Organized) else value
    if isinstance(value, BaseModel):
        return Data(dumped := value.model_dump(mode="json"), dumped)
    return value


@cache
def packaged_shape(shape: type[BaseModel]) -> DataShape:
    reply = create_model("Organized", __base__=Organized, data=(shape, ...))
    return DataShape(canonical_json(schema_of(shape)), reply, schema_of(reply))


@lru_cache(maxsize=_MAX_KNOWN)
def shape_of(text: str, python_type: Any = None) -> DataShape:
    schema = json.loads(text)
    read = AfterValidator(_reader(schema, python_type))
    data: Any = Annotated[Any, read, PlainSerializer(lambda value: value.json)]
    inner, definitions = embedded(schema)
    outer = schema_of(Organized)
    reply_schema = outer | {
        "properties": outer["properties"] | {"data": inner},
        "required": [*outer["required"], "data"],
        **({"$defs": definitions} if definitions else {}),
    }
    reply = create_model("Organized", __base__=Organized, data=(data, ...))
    return DataShape(text, reply, reply_schema, RootModel[data])


def or_none(shape: DataShape) -> DataShape:
    """For a reply whose `data` may be null."""
    fields = shape.reply_schema["properties"]
    nullable = fields | {"data": {"anyOf": [fields["data"], {"type": "null"}]}}
    schema = shape.reply_schema | {"properties": nullable}
    return replace(
        shape, reply=_with_optional_data(shape.reply), reply_schema=schema, is_optional=True
    )


@lru_cache(maxsize=_MAX_KNOWN)
def _with_optional_data(reply: type[Organized]) -> type[Organized]:
    data: Any = reply.model_fields["data"].rebuild_annotation()
    unless_none = WrapValidator(lambda value, read: None if value is None else read(value))
    as_json = WrapSerializer(lambda value, write: None if value is None else write(value))
    optional: Any = Annotated[data, unless_none, as_json]
    return create_model("Organized", __base__=Organized, data=(optional, None))


def described(output_type: Any) -> tuple[str, str | None]:
    """What a run stores of an `output_type`: its schema as text, and the name of a Python type."""
    if isinstance(output_type, Mapping):
        try:
            return checked_schema(output_type), None
        except ValueError as error:
            raise UsageError(f"The output's JSON Schema {error}") from None
    text, name = _schema_of_type(output_type), _name_of(output_type)
    if len(_known_types) >= _MAX_KNOWN and (name, text) not in _known_types:
        del _known_types[next(iter(_known_types))]
    _known_types[name, text] = output_type
    return text, name


def python_type_of(request: Mapping[str, Any], given: Any) -> Any:
    """The type that a run began with: the one given, or else one of the same name and schema that
    this process already has. Nothing is imported on a row's word. None if there is no such type."""
    if given is not None and not isinstance(given, Mapping):
        return given
    if not (name := request.get("output_type")):
        return None
    if known := _known_types.get((name, request["output_schema"])):
        return known
    same = (kind for kind in _classes_named(name) if _has_schema(kind, request["output_schema"]))
    return next(same, None)


def output_of(data: Any, python_type: Any) -> Any:
    """Stored data as the Python type."""
    if data is None or python_type is None:
        return data
    try:
        return _adapter(python_type).validate_json(json.dumps(data))
    except ValidationError as error:
        raise ModelOutputError(
            f"The run's data is not a valid {_name_of(python_type).partition(':')[2]}: "
            f"{describe_faults(error)}"
        ) from None


def _reader(schema: dict[str, Any], python_type: Any) -> Callable[[Any], Data]:
    check = schema_check(schema)

    def read(value: Any) -> Data:
        if python_type is None:
            return Data(check(value), value)
        adapter = _adapter(python_type)
        try:
            output = adapter.validate_json(json.dumps(value))
        except ValidationError as error:
            # The schema's words come first, so that a process without the type asks the same.
            check(value)
            raise ValueError(describe_faults(error)) from None
        return Data(
            adapter.dump_python(output, mode="json", by_alias=True, round_trip=True), output
        )

    return read


@lru_cache(maxsize=_MAX_KNOWN)
def _adapter(python_type: Any) -> TypeAdapter[Any]:
    return TypeAdapter(python_type)


@lru_cache(maxsize=_MAX_KNOWN)
def _schema_text(python_type: Any) -> str:
    return json.dumps(_adapter(python_type).json_schema(), ensure_ascii=False)


def _schema_of_type(python_type: Any) -> str:
    try:
        if isinstance(python_type, str | BaseModel):
            raise TypeError("it is a value, and not a type")
        return _schema_text(python_type)
    except (TypeError, PydanticUserError, PydanticUndefinedAnnotation) as error:
        reason = str(error).partition("\n")[0].partition(". Set ")[0]
        raise UsageError(
            "output_type must be a pydantic model, a dataclass, another type that pydantic knows, "
            f"or a JSON Schema: {reason}"
        ) from None


def _has_schema(kind: type, text: str) -> bool:
    try:
        return _schema_of_type(kind) == text
    except UsageError:
        return False


def _name_of(python_type: Any) -> str:
    if isinstance(python_type, type):
        return f"{python_type.__module__}:{python_type.__qualname__}"
    return f":{python_type!r}"


def _classes_named(name: str) -> Iterator[type]:
    """A script's classes are in `__main__`, and under its own name where a worker imports it."""
    module, _, path = name.partition(":")
    names = list(sys.modules) if module == "__main__" else [module, "__main__"]
    for found in map(sys.modules.get, names):
        for part in path.split("."):
            found = getattr(found, "__dict__", {}).get(part)
        if isinstance(found, type):
            yield found
