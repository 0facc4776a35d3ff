"""What a tool may know about the run that called it. The model can set none of it."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from ..config.settings import DEFAULT_TENANT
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
        raise UsageError(
            "run_context() works only inside a tool that a run has called. "
            "In a test, call the tool inside crewyard.testing.tool_context()."
        ) from None


@contextmanager
def tool_context(
    *, tenant_id: str = DEFAULT_TENANT, session_id: str | None = None
) -> Iterator[RunContext]:
    """Provide a `run_context()` for a test that calls a tool directly."""
    context = RunContext(tenant_id, uuid.uuid4().hex, session_id, uuid.uuid4().hex)
    token = current.set(context)
    try:
        yield context
    finally:
        current.reset(token)
