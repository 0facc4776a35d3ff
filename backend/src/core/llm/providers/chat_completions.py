"""OpenAI's Chat Completions API, and the dialects of the providers that copy it."""

import json
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any

from ...engine.files import PDF
from ...util.hashing import digest
from ..files import without_files
from ..types import Message, ModelRequest, Tokens, ToolRequest
from .wire import (
    ReplyReader,
    Target,
    answer_format,
    data_url,
    parse_arguments,
    provider_failure,
    token_count,
    tool_requests,
)

PATH = "/chat/completions"
SETTINGS = ("temperature", "reasoning_effort", "seed")

# Google's documented stand-in, for a tool call that Gemini did not make.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}


def request_body(
    request: ModelRequest, target: Target, unsupported: Set[str], stream: bool
) -> dict[str, Any]:
    quirks = target.quirks
    messages = [_assistant(m, target) if m["role"] == "assistant" else m for m in request.messages]
    if any("files" in message for message in messages):
        messages = list(_with_file_parts(messages))
    if "call_ids" in unsupported:
        messages = [_with_short_ids(message) for message in messages]
    body: dict[str, Any] = {"model": target.model_id, "messages": messages}
    body |= {name: value for name, value in request.settings.items() if name in SETTINGS}
    if "seed" in body and "random_seed" in quirks:
        body["random_seed"] = body.pop("seed")
    if request.tools and (request.may_call_tools or "no_tool_choice" not in quirks):
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if not request.may_call_tools:
            body["tool_choice"] = "none"
        if "reasoning_with_tools" in unsupported:
            body["reasoning_effort"] = "none"
    if form := answer_format(request, unsupported):
        kind = form.pop("type")
        body["response_format"] = {"type": kind} | ({kind: form} if form else {})
    if request.max_tokens:
        is_newer = ("max_completion_tokens" in quirks) != ("limit_name" in unsupported)
        body["max_completion_tokens" if is_newer else "max_tokens"] = request.max_tokens
    if stream:
        body["stream"] = True
        if "stream_options" not in unsupported:
            body["stream_options"] = {"include_usage": True}
    return body


def new_reader() -> ReplyReader:
    return _CompletionReader()


def _assistant(message: Message, target: Target) -> Message:
    state = target.own_state(message)
    # Moonshot refuses an empty turn, and some chat templates a missing one.
    result: Message = {"role": "assistant", "content": message["content"] or "..."}
    if "reasoning_content" in target.quirks:
        # The field is required even of a turn that had no reasoning, or was another model's.
        result["reasoning_content"] = " "
    result.update(state.get("message", ()))
    if calls := message.get("tool_calls"):
        extras = state.get("calls", {})
        if not extras and "thought_signature" in target.quirks:
            extras = {calls[0]["id"]: _NO_SIGNATURE}
        result["content"] = message["content"] or None
        result["tool_calls"] = [_tool_call(call, extras.get(call["id"])) for call in calls]
    return result


def _tool_call(call: dict[str, Any], extra_content: Any) -> dict[str, Any]:
    # Some servers parse earlier arguments, and would refuse the request over faulty ones.
    arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
    function = {"name": call["name"], "arguments": json.dumps(arguments, ensure_ascii=False)}
    result = {"id": call["id"], "type": "function", "function": function}
    return result | {"extra_content": extra_content} if extra_content else result


def _with_file_parts(messages: Sequence[Message]) -> Iterator[Message]:
    """A tool's message can hold only text, so its pictures follow in one from the user."""
    for from_tools, group in groupby(messages, lambda message: message["role"] == "tool"):
        after: list[dict[str, Any]] = []
        for message in group:
            files, [message] = message.get("files", ()), without_files([message])
            if from_tools:
                after += (part for f in files for part in (_text_part(f["name"]), _file_part(f)))
            elif files:
                message["content"] = [*map(_file_part, files), _text_part(message["content"])]
            yield message
        if after:
            yield {"role": "user", "content": after}


def _text_part(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text}


def _file_part(file: dict[str, Any]) -> dict[str, Any]:
    url = data_url(file)
    if file["media_type"] == PDF:
        return {"type": "file", "file": {"filename": file["name"], "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


def _with_short_ids(message: Message) -> Message:
    """OpenAI refuses the long ids that vLLM makes, and Mistral any but nine letters and digits."""
    if "tool_call_id" in message:
        return message | {"tool_call_id": digest(message["tool_call_id"])[:9]}
    calls = [call | {"id": digest(call["id"])[:9]} for call in message.get("tool_calls", ())]
    return message | {"tool_calls": calls} if calls else message


@dataclass(slots=True)
class _PartialToolCall:
    id: str | None = None
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra_content: Any = None

    def is_followed_by(self, call_id: str | None, arguments: str) -> bool:
        """Whether a delta with this index starts a new call. Gemini gives all calls one index."""
        if call_id and self.id:
            return call_id != self.id
        so_far = "".join(self.arguments)
        return bool(arguments and so_far) and isinstance(parse_arguments(so_far), dict)


class _CompletionReader:
    def __init__(self) -> None:
        self.text = ""
        self.finish_reason: str | None = None
        self._usage: dict[str, Any] = {}
        self._service_tier: str | None = None
        self._calls: list[_PartialToolCall] = []
        self._open_calls: dict[int | None, _PartialToolCall] = {}
        self._reasoning: dict[str, list[str]] = {}
        self._details: list[dict[str, Any]] = []
        self._extra_content: Any = None

    def feed(self, event: Any) -> None:
        if isinstance(event, list) or event.get("object") == "error":
            raise provider_failure(event)
        choice = (event.get("choices") or [{}])[0]
        # Moonshot streams its usage inside the choice.
        if isinstance(usage := event.get("usage") or choice.get("usage"), dict):
            self._usage = usage
        if error := event.get("error") or choice.get("error"):
            raise provider_failure({"error": error})
        self._service_tier = event.get("service_tier") or self._service_tier
        if self.finish_reason != "refusal":
            self.finish_reason = choice.get("finish_reason") or self.finish_reason
        if part := choice.get("delta") or choice.get("message"):
            self._add(part, whole="delta" not in choice)

    def _add(self, part: dict[str, Any], whole: bool) -> None:
        content = part.get("content") or ""
        if isinstance(content, list):
            content = "".join(piece["text"] for piece in content if piece.get("type") == "text")
        self.text += content
        if part.get("refusal"):
            self.finish_reason = "refusal"
        for name in ("reasoning_content", "reasoning"):
            if isinstance(reasoning := part.get(name), str) and reasoning:
                self._reasoning.setdefault(name, []).append(reasoning)
        for detail in part.get("reasoning_details") or ():
            self._add_detail(detail, whole)
        self._extra_content = part.get("extra_content") or self._extra_content
        for call in part.get("tool_calls") or ():
            self._add_call(call, whole)

    def _add_detail(self, detail: dict[str, Any], whole: bool) -> None:
        """OpenRouter streams a block of reasoning in pieces, and wants it back in one."""
        last = self._details[-1] if self._details and not whole else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and all(last.get(same) == detail.get(same) for same in ("type", "index")):
            text = (last.get(key) or "") + (detail.get(key) or "")
            last.update({name: value for name, value in detail.items() if value} | {key: text})
        else:
            self._details.append(detail)

    def _add_call(self, part: dict[str, Any], whole: bool) -> None:
        function = part.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        call = None if whole else self._open_calls.get(part.get("index"))
        if call is None or (name and call.name and call.is_followed_by(part.get("id"), arguments)):
            call = self._open_calls[part.get("index")] = _PartialToolCall()
            self._calls.append(call)
        call.id = call.id or part.get("id")
        call.name = call.name or name or ""
        call.arguments.append(arguments)
        call.extra_content = part.get("extra_content") or call.extra_content

    def tokens(self) -> Tokens:
        usage = self._usage
        # No prompt is empty, so 0 is a server's way of not counting.
        prompt = token_count(usage.get("prompt_tokens")) or None
        output = token_count(usage.get("completion_tokens"))
        if prompt and (rest := (token_count(usage.get("total_tokens")) or 0) - prompt) > (
            output or 0
        ):
            # Gemini bills its reasoning, but counts it only in the total.
            output = rest
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
        return Tokens(
            input=prompt,
            output=output if prompt else output or None,
            cache_read=token_count(cached or usage.get("cached_tokens")) or 0,
            cache_write=token_count(details.get("cache_write_tokens")) or 0,
            service_tier=self._service_tier,
            reported_cost=_reported_cost(usage),
        )

    @cached_property
    def _requests(self) -> tuple[ToolRequest, ...]:
        return tool_requests((call.id, call.name, "".join(call.arguments)) for call in self._calls)

    def tool_calls(self) -> tuple[ToolRequest, ...]:
        return self._requests

    def state(self) -> dict[str, Any]:
        message: dict[str, Any] = {name: "".join(text) for name, text in self._reasoning.items()}
        if self._details:
            message = {"reasoning_details": self._details}
        if self._extra_content:
            message["extra_content"] = self._extra_content
        pairs = zip(self._requests, self._calls, strict=True)
        calls = {request.id: call.extra_content for request, call in pairs if call.extra_content}
        return {name: part for name, part in (("message", message), ("calls", calls)) if part}


def _reported_cost(usage: dict[str, Any]) -> float | None:
    """The cost that OpenRouter reports. With the user's own upstream key, `cost` is only a fee."""
    parts: list[Any] = [usage.get("cost")]
    if usage.get("is_byok"):
        parts.append((usage.get("cost_details") or {}).get("upstream_inference_cost"))
    return sum(parts) if all(type(part) in (int, float) and part >= 0 for part in parts) else None
