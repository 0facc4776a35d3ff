"""One agent at work: ask the model, run the tools that it calls, and ask again."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from ..config.wording import Wording
from ..engine.events import Paused, span
from ..engine.hooks import NO_HOOKS, CallHooks
from ..engine.run import Run
from ..errors import ModelOutputError
from ..llm.call import ModelCaller
from ..llm.types import ChatModel, Message, ModelReply, ModelRequest, OnText, ToolRequest
from ..tools.executor import Toolbox, ToolCall
from ..tools.tool import Tool

S = TypeVar("S", bound=BaseModel)

MAX_CALLS_AT_ONCE = 64


def agent_span(agent: str, model: ChatModel, step: str) -> AbstractContextManager[object]:
    provider = model.name.partition("/")[0]
    tags = {"gen_ai.agent.name": agent, "gen_ai.provider.name": provider, "crewyard.step": step}
    return span("invoke_agent", agent, tags)


@dataclass(frozen=True)
class Handoff:
    """Looks like a tool to the model, but is more work by the crew, journalled call by call."""

    declaration: dict[str, Any]
    perform: Callable[[dict[str, Any]], Awaitable[str]]

    @property
    def name(self) -> str:
        return self.declaration["name"]


@dataclass
class AgentLoop:
    """One agent's conversation with its model, for one task."""

    run: Run
    step: str
    model: ChatModel
    messages: list[Message]
    wording: Wording
    tools: Sequence[Tool] = ()
    handoffs: Mapping[str, Handoff] = field(default_factory=dict)
    max_rounds: int = 0
    hooks: CallHooks = NO_HOOKS
    calls: list[ToolCall] = field(default_factory=list)
    hit_limit: bool = False
    was_cut: bool = False

    def __post_init__(self) -> None:
        self._rounds = 0
        self.caller = ModelCaller(self.run, self.step, self.model, self.wording, self.hooks)
        self._toolbox = Toolbox(self.run, self.step, self.tools, self.wording, self.hooks)
        self._declared = [each.declaration for each in (*self.tools, *self.handoffs.values())]

    def tell(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})

    async def reply_as(
        self, shape: type[S], on_text: OnText | None = None, schema: dict[str, Any] | None = None
    ) -> S:
        request = ModelRequest(list(self.messages), schema=schema)
        value = await self.caller.call_for(shape, request, on_text)
        self.messages.append({"role": "assistant", "content": value.model_dump_json()})
        return value

    async def reply_even_if_cut(self, on_text: OnText | None) -> ModelReply:
        """One reply without tools, which is kept even if it hit the output limit."""
        request = ModelRequest(list(self.messages))
        reply = await self.caller.call(request, on_text, whole=False)
        self.messages.append(reply.as_message())
        self.was_cut = reply.truncated
        return reply

    async def reply(self, on_text: OnText | None = None, *, eager: bool = False) -> str:
        """Call the model and its tools in turn, until it answers in text.

        Text that comes before a tool call is not the answer, so none is streamed while tools are
        on offer. With `eager` it is streamed anyway, and replaced if a tool call follows.
        """
        while True:
            last = self._rounds >= self.max_rounds
            if last and self._declared and not self.hit_limit:
                self.hit_limit = True
                self.tell(self.wording.prompt("tool_limit"))
            request = ModelRequest(list(self.messages), self._declared, not self.hit_limit)
            streamed = on_text if eager or last or not self._declared else None
            reply = await self.caller.call(request, streamed)
            if last and reply.tool_calls:
                self.hit_limit = True
                self.messages.append({"role": "assistant", "content": reply.text or "..."})
                return reply.text.strip()
            self.messages.append(reply.as_message())
            if not reply.tool_calls:
                return reply.text.strip()
            self._rounds += 1
            await self._run_calls(reply.tool_calls)

    async def _run_calls(self, wanted: Sequence[ToolRequest]) -> None:
        if len(wanted) > MAX_CALLS_AT_ONCE:
            raise ModelOutputError(
                f"{self.model.name} asked for {len(wanted)} tool calls at once. "
                f"The limit is {MAX_CALLS_AT_ONCE}, so none was run."
            )
        # Let every call finish, even if another fails or pauses.
        outcomes = await asyncio.gather(*map(self._run_call, wanted), return_exceptions=True)
        made = [outcome for outcome in outcomes if isinstance(outcome, ToolCall)]
        self.calls += made
        errors = [outcome for outcome in outcomes if isinstance(outcome, BaseException)]
        if errors:
            raise next((error for error in errors if not isinstance(error, Paused)), errors[0])
        if any(call.is_pending for call in made):
            raise Paused
        for request, outcome in zip(wanted, outcomes, strict=True):
            text = (outcome.error or outcome.output) if isinstance(outcome, ToolCall) else outcome
            self.messages.append(
                {"role": "tool", "tool_call_id": request.id, "content": text or ""}
            )

    async def _run_call(self, request: ToolRequest) -> ToolCall | str:
        handoff = self.handoffs.get(request.name)
        if handoff is None or isinstance(request.arguments, str):
            return await self._toolbox.call(request.name, request.arguments)
        arguments = await self.hooks.before_tool(self.step, handoff, request.arguments)
        if arguments is None:
            return self.wording.prompt("tool_blocked")
        text = await handoff.perform(arguments)
        return await self.hooks.after_tool(self.step, handoff, arguments, text)
