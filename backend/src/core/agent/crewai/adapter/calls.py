"""Send the model calls, tool calls and questions of CrewAI's own executor through the journal."""

import builtins
import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial, wraps
from typing import Any

from crewai import BaseLLM
from crewai.core.providers.human_input import SyncHumanInputProvider
from crewai.flow.async_feedback.providers import ConsoleProvider
from crewai.flow.runtime import Flow
from crewai.tools.base_tool import BaseTool, Tool
from crewai.tools.structured_tool import CrewStructuredTool
from crewai.types.usage_metrics import UsageMetrics
from crewai.utilities.agent_utils import extract_tool_call_info, is_tool_call_list
from crewai.utilities.string_utils import sanitize_tool_name
from pydantic import BaseModel

from ....engine.history import usage_of
from ....llm.types import Message, ModelRequest, Tokens, ToolRequest
from ....util.hashing import canonical_json
from ..durable.calls import Question
from ..durable.model_calls import ModelCall, Readable, Reported, tool_request
from ..durable.scope import Scope, current_scope, intercept
from ..durable.tool_calls import as_tool_call
from ..durable.values import plain
from .llm import model_name
from .objects import CatalogLLM, OwnTool

_CALL_PARAMETERS = (
    "messages",
    "tools",
    "callbacks",
    "available_functions",
    "from_task",
    "from_agent",
    "response_model",
)
_SAMPLING = (
    "temperature",
    "top_p",
    "max_tokens",
    "max_completion_tokens",
    "seed",
    "frequency_penalty",
    "presence_penalty",
    "reasoning_effort",
)
# These clients send every request with httpx.
_HTTPX_PROVIDERS = ("crewai.llms.providers.openai", "crewai.llms.providers.anthropic")
# These tools only lead to other agents, to memory or to a task's files, which are journalled.
_PART_OF_CREWAI = tuple(
    f"crewai.tools.{name}" for name in ("agent_tools", "memory_tools", "cache_tools")
)


def intercept_calls() -> None:
    _for_every_subclass(BaseLLM, _intercept_model)
    _for_every_subclass(BaseTool, _intercept_tool)
    for holder in (Tool, CrewStructuredTool):
        type.__setattr__(holder, "func", _JournalledFunction())
    intercept(SyncHumanInputProvider, "_prompt_input", _review)
    intercept(SyncHumanInputProvider, "_prompt_input_async", _review)
    intercept(Flow, "_request_human_feedback", _feedback)
    intercept(ConsoleProvider, "request_feedback", _console_feedback)
    intercept(ConsoleProvider, "request_input", _console_input)
    builtins.input = _journalled_input(builtins.input)


def names_of(tool: Any) -> list[str]:
    """What `approval=` may call this tool."""
    own = getattr(tool, "_original_tool", None) or tool
    function = vars(own).get("func")
    code = type(own).__name__ if function is None else getattr(function, "__name__", "")
    return [name for name in (own.name, sanitize_tool_name(own.name), code) if name]


def _for_every_subclass(base: Any, change: Callable[[Any], None]) -> None:
    """Those defined later too: CrewAI loads a provider's class when it is first used."""

    def family(kind: Any) -> Iterator[Any]:
        yield kind
        for child in kind.__subclasses__():
            yield from family(child)

    def on_subclass(kind: Any, **options: Any) -> None:
        earlier.__func__(kind, **options)
        change(kind)

    earlier = inspect.getattr_static(base, "__pydantic_init_subclass__")
    base.__pydantic_init_subclass__ = classmethod(on_subclass)
    for kind in list(family(base)):
        change(kind)


def _intercept_model(kind: type[BaseLLM]) -> None:
    if not issubclass(kind, CatalogLLM):
        intercept(kind, "call", _call_model)
        intercept(kind, "acall", _acall_model)
        intercept(kind, "_track_token_usage_internal", _note_usage)
        intercept(kind, "_emit_stream_chunk_event", _emit_chunk)


def _call_model(scope: Scope, send: Any, llm: BaseLLM, *args: Any, **kwargs: Any) -> Any:
    call, work = _model_call(scope, send, llm, args, kwargs)
    return work() if call is None else _noted(call, llm, call.make(work))


async def _acall_model(scope: Scope, send: Any, llm: BaseLLM, *args: Any, **kwargs: Any) -> Any:
    call, work = _model_call(scope, send, llm, args, kwargs)
    return await work() if call is None else _noted(call, llm, await call.amake(work))


def _model_call(
    scope: Scope, send: Any, llm: BaseLLM, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[ModelCall | None, Callable[[], Any]]:
    """The call to journal, if it is to be journalled here, and the work of making it."""
    if scope.model_call:
        return None, partial(send, *args, **kwargs)
    given = dict(zip(_CALL_PARAMETERS, args, strict=False)) | kwargs
    if functions := given.get("available_functions"):
        given["available_functions"] = {n: _as_tool(n, f) for n, f in functions.items()}
        args, kwargs = tuple(given.values())[: len(args)], {name: given[name] for name in kwargs}
        # The client runs the tool itself. Its reply must be stored first, in case the tool pauses
        # the run, so it is the request that is journalled.
        if type(llm).__module__.startswith(_HTTPX_PROVIDERS):
            return None, partial(send, *args, **kwargs)
    messages = given.get("messages") or ()
    messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    shape = given.get("response_model") or getattr(llm, "response_format", None)
    expected = shape if isinstance(shape, type) and issubclass(shape, BaseModel) else None
    request = ModelRequest(
        [_message(message) for message in messages],
        [plain(_function_of(tool)) for tool in given.get("tools") or ()],
        schema=plain(expected.model_json_schema() if expected else shape),
    )
    settings = {n: plain(v) for n in _SAMPLING if (v := getattr(llm, n, None)) is not None}
    call = ModelCall(scope, model_name(llm), request, settings, _readable, expected)
    return call, partial(send, *args, **kwargs)


def _noted(call: ModelCall, llm: BaseLLM, value: Any) -> Any:
    call.project.last_replies[call.scope.step] = value
    if call.was_replayed and (usage := usage_of(call.entry)) and usage.input_tokens:
        # So that CrewAI's own count of tokens is the same as in a run that was never stopped.
        counts = {
            "prompt_tokens": usage.input_tokens,
            "completion_tokens": usage.output_tokens,
            "cached_tokens": usage.cached_input_tokens,
        }
        BaseLLM._track_token_usage_internal(llm, counts)
    return value


def _note_usage(scope: Scope, track: Any, llm: BaseLLM, usage_data: Any) -> None:
    if scope.model_call and (used := UsageMetrics.from_provider_dict(usage_data)):
        tokens = Tokens(
            used.prompt_tokens,
            used.completion_tokens,
            used.cached_prompt_tokens,
            used.cache_creation_tokens,
        )
        scope.model_call.reported.append(Reported(model_name(llm), tokens))
    track(usage_data)


def _emit_chunk(scope: Scope, emit: Any, _llm: BaseLLM, *args: Any, **kwargs: Any) -> None:
    scope.project.stop_if_aborted()
    emit(*args, **kwargs)


def _message(message: Any) -> Message:
    given = plain(message) if isinstance(message, Mapping) else {"content": str(message)}
    content = given.get("content") or ""
    text = content if isinstance(content, str) else canonical_json(content)
    converted: Any = {"role": given.get("role", "user"), "content": text}
    converted |= {key: given[key] for key in ("tool_call_id", "files") if given.get(key)}
    if calls := given.get("tool_calls"):
        converted["tool_calls"] = [call.model_dump() for call in _tool_requests(calls)]
    return converted


def _function_of(tool: Any) -> Any:
    return tool.get("function", tool) if isinstance(tool, Mapping) else {"name": str(tool)}


def _tool_requests(calls: Any) -> list[ToolRequest]:
    return [tool_request(*found) for call in calls if (found := extract_tool_call_info(call))]


def _readable(value: Any) -> Readable:
    if isinstance(value, list) and is_tool_call_list(value):
        return Readable(tool_calls=_tool_requests(value))
    return Readable(plain(value) if isinstance(value, str) else canonical_json(plain(value)))


def _as_tool(name: str, function: Any) -> Any:
    is_crewais = str(getattr(function, "__module__", "")).startswith("crewai.")
    journalled = is_crewais or isinstance(getattr(function, "__self__", None), BaseTool)
    return function if journalled else as_tool_call(function, name)


def _is_journalled_elsewhere(kind: type) -> bool:
    return issubclass(kind, OwnTool) or kind.__module__.startswith(_PART_OF_CREWAI)


def _intercept_tool(kind: type[BaseTool]) -> None:
    """Beneath `run`, so that CrewAI checks the arguments and counts the uses on a replay too."""
    if _is_journalled_elsewhere(kind):
        return
    for name in ("_run", "_arun", "run", "arun"):
        own, *crewais = (inspect.getattr_static(each, name) for each in (kind, BaseTool, Tool))
        if own not in crewais:
            intercept(kind, name, _call_tool)


def _call_tool(_scope: Scope, run: Any, tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
    return as_tool_call(run, tool.name, names_of(tool))(*args, **kwargs)


class _JournalledFunction:
    """The `func` of a tool made with `@tool`, which CrewAI calls with no method in between."""

    def __get__(self, tool: Any, _kind: type | None = None) -> Any:
        if tool is None or "func" not in vars(tool):
            raise AttributeError("func")  # or pydantic would take this object for the default
        function = vars(tool)["func"]
        if function is None or current_scope() is None:
            return function
        if _is_journalled_elsewhere(type(getattr(tool, "_original_tool", None))):
            return function
        return as_tool_call(function, tool.name, names_of(tool))

    def __set__(self, tool: Any, function: Any) -> None:
        vars(tool)["func"] = function


def _review(scope: Scope, prompt: Any, _provider: object, *args: Any, **kwargs: Any) -> Any:
    project = scope.project
    output = _readable(project.last_replies.get(scope.step, "")).text
    question = Question(scope, "human_input", project.notice("review"), output)
    make = question.amake if inspect.iscoroutinefunction(prompt) else question.make
    return make(partial(prompt, *args, **kwargs))


def _feedback(scope: Scope, ask: Any, _flow: object, message: str, output: Any, **more: Any) -> str:
    question = Question(scope, "human_feedback", message, output, more.get("emit"))
    return question.make(partial(ask, message, output, **more)).strip()


def _console_feedback(scope: Scope, ask: Any, _provider: object, context: Any, flow: Any) -> str:
    asked = context.message, context.method_output, context.emit
    return Question(scope, "human_feedback", *asked).make(partial(ask, context, flow)).strip()


def _console_input(
    scope: Scope, ask: Any, _provider: object, message: str, *args: Any, **kwargs: Any
) -> Any:
    return Question(scope, "ask", message).make(partial(ask, message, *args, **kwargs))


def _journalled_input(read: Callable[..., str]) -> Callable[..., str]:
    @wraps(read)
    def journalled(prompt: object = "", /) -> str:
        scope = current_scope()
        if scope is None or scope.is_asking:
            return read(prompt)
        question = Question(scope, "input", str(prompt).strip(), waits_for_pipe=True)
        return question.make(partial(read, prompt))

    return journalled
