"""OpenAI's Responses API. Nothing is kept at the provider: reasoning comes back encrypted."""

import json
from collections.abc import Iterator, Set
from typing import Any

from ...engine.files import PDF
from ...util.hashing import digest
from ..types import Message, ModelRequest, Tokens, ToolRequest
from .wire import (
    ReplyReader,
    Target,
    answer_format,
    data_url,
    provider_failure,
    token_count,
    tool_requests,
)

PATH = "/responses"
SETTINGS = ("temperature", "reasoning_effort")

_MAX_CALL_ID = 64
_MIN_OUTPUT_TOKENS = 16
_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_DELTAS = ("response.output_text.delta", "response.refusal.delta")

_Item = dict[str, Any]


def request_body(
    request: ModelRequest, target: Target, unsupported: Set[str], stream: bool
) -> dict[str, Any]:
    items = [item for m in request.messages for item in _items(m, target, unsupported)]
    body: dict[str, Any] = {"model": target.model_id, "input": items, "store": False}
    if "encrypted_reasoning" not in unsupported:
        body["include"] = ["reasoning.encrypted_content"]
    if request.tools:
        # Unlike on Chat Completions, strict is the default here, and allows no optional argument.
        body["tools"] = [{"type": "function", **tool, "strict": False} for tool in request.tools]
        if not request.may_call_tools:
            body["tool_choice"] = "none"
    if form := answer_format(request, unsupported):
        body["text"] = {"format": form}
    if request.max_tokens:
        body["max_output_tokens"] = max(request.max_tokens, _MIN_OUTPUT_TOKENS)
    if "temperature" in request.settings:
        body["temperature"] = request.settings["temperature"]
    if effort := request.settings.get("reasoning_effort"):
        body["reasoning"] = {"effort": effort}
    if stream:
        body["stream"] = True
    return body


def new_reader() -> ReplyReader:
    return _ResponseReader()


def _items(message: Message, target: Target, unsupported: Set[str]) -> Iterator[_Item]:
    role, text = message["role"], message["content"]
    if files := [_file_part(file) for file in message.get("files", ())]:
        text = [*files, {"type": "input_text", "text": text}]
    if role == "tool":
        call_id = _call_id(message["tool_call_id"])
        yield {"type": "function_call_output", "call_id": call_id, "output": text}
    elif role != "assistant":
        yield {"role": role, "content": text}
    elif original := target.own_state(message).get("items"):
        yield from original
    else:
        calls = message.get("tool_calls", ())
        phase = "commentary" if calls else "final_answer"
        if text:
            yield {"role": role, "content": text} | (
                {} if "phase" in unsupported else {"phase": phase}
            )
        for call in calls:
            arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
            yield {
                "type": "function_call",
                "call_id": _call_id(call["id"]),
                "name": call["name"],
                "arguments": json.dumps(arguments, ensure_ascii=False),
            }


def _call_id(given: str) -> str:
    return given if len(given) <= _MAX_CALL_ID else digest(given)[:24]


def _file_part(file: dict[str, Any]) -> _Item:
    if file["media_type"] == PDF:
        return {"type": "input_file", "filename": file["name"], "file_data": data_url(file)}
    return {"type": "input_image", "image_url": data_url(file), "detail": "auto"}


class _ResponseReader:
    def __init__(self) -> None:
        self.text = ""
        self.finish_reason: str | None = None
        self._response: dict[str, Any] = {}
        self._items: list[_Item] = []
        self._calls: tuple[ToolRequest, ...] = ()
        self._phase: str | None = None

    def feed(self, event: Any) -> None:
        kind = event.get("type")
        if kind in _DELTAS:
            self.text += event["delta"] if kind == _DELTAS[0] else ""
        elif kind == "response.output_item.added" and event["item"]["type"] == "message":
            # What the model said on the way is no part of its answer.
            if self._phase == "commentary" != event["item"].get("phase"):
                self.text = ""
            self._phase = event["item"].get("phase")
        elif kind == "response.output_item.done":
            self._items.append(event["item"])
        elif kind == "error":
            raise provider_failure(event)
        elif kind is None or kind in _ENDINGS:
            self._finish(event["response"] if kind else event)

    def _finish(self, response: dict[str, Any]) -> None:
        self._response = response
        if response.get("error"):
            raise provider_failure({"error": response["error"]})
        self._items = response["output"] or self._items
        messages = [item for item in self._items if item["type"] == "message"]
        final = [item for item in messages if item.get("phase") != "commentary"] or messages
        parts = [part for item in final for part in item["content"]]
        self.text = "".join(part["text"] for part in parts if part["type"] == "output_text")
        reason = (response.get("incomplete_details") or {}).get("reason")
        if any(part["type"] == "refusal" for part in parts):
            self.finish_reason = "refusal"
        elif (status := response.get("status", "completed")) == "completed":
            self.finish_reason = "stop"
        else:
            known = {"max_output_tokens": "length", "content_filter": "content_filter"}
            self.finish_reason = known.get(reason or "", f"aborted: {reason or status}")
        calls = [item for item in self._items if item["type"] == "function_call"]
        self._calls = tool_requests((c["call_id"], c["name"], c["arguments"]) for c in calls)
        for item, call in zip(calls, self._calls, strict=True):
            item["call_id"] = _call_id(call.id)

    def tokens(self) -> Tokens:
        usage = self._response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        return Tokens(
            input=token_count(usage.get("input_tokens")) or None,
            output=token_count(usage.get("output_tokens")),
            cache_read=token_count(details.get("cached_tokens")) or 0,
            cache_write=token_count(details.get("cache_write_tokens")) or 0,
            service_tier=self._response.get("service_tier"),
        )

    def tool_calls(self) -> tuple[ToolRequest, ...]:
        return self._calls

    def state(self) -> dict[str, Any]:
        # Reasoning with only an id would be looked up at the provider, which has kept nothing.
        reasoning = [item for item in self._items if item["type"] == "reasoning"]
        if not all(item.get("encrypted_content") or item.get("content") for item in reasoning):
            return {}
        return {"items": [{k: v for k, v in i.items() if v is not None} for i in self._items]}
