"""What one call of a model has sent. It may wait, retry and fall back, and fail after all that."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from .types import ChatModel, ModelReply


@dataclass(slots=True)
class Ledger:
    in_flight: ChatModel | None = None
    """The model that has a request now. A provider bills one that is aborted."""
    wasted: list[tuple[ChatModel, ModelReply]] = field(default_factory=list)
    """What providers wrote, and will bill, that was no answer."""


current_ledger: ContextVar[Ledger | None] = ContextVar("crewyard_ledger", default=None)
