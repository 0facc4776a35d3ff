"""Anthropic's Messages API."""

import json
import time
from collections.abc import Hashable, Set
from typing import Any

from ...engine.files import PDF
from ...engine.loop import engine_loop
from ...util.recent import Recent
from ..structured import strict_schema
from ..types import Message, ModelRequest, Tokens, ToolRequest
from .wire import (
    ReplyReader,
    Target,
    answer_schema,
    ascii_name,
    parse_arguments,
    provider_failure,
    token_count,
    tool_requests,
)

PATH = "/v1/messages"
SETTINGS = ("temperature", "reasoning_effort")

# A longer reply may take more than ten minutes, after which an idle connection is dropped.
_MAX_UNSTREAMED_TOKENS = 21_333
_CACHED = {"cache_control": {"type": "ephemeral"}}
_CACHE_SECONDS = 300
_LEAST_CACHED_CHARACTERS = 2000

_Block = dict[str, Any]


def default_limit(context_tokens: int) -> int:
    """The API requires a limit. The models with large contexts think by default, which counts."""
    return max(16_384, context_tokens // 16)


def repeats(request: ModelRequest, account: Hashable) -> bool:
    """Whether these tools and this system prompt went out within the cache's lifetime."""
    first, now = request.messages[0], time.monotonic()
    text = f"{request.tools}{first['content']}" if first["role"] == "system" else ""
    if len(text) < _LEAST_CACHED_CHARACTERS:
        return False
    sent: Recent[float] = engine_loop.shared(repeats, Recent)
    before = sent.get(key := hash((account, text)))
    sent.put(key, now)
    return before is not None and now - before < _CACHE_SECONDS


def request_body(
    request: ModelRequest, target: Target, unsupported: Set[str], stream: bool
) -> dict[str, Any]:
    turns: list[dict[str, Any]] = []
    for message in request.messages:
        if message["role"] != "system" and (blocks := _blocks(message, target)):
            role = "assistant" if message["role"] == "assistant" else "user"
            # The results of parallel calls must all be in one turn.
            if not turns or turns[-1]["role"] != role:
                turns.append({"role": role, "content": []})
            turns[-1]["content"] += blocks
    limit, settings = request.max_tokens or 0, request.settings
    body: dict[str, Any] = {"model": target.model_id, "max_tokens": limit, "messages": turns}
    if system := "\n\n".join(m["content"] for m in request.messages if m["role"] == "system"):
        body["system"] = system
    if request.tools:
        body["tools"] = [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in request.tools
        ]
        if not request.may_call_tools:
            body["tool_choice"] = {"type": "none"}
    schema = None if "json_schema" in unsupported else answer_schema(request)
    if schema and (strict := strict_schema(schema, allow_optional=True)):
        body["output_config"] = {"format": {"type": "json_schema", "schema": strict}}
    if (effort := settings.get("reasoning_effort")) == "none":
        body["thinking"] = {"type": "disabled"}
    elif effort:
        body.setdefault("output_config", {})["effort"] = effort.replace("minimal", "low")
    if "temperature" in settings:
        body["temperature"] = settings["temperature"]
    if "cache" not in unsupported:
        _ask_for_cache(body, target, "top_level_cache" not in unsupported)
    if stream or (limit > _MAX_UNSTREAMED_TOKENS and "streams" not in unsupported):
        body["stream"] = True
    return body


def _ask_for_cache(body: dict[str, Any], target: Target, at_top_level: bool) -> None:
    """Writing costs a quarter more, so only what is likely to be sent again is marked."""
    turns = body["messages"]
    if target.repeats_system and "system" in body:
        body["system"] = [{"type": "text", "text": body["system"], **_CACHED}]
    # The session's earlier turns end with the last answer.
    answers = [t for t in turns if t["role"] == "assistant" and t["content"][-1]["type"] == "text"]
    marked = answers[-1:]
    if "tools" in body and "tool_choice" not in body:  # a call would bring all of it back
        body |= _CACHED if at_top_level else {}
        marked += () if at_top_level else turns[-1:]
    for turn in marked:
        turn["content"][-1] = turn["content"][-1] | _CACHED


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
