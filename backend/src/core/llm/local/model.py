"""A chat model that runs in this process: its requests to llama.cpp, and its replies."""

import contextlib
import functools
import json
import logging
import re
import uuid
from dataclasses import dataclass, field
from typing import Any

from ...config.catalog import CatalogModel, Provider
from ...config.model_settings import ModelSettings
from ...engine.budget import Usage
from ...errors import ModelError
from ..types import Message, ModelReply, ModelRequest, OnText, ToolRequest
from .server import server_for

_ASSUMED_CONTEXT_TOKENS = 8192
_SMALL_OUTPUT_TOKENS = 512
_OUTPUT_TOKENS = 2048

# llama.cpp reads a model's turn markers anywhere in the prompt, users' text included.
_MARKER = re.compile(
    r"<(?=[|｜][^<>\s]{1,40}>|/?s>|(?:start|end)_of_turn>|[be]os>)|\[(?=/?(?:INST|SYSTEM_PROMPT)])"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# Left free, a small model spends many of its tokens on line breaks and indentation.
_ONE_LINE = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}

_LOOP_REPEATS = 4
_LOOP_CHARACTERS = 200
_LONGEST_LOOP = 500


class LocalModel:
    """Nothing is read, downloaded or loaded before the first request."""

    def __init__(self, provider: Provider, model_id: str, entry: CatalogModel | None) -> None:
        self.name = f"{provider.name}/{model_id}"
        self.context_tokens = (entry and entry.context_tokens) or _ASSUMED_CONTEXT_TOKENS
        listed = entry.capabilities if entry else None
        self.capabilities = frozenset(provider.capabilities if listed is None else listed)
        default_limit = _SMALL_OUTPUT_TOKENS if "small" in self.capabilities else _OUTPUT_TOKENS
        self._max_tokens = (entry and entry.max_output_tokens) or default_limit
        self._model_id = model_id
        fields = set(ModelSettings.model_fields)
        self._settings = entry.model_dump(include=fields, exclude_none=True) if entry else {}
        self._is_starter = model_id == provider.default_model and "SmolLM2" in model_id

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return 0.0

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        if self._is_starter:
            _warn_about_starter_model(self.name)
        server = server_for(self._model_id, self.context_tokens)
        answer = _StreamedReply()
        settings = {**self._settings, **request.settings}
        body = _request_body(request, self._max_tokens)
        body |= {name: settings.pop(name) for name in ("temperature", "seed") if name in settings}
        async with contextlib.aclosing(server.stream(body)) as chunks:
            async for chunk in chunks:
                if "error" in chunk:
                    raise self._failure(chunk["error"])
                before = answer.text
                answer.add(chunk)
                if answer.text == before:
                    continue
                if (start := loop_start(answer.text)) is not None:
                    answer.text, answer.finish = answer.text[:start], "length"
                    break
                if on_text:
                    on_text(answer.text.lstrip())
        if answer.finish is None:
            raise ModelError(f"{self.name} stopped before the end of its answer.")
        warnings = tuple(f"{self.name} has no {name}, so it ran without." for name in settings)
        return answer.reply(self.name).model_copy(update={"warnings": warnings})

    def _failure(self, error: dict[str, Any]) -> ModelError:
        if error.get("type") == "exceed_context_size_error":
            return ModelError(
                f"The prompt has {error['n_prompt_tokens']:,} tokens, and the context of "
                f"{self.name} holds {error['n_ctx']:,}. Send less, or use a larger model."
            )
        return ModelError(f"{self.name} failed: {error.get('message')}")


def loop_start(text: str) -> int | None:
    """The index at which the text starts to repeat itself, if it ends in a loop.

    Repetition penalties would also punish copying from a passage, so loops are caught instead.
    """
    for period in range(1, min(_LONGEST_LOOP, len(text) // _LOOP_REPEATS) + 1):
        span = max(period * _LOOP_REPEATS, _LOOP_CHARACTERS)
        if span <= len(text) and text[-span:-period] == text[period - span :]:
            start = len(text) - span
            while start and text[start - 1] == text[start - 1 + period]:
                start -= 1
            return start + period
    return None


def _request_body(request: ModelRequest, max_tokens: int) -> dict[str, Any]:
    body: dict[str, Any] = {
        "messages": [_message(message) for message in request.messages],
        "max_tokens": request.max_tokens or max_tokens,
        "temperature": 0,
        "samplers": ["temperature"],
        "timings_per_token": True,
        "chat_template_kwargs": {"enable_thinking": False},
    }
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        body["tool_choice"] = "auto" if request.may_call_tools else "none"
    if request.schema is None:
        return body
    # A keyword or a pattern that llguidance cannot compile silently turns the whole grammar off.
    schema = _without_lookaround(request.schema)
    if request.tools:
        return body | {
            "response_format": {"type": "json_schema", "json_schema": {"schema": schema}}
        }
    guided = json.dumps(schema | {"x-guidance": _ONE_LINE | {"lenient": True}})
    return body | {"grammar": f"%llguidance {{}}\nstart: %json {guided}"}


def _without_lookaround(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_lookaround(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: _without_lookaround(value)
        for key, value in schema.items()
        if not (key == "pattern" and isinstance(value, str) and re.search(r"\(\?<?[=!]", value))
    }


def _message(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message["role"], "content": _sanitize(message["content"] or "")}
    if "tool_call_id" in message:
        sent["tool_call_id"] = message["tool_call_id"]
    if message.get("tool_calls"):
        sent["tool_calls"] = [_tool_call(call) for call in message["tool_calls"]]
    return sent


def _tool_call(call: dict[str, Any]) -> dict[str, Any]:
    # A chat template needs an object, even where the model wrote something else.
    arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
    text = _sanitize(json.dumps(arguments, ensure_ascii=False))
    function = {"name": call["name"], "arguments": text}
    return {"id": call["id"], "type": "function", "function": function}


def _sanitize(text: str) -> str:
    return _MARKER.sub("\\g<0> ", _SURROGATE.sub("\ufffd", text))


@dataclass
class _StreamedReply:
    """Collects a reply from its chunks."""

    text: str = ""
    finish: str | None = None
    calls: dict[int, dict[str, str]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)

    def add(self, chunk: dict[str, Any]) -> None:
        self.counts = chunk.get("timings") or self.counts
        for choice in chunk.get("choices", ()):
            self.finish = choice.get("finish_reason") or self.finish
            self.text += choice["delta"].get("content") or ""
            for part in choice["delta"].get("tool_calls") or ():
                call = self.calls.setdefault(part["index"], {"name": "", "arguments": ""})
                for key in call:
                    call[key] += part.get("function", {}).get(key) or ""

    def reply(self, model: str) -> ModelReply:
        cached = self.counts["cache_n"]
        return ModelReply(
            model=model,
            text=self.text.strip(),
            tool_calls=tuple(_tool_request(**call) for call in self.calls.values()),
            truncated=self.finish == "length",
            usage=Usage(
                model_calls=1,
                input_tokens=cached + self.counts["prompt_n"],
                cached_input_tokens=cached,
                output_tokens=self.counts["predicted_n"],
            ),
        )


def _tool_request(name: str, arguments: str) -> ToolRequest:
    try:
        parsed = json.loads(arguments or "{}")
    except ValueError:
        parsed = None
    # Mistral's templates refuse an id that is not nine letters and digits.
    call_id = uuid.uuid4().hex[:9]
    return ToolRequest(
        id=call_id, name=name, arguments=parsed if isinstance(parsed, dict) else arguments
    )


@functools.cache
def _warn_about_starter_model(name: str) -> None:
    logging.getLogger("crewyard").warning(
        "Using %s, a small English model for trying things out. For real work, set a provider's "
        "key, such as OPENAI_API_KEY, or name a model with --model or CREWYARD_MODEL "
        "(see: crewyard models).",
        name,
    )
