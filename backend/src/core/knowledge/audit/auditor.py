"""Write audit rows in the background, measure them, and send the alerts that they raise."""

import contextlib
import logging
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from opentelemetry import trace

from ...config.settings import DEFAULT_TENANT, Settings
from ...config.thought_templates import ThoughtTemplates
from ...db import audit
from ...db.database import Database
from ...db.statement import Steps
from ...engine.run import current_run
from ...errors import StorageError
from ...util.threads import start_thread
from ..results import SearchResult
from . import records
from .alerts import Alert, configured_webhooks, degraded_alert, due_alerts, send_alerts
from .records import AuditRecord, new_record, strategy_of

PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 10
_PRUNE_EVERY_SECONDS = 60
_MAX_WAITING = 10_000

logger = logging.getLogger("crewyard")

_unaudited = ContextVar("unaudited", default=False)


@contextlib.contextmanager
def unaudited_searches() -> Iterator[None]:
    """For a thought, which audits its searches itself, and for an evaluation."""
    token = _unaudited.set(True)
    try:
        yield
    finally:
        _unaudited.reset(token)


def searches_are_audited() -> bool:
    return not _unaudited.get()


def current_trace_id() -> str:
    """The trace id of the host's OpenTelemetry span, or else the run's id, or a new one."""
    if (current := trace.get_current_span().get_span_context()).is_valid:
        return trace.format_trace_id(current.trace_id)
    return run.id if (run := current_run.get()) else secrets.token_hex(16)


class Auditor:
    """Writes audit rows and sends alerts on a thread of its own, so that callers do not wait."""

    def __init__(self, settings: Settings, database: Database, templates: ThoughtTemplates) -> None:
        self._settings, self._database, self._templates = settings, database, templates
        self._webhooks = configured_webhooks(settings)
        self._prune_at = 0.0
        self._reset()

    def searched(self, result: SearchResult, tenant_id: str | None, collection: str) -> None:
        """Audit a search that was not made for a thought."""
        strategy = strategy_of(collection, result)
        self._audit(tenant_id, None, kind="search", strategy=strategy, snippets=result.snippets)

    def wait(self) -> None:
        """Block until the waiting rows are written and their alerts are sent."""
        if worker := self._worker:
            worker.join()

    def _audit(self, tenant_id: str | None, trace_id: str | None, **fields: Any) -> None:
        with errors_logged():
            tenant_id, trace_id = tenant_id or DEFAULT_TENANT, trace_id or current_trace_id()
            record = new_record(audit.new_id(), tenant_id=tenant_id, trace_id=trace_id, **fields)
            self._publish(record, record.row() if self._settings.trace_persist else None)

    def _write(self, *rows: dict[str, Any]) -> Steps[None]:
        statements = list(map(audit.add_row, rows))
        if time.monotonic() < self._prune_at or not (days := self._settings.audit_days):
            yield statements
            return
        self._prune_at = time.monotonic() + _PRUNE_EVERY_SECONDS
        *_, pruned = yield [*statements, audit.prune(time.time() - days * 86_400)]
        if pruned.changed == audit.PRUNE_BATCH:
            self._prune_at = 0.0

    def _publish(self, record: AuditRecord, row: dict[str, Any] | None = None) -> None:
        if row or self._webhooks:
            self._enqueue(record, row)
        if records.is_measured():
            records.measure(record)

    def _enqueue(self, record: AuditRecord, row: dict[str, Any] | None) -> None:
        if self._pid != os.getpid():
            self._reset()
        with self._lock:
            if row:
                self._rows.append(row)
            if (strategy := record.strategy) and strategy.degraded:
                self._degraded = degraded_alert(
                    strategy.degraded, strategy.collection, record.tenant_id, record.trace_id
                )
            self._has_work = True
            if self._worker is None:
                # Not a daemon, so that a short command still sends its alert.
                self._worker = start_thread(self._work, "crewyard-audit", daemon=False)

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._has_work:
                    self._worker = None
                    return
            time.sleep(max(self._pause_until - time.monotonic(), 0))
            with self._lock:
                rows, degraded = list(self._rows), self._degraded
                self._rows.clear()
                self._degraded, self._has_work = None, False
            with errors_logged():
                self._flush(rows, [degraded] if degraded else [])

    def _flush(self, rows: list[dict[str, Any]], alerts: list[Alert]) -> None:
        rules = self._templates.alerts
        try:
            if rows:
                with self._database.write_steps() as pipeline:
                    pipeline.perform(self._write(*rows))
            if self._webhooks:
                started = time.monotonic()
                with self._database.read() as connection:
                    alerts += due_alerts(connection, rules)
                # Counting a full window is slow, so pause in proportion to the time it took.
                pause = min(20 * (time.monotonic() - started), _LONGEST_PAUSE_SECONDS)
                self._pause_until = time.monotonic() + max(PAUSE_SECONDS, pause)
        except StorageError as error:
            logger.error("The audit table cannot be used. %s", error)
            summary = "The audit table cannot be used, so the rates are unknown."
            details = {"records lost": str(len(rows))}
            alerts.append(
                Alert(name="audit_unavailable", severity="error", summary=summary, details=details)
            )
        send_alerts(self._database, rules, self._webhooks, alerts)

    def _reset(self) -> None:
        """Called again in a forked child, which inherits the lock but not the thread."""
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._rows: deque[dict[str, Any]] = deque(maxlen=_MAX_WAITING)
        self._degraded: Alert | None = None
        self._has_work, self._pause_until = False, 0.0
        self._pid = os.getpid()


@contextlib.contextmanager
def errors_logged() -> Iterator[None]:
    """A failure to audit never fails a run. Its message may quote a user, so is not logged."""
    try:
        yield
    except Exception as error:
        logger.error("A thought or a search could not be reported (%s).", type(error).__name__)
