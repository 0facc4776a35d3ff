"""Build CrewAI's `Agent`, `Task` and `Crew` objects from a resolved template."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import crewai
from crewai import Agent, BaseLLM, Crew, Task
from crewai.utilities.i18n import I18N_DEFAULT
from pydantic import BaseModel, PrivateAttr

from ....config.placeholders import fill
from ....engine.loop import engine_loop
from ....llm.call import schema_of
from ....llm.types import ChatModel, Message, ModelRequest
from ...prompts import PROMPT_VERSION, PromptFormat
from ..resolved import ResolvedAgents
from ..template import AGENT_TEXTS, TASK_TEXTS, CrewAITemplate, WorkflowStep

C = TypeVar("C", bound=Crew)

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
            llm=_llm_for(resolved.models[name]),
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
            agent=agents[step.agent],
            context=[tasks[name] for name in template.context_of(step)],
            async_execution=config.async_execution,
            markdown=config.markdown,
        )
    return make_crew(agents=list(agents.values()), tasks=list(tasks.values()), tracing=False)


def fill_texts(
    crew: Crew, template: CrewAITemplate, names: Sequence[str], values: Mapping[str, str]
) -> None:
    """Fill the placeholders of a crew from `build_crew`. CrewAI's own interpolation makes several
    passes, in which braces in a user's text would be taken for placeholders."""
    for name, agent in zip(names, crew.agents, strict=True):
        for field in AGENT_TEXTS:
            setattr(agent, field, fill(getattr(template.agents[name], field), values))
    for task in crew.tasks:
        for field in TASK_TEXTS:
            setattr(
                task, field, fill(getattr(template.tasks[task.name or ""], field) or "", values)
            )


class CatalogLLM(BaseLLM):
    """One of our models as a CrewAI `BaseLLM`. It holds no key, so no dump of it can leak one.

    Only CrewAI's own executor calls it, in a crew from `to_crewai`.
    """

    _chat: ChatModel = PrivateAttr()
    _states: dict[str, dict[str, Any]] = PrivateAttr(default_factory=dict)

    @classmethod
    def _wrap_call_method(cls, method_name: str) -> None:
        """CrewAI would lay its own retries over ours."""

    def call(self, messages: Any, tools: Any = None, *_args: Any, **kwargs: Any) -> Any:
        return engine_loop.wait(self._complete(messages, tools, kwargs.get("response_model")))

    async def acall(self, messages: Any, tools: Any = None, *_args: Any, **kwargs: Any) -> Any:
        return await engine_loop.call(self._complete(messages, tools, kwargs.get("response_model")))

    def supports_function_calling(self) -> bool:
        return "tools" in self._chat.capabilities

    def supports_stop_words(self) -> bool:
        return False

    def get_context_window_size(self) -> int:
        return self._chat.context_tokens

    async def _complete(self, messages: Any, tools: Any, shape: type[BaseModel] | None) -> Any:
        given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        declared = [
            {key: tool["function"][key] for key in ("name", "description", "parameters")}
            for tool in tools or ()
        ]
        schema = schema_of(shape) if shape and not declared else None
        request = ModelRequest([self._as_message(m) for m in given], declared, schema=schema)
        reply = await self._chat.complete(request)
        reply.require_whole("outside the engine")
        self._track_token_usage_internal(
            {
                "prompt_tokens": reply.usage.input_tokens or 0,
                "completion_tokens": reply.usage.output_tokens or 0,
            }
        )
        if not reply.tool_calls:
            return reply.text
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


def _llm_for(model: ChatModel) -> CatalogLLM:
    llm = CatalogLLM(model=model.name, provider=model.name.partition("/")[0])
    llm._chat = model
    return llm


def _call(call_id: str, name: str, arguments: Any) -> dict[str, Any]:
    parsed = json.loads(arguments) if isinstance(arguments, str) else arguments
    return {"id": call_id, "name": name, "arguments": parsed}
