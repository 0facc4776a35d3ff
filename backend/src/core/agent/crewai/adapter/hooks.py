"""What the host has set up in CrewAI, applied to our runs: its hooks, and its event listeners."""

import asyncio
import copy
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from crewai.events.event_bus import CrewAIEventsBus, crewai_event_bus
from crewai.hooks.dispatch import (
    HookAborted,
    InterceptionPoint,
    dispatch,
    get_hooks,
    get_scoped_hooks,
    source_name,
)
from crewai.hooks.llm_hooks import (
    LLMCallHookContext,
    after_llm_call_reducer,
    before_llm_call_reducer,
)
from crewai.hooks.tool_hooks import (
    ToolCallHookContext,
    run_after_tool_call_hooks,
    run_before_tool_call_hooks,
)
from crewai.utilities.string_utils import sanitize_tool_name
from pydantic_core import to_jsonable_python

from ....engine.checks import as_text
from ....engine.hooks import CallHooks, Messages
from ....engine.loop import in_own_thread
from ....engine.run import Run
from ....errors import GuardrailError

Point = InterceptionPoint

_CHANGE_THE_ANSWER = (Point.POST_MODEL_CALL, Point.POST_STEP, Point.OUTPUT, Point.EXECUTION_END)
_JOURNALLED_WITH = {Point.INPUT: Point.EXECUTION_START, Point.OUTPUT: Point.EXECUTION_END}
_CREWAIS_OWN = ("crewai.events.", "crewai.telemetry.", "crewai.state.")


class HookRefusedError(GuardrailError, HookAborted):
    """A hook's refusal. It is still a `HookAborted`, for hosts that catch that."""

    def __init__(self, aborted: HookAborted) -> None:
        name = source_name(aborted.source)
        GuardrailError.__init__(self, f"The CrewAI hook {name} stopped the run: {aborted.reason}")
        self.reason, self.source = aborted.reason, aborted.source


def has_hooks(*points: InterceptionPoint) -> bool:
    return any(get_hooks(point) or get_scoped_hooks(point) for point in points)


async def run_hooks(work: Callable[[], Any]) -> Any:
    """Hooks are synchronous and may be slow, so they get a thread, and hold up no other run."""
    try:
        return await asyncio.wrap_future(in_own_thread(work, "crewyard-hook"))
    except HookAborted as aborted:
        raise HookRefusedError(aborted) from aborted


async def journalled(
    run: Run,
    step: str,
    point: InterceptionPoint,
    value: Any,
    hooked: Callable[[], Awaitable[Any]],
    leads_to: str = "model",
) -> Any:
    """The value, which is JSON, as the hooks of this point leave it.

    Later prompts depend on it, so a resumed run takes it from the journal, and needs neither the
    same hooks nor deterministic ones. `leads_to` is the kind of call that uses the value next.
    """
    journal = run.journal
    present = has_hooks(point, _JOURNALLED_WITH.get(point, point))
    had_hooks = "hook" in journal.past_kinds
    # Calls that an attempt with no hooks has made must be replayed as they were made.
    if not had_hooks and (not present or journal.is_replaying(leads_to)):
        return value
    entry = journal.entry("hook", step, point.value, value)
    if entry.status != "done":
        if not present:
            return value
        entry.complete({"value": to_jsonable_python(await hooked(), fallback=str)})
        await journal.save(entry)
    return entry.result["value"]


class ExecutorHooks(CallHooks):
    """CrewAI's model and tool hooks, around the calls of one agent for one task."""

    def __init__(self, run: Run, executor: Any, agents: Mapping[str, Any]) -> None:
        self._run, self._executor, self._agents = run, executor, agents
        self.holds_text = run.attempt.streaming and has_hooks(*_CHANGE_THE_ANSWER)

    def of_agent(self, name: str) -> CallHooks:
        executor = self._agents[name].create_agent_executor(task=self._executor.task)
        return ExecutorHooks(self._run, executor, self._agents)

    async def before_model(self, messages: Messages) -> Messages:
        if not has_hooks(Point.PRE_MODEL_CALL):
            return messages
        context = self._model_context(messages)
        edited = context.messages
        await run_hooks(
            lambda: dispatch(Point.PRE_MODEL_CALL, context, reducer=before_llm_call_reducer)
        )
        return [{**each, "content": as_text(each.get("content") or "")} for each in edited]

    async def after_model(self, step: str, messages: Messages, text: str) -> str:
        def hooked() -> str:
            context = self._model_context(messages, text)
            dispatch(Point.POST_MODEL_CALL, context, reducer=after_llm_call_reducer)
            return text if context.response is None else as_text(context.response)

        point = Point.POST_MODEL_CALL
        return await journalled(self._run, step, point, text, lambda: run_hooks(hooked))

    async def before_tool(
        self, step: str, tool: Any, arguments: dict[str, Any]
    ) -> dict[str, Any] | None:
        def hooked() -> list[Any]:
            context = self._tool_context(tool, arguments)
            return [tool.name, None if run_before_tool_call_hooks(context) else context.tool_input]

        point, call = Point.PRE_TOOL_CALL, [tool.name, arguments]
        return (await journalled(self._run, step, point, call, lambda: run_hooks(hooked), "tool"))[
            1
        ]

    async def still_allows(self, tool: Any, arguments: dict[str, Any]) -> bool:
        return not has_hooks(Point.PRE_TOOL_CALL) or not await run_hooks(
            lambda: run_before_tool_call_hooks(self._tool_context(tool, arguments))
        )

    async def after_tool(self, step: str, tool: Any, arguments: dict[str, Any], text: str) -> str:
        def hooked() -> list[Any]:
            result = run_after_tool_call_hooks(self._tool_context(tool, arguments, text))
            return [tool.name, arguments, text if result is None else as_text(result)]

        point, call = Point.POST_TOOL_CALL, [tool.name, arguments, text]
        return (await journalled(self._run, step, point, call, lambda: run_hooks(hooked)))[2]

    def _model_context(self, messages: Messages, response: str | None = None) -> Any:
        """Hooks edit the messages in place, so they get a copy."""
        executor = self._executor
        executor.messages = copy.deepcopy(list(messages))
        executor.iterations = sum("tool_calls" in message for message in messages)
        return LLMCallHookContext(executor, response)

    def _tool_context(self, tool: Any, arguments: dict[str, Any], result: str | None = None) -> Any:
        # The name as CrewAI spells it, so that `@on(..., tools=[...])` matches.
        name, executor = sanitize_tool_name(tool.name) or tool.name, self._executor
        where = executor.agent, executor.task, executor.crew
        return ToolCallHookContext(name, copy.deepcopy(arguments), tool, *where, result, result)


class _HostListeners(CrewAIEventsBus):
    """A view of CrewAI's event bus without CrewAI's own listeners, which print, send telemetry
    and upload traces. It shares all the bus's state, so the host's `flush()` covers our events."""

    def __new__(cls) -> Any:
        view = object.__new__(cls)
        view.__dict__ = vars(crewai_event_bus)
        return view

    _sync_handlers = property(lambda _: _HostHandlers(crewai_event_bus._sync_handlers))  # pyright: ignore[reportAssignmentType]
    _async_handlers = property(lambda _: _HostHandlers(crewai_event_bus._async_handlers))  # pyright: ignore[reportAssignmentType]
    # A plan for the host's listeners alone must not get into the bus's own cache.
    _execution_plan_cache = property(lambda _: {})  # pyright: ignore[reportAssignmentType]

    def has_any(self, kinds: tuple[type, ...]) -> bool:
        groups = (self._sync_handlers, self._async_handlers)
        return any(handlers.get(kind, frozenset()) for handlers in groups for kind in kinds)


class _HostHandlers:
    def __init__(self, handlers: Mapping[Any, frozenset[Any]]) -> None:
        self._handlers = handlers

    def get(self, kind: type, default: frozenset[Any]) -> frozenset[Any]:
        return frozenset(
            handler
            for handler in self._handlers.get(kind, default)
            if not str(getattr(handler, "__module__", "")).startswith(_CREWAIS_OWN)
        )


host_listeners = _HostListeners()


def _restart_event_bus() -> None:
    """A forked child lacks the bus's threads, so listeners would go unheard and a flush would wait
    for them. The next event starts new ones."""
    bus = crewai_event_bus
    # The parent's objects are kept, as collecting them would close sockets that it still uses.
    vars(bus)["_inherited"] = vars(bus).copy()
    bus._executor_initialized, bus._pending_futures = False, set()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_event_bus)
