"""What is asked of a model and what it answers, the same for every provider."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict

from ..config.catalog import Capability
from ..engine.budget import Usage
from ..errors import ModelOutputError
from ..util.hashing import canonical_json
from ..util.language import estimate_tokens

Message = dict[str, Any]
"""JSON only, since requests are hashed and journalled. One of:

- `{"role": "system" | "user", "content": str}`
- `{"role": "assistant", "content": str}`, or what `ModelReply.as_message` gives
- `{"role": "tool", "tool_call_id": str, "content": str}`

A user's or a tool's message may also have `files`. The journal has only their names and hashes. A
model gets those that it can take, each with its `name`, `media_type` and `data` in base64.
"""
OnText = Callable[[str], None]
"""Receives all of the answer's text so far, without reasoning. A retry starts it again."""


@dataclass(frozen=True, slots=True)
class ModelRequest:
    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]] = ()
    """Each has `name` (ASCII), `description` and `parameters` (a JSON Schema)."""
    may_call_tools: bool = True
    """False asks for text, while the tools stay declared for the calls made earlier."""
    schema: dict[str, Any] | None = None
    """The answer's JSON Schema, named by its `title`. The messages must describe the shape too,
    as a model that cannot be held to a schema has nothing else to go by."""
    max_tokens: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Any of `temperature`, `reasoning_effort`, `seed`, `headers` and `extra_body`."""


class ToolRequest(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    arguments: dict[str, Any] | str
    """Text only where the model wrote something that is not a JSON object."""


class ModelReply(BaseModel):
    model_config = ConfigDict(frozen=True)

    model: str
    """The `provider/model` that answered, which may be a fallback."""
    text: str = ""
    """The answer, without any reasoning."""
    tool_calls: tuple[ToolRequest, ...] = ()
    truncated: bool = False
    """The model hit its output limit. The reply is paid for, but is not an answer."""
    usage: Usage = Usage.model_validate(dict.fromkeys(Usage.model_fields) | {"model_calls": 1})
    """Default: unknown, so that an estimate counts towards budgets."""
    warnings: tuple[str, ...] = ()
    """How the request fell short of what was asked for. They go in the run's result."""
    provider_state: dict[str, Any] = {}
    """What the provider wants back with this message, such as reasoning or its signature."""

    def require_whole(self, where: str) -> None:
        if self.truncated:
            raise ModelOutputError(
                f"{self.model} reached its output limit before it finished, {where}. "
                "Ask for less, or raise max_tokens, or its max_output_tokens in llm_catalog.yaml."
            )

    def as_message(self) -> Message:
        message: Message = {"role": "assistant", "content": self.text}
        if self.tool_calls:
            message["tool_calls"] = [call.model_dump() for call in self.tool_calls]
        if self.provider_state:
            message["provider_state"] = self.provider_state
        return message


class ChatModel(Protocol):
    """What `model=` needs of a model of your own."""

    @property
    def name(self) -> str:
        """`provider/model`."""
        ...

    @property
    def context_tokens(self) -> int: ...

    @property
    def capabilities(self) -> frozenset[Capability]: ...

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        """In US dollars with nothing cached, or None where the price is unknown."""
        ...

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        """Answer, with retries and fallbacks, or raise a `CrewyardError`.

        It is awaited on the engine's loop, and cancelling it aborts the request in flight.
        """
        ...


def estimate_input_tokens(request: ModelRequest) -> int:
    framing = 4 * len(request.messages)
    framing += sum(file["tokens"] for m in request.messages for file in m.get("files", ()))
    calls = [message["tool_calls"] for message in request.messages if "tool_calls" in message]
    extras = canonical_json([calls, request.tools]) if calls or request.tools else ""
    return framing + estimate_tokens("".join(m["content"] for m in request.messages) + extras)


def without_system_role(messages: Sequence[Message]) -> list[Message]:
    """The system prompt opens the user's first message instead."""
    system = [message["content"] for message in messages if message["role"] == "system"]
    others = [message for message in messages if message["role"] != "system"]
    if system and others and others[0]["role"] == "user":
        return [others[0] | {"content": "\n\n".join([*system, others[0]["content"]])}, *others[1:]]
    return [*({"role": "user", "content": text} for text in system), *others]


@dataclass(frozen=True, slots=True)
class Tokens:
    """What a provider says that one request used."""

    input: int | None = None
    """This includes cache reads and writes."""
    output: int | None = None
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""
    service_tier: str | None = None
    reported_cost: float | None = None
