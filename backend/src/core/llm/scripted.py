"""A model for tests, which says what it is told to."""

import json
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..config.catalog import Capability
from ..engine.budget import Usage
from ..errors import ModelError
from ..util.language import estimate_tokens
from .types import ModelReply, ModelRequest, OnText, ToolRequest, estimate_input_tokens

_STREAMED_CHARACTERS = 8


@dataclass(frozen=True)
class _Call:
    name: str
    arguments: dict[str, Any]


def call(name: str, /, **arguments: Any) -> _Call:
    """In a script: the model asks for this tool. A list of them asks for several at once."""
    return _Call(name, arguments)


Line = str | Mapping[str, Any] | _Call | list[_Call] | Exception


class ScriptedModel:
    """Pass it as `create_crew(model=...)`. Each model call takes the next line of the script:
    text, a dict to send as JSON, a `call(...)`, an error to raise, or a function of the request
    that returns one of those. It contacts nothing and costs nothing."""

    name = "scripted/model"
    context_tokens = 128_000
    capabilities = frozenset[Capability]({"tools", "json_schema"})

    def __init__(self, *script: Line | Callable[[ModelRequest], Line]) -> None:
        self._script = script
        self._lock = threading.Lock()
        self.requests: list[ModelRequest] = []
        """The requests received so far. Each has `messages` and `tools`."""

    def assert_finished(self) -> None:
        """Fail unless the whole script has been used."""
        if left := self._script[len(self.requests) :]:
            raise AssertionError(f"{len(left)} lines of the script are unused, from {left[0]!r}")

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return 0.0

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        with self._lock:
            number = len(self.requests)
            self.requests.append(request)
        if number >= len(self._script):
            prompt_start = request.messages[0]["content"].partition(".")[0][:80]
            wanted = (
                f"JSON with {', '.join(request.schema['required'])}" if request.schema else "text"
            )
            raise ModelError(
                f'The script has no line {number + 1}, for "{prompt_start}" ({wanted}).'
            )
        line = self._script[number]
        line = line(request) if callable(line) else line
        if isinstance(line, Exception):
            raise line
        calls = [line] if isinstance(line, _Call) else line if isinstance(line, list) else []
        text = (
            "" if calls else line if isinstance(line, str) else json.dumps(line, ensure_ascii=False)
        )
        if on_text:
            for start in range(0, len(text), _STREAMED_CHARACTERS):
                on_text(text[: start + _STREAMED_CHARACTERS])
        return ModelReply(
            model=self.name,
            text=text,
            tool_calls=tuple(
                ToolRequest(id=f"call_{number}_{index}", name=each.name, arguments=each.arguments)
                for index, each in enumerate(calls)
            ),
            usage=Usage(
                model_calls=1,
                input_tokens=estimate_input_tokens(request),
                output_tokens=estimate_tokens(text),
            ),
        )
