"""What a tool may know about the run that called it. The model can set none of it."""

from contextvars import ContextVar
from dataclasses import dataclass

from ..errors import UsageError


@dataclass(frozen=True, slots=True)
class RunContext:
    tenant_id: str
    run_id: str
    session_id: str | None
    idempotency_key: str
    """Unique to this call, and the same if it is run again after a crash."""


current: ContextVar[RunContext] = ContextVar("crewyard_run_context")


def run_context() -> RunContext:
    """The context of the tool call, or approval check, that is running now."""
    try:
        return current.get()
    except LookupError:
        raise UsageError("run_context() works only inside a tool that a run has called.") from None
