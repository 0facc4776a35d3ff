"""Audit a thought: its row, and the `react.thought.logged` event."""

import logging
from collections.abc import Callable
from functools import partial

from opentelemetry import trace

from ..db.statement import Steps
from ..errors import CrewyardError, UsageError
from ..knowledge.audit.auditor import Auditor, errors_logged
from ..knowledge.audit.records import AuditRecord, is_measured, new_record
from .result import Thought

_EVENT = "react.thought.logged"

_events = logging.getLogger("crewyard.audit")


class ThoughtAuditor(Auditor):
    def audit_write(self, thought: Thought) -> Callable[[], Steps[None]] | None:
        """The write of the row, for the caller's transaction. It is idempotent."""
        record = _record_of(thought) if self._settings.trace_persist else None
        return record and partial(self._write, record.row())

    def announce(self, thought: Thought) -> None:
        """Emit the event, metrics and alerts. Commit the row first, since alerts count rows."""
        with errors_logged():
            if self._has_listeners() and (record := _record_of(thought)):
                self._publish(record)
                if record.kind == "thought":
                    _emit(record)

    def record(self, thought: Thought) -> None:
        """Write the row and announce it. It blocks, and raises if the write fails."""
        if write := self.audit_write(thought):
            with self._database.write_steps() as pipeline:
                pipeline.perform(write())
        self.announce(thought)

    def failed(self, error: BaseException, tenant_id: str | None, trace_id: str | None) -> None:
        """Audit a thought that raised. A caller's mistake is no failure, nor is a cancellation."""
        if isinstance(error, Exception) and not isinstance(error, UsageError):
            code = error.code if isinstance(error, CrewyardError) else type(error).__name__
            version = self._templates.revision
            self._audit(tenant_id, trace_id, kind="failure", error=code, template_version=version)

    def _has_listeners(self) -> bool:
        return bool(
            self._webhooks
            or _events.isEnabledFor(logging.INFO)
            or trace.get_current_span().is_recording()
            or is_measured()
        )


def _record_of(thought: Thought) -> AuditRecord | None:
    """None where the engine is switched off and nothing was searched."""
    if thought.task_type is None and thought.strategy is None:
        return None
    shared = {
        "trace_id": thought.trace_id,
        "tenant_id": thought.tenant_id,
        "template_version": thought.template_version,
        "risk_profile": thought.risk_profile,
        "strategy": thought.strategy,
    }
    if thought.task_type is None:
        return new_record(thought.id, thought.snippets, kind="search", **shared)
    return new_record(
        thought.id,
        thought.snippets,
        kind="thought",
        task_type=thought.task_type,
        confidence=thought.confidence,
        slots=list(thought.slots),
        gaps=thought.gaps,
        next_step=thought.next_step,
        latency_ms=thought.latency_ms,
        **shared,
    )


def _emit(record: AuditRecord) -> None:
    facts = {
        "thought_id": record.id,
        "trace_id": record.trace_id,
        "tenant_id": record.tenant_id,
        "task_type": record.task_type or "",
        "confidence": record.confidence or 0,
        "strategy": record.strategy.mode if record.strategy else "none",
        "snippet_ids": [snippet.id for snippet in record.snippets],
        "next_step": record.next_step or "",
    }
    trace.get_current_span().add_event(_EVENT, facts)
    if _events.isEnabledFor(logging.INFO):
        extra = {"event": _EVENT, "audit": record.model_dump(mode="json")}
        _events.info("%s %s", _EVENT, facts, extra=extra)
