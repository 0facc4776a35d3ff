"""A model behind a provider's HTTP API."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...config.catalog import CatalogModel, Provider
from ...engine.budget import Usage
from ...engine.loop import engine_loop
from ...util.retry import RequestFailure
from ..prices import Prices, Tokens
from ..types import ModelReply, ModelRequest, OnText
from . import anthropic, chat_completions
from .endpoint import EmptyReplyFailure, Endpoint
from .wire import ReplyReader, Target, WireProtocol

MAX_TEXT_CHARACTERS = 2_000_000

# For a model that the catalog does not list. Servers without keys are self-hosted, and smaller.
_HOSTED_CONTEXT_TOKENS = 128_000
_SELF_HOSTED_CONTEXT_TOKENS = 32_768

# These three match finish reasons.
_TRUNCATED = re.compile(r"length|max_tokens|model_length|model_context_window_exceeded")
_FILTERED = re.compile(
    r"refusal|content_filter|sensitive|safety|recitation|prohibited|blocklist|spii|guardrail"
)
_ABORTED = re.compile(r"error|abort|failed|insufficient_system_resource|malformed|pause_turn")
# These errors are about one request, so the feature is not marked as refused for later ones.
_ABOUT_ONE_REQUEST = re.compile(
    r"invalid schema(?! for function)|format\.schema|different conversation|string too long"
    r"|grammar is too large|too complex|too many (optional )?parameters",
    re.IGNORECASE,
)
# Some models write their reasoning into the text, between these tags, ahead of the answer.
_TAGS = ("think", "thinking", "thought")
_OPENING = re.compile(rf"\s*+<({'|'.join(_TAGS)})>")
_PARTIAL_TAG = re.compile(r"\s*+(<[a-z]{0,8})?")
_LONE_CLOSING = "</think>\n"


class HostedModel:
    def __init__(self, provider: Provider, model_id: str, entry: CatalogModel | None) -> None:
        self.name = f"{provider.name}/{model_id}"
        needs_key = provider.api_key_required
        assumed = _HOSTED_CONTEXT_TOKENS if needs_key else _SELF_HOSTED_CONTEXT_TOKENS
        self.context_tokens = entry.context_tokens if entry else assumed
        listed = entry.capabilities if entry else None
        self.capabilities = frozenset(provider.capabilities if listed is None else listed)
        self._provider = provider
        self._prices = Prices(provider, model_id, entry)
        limit = entry.max_output_tokens if entry else None
        self._target = Target(self.name, model_id, provider.quirks, limit)
        is_anthropic = provider.protocol == "anthropic"
        self._wire: WireProtocol = anthropic if is_anthropic else chat_completions

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._prices.cost(Tokens(input_tokens, output_tokens))

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        endpoint, wire = Endpoint(self._provider, self.name), self._wire
        refused: set[str] = engine_loop.shared(("refused", endpoint.base_url, self.name), set)
        unsupported: set[str] = {"json_schema", "json_object"} - self.capabilities
        wasted: list[Tokens] = []
        self._prices.prepare()

        async def attempt() -> ModelReply:
            while True:
                unsupported.update(refused)
                body = wire.request_body(request, self._target, unsupported, on_text is not None)
                try:
                    return await self._request(endpoint, body, on_text, wasted)
                except RequestFailure as failure:
                    rejected = failure.status in (400, 422)
                    feature = rejected and wire.refused_feature(body, str(failure))
                    if not feature or feature in unsupported:
                        raise
                    unsupported.add(feature)
                    if not _ABOUT_ONE_REQUEST.search(str(failure)):
                        refused.add(feature)

        return await endpoint.call(attempt)

    async def _request(
        self, endpoint: Endpoint, body: dict[str, Any], on_text: OnText | None, wasted: list[Tokens]
    ) -> ModelReply:
        """Make one request. If it fails but is billed, its tokens are added to `wasted`."""
        reader, shown = self._wire.new_reader(), ""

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

        try:
            streamed = await endpoint.post(self._wire.PATH, body, receive)
            with _expecting_protocol():
                tokens, answer = reader.tokens(), self._answer(reader, streamed)
        except RequestFailure:
            with _expecting_protocol():
                if (tokens := reader.tokens()).input is not None and tokens.output is not None:
                    wasted.append(tokens)
            raise
        show(answer["text"])
        return ModelReply(model=self.name, usage=await self._usage(tokens, wasted), **answer)

    def _answer(self, reader: ReplyReader, streamed: bool) -> dict[str, Any]:
        finish = (reader.finish_reason or "").lower()
        if streamed and not finish:
            raise RequestFailure("the stream ended before the answer did", retry=True)
        if _FILTERED.search(finish):
            declined = f"the model or its content filter declined to answer ({finish})"
            raise RequestFailure(declined, retry=False)
        if _ABORTED.search(finish):
            raise RequestFailure(f"the provider broke off the answer ({finish})", retry=True)
        text = final_answer(reader.text)
        if _TRUNCATED.fullmatch(finish):
            return {"text": text, "truncated": True}
        calls = reader.tool_calls()
        if not calls and (not text.strip() or finish in ("tool_calls", "tool_use")):
            raise EmptyReplyFailure("the reply holds no answer", retry=True)
        state = reader.state() if calls else {}
        state = state and {"model": self.name, **state}
        return {"text": text, "tool_calls": calls, "provider_state": state}

    async def _usage(self, tokens: Tokens, wasted: list[Tokens]) -> Usage:
        usage = await self._prices.usage(tokens)
        for billed in wasted:
            usage += await self._prices.usage(billed)
        return usage


def answer_so_far(text: str) -> str:
    """The part of a text that is still arriving which is sure not to be reasoning."""
    answer = _strip_reasoning(text)
    partial_tag = _PARTIAL_TAG.fullmatch(answer)
    if partial_tag and any(f"<{tag}".startswith(partial_tag[1] or "") for tag in _TAGS):
        return ""
    return answer


def final_answer(text: str) -> str:
    # Some chat templates put the opening tag in the prompt, so only the closing one is written.
    before, closing, after = text.partition(_LONE_CLOSING)
    if closing and "<think>" not in before:
        return after.lstrip()
    return _strip_reasoning(text)


def _strip_reasoning(text: str) -> str:
    """Remove leading blocks only, since an answer may itself be about these tags."""
    position = 0
    while opening := _OPENING.match(text, position):
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        if end < 0:
            return ""
        position = end + len(closing)
    return text[position:].lstrip() if position else text


@contextmanager
def _expecting_protocol() -> Iterator[None]:
    """Report a malformed reply. For speed, readers index into replies without checking them."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        unexpected = "the reply has an unexpected shape. Check the provider's protocol and base URL"
        raise RequestFailure(unexpected, retry=True) from None
