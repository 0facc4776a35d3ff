"""A model call inside a run: journalled, metered and traced."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, TypeVar

from opentelemetry.trace import SpanKind
from pydantic import BaseModel, ValidationError

from ..config.schema import describe_faults
from ..config.wording import Wording
from ..db.records import Entry
from ..engine.budget import Charge, Spent, Usage
from ..engine.events import span
from ..engine.hooks import NO_HOOKS, CallHooks
from ..engine.loop import in_pool
from ..engine.run import Run
from ..errors import CrewyardError, ModelError, ModelOutputError, UsageError
from ..util.hashing import canonical_json
from ..util.language import estimate_tokens
from .files import as_taken_by, with_contents, without_files
from .ledger import Ledger, current_ledger
from .model import with_settings
from .providers.hosted import ToolsRefusedError
from .structured import extract_json
from .text_tools import (
    as_structured_output,
    from_structured_output,
    holds_a_call,
    may_be_a_call,
    with_calls_from_text,
    without_tools,
)
from .types import (
    ChatModel,
    ModelReply,
    ModelRequest,
    OnText,
    estimate_input_tokens,
    without_system_role,
)

S = TypeVar("S", bound=BaseModel)

_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|maximum context|the context of|prompt is too long"
    r"|input (length|token count)|token limit|too many (input )?tokens|reduce the length"
    r"|exceeds? max length|上下文|超长",
    re.IGNORECASE,
)
_REMINDERS = 2
_REMINDER = {False: "answer_now", True: "call_as_text"}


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
        run, hooks, request = self.run, self.hooks, with_settings(request, self.model)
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
            reply = (
                reply
                if text == reply.text
                else reply.model_copy(update={"text": text, "provider_state": {}})
            )
        return reply, entry

    async def send(
        self,
        entry: Entry,
        request: ModelRequest,
        on_text: OnText | None = None,
        whole: bool = True,
        *,
        as_is: bool = False,
    ) -> ModelReply:
        """Ask the model, charge for it, and store the reply or the failure in the entry.

        With `as_is`, the request is made once, and whatever comes back is the reply.
        """
        run, model = self.run, self.model
        await self._require_price()
        # The charges of every attempt at this call are kept, so that budgets hold across resumes.
        requests = _Requests(run, model, (entry.result or {}).get("charges", []))
        kept: dict[str, Any] = {"charges": requests.charges}
        request = await with_contents(request, run.files, self.wording)
        request = as_taken_by(model.capabilities, request)
        if (messages := await self.hooks.before_model(request.messages)) != request.messages:
            request, kept["sent"] = replace(request, messages=messages), without_files(messages)
        entry.started_at, streamed = time.time(), on_text if run.attempt.streaming else None
        try:
            if as_is:
                reply = await requests.make(request, None)
            else:
                reply = await self._usable_reply(requests, request, streamed)
        except Exception as error:
            if requests.were_made:
                said = str(error) if isinstance(error, CrewyardError) else type(error).__name__
                entry.complete({"error": said, **kept}, "failed")
                await run.journal.save(entry, bill=requests.bill)
            raise
        except asyncio.CancelledError:
            if requests.were_made:
                entry.complete({"error": "The request was aborted.", **kept}, "failed")
                run.store.in_background(run.id, run.journal.save(entry, bill=requests.bill))
            raise
        run.warnings |= dict.fromkeys(reply.warnings)
        # A reply that was cut short is paid for, but a resumed run must ask again.
        status = "failed" if reply.truncated and whole else "done"
        entry.complete({"reply": reply.model_dump(mode="json"), **kept}, status)
        await run.journal.save(entry, bill=requests.bill)
        return reply

    async def _require_price(self) -> None:
        run, model = self.run, self.model
        if run.meter.limits_cost and model.name not in run.priced_models:
            if await in_pool("prices", partial(model.price, 1, 1)) is None:
                raise UsageError(
                    f"A cost budget cannot be kept, as the price of {model.name} is unknown. "
                    "Give it input_price and output_price in llm_catalog.yaml, and run init-data."
                )
            run.priced_models.add(model.name)

    async def _usable_reply(
        self, requests: "_Requests", request: ModelRequest, on_text: OnText | None
    ) -> ModelReply:
        """A model that falls silent after a tool, or only writes about a call, is told so."""
        if on_text and request.tools and not request.schema:
            show = on_text
            on_text = lambda text: None if may_be_a_call(text) else show(text)  # noqa: E731
        for _ in range(_REMINDERS + 1):
            reply = await self._with_tools(requests, request, on_text)
            reply = with_calls_from_text(reply, request.tools) if request.tools else reply
            if reply.tool_calls or reply.truncated or not request.tools:
                return reply
            if reply.text.strip() and not holds_a_call(reply.text, request.tools):
                return reply
            said = [reply.as_message()] if reply.text.strip() else []
            told = {"role": "user", "content": self.wording.prompt(_REMINDER[bool(said)])}
            request = replace(request, messages=[*request.messages, *said, told])
        raise ModelOutputError(
            f"In the {self.step} step, {self.model.name} kept writing a tool call as text, or "
            "nothing at all. On a server of your own, switch on its parser for tool calls."
        )

    async def _with_tools(
        self, requests: "_Requests", request: ModelRequest, on_text: OnText | None
    ) -> ModelReply:
        """Through structured output, where the model has no tool calls of its own."""
        model, wording = self.model, self.wording
        if not request.tools or "tools" in model.capabilities:
            with contextlib.suppress(ToolsRefusedError):
                return await requests.make(request, on_text)
        small, reply = "small" in model.capabilities, None
        # A small model goes round in circles, so it gets one call.
        if request.may_call_tools and not (small and request.messages[-1]["role"] == "tool"):
            chosen = await requests.make(as_structured_output(request, wording, small), None)
            reply = from_structured_output(chosen, request, small)
        if reply is None:
            reply = await requests.make(without_tools(request, wording), on_text)
        warning = f"{model.name} has no tool calls of its own, so it was asked for them as JSON."
        return reply.model_copy(update={"warnings": (*reply.warnings, warning)})


class _Requests:
    """The requests behind one journal entry, and what they cost."""

    def __init__(self, run: Run, model: ChatModel, charges: list[dict[str, Any]]) -> None:
        self._run, self._model, self.charges = run, model, charges
        self._bills: list[Callable[[], None]] = []

    @property
    def were_made(self) -> bool:
        return bool(self._bills)

    async def make(self, request: ModelRequest, on_text: OnText | None) -> ModelReply:
        run, model, received = self._run, self._model, ""

        def relay(text: str) -> None:
            nonlocal received
            received = text
            if on_text:
                on_text(text)

        if "use_system_prompt" in request.settings:
            settings = {k: v for k, v in request.settings.items() if k != "use_system_prompt"}
            messages = without_system_role(request.messages)
            request = replace(request, messages=messages, settings=settings)
        await run.meter.admit(model.name)
        # A model that keeps no ledger is taken to have sent its request at once.
        ledger, reply = Ledger(in_flight=model), None
        token = current_ledger.set(ledger)
        try:
            reply = await _traced(run, model, request, on_text and relay)
            return reply
        except asyncio.CancelledError:
            if aborted := ledger.in_flight:
                ledger.wasted.append((aborted, ModelReply(model=aborted.name, text=received)))
            raise
        finally:
            current_ledger.reset(token)
            self._charge(request, ledger, reply)

    def bill(self) -> None:
        """Add them to the tenant's totals. Call it in a write."""
        for each in self._bills:
            each()

    def _charge(self, request: ModelRequest, ledger: Ledger, reply: ModelReply | None) -> None:
        # The provider does not say how far it had got with a request that broke off.
        billed = [
            (model, each, Usage() if each.usage.input_tokens is None else each.usage)
            for model, each in ledger.wasted
        ]
        billed += [(ledger.in_flight or self._model, reply, reply.usage)] if reply else []
        charges = [
            Charge(each.model, usage, _estimate_what_is_unknown(model, request, each))
            for model, each, usage in billed
        ]
        self.charges += [charge.as_json() for charge in charges]
        self._bills.append(self._run.meter.settle(self._model.name, charges))


def is_about_length(error: ModelError) -> bool:
    """Whether the provider refused a request as too long for the model's context."""
    return _TOO_LONG.search(str(error)) is not None


def replay_charges(run: Run, entry: Entry) -> None:
    """Count what earlier attempts spent on this call, and repeat its warnings."""
    run.warnings |= dict.fromkeys((entry.result or {}).get("reply", {}).get("warnings", ()))
    run.meter.replay((entry.result or {}).get("charges", ()))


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
    extras["settings"] = request.settings
    body: dict[str, Any] = {name: value for name, value in extras.items() if value}
    if not request.may_call_tools:
        body["may_call_tools"] = False
    return {**body, "messages": request.messages}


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
                "gen_ai.provider.name": reply.model.partition("/")[0],
                "gen_ai.usage.cache_creation.input_tokens": reply.usage.cache_write_tokens or None,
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
