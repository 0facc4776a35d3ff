"""A model call inside a run: journalled, metered and traced."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from opentelemetry.trace import SpanKind
from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection

from ..config.schema import describe_faults
from ..config.wording import Wording
from ..db.records import Entry
from ..engine.budget import Spent, Usage
from ..engine.events import span
from ..engine.hooks import NO_HOOKS, CallHooks
from ..engine.loop import once
from ..engine.run import Run
from ..errors import CrewyardError, ModelError, ModelOutputError, UsageError
from ..util.hashing import canonical_json
from ..util.language import estimate_tokens
from .files import as_taken_by, with_contents, without_files
from .structured import extract_json
from .types import ChatModel, ModelReply, ModelRequest, OnText

S = TypeVar("S", bound=BaseModel)

_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|maximum context|the context of|prompt is too long"
    r"|input (length|token count)|token limit|too many (input )?tokens|reduce the length"
    r"|exceeds? max length|上下文|超长",
    re.IGNORECASE,
)
_UNKNOWN = Usage(input_tokens=None, output_tokens=None, cost_usd=None)


@dataclass(frozen=True)
class ModelCaller:
    """Calls one model for one step of a run."""

    run: Run
    step: str
    model: ChatModel
    wording: Wording
    hooks: CallHooks = NO_HOOKS

    async def call(
        self, request: ModelRequest, on_text: OnText | None = None, *, whole: bool = True
    ) -> ModelReply:
        """A reply that hit the output limit is an error, unless `whole` is False."""
        return (await self._reply(request, on_text, whole))[0]

    async def call_for(
        self, shape: type[S], request: ModelRequest, on_text: OnText | None = None
    ) -> S:
        """Ask for JSON of this shape, and for one repair if the reply does not have it."""
        request = replace(request, schema=request.schema or schema_of(shape))
        return await self.read_as(shape, request, await self.call(request, on_text), on_text)

    async def read_as(
        self, shape: type[S], request: ModelRequest, reply: ModelReply, on_text: OnText | None
    ) -> S:
        """The reply to this request, repaired once if it does not have the shape."""
        try:
            return parse_reply(shape, reply.text)
        except ValueError as error:
            text = self.wording.prompt(
                "repair", reason=error, schema=canonical_json(request.schema)
            )
        repair = [reply.as_message(), {"role": "user", "content": text}]
        messages = [*request.messages, *repair]
        request = replace(request, messages=messages, may_call_tools=not request.tools)
        reply, entry = await self._reply(request, on_text, True)
        try:
            return parse_reply(shape, reply.text)
        except ValueError as error:
            # Replaying it would fail a resumed run in the same way, for ever.
            entry.status = "failed"
            await self.run.journal.save(entry)
            raise ModelOutputError(
                f"In the {self.step} step, {self.model.name} twice gave a reply of the wrong "
                f"shape: {error}"
            ) from None

    async def _reply(
        self, request: ModelRequest, on_text: OnText | None, whole: bool
    ) -> tuple[ModelReply, Entry]:
        """From the journal if it is there, and otherwise from the model."""
        run, hooks = self.run, self.hooks
        entry = run.journal.entry("model", self.step, self.model.name, request_json(request))
        replay_charges(run, entry)
        if entry.status == "done":
            reply = ModelReply.model_validate(entry.result["reply"])
        else:
            reply = await self.send(entry, request, None if hooks.holds_text else on_text, whole)
        if whole:
            reply.require_whole(f"in the {self.step} step")
        if not reply.tool_calls:
            text = await hooks.after_model(self.step, request.messages, reply.text)
            reply = reply if text == reply.text else reply.model_copy(update={"text": text})
        return reply, entry

    async def send(
        self, entry: Entry, request: ModelRequest, on_text: OnText | None = None, whole: bool = True
    ) -> ModelReply:
        """Ask the model, charge for it, and store the reply or the failure in the entry."""
        run, model = self.run, self.model
        if run.meter.limits_cost and await once(model.price, 1, 1) is None:
            raise UsageError(
                f"A cost budget cannot be kept, as the price of {model.name} is unknown. "
                "Give it input_price and output_price in llm_catalog.yaml, and run init-data."
            )
        # The charges of every attempt at this call are kept, so that budgets hold across resumes.
        charges = (entry.result or {}).get("charges", [])
        kept: dict[str, Any] = {"charges": charges}
        request = await with_contents(request, run.files, self.wording)
        request = as_taken_by(model.capabilities, request)
        if (messages := await self.hooks.before_model(request.messages)) != request.messages:
            request, kept["sent"] = replace(request, messages=messages), without_files(messages)
        await run.meter.admit(model.name)
        entry.started_at, received = time.time(), ""

        def relay(text: str) -> None:
            nonlocal received
            received = text
            if on_text:
                on_text(text)

        def charge(reply: ModelReply, usage: Usage) -> Callable[[Connection], None]:
            estimate = _estimate_what_is_unknown(model, request, reply)
            estimated = {"tokens": estimate.tokens, "cost_usd": estimate.cost_usd}
            charges.append({"usage": vars(usage), "estimate": estimated})
            return run.meter.charge(model.name, reply.model, usage, estimate)

        try:
            streamed = relay if on_text and run.attempt.streaming else None
            reply = await _traced(run, model, request, streamed)
        except CrewyardError as error:
            entry.complete({"error": str(error), **kept}, "failed")
            await run.journal.save(entry, also=run.meter.release(model.name))
            raise
        except asyncio.CancelledError:
            # The provider bills what it had done by then, and does not say how much that was.
            work = charge(ModelReply(model=model.name, text=received, usage=_UNKNOWN), Usage())
            entry.complete({"error": "The request was aborted.", **kept}, "failed")
            run.store.in_background(run.id, run.journal.save(entry, also=work))
            raise
        work = charge(reply, reply.usage)
        # A reply that was cut short is paid for, but a resumed run must ask again.
        status = "failed" if reply.truncated and whole else "done"
        entry.complete({"reply": reply.model_dump(mode="json"), **kept}, status)
        await run.journal.save(entry, also=work)
        return reply


def is_about_length(error: ModelError) -> bool:
    """Whether the provider refused a request as too long for the model's context."""
    return _TOO_LONG.search(str(error)) is not None


def replay_charges(run: Run, entry: Entry) -> None:
    """Count what earlier attempts spent on this call."""
    for charge in (entry.result or {}).get("charges", ()):
        run.meter.replay(Usage(**charge["usage"]), Spent(**charge["estimate"]))


def parse_reply(shape: type[S], text: str) -> S:
    try:
        return shape.model_validate(extract_json(text))
    except ValidationError as error:
        raise ValueError(describe_faults(error)) from None


@cache
def schema_of(shape: type[BaseModel]) -> dict[str, Any]:
    """Every key is asked for, though reading is lenient: strict modes allow no optional key."""
    schema = shape.model_json_schema()
    schema.pop("description", None)
    for field in schema["properties"].values():
        for noise in ("default", "title"):
            field.pop(noise, None)
    return {**schema, "required": list(schema["properties"]), "additionalProperties": False}


def request_json(request: ModelRequest) -> dict[str, Any]:
    """Defaults are left out, so that a field added later does not change stored hashes."""
    extras = {"tools": request.tools, "schema": request.schema, "max_tokens": request.max_tokens}
    body: dict[str, Any] = {name: value for name, value in extras.items() if value}
    if not request.may_call_tools:
        body["may_call_tools"] = False
    return {**body, "messages": request.messages}


def estimate_input_tokens(request: ModelRequest) -> int:
    framing = 4 * len(request.messages)
    framing += sum(file["tokens"] for m in request.messages for file in m.get("files", ()))
    calls = [message["tool_calls"] for message in request.messages if "tool_calls" in message]
    extras = canonical_json([calls, request.tools]) if calls or request.tools else ""
    return framing + estimate_tokens("".join(m["content"] for m in request.messages) + extras)


async def _traced(
    run: Run, model: ChatModel, request: ModelRequest, on_text: OnText | None
) -> ModelReply:
    provider, _, name = model.name.partition("/")
    attributes = {
        "gen_ai.provider.name": provider,
        "gen_ai.request.model": name,
        "gen_ai.conversation.id": run.record.session_id,
    }
    with span("chat", name, attributes, SpanKind.CLIENT) as current:
        reply = await model.complete(request, on_text)
        if current.is_recording():
            found = {
                "gen_ai.response.model": reply.model.partition("/")[2],
                "gen_ai.response.finish_reasons": [_finish_reason(reply)],
                "gen_ai.usage.input_tokens": reply.usage.input_tokens,
                "gen_ai.usage.cache_read.input_tokens": reply.usage.cached_input_tokens,
                "gen_ai.usage.output_tokens": reply.usage.output_tokens,
            }
            current.set_attributes({k: v for k, v in found.items() if v is not None})
    return reply


def _finish_reason(reply: ModelReply) -> str:
    return "length" if reply.truncated else "tool_calls" if reply.tool_calls else "stop"


def _estimate_what_is_unknown(model: ChatModel, request: ModelRequest, reply: ModelReply) -> Spent:
    usage = reply.usage
    sent, written = usage.input_tokens, usage.output_tokens
    if sent is None:
        sent = estimate_input_tokens(request)
    if written is None:
        written = estimate_tokens(canonical_json(reply.as_message()))
    known = (usage.input_tokens or 0) + (usage.output_tokens or 0)
    cost = model.price(sent, written) if usage.cost_usd is None else None
    return Spent(tokens=sent + written - known, cost_usd=cost or 0.0)
