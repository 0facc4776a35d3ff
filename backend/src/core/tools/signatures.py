"""A tool's name, description, schema and argument check, read from Python."""

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from ..errors import ToolError, UsageError

Arguments = dict[str, Any]


class Signature(NamedTuple):
    name: str
    description: str
    parameters: dict[str, Any]
    function: Callable[..., Any]
    check: Callable[[Arguments], Arguments]


def from_function(function: Callable[..., Any]) -> Signature:
    inner = function.func if isinstance(function, partial) else function
    name = getattr(inner, "__name__", type(inner).__name__)
    if name == "<lambda>":
        name = "function"
    if inspect.isasyncgenfunction(inner):
        raise UsageError(f'The tool "{name}" is an async generator. Return its result instead.')
    # What the host has bound is not the model's to set.
    bound = function.keywords if isinstance(function, partial) else {}
    try:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        wanted = [p for p in parameters if p.name not in bound]
        shape = _arguments_model(wanted)
        schema = _schema(shape)
    except (NameError, TypeError, ValueError, PydanticUserError) as error:
        reason = str(error).partition("\n")[0].partition(". Set ")[0]
        raise UsageError(
            f'The arguments of the tool "{name}" cannot be described to a model: {reason}'
        ) from None

    def check(arguments: Arguments) -> Arguments:
        values = shape.model_validate(arguments)
        return {f.alias or key: getattr(values, key) for key, f in shape.model_fields.items()}

    return Signature(name, inspect.getdoc(inner) or "", schema, function, check)


def from_crewai_tool(source: Any) -> Signature:
    shape: type[BaseModel] = source.args_schema

    def check(arguments: Arguments) -> Arguments:
        """Converted and with defaults, so that an approval check sees what the tool will."""
        values = shape.model_validate(arguments).model_dump(by_alias=True) or arguments
        if any(isinstance(value, float) and not math.isfinite(value) for value in values.values()):
            raise ValueError("a number must be finite")
        return values

    def outcome(result: Any) -> Any:
        if type(result).__name__ == "ToolFailure":
            raise ToolError(result.message)
        return result

    def run(**arguments: Any) -> Any:
        return outcome(source.run(**arguments))

    async def arun(**arguments: Any) -> Any:
        return outcome(await source.arun(**arguments))

    is_async = inspect.iscoroutinefunction(getattr(source, "func", None))
    return Signature(
        source.name, source.description, _schema(shape), arun if is_async else run, check
    )


def _arguments_model(parameters: list[inspect.Parameter]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f'"{parameter.name}" cannot be passed by name')
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        # By alias, since names such as `json` and `_id` cannot be pydantic fields.
        aliased = Annotated[annotation, Field(alias=parameter.name)]
        fields[f"field_{index}"] = (aliased, default)
    # NaN passes any check of the form `amount > limit`.
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model("Arguments", __config__=config, **fields)


def _schema(shape: type[BaseModel]) -> dict[str, Any]:
    schema = shape.model_json_schema()
    for described in (schema, *schema.get("properties", {}).values()):
        described.pop("title", None)
    schema.pop("description", None)
    return schema
