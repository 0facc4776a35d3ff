"""What a run tells its observers: events for callers, and OpenTelemetry spans for the host.

Spans hold no user text.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from ..errors import CrewyardError

_tracer = trace.get_tracer("crewyard")
# Where the conventions have their own name for a provider of the catalog.
_PROVIDERS = {"gemini": "gcp.gemini"}


@dataclass(frozen=True, slots=True)
class Event:
    type: Literal["step", "tool", "text", "result"]
    run_id: str
    name: str | None = None
    """The name of the step or of the tool."""
    status: str | None = None
    """For a step: started, completed, skipped, paused or failed. For a gate: passed, retry,
    degraded or failed. For a tool: started, or the status of its `ToolCall`."""
    text: str = ""
    """The next piece of the answer."""
    replace: bool = False
    """Drop the text so far: it came from a request that failed and was made again."""
    result: Any = None
    """The `RunResult`, on the last event."""
    call: dict[str, Any] | None = None
    """For a tool: its `id` and `arguments`, and once it has ended its `output` or `error`."""


Listener = Callable[[Event], None]
"""Receives a run's events. It is called on the engine's loop, so it must not block.
Its failure never fails the run."""


def notify(listeners: Iterable[Listener], event: Event) -> None:
    for listener in listeners:
        try:
            listener(event)
        except Exception as error:
            log = logging.getLogger("crewyard")
            log.warning("A listener of run %s failed with %s", event.run_id, type(error).__name__)


class Paused(Exception):
    """A call waits for a person. The run's body catches this, and reports what is pending."""


@contextmanager
def span(
    operation: str,
    subject: str,
    attributes: Mapping[str, str | None],
    kind: SpanKind = SpanKind.INTERNAL,
) -> Iterator[Span]:
    """A span, named and tagged by the GenAI semantic conventions."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        yield trace.INVALID_SPAN
        return
    known = {name: value for name, value in attributes.items() if value is not None}
    if provider := _PROVIDERS.get(known.get("gen_ai.provider.name", "")):
        known["gen_ai.provider.name"] = provider
    if operation == "invoke_workflow":
        known["gen_ai.workflow.name"] = subject
    with _tracer.start_as_current_span(
        f"{operation} {subject}",
        kind=kind,
        attributes={"gen_ai.operation.name": operation, **known},
        # An exception's message may quote a prompt.
        record_exception=False,
        set_status_on_exception=False,
    ) as current:
        try:
            yield current
        except Paused:
            raise
        except (Exception, asyncio.CancelledError) as error:
            mark_failed(
                current, error.code if isinstance(error, CrewyardError) else type(error).__name__
            )
            raise


def mark_failed(current: Span, error_type: str) -> None:
    current.set_attribute("error.type", error_type)
    current.set_status(StatusCode.ERROR)
