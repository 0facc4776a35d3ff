"""Requests for llama.cpp's chat handler, and replies out of its chunks."""

import json
import re
import uuid
from dataclasses import dataclass, field
from typing import Any

from ...engine.usage import Usage
from ..chat import Message, ModelReply, ModelRequest, ToolRequest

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


def request_body(request: ModelRequest, max_tokens: int) -> dict[str, Any]:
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
    sent: dict[str, Any] = {"role": message["role"], "content": _as_text(message["content"] or "")}
    if "tool_call_id" in message:
        sent["tool_call_id"] = message["tool_call_id"]
    if message.get("tool_calls"):
        sent["tool_calls"] = [_call(call) for call in message["tool_calls"]]
    return sent


def _call(call: dict[str, Any]) -> dict[str, Any]:
    # A chat template needs an object, even where the model wrote something else.
    arguments = call["arguments"] if isinstance(call["arguments"], dict) else {}
    text = _as_text(json.dumps(arguments, ensure_ascii=False))
    function = {"name": call["name"], "arguments": text}
    return {"id": call["id"], "type": "function", "function": function}


def _as_text(text: str) -> str:
    return _MARKER.sub("\\g<0> ", _SURROGATE.sub("\ufffd", text))


def loop_start(text: str) -> int | None:
    """Where a text that ends by saying one thing over and over begins to repeat itself.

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


@dataclass
class Answer:
    """A reply as its chunks arrive."""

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
