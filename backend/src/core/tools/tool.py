"""Turn a function or a CrewAI tool into a `Tool`, with its schema and argument check."""

import inspect
import math
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Annotated, Any, TypeVar, overload

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, create_model

from ..errors import ToolError, UsageError
from ..util.hashing import digest

Arguments = dict[str, Any]
F = TypeVar("F")
"""`tool` is typed as returning its argument, since a `Tool` can be called in the same way."""

DEFAULT_TIMEOUT = 60.0
DEFAULT_MAX_OUTPUT_CHARS = 20_000

ApprovalCheck = Callable[[Arguments], bool | Awaitable[bool]]


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""
    function: Callable[..., Any]
    check: Callable[[Arguments], Arguments]
    """Turns the model's arguments into the function's, or raises ValueError."""
    approval: bool | ApprovalCheck = False
    idempotent: bool = False
    timeout: float | None = None
    max_output_chars: int | None = None
    python_name: str = ""
    """The name of a CrewAI tool's class or function, which its project may use to refer to it."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """A decorated function stays callable by the host's own code."""
        return self.function(*args, **kwargs)

    @cached_property
    def wire_name(self) -> str:
        """The name in ASCII, as providers require. A hash keeps shortened names distinct."""
        if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", self.name):
            return self.name
        words = "_".join(re.findall(r"[a-z0-9]+", self.name.lower().replace("'", "")))
        if self.name.isascii() and re.fullmatch(r"[a-z]\w{0,63}", words):
            return words
        return "_".join(filter(None, ("tool", words[:40], digest(self.name)[:8])))

    @cached_property
    def declaration(self) -> dict[str, Any]:
        """The name, description and schema that are sent to the model."""
        described = self.description or ("" if self.name == self.wire_name else self.name)
        if described != self.name and not self.name.isascii():
            described = f"{self.name}: {described}"
        return {"name": self.wire_name, "description": described, "parameters": self.parameters}


@overload
def tool(
    function: F,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    approval: bool | ApprovalCheck = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> F: ...


@overload
def tool(
    *,
    name: str | None = None,
    description: str | None = None,
    approval: bool | ApprovalCheck = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> Callable[[F], F]: ...


def tool(
    function: Any = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    approval: bool | ApprovalCheck = False,
    idempotent: bool = False,
    timeout: float | None = None,
) -> Any:
    """Give a function (sync or async) or a CrewAI tool its rules. It also works as a decorator.

    `approval` pauses the run for a person: always, or when a function of the arguments returns
    anything but False, or raises. An `idempotent` tool may be run again after a crash.
    """
    if timeout is not None and not timeout > 0:
        raise UsageError(f"A tool's timeout must be a positive number of seconds, not {timeout}.")
    rules = {
        "name": name,
        "description": description,
        "approval": approval,
        "idempotent": idempotent,
        "timeout": timeout,
    }
    if function is None:
        return partial(tool, **rules)
    return replace(as_tool(function), **{rule: value for rule, value in rules.items() if value})


def as_tool(source: Any) -> Tool:
    if isinstance(source, Tool):
        return source
    if not inspect.isclass(source) and hasattr(source, "args_schema") and hasattr(source, "run"):
        return _from_crewai_tool(source)
    if callable(source) and not inspect.isclass(source):
        return _from_function(source)
    hint = " Pass an instance, not the class." if inspect.isclass(source) else ""
    raise UsageError(f"A tool is a function or a CrewAI tool, and {source!r} is neither.{hint}")


def _from_function(function: Callable[..., Any]) -> Tool:
    inner = function.func if isinstance(function, partial) else function
    name = getattr(inner, "__name__", type(inner).__name__)
    if name == "<lambda>":
        name = "function"
    if inspect.isasyncgenfunction(inner):
        raise UsageError(f'The tool "{name}" is an async generator. Return its result instead.')
    # The model must not set arguments that the host has bound.
    bound = function.keywords if isinstance(function, partial) else {}
    try:
        parameters = inspect.signature(function, eval_str=True).parameters.values()
        wanted = [p for p in parameters if p.name not in bound]
        model_class = _arguments_model(wanted)
        schema = _schema(model_class)
    except (NameError, TypeError, ValueError, PydanticUserError) as error:
        reason = str(error).partition("\n")[0].partition(". Set ")[0]
        raise UsageError(
            f'The arguments of the tool "{name}" cannot be described to a model: {reason}'
        ) from None

    def check(arguments: Arguments) -> Arguments:
        values = model_class.model_validate(arguments)
        return {f.alias or key: getattr(values, key) for key, f in model_class.model_fields.items()}

    return Tool(name, inspect.getdoc(inner) or "", schema, function, check)


def _from_crewai_tool(source: Any) -> Tool:
    model_class: type[BaseModel] = source.args_schema

    def check(arguments: Arguments) -> Arguments:
        """Convert values and fill in defaults, so that approval sees what the tool will get."""
        values = model_class.model_validate(arguments).model_dump(by_alias=True) or arguments
        if any(isinstance(value, float) and not math.isfinite(value) for value in values.values()):
            raise ValueError("a number must be finite")
        return values

    def unwrap(result: Any) -> Any:
        if type(result).__name__ == "ToolFailure":
            raise ToolError(result.message)
        return result

    def run(**arguments: Any) -> Any:
        return unwrap(source.run(**arguments))

    async def arun(**arguments: Any) -> Any:
        return unwrap(await source.arun(**arguments))

    is_async = inspect.iscoroutinefunction(getattr(source, "func", None))
    origin = getattr(source, "func", None) or type(source)
    function, python_name = arun if is_async else run, getattr(origin, "__name__", "")
    schema = _schema(model_class)
    return Tool(source.name, source.description, schema, function, check, python_name=python_name)


def _arguments_model(parameters: list[inspect.Parameter]) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for index, parameter in enumerate(parameters):
        if parameter.kind is parameter.POSITIONAL_ONLY:
            raise TypeError(f'"{parameter.name}" cannot be passed by name')
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        annotation = Any if parameter.annotation is parameter.empty else parameter.annotation
        default = ... if parameter.default is parameter.empty else parameter.default
        # An alias is used, since names such as `json` and `_id` cannot be pydantic fields.
        aliased = Annotated[annotation, Field(alias=parameter.name)]
        fields[f"field_{index}"] = (aliased, default)
    # NaN passes any check of the form `amount > limit`.
    config = ConfigDict(extra="forbid", allow_inf_nan=False)
    return create_model("Arguments", __config__=config, **fields)


def _schema(model_class: type[BaseModel]) -> dict[str, Any]:
    schema = model_class.model_json_schema()
    for described in (schema, *schema.get("properties", {}).values()):
        described.pop("title", None)
    schema.pop("description", None)
    return schema
