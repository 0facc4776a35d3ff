"""Build CrewAI's `Agent`, `Task` and `Crew` objects from a resolved template."""

import json
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any, TypeVar

import crewai
from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import BaseTool
from crewai.utilities.i18n import I18N_DEFAULT
from crewai.utilities.pydantic_schema_utils import create_model_from_schema
from pydantic import BaseModel, PrivateAttr

from ....config.placeholders import fill
from ....engine.loop import engine_loop
from ....errors import ToolError
from ....llm.call import schema_of
from ....llm.model import with_settings
from ....llm.types import ChatModel, Message, ModelReply, ModelRequest
from ....tools.executor import describe_call
from ....tools.invoke import Invocation
from ....tools.tool import Tool
from ....util.language import estimate_tokens
from ...prompts import PROMPT_VERSION, PromptFormat
from ..durable.model_calls import ask_own_model
from ..durable.scope import Scope, current_scope
from ..durable.tool_calls import journalled_tool
from ..durable.values import plain
from ..resolved import ResolvedAgents
from ..schema import crewai_keys
from ..template import AGENT_TEXTS, TASK_TEXTS, CrewAITemplate, WorkflowStep

C = TypeVar("C", bound=Crew)
T = TypeVar("T")

_FRAMES = ("role_playing", "native_task", "task_no_tools", "expected_output", "task_with_context")
_TOOL_FRAMES = ("delegate_work", "ask_question")


def prompt_format() -> PromptFormat:
    frames = {name: I18N_DEFAULT.slice(name) for name in _FRAMES}
    frames |= {name: str(I18N_DEFAULT.tools(name)) for name in _TOOL_FRAMES}
    return PromptFormat(PROMPT_VERSION, crewai.__version__, frames)


def build_crew(
    resolved: ResolvedAgents,
    steps: Sequence[WorkflowStep],
    names: Sequence[str],
    make_agent: Callable[..., Agent],
    make_task: Callable[..., Task],
    make_crew: Callable[..., C],
) -> C:
    """A crew with a task for each step and an agent for each name, in the same orders.

    The makers take CrewAI's own arguments, and `make_task` takes the step before them.
    """
    template, tasks = resolved.template, dict[str, Task]()
    agents = {
        name: make_agent(
            **template.agents[name].model_dump(
                include={*AGENT_TEXTS, "max_iter", "allow_delegation"}
            ),
            **crewai_keys(template.agents[name]),
            llm=llm_for(resolved.models[name]),
            # A request is retried, never a task, whose tools have already run.
            max_retry_limit=0,
        )
        for name in names
    }
    for step in steps:
        config = template.tasks[step.task]
        tasks[step.task] = make_task(
            step,
            name=step.task,
            description=config.description,
            expected_output=config.expected_output or "",
            agent=agents.get(step.agent),
            context=[tasks[name] for name in template.context_of(step)],
            async_execution=config.async_execution,
            markdown=config.markdown,
            **crewai_keys(config),
        )
    return make_crew(agents=list(agents.values()), tasks=list(tasks.values()), tracing=False)


def fill_texts(
    crew: Crew, template: CrewAITemplate, names: Sequence[str], values: Mapping[str, str]
) -> None:
    """Fill the placeholders of a crew from `build_crew`. CrewAI's own interpolation makes several
    passes, in which braces in a user's text would be taken for placeholders."""
    agents = [*crew.agents, crew.manager_agent][: len(names)]
    for name, agent in zip(names, agents, strict=True):
        for field in AGENT_TEXTS:
            setattr(agent, field, fill(getattr(template.agents[name], field), values))
    for task in crew.tasks:
        for field in TASK_TEXTS:
            setattr(
                task, field, fill(getattr(template.tasks[task.name or ""], field) or "", values)
            )


class CatalogLLM(BaseLLM):
    """One of our models as a CrewAI `BaseLLM`. It holds no key, so no dump of it can leak one.

    Only CrewAI's own executor calls it.
    """

    _chat: ChatModel = PrivateAttr()
    _states: dict[str, dict[str, Any]] = PrivateAttr(default_factory=dict)

    @classmethod
    def _wrap_call_method(cls, method_name: str) -> None:
        """CrewAI would lay its own retries over ours."""

    def call(self, messages: Any, tools: Any = None, *_args: Any, **kwargs: Any) -> Any:
        reply = _wait(
            self._complete(current_scope(), messages, tools, kwargs.get("response_model"))
        )
        return self._returned(reply, kwargs.get("available_functions"))

    async def acall(self, messages: Any, tools: Any = None, *_args: Any, **kwargs: Any) -> Any:
        work = self._complete(
            scope := current_scope(), messages, tools, kwargs.get("response_model")
        )
        reply = await (scope.project.aon_engine(work) if scope else engine_loop.call(work))
        return self._returned(reply, kwargs.get("available_functions"))

    def supports_function_calling(self) -> bool:
        return "tools" in self._chat.capabilities

    def supports_stop_words(self) -> bool:
        return False

    def get_input_tokens_count(self, messages: Any, *args: Any, **kwargs: Any) -> int:
        """CrewAI's own estimate logs a warning with each call."""
        return estimate_tokens(str(messages))

    def get_context_window_size(self) -> int:
        return self._chat.context_tokens

    async def _complete(
        self, scope: Scope | None, messages: Any, tools: Any, shape: type[BaseModel] | None
    ) -> ModelReply:
        given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        declared = [
            {key: tool["function"][key] for key in ("name", "description", "parameters")}
            for tool in tools or ()
        ]
        schema = schema_of(shape) if shape and not declared else None
        request = ModelRequest([self._as_message(m) for m in given], declared, schema=schema)
        if scope:
            reply = await ask_own_model(scope, self._chat, request)
            scope.project.last_replies[scope.step] = reply.text
            return reply
        reply = await self._chat.complete(with_settings(request, self._chat))
        reply.require_whole("outside the engine")
        return reply

    def _returned(self, reply: ModelReply, functions: Mapping[str, Any] | None) -> Any:
        """Given functions, CrewAI's models run the one that is asked for and return its result."""
        self._track_token_usage_internal(
            {
                "prompt_tokens": reply.usage.input_tokens or 0,
                "completion_tokens": reply.usage.output_tokens or 0,
            }
        )
        if not reply.tool_calls:
            return reply.text
        first = reply.tool_calls[0]
        if functions and first.name in functions and isinstance(first.arguments, dict):
            return str(functions[first.name](**first.arguments))
        self._states[reply.tool_calls[0].id] = reply.provider_state
        return [
            {"id": c.id, "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
            for c in reply.tool_calls
        ]

    def _as_message(self, message: dict[str, Any]) -> Message:
        converted: Message = {"role": message["role"], "content": str(message.get("content") or "")}
        if "tool_call_id" in message:
            converted["tool_call_id"] = message["tool_call_id"]
        if calls := message.get("tool_calls"):
            converted["tool_calls"] = [_call(call["id"], **call["function"]) for call in calls]
            if state := self._states.get(calls[0]["id"]):
                converted["provider_state"] = state
        return converted


class OwnTool(BaseTool):
    """One of our tools as a CrewAI tool."""

    _tool: Tool = PrivateAttr()

    @classmethod
    def of(cls, tool: Tool) -> "OwnTool":
        made = cls(
            name=tool.wire_name,
            description=tool.declaration["description"],
            args_schema=create_model_from_schema(tool.parameters),
        )
        made._tool = tool
        return made

    def _run(self, /, **arguments: Any) -> Any:
        tool = self._tool
        required = tool.parameters.get("required", ())
        given = {k: plain(v) for k, v in arguments.items() if v is not None or k in required}
        if scope := current_scope():
            call = describe_call(_wait(journalled_tool(scope, tool, given)), scope.project.wording)
            return call.error if call.output is None else call.output
        if tool.approval:
            return f"{tool.name} did not run: it needs approval, which only Crewyard's runs give."
        try:
            return _wait(Invocation(tool.function).run(tool.check(given)))
        except ToolError as error:
            return str(error)
        except Exception as error:
            return f"{tool.name} failed with {type(error).__name__}."


def _wait(work: Coroutine[Any, Any, T]) -> T:
    if scope := current_scope():
        return scope.project.result_of(scope.project.on_engine(work))
    return engine_loop.wait(work)


def llm_for(model: ChatModel) -> CatalogLLM:
    llm = CatalogLLM(model=model.name, provider=model.name.partition("/")[0])
    llm._chat = model
    return llm


def _call(call_id: str, name: str, arguments: Any) -> dict[str, Any]:
    parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    return {"id": call_id, "name": name, "arguments": parsed}
