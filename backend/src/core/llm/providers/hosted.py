"""A model behind a provider's HTTP API."""

import re
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ...config.catalog import CatalogModel, Provider
from ...config.model_settings import ModelSettings, overlaid_settings
from ...engine.loop import engine_loop
from ...errors import ModelError
from ...util.recent import Recent
from ...util.retry import RequestFailure
from ..ledger import Ledger, current_ledger
from ..model import Model
from ..types import ModelReply, ModelRequest, OnText, Tokens, estimate_input_tokens
from . import anthropic, chat_completions, refusals, responses
from .endpoint import EmptyReplyFailure, Endpoint
from .plain_tools import PlainTools
from .prices import Prices
from .reasoning_tags import answer_so_far, final_answer
from .wire import ReplyReader, Target, WireProtocol

MAX_TEXT_CHARACTERS = 2_000_000

# Where nothing gives a model's size. Servers without keys are self-hosted, and smaller.
_HOSTED_CONTEXT_TOKENS = 128_000
_SELF_HOSTED_CONTEXT_TOKENS = 32_768
_MAX_REFUSALS = 12
_LEAST_LIMIT = 256
_SMALLEST_CONTEXT = 1000
_WORTH_CACHING = 2048

_WIRES: dict[str, WireProtocol] = {
    "anthropic": anthropic,
    "chat_completions": chat_completions,
    "responses": responses,
}
# These three match finish reasons.
_TRUNCATED = re.compile(r"length|max_tokens|model_length|model_context_window_exceeded")
_FILTERED = re.compile(
    r"refusal|content_filter|sensitive|safety|recitation|prohibited|blocklist|spii|guardrail"
)
_ABORTED = re.compile(r"error|abort|failed|insufficient_system_resource|malformed|pause_turn")


class ToolsRefusedError(ModelError):
    """The server was set up without tool calls, whatever the catalog says."""


class HostedModel:
    def __init__(
        self,
        provider: Provider,
        model_id: str,
        entry: CatalogModel | None,
        own: Model | None = None,
    ) -> None:
        """`own` has the key, the address or the headers that the host gave.

        It blocks for a second if genai-prices has to be loaded, for the size of the context.
        """
        self.name = f"{provider.name}/{model_id}"
        listed = entry.capabilities if entry else None
        self.capabilities = frozenset(provider.capabilities if listed is None else listed)
        self.provider, self.model_id, self.entry = provider, model_id, entry
        self.prices, self._own = Prices(provider, model_id, entry), own or Model()
        fields = set(ModelSettings.model_fields)
        self._settings = entry.model_dump(include=fields, exclude_none=True) if entry else {}
        self._catalogs_headers = self._settings.pop("headers", {})
        size = entry and entry.context_tokens
        if provider.api_key_required:  # the size of a self-hosted model is its operator's choice
            listing = None if size else self.prices.listing()
            size = size or (listing and listing.context_window) or _HOSTED_CONTEXT_TOKENS
        self.context_tokens = size or _SELF_HOSTED_CONTEXT_TOKENS

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self.prices.cost(Tokens(input_tokens, output_tokens))

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        settings = overlaid_settings(self._settings, request.settings)
        headers = (self._catalogs_headers, settings.pop("headers", {}))
        endpoint = Endpoint(self.provider, self.name, self._own, *headers)
        self.prices.prepare()
        call = _Call(self, endpoint, replace(request, settings=settings), on_text)
        return await endpoint.call(call.attempt)


class _Form(NamedTuple):
    """One way to send a request."""

    protocol: str
    body: dict[str, Any]
    request: ModelRequest
    tools: PlainTools | None

    def differs_from(self, other: "_Form") -> bool:
        return self[:2] != other[:2]


class _Call:
    """One call, which is sent again in another form for each thing that the provider refuses."""

    def __init__(
        self, model: HostedModel, endpoint: Endpoint, request: ModelRequest, on_text: OnText | None
    ) -> None:
        self._model, self._endpoint, self._on_text = model, endpoint, on_text
        self._protocol = endpoint.protocol_for(model.model_id)
        self._asked_limit = request.max_tokens
        self._request = replace(request, max_tokens=self._output_limit(request))
        repeats = self._protocol == "anthropic" and anthropic.repeats(request, endpoint.identity)
        self._target = Target(model.name, model.model_id, model.provider.quirks, repeats)
        known: Recent[set[str]] = engine_loop.shared("refused", Recent)
        self._remembered = known.use((endpoint.identity, model.name), set)
        self._lacking = {"json_schema", "json_object"} - model.capabilities
        self._refused, self._lasting = set(self._remembered), set[str]()
        self._ledger = current_ledger.get() or Ledger()
        self._ledger.in_flight = None
        # Forbidding calls voids Anthropic's cache, so a long loop is at first only told to stop.
        self._only_tells = (
            self._protocol == "anthropic"
            and not (request.may_call_tools or request.schema)
            and estimate_input_tokens(request) > _WORTH_CACHING
        )

    async def attempt(self) -> ModelReply:
        while True:
            if self._request.tools and "tools" in self._refused:
                self._remembered.add("tools")
                raise ToolsRefusedError(f"{self._model.name} refuses tool calls at its address.")
            form = self._form(self._refused)
            try:
                reply = await self._send(form)
            except RequestFailure as failure:
                if not self._step_down(form, failure):
                    raise
            else:
                self._remembered |= self._lasting
                if reply is not None:
                    return reply

    def _output_limit(self, request: ModelRequest) -> int | None:
        model = self._model
        limits = (request.max_tokens, model.entry and model.entry.max_output_tokens)
        limit = min(filter(None, limits), default=None)
        if limit is None and self._protocol != "anthropic":
            return None
        limit = limit or anthropic.default_limit(model.context_tokens)
        room = model.context_tokens - estimate_input_tokens(request)
        return min(limit, max(room, _LEAST_LIMIT))

    def _form(self, refused: Set[str]) -> _Form:
        protocol, tools = self._protocol, None
        request = refusals.without(self._request, refused) if refused else self._request
        request = replace(request, may_call_tools=True) if self._only_tells else request
        if protocol != "anthropic" and self._model.provider.protocol == "openai":
            protocol = "responses" if refused & {"chat_completions", "tools_on_chat"} else protocol
            protocol = "chat_completions" if "responses" in refused else protocol
        if "tool_schemas" in refused or "open_objects" in refused:
            request = (tools := PlainTools(request, "open_objects" in refused)).request
        stream = self._on_text is not None or "whole_replies" in refused
        stream = stream and "streams" not in refused
        body = _WIRES[protocol].request_body(request, self._target, refused | self._lacking, stream)
        if extra := request.settings.get("extra_body"):
            body = overlaid_settings(body, extra)
        return _Form(protocol, body, request, tools)

    def _step_down(self, form: _Form, failure: RequestFailure) -> bool:
        """Note what was refused, if there is another form without it."""
        text, refused = str(failure), self._refused
        found = refusals.refused_features(form.request, form.protocol, failure.status, text)
        features = [] if failure.retry and failure.status != 501 else list(found)
        if "tools_on_chat" in self._lasting:
            features.append("responses")  # a gateway may answer an unknown path in any way
        for feature in features if len(refused - self._remembered) < _MAX_REFUSALS else ():
            has_no_tools = feature == "tools" and self._request.tools
            if has_no_tools or self._form(refused | {feature}).differs_from(form):
                refused.add(feature)
                if not refusals.ABOUT_ONE_REQUEST.search(text):
                    self._lasting.add(feature)
                return True
        return False

    async def _send(self, form: _Form) -> ModelReply | None:
        """None if the model called a tool although it was told not to."""
        wire, on_text = _WIRES[form.protocol], self._on_text
        reader, shown = wire.new_reader(), ""

        def show(text: str) -> None:
            nonlocal shown
            if on_text and text != shown:
                on_text(shown := text)

        def receive(event: Any) -> None:
            with _expecting_protocol():
                reader.feed(event)
            if len(reader.text) > MAX_TEXT_CHARACTERS:
                too_long = f"the reply is over {MAX_TEXT_CHARACTERS:,} characters"
                raise RequestFailure(too_long, retry=False)
            if on_text and reader.finish_reason is None:
                show(answer_so_far(reader.text))

        def on_sent() -> None:
            self._ledger.in_flight = self._model

        try:
            streamed = await self._endpoint.post(wire.PATH, form.body, receive, on_sent)
            with _expecting_protocol():
                tokens, answer = reader.tokens(), self._answer(form, reader, streamed)
        except RequestFailure as failure:
            await self._note_waste(reader, failure.timed_out)
            raise
        if self._only_tells and answer.get("tool_calls"):
            self._only_tells = False
            return await self._note_waste(reader, True)
        show(answer["text"])
        usage = await self._model.prices.usage(tokens)
        name, warnings = self._model.name, dict.fromkeys(self._warnings(form, tokens))
        return ModelReply(
            model=name, usage=usage, warnings=tuple(f"{name} {w}" for w in warnings), **answer
        )

    async def _note_waste(self, reader: ReplyReader, was_taken: bool) -> None:
        """A provider bills what it had begun to answer, and not what it refused."""
        model, tokens = self._model, Tokens(None, None)
        with suppress(RequestFailure), _expecting_protocol():
            tokens = reader.tokens()
        if was_taken or reader.text or reader.finish_reason or tokens.input or tokens.output:
            wasted = ModelReply(model=model.name, text=reader.text)
            if tokens.input is not None and tokens.output is not None:
                wasted = ModelReply(model=model.name, usage=await model.prices.usage(tokens))
            self._ledger.wasted.append((model, wasted))
        self._ledger.in_flight = None

    def _answer(self, form: _Form, reader: ReplyReader, streamed: bool) -> dict[str, Any]:
        finish = (reader.finish_reason or "").lower()
        if streamed and not finish:
            raise RequestFailure("the stream ended before the answer did", retry=True)
        if _FILTERED.search(finish):
            declined = f"the model or its content filter declined to answer ({finish})"
            raise RequestFailure(declined, retry=False)
        if _ABORTED.search(finish):
            raise RequestFailure(f"the provider broke off the answer ({finish})", retry=True)
        is_raw = form.protocol == "chat_completions" and not self._endpoint.is_makers
        text = final_answer(reader.text, is_raw)
        if _TRUNCATED.fullmatch(finish):
            return {"text": text, "truncated": True}
        calls = tuple(map(form.tools.restored, reader.tool_calls())) if form.tools else None
        calls = calls or reader.tool_calls()
        if not calls and (not text.strip() or finish in ("tool_calls", "tool_use")):
            # After a tool's result, silence is the model's choice, and would only be repeated.
            if finish in ("stop", "end_turn") and self._request.messages[-1]["role"] == "tool":
                return {"text": ""}
            raise EmptyReplyFailure("the reply holds no answer", retry=True)
        state = reader.state() if calls or self._request.tools or not is_raw else {}
        state = state and {"model": self._model.name, **state}
        return {"text": text, "tool_calls": calls, "provider_state": state}

    def _warnings(self, form: _Form, tokens: Tokens) -> Iterator[str]:
        """How what was sent falls short of what was asked for."""
        for feature in sorted(self._refused):
            warning = refusals.warning_for(feature)
            if warning and self._form(self._refused - {feature}).differs_from(form):
                yield warning
        for name in form.request.settings.keys() - {"extra_body", *_WIRES[form.protocol].SETTINGS}:
            yield f"has no {name} in the {form.protocol} protocol, so it ran without."
        if self._asked_limit and (form.request.max_tokens or 0) < self._asked_limit:
            yield f"has no room for a max_tokens of {self._asked_limit:,}, so that was lowered."
        # Ollama drops the oldest messages of a long prompt, and says nothing.
        read, is_self_hosted = tokens.input or 0, not self._model.provider.api_key_required
        if is_self_hosted and _SMALLEST_CONTEXT < read < estimate_input_tokens(form.request) / 2:
            yield (
                "seems to have read under half of a prompt. Raise the server's context, as with "
                "OLLAMA_CONTEXT_LENGTH, and put that size in llm_catalog.yaml."
            )


@contextmanager
def _expecting_protocol() -> Iterator[None]:
    """Report a malformed reply. For speed, readers index into replies without checking them."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        unexpected = "the reply has an unexpected shape. Check the provider's protocol and base URL"
        raise RequestFailure(unexpected, retry=True) from None
