"""OpenTelemetry spans, sent to whatever provider the host has set. They hold no user text."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode

from ..errors import CrewyardError
from .events import Paused

_tracer = trace.get_tracer("crewyard")
# Where the conventions have their own name for a provider of the catalog.
_PROVIDERS = {"gemini": "gcp.gemini"}


@contextmanager
def span(
    operation: str,
    subject: str,
    attributes: Mapping[str, str | None],
    kind: SpanKind = SpanKind.INTERNAL,
) -> Iterator[Span]:
    """Named and tagged by the GenAI semantic conventions."""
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
