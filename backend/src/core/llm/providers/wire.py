"""What the two protocols share."""

import re
import uuid
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any, Protocol

import jiter

from ...config.catalog import Quirk
from ..prices import Tokens
from ..schemas import plain_schema
from ..types import Message, ModelRequest, ToolRequest

# MERGED from llm.wire: What the two protocols share.
ABOUT_FORMAT = re.compile(
    r"response.?(format|schema|mime)|output_(config|format)|json.?(schema|object|mode)"
    r"|structured.output|grammar",
    re.IGNORECASE,
)
# As OpenAI and DeepSeek, Gemini, Moonshot and Anthropic begin a complaint about a tool's schema.
ABOUT_TOOLS = re.compile(
    r"schema for function|function_?declarations|function\.parameters|input_schema", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Target:
    """The model that a request is written for."""

    name: str
    model_id: str
    quirks: tuple[Quirk, ...]
    max_output_tokens: int | None

    def own_state(self, message: Message) -> dict[str, Any]:
        """Reasoning and signatures go back only to the model that wrote them."""
        state = message.get("provider_state") or {}
        return state if state.get("model") == self.name else {}

    def output_limit(self, request: ModelRequest) -> int | None:
        return min(filter(None, (request.max_tokens, self.max_output_tokens)), default=None)


class ReplyReader(Protocol):
    """Collects one reply, from a whole body or from a stream's events."""

    text: str
    finish_reason: str | None

    def feed(self, event: Any) -> None: ...

    def tokens(self) -> Tokens: ...

    def tool_calls(self) -> tuple[ToolRequest, ...]: ...

    def state(self) -> dict[str, Any]:
        """What must be sent back with the tool calls."""
        ...


class Wire(Protocol):
    """A protocol's module. `unsupported` holds features that the model lacks or has refused."""

    @property
    def PATH(self) -> str: ...

    def request_body(
        self, request: ModelRequest, target: Target, unsupported: Set[str], stream: bool
    ) -> dict[str, Any]: ...

    def refused_feature(self, body: dict[str, Any], complaint: str) -> str | None:
        """The feature that a 400 is about, if the request can do without it."""
        ...

    def new_reader(self) -> ReplyReader: ...


def answer_schema(request: ModelRequest) -> dict[str, Any] | None:
    """None while tools may be called: on many servers a forced format rules the calls out."""
    schema = None if request.tools and request.may_call_tools else request.schema
    return schema if schema and schema.get("type") == "object" else None


def declared_tools(request: ModelRequest, unsupported: Set[str]) -> Sequence[dict[str, Any]]:
    if "tool_schemas" not in unsupported:
        return request.tools
    return [tool | {"parameters": plain_schema(tool["parameters"])} for tool in request.tools]


def tool_requests(calls: Iterable[tuple[Any, Any, Any]]) -> tuple[ToolRequest, ...]:
    """From each call's id, name and arguments. A missing or repeated id is replaced."""
    requests: dict[str, ToolRequest] = {}
    for call_id, name, arguments in calls:
        if not name:
            raise ValueError("a tool call has no name")
        if not isinstance(call_id, str) or not call_id or call_id in requests:
            call_id = f"call_{uuid.uuid4().hex[:24]}"
        requests[call_id] = ToolRequest(id=call_id, name=name, arguments=parse_arguments(arguments))
    return tuple(requests.values())


def parse_arguments(text: str) -> dict[str, Any] | str:
    try:
        value = jiter.from_json(text.strip().encode() or b"{}", allow_inf_nan=False)
    except ValueError:
        return text
    return {} if value is None else value if isinstance(value, dict) else text


def count(value: Any) -> int | None:
    """A token count, if it is one."""
    return int(value) if type(value) in (int, float) and 0 <= value < 2**31 else None


def ascii_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", text)[:64]


# MERGED from llm.sse: Server-sent events.
class EventSplitter:
    """Turns a stream's bytes, however they are cut up, into the data of its events."""

    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._data: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        """The events that this chunk completes. An empty chunk is the end of the stream."""
        chunk = chunk or b"\n\n"
        self._unfinished += chunk
        if b"\n" not in chunk:
            return []
        *lines, rest = bytes(self._unfinished).split(b"\n")
        self._unfinished[:] = rest
        events = []
        for line in lines:
            if line.startswith(b"data:"):
                self._data.append(line[5:].strip())
            elif line in (b"", b"\r"):
                if any(self._data):
                    events.append(b"\n".join(self._data))
                self._data = []
        return events


# MERGED from llm.reasoning: Reasoning that a model writes into its text, ahead of the answer.
_TAGS = ("think", "thinking", "thought")
_OPENING = re.compile(rf"\s*+<({'|'.join(_TAGS)})>")
_BEGUN_TAG = re.compile(r"\s*+(<[a-z]{0,8})?")
_LONE_CLOSING = "</think>\n"


def answer_so_far(text: str) -> str:
    """What may be shown of a text that is still arriving."""
    answer = _after_blocks(text)
    begun = _BEGUN_TAG.fullmatch(answer)
    if begun and any(f"<{tag}".startswith(begun[1] or "") for tag in _TAGS):
        return ""
    return answer


def final_answer(text: str) -> str:
    # Some chat templates put the opening tag in the prompt, so only the closing one is written.
    before, closing, after = text.partition(_LONE_CLOSING)
    if closing and "<think>" not in before:
        return after.lstrip()
    return _after_blocks(text)


def _after_blocks(text: str) -> str:
    """A tag later in the text is left alone: an answer may be about these tags."""
    position = 0
    while opening := _OPENING.match(text, position):
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        if end < 0:
            return ""
        position = end + len(closing)
    return text[position:].lstrip() if position else text
