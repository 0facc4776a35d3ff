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
from ..errors import ModelError, ModelOutputError
from ..llm.call import ModelCaller, is_about_length, schema_of
from ..llm.types import (
    ChatModel,
    Message,
    ModelReply,
    ModelRequest,
    OnText,
    ToolRequest,
    estimate_input_tokens,
)
from ..tools.executor import Toolbox, ToolCall
from ..tools.tool import Tool
from ..util.hashing import canonical_json

S = TypeVar("S", bound=BaseModel)

T = TypeVar("T")
MAX_CALLS_AT_ONCE = 64
# Token counts are estimates, so a request that is refused as too long is sent again, this much as
# long and this many times.
_SHORTER, _SHORTER_TRIES = 0.6, 3
_SHORTEST_RESULT = 400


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
    room: int | None = None
    """The most tokens to send. With None, a request is shortened only once it is refused."""
    earlier_turns: int = 0
    """How many pairs of messages after the first are the session's earlier turns."""
    calls: list[ToolCall] = field(default_factory=list)
    hit_limit: bool = False
    was_cut: bool = False
    was_shortened: bool = False
    """Earlier turns or parts of tools' results were left out, to fit the model's context."""

    def __post_init__(self) -> None:
        self._rounds = 0
        self.caller = ModelCaller(self.run, self.step, self.model, self.wording, self.hooks)
        self._toolbox = Toolbox(self.run, self.step, self.tools, self.wording, self.hooks)
        self._declared = [each.declaration for each in (*self.tools, *self.handoffs.values())]

    def tell(self, text: str) -> None:
        self.messages.append({"role": "user", "content": text})

    async def reply_as(
        self,
        shape: type[S],
        on_text: OnText | None = None,
        schema: dict[str, Any] | None = None,
        *,
        with_tools: bool = False,
    ) -> S:
        schema = schema or schema_of(shape)
        if with_tools and self._declared:
            request, reply = await self._until_answered(on_text, True, schema)
            value = await self.caller.read_as(shape, request, reply, on_text)
        else:
            value = await self._fitted(
                lambda: self.caller.call_for(shape, self._request(schema=schema), on_text)
            )
        self.messages.append({"role": "assistant", "content": value.model_dump_json()})
        return value

    async def reply_even_if_cut(
        self, on_text: OnText | None, tools: Sequence[Tool] = ()
    ) -> ModelReply:
        """One reply, which is kept even if it hit the output limit. A tool that it calls is run."""
        declared = [tool.declaration for tool in tools]
        reply = await self._fitted(
            lambda: self.caller.call(self._request(declared), on_text, whole=False)
        )
        self.messages.append(reply.as_message())
        self.was_cut = reply.truncated
        if reply.tool_calls:
            await self._run_calls(reply.tool_calls)
        return reply

    async def reply(self, on_text: OnText | None = None, *, eager: bool = False) -> str:
        """Call the model and its tools in turn, until it answers in text.

        Text that comes before a tool call is not the answer, so none is streamed while tools are
        on offer. With `eager` it is streamed anyway, and replaced if a tool call follows.
        """
        _, reply = await self._until_answered(on_text, eager, None)
        ignored_limit: Message = {"role": "assistant", "content": reply.text or "..."}
        self.messages.append(ignored_limit if reply.tool_calls else reply.as_message())
        return reply.text.strip()

    async def _until_answered(
        self, on_text: OnText | None, eager: bool, schema: dict[str, Any] | None
    ) -> tuple[ModelRequest, ModelReply]:
        """The last request, and its reply, which is not among the messages yet."""

        def request() -> ModelRequest:
            return self._request(self._declared, not self.hit_limit, schema=schema)

        while True:
            last = self._rounds >= self.max_rounds
            if last and self._declared and not self.hit_limit:
                self.hit_limit = True
                self.tell(self.wording.prompt("tool_limit"))
            streamed = on_text if eager or last or not self._declared else None
            reply = await self._fitted(lambda shown=streamed: self.caller.call(request(), shown))
            if last and reply.tool_calls:
                self.hit_limit = True
                return request(), reply.model_copy(update={"tool_calls": ()}) if schema else reply
            if not reply.tool_calls:
                return request(), reply
            self.messages.append(reply.as_message())
            self._rounds += 1
            await self._run_calls(reply.tool_calls)

    def _request(self, *arguments: Any, **named: Any) -> ModelRequest:
        return ModelRequest(list(self.messages), *arguments, **named)

    async def _fitted(self, ask: Callable[[], Awaitable[T]]) -> T:
        if self.room is not None:
            self._shorten(self.room)
        for _ in range(_SHORTER_TRIES):
            try:
                return await ask()
            except ModelError as error:
                self.room = int(self._tokens() * _SHORTER)
                if not (is_about_length(error) and self._shorten(self.room)):
                    raise
        return await ask()

    def _tokens(self) -> int:
        return estimate_input_tokens(ModelRequest(self.messages, self._declared))

    def _shorten(self, room: int) -> bool:
        """Leave out the oldest turns, then the ends of tools' results, then the latest turn.
        Return whether anything was left out."""
        shortened = False
        while self._tokens() > room:
            results = (at for at, message in enumerate(self.messages) if message["role"] == "tool")
            at = max(results, key=lambda at: len(self.messages[at]["content"]), default=None)
            text = "" if at is None else self.messages[at]["content"]
            if self.earlier_turns > (len(text) > _SHORTEST_RESULT):
                del self.messages[1:3]
                self.earlier_turns -= 1
            elif at is not None and len(text) > _SHORTEST_RESULT:
                notice = self.wording.prompt("tool_shortened")[: _SHORTEST_RESULT // 5]
                content = f"{text[: len(text) * 3 // 4]}\n{notice}"
                self.messages[at] = self.messages[at] | {"content": content}
            else:
                break
            shortened = self.was_shortened = True
        return shortened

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
            assert not isinstance(outcome, BaseException)
            self.messages.append(
                {"role": "tool", "tool_call_id": request.id, **self._told(outcome)}
            )

    def _told(self, outcome: ToolCall | str) -> Message:
        if isinstance(outcome, str):
            return {"content": outcome}
        text = outcome.error or outcome.output or ""
        if outcome.original_arguments is not None:
            edited = self.wording.prompt("tool_edited", arguments=canonical_json(outcome.arguments))
            text = f"{edited}\n{text}"
        pictures = self._toolbox.pictures.get(outcome.id)
        return {"content": text, "files": pictures} if pictures else {"content": text}

    async def _run_call(self, request: ToolRequest) -> ToolCall | str:
        handoff = self.handoffs.get(request.name)
        if handoff is None or isinstance(request.arguments, str):
            return await self._toolbox.call(request.name, request.arguments)
        arguments = await self.hooks.before_tool(self.step, handoff, request.arguments)
        if arguments is None:
            return self.wording.prompt("tool_blocked")
        text = await handoff.perform(arguments)
        return await self.hooks.after_tool(self.step, handoff, arguments, text)
