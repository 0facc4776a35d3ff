"""Anthropic's Messages API."""

import json
import re
from collections.abc import Set
from typing import Any

from ...engine.files import PDF
from ..prices import Tokens
from ..structured import strict_schema
from ..types import Message, ModelRequest, ToolRequest
from .wire import (
    ABOUT_FORMAT,
    ABOUT_TOOLS,
    ReplyReader,
    Target,
    answer_schema,
    ascii_name,
    declared_tools,
    parse_arguments,
    provider_failure,
    token_count,
    tool_requests,
)

PATH = "/v1/messages"

_DEFAULT_MAX_TOKENS = 16_384
"""The API requires a limit, and thinking counts towards it."""

_Block = dict[str, Any]


def request_body(
    request: ModelRequest, target: Target, unsupported: Set[str], stream: bool
) -> dict[str, Any]:
    turns: list[dict[str, Any]] = []
    for message in request.messages:
        if "earlier_thinking" in unsupported:
            message = message | {"provider_state": {}}
        if message["role"] != "system" and (blocks := _blocks(message, target)):
            role = "assistant" if message["role"] == "assistant" else "user"
            # The results of parallel calls must all be in one turn.
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks
    limit = target.output_limit(request) or _DEFAULT_MAX_TOKENS
    body: dict[str, Any] = {"model": target.model_id, "max_tokens": limit, "messages": turns}
    if system := "\n\n".join(m["content"] for m in request.messages if m["role"] == "system"):
        body["system"] = system
    if request.tools:
        body["tools"] = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in declared_tools(request, unsupported)
        ]
        if not request.may_call_tools:
            body["tool_choice"] = {"type": "none"}
    schema = None if "json_schema" in unsupported else answer_schema(request)
    if schema and (strict := strict_schema(schema, allow_optional=True)):
        body["output_config"] = {"format": {"type": "json_schema", "schema": strict}}
    if stream:
        body["stream"] = True
    return body


def refused_feature(body: dict[str, Any], error_text: str) -> str | None:
    if "tools" in body and ABOUT_TOOLS.search(error_text):
        return "tool_schemas"
    # Newer models bind thinking to the tools and messages before it, which a later step may change.
    if "bound to a different conversation" in error_text:
        return "earlier_thinking"
    about_format = ABOUT_FORMAT.search(error_text) or re.search(
        "output format|[Ss]chema", error_text
    )
    return "json_schema" if "output_config" in body and about_format else None


def new_reader() -> ReplyReader:
    return _MessageReader()


class _MessageReader:
    def __init__(self) -> None:
        self.text = ""
        self.finish_reason: str | None = None
        self._usage: dict[str, Any] = {}
        self._blocks: dict[int, _Block] = {}
        self._pieces: dict[tuple[int, str], list[str]] = {}

    def feed(self, event: Any) -> None:
        if event.get("error"):
            raise provider_failure(event)
        match event.get("type"):
            case "message_start":
                # Its output count is only that of the first token or two.
                self._usage = (event["message"].get("usage") or {}) | {"output_tokens": None}
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta":
                delta = event["delta"]
                self.text += delta.get("text", "")
                for name in delta.keys() & {"text", "thinking", "signature", "partial_json"}:
                    self._pieces.setdefault((event["index"], name), []).append(delta[name])
            case "message_delta":
                self._finish(event["delta"], event.get("usage"))
            case "message" | None:
                for index, block in enumerate(event["content"]):
                    self._start(index, block)
                self._finish(event, event.get("usage"))

    def _start(self, index: int, block: _Block) -> None:
        self._blocks[index] = block
        if block["type"] == "text":
            self.text += block["text"]

    def _finish(self, event: dict[str, Any], usage: dict[str, Any] | None) -> None:
        self.finish_reason = event.get("stop_reason") or self.finish_reason
        self._usage |= {name: value for name, value in (usage or {}).items() if value is not None}
        for (index, name), pieces in self._pieces.items():
            block, text = self._blocks[index], "".join(pieces)
            if name == "partial_json":
                block["input"] = parse_arguments(text)
            else:
                block[name] = block.get(name, "") + text
        self._pieces.clear()

    def tokens(self) -> Tokens:
        usage = self._usage
        uncached = token_count(usage.get("input_tokens"))
        read = token_count(usage.get("cache_read_input_tokens")) or 0
        written = token_count(usage.get("cache_creation_input_tokens")) or 0
        for_an_hour = (usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")
        return Tokens(
            input=None if uncached is None else uncached + read + written,
            output=token_count(usage.get("output_tokens")),
            cache_read=read,
            cache_write=written,
            cache_write_1h=token_count(for_an_hour) or 0,
        )

    def tool_calls(self) -> tuple[ToolRequest, ...]:
        return tool_requests(
            (block.get("id"), block["name"], _as_text(block.get("input")))
            for block in self._blocks.values()
            if block["type"] == "tool_use"
        )

    def state(self) -> dict[str, Any]:
        blocks = [b for b in self._blocks.values() if b["type"] != "text" or b["text"].strip()]
        if not any(block["type"] in ("thinking", "redacted_thinking") for block in blocks):
            return {}
        return {"blocks": [b | {"input": {}} if type(b.get("input")) is str else b for b in blocks]}


def _blocks(message: Message, target: Target) -> list[_Block]:
    text, files = message["content"], [_file_block(file) for file in message.get("files", ())]
    if message["role"] == "tool":
        call_id = ascii_name(message["tool_call_id"])
        content = [{"type": "text", "text": text}, *files] if files else text
        return [{"type": "tool_result", "tool_use_id": call_id, "content": content}]
    # A turn with thinking must go back as it came, in the same order.
    if original := target.own_state(message).get("blocks"):
        return original
    blocks: list[_Block] = [*files, {"type": "text", "text": text}] if text.strip() else files
    for call in message.get("tool_calls", ()):
        arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
        call_id = ascii_name(call["id"])
        blocks.append({"type": "tool_use", "id": call_id, "name": call["name"], "input": arguments})
    return blocks


def _file_block(file: dict[str, Any]) -> _Block:
    source = {"type": "base64", "media_type": file["media_type"], "data": file["data"]}
    if file["media_type"] == PDF:
        return {"type": "document", "source": source, "title": file["name"]}
    return {"type": "image", "source": source}


def _as_text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments)
