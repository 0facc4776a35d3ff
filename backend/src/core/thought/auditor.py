"""What follows a thought: its audit row, its event, its metrics and any alert."""

import contextlib
import logging
import os
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partial
from typing import Any

from opentelemetry import trace
from sqlalchemy import Connection

from ..config.settings import DEFAULT_TENANT, Settings
from ..db import audit
from ..db.database import Database
from ..errors import CrewyardError, StorageError, UsageError
from ..knowledge.results import SearchResult
from . import records
from .alerts import Alert, configured_webhooks, degraded_alert, due_alerts, send_alerts
from .records import AuditRecord, new_record, record_of, strategy_of
from .result import Thought
from .templates import ThoughtTemplates

EVENT = "react.thought.logged"
PAUSE_SECONDS = 1

_LONGEST_PAUSE_SECONDS = 10
_PRUNE_EVERY_SECONDS = 60
_MAX_WAITING = 10_000

logger = logging.getLogger("crewyard")
events = logging.getLogger("crewyard.audit")

_thinking = ContextVar("thinking", default=False)


@contextlib.contextmanager
def part_of_a_thought() -> Iterator[None]:
    """Searches made in here are audited with their thought, and not again by themselves."""
    token = _thinking.set(True)
    try:
        yield
    finally:
        _thinking.reset(token)


def current_trace_id() -> str:
    """That of the host's OpenTelemetry span, or else a new one."""
    current = trace.get_current_span().get_span_context()
    return trace.format_trace_id(current.trace_id) if current.is_valid else secrets.token_hex(16)


class Auditor:
    """Only `record` and `wait` block, and only `record` raises."""

    def __init__(self, settings: Settings, database: Database, templates: ThoughtTemplates) -> None:
        self._settings, self._database, self._templates = settings, database, templates
        self._webhooks = configured_webhooks(settings)
        self._prune_at = 0.0
        self._start_afresh()

    def audit_write(self, thought: Thought) -> Callable[[Connection], None] | None:
        """The write, for a transaction of the caller's. Making it twice leaves one row."""
        record = record_of(thought) if self._settings.trace_persist else None
        return record and partial(self._write, record.row())

    def announce(self, thought: Thought) -> None:
        """Call it once the write has been committed, since the alerts count rows."""
        with _contained():
            if self._is_heard() and (record := record_of(thought)):
                self._publish(record)

    def record(self, thought: Thought) -> None:
        """Write and announce."""
        if write := self.audit_write(thought):
            with self._database.write() as connection:
                write(connection)
        self.announce(thought)

    def failed(self, error: BaseException, tenant_id: str | None, trace_id: str | None) -> None:
        """Note that a thought raised. A caller's mistake is no failure, nor is a cancellation."""
        if isinstance(error, Exception) and not isinstance(error, UsageError):
            code = error.code if isinstance(error, CrewyardError) else type(error).__name__
            version = self._templates.revision
            self._note(tenant_id, trace_id, kind="failure", error=code, template_version=version)

    def searched(self, result: SearchResult, tenant_id: str | None, collection: str) -> None:
        """Note a search that was not made for a thought."""
        if not _thinking.get():
            strategy = strategy_of(collection, result)
            self._note(tenant_id, None, kind="search", strategy=strategy, snippets=result.snippets)

    def wait(self) -> None:
        """Until what has been noted is written, and the alerts that it raised are sent."""
        if worker := self._worker:
            worker.join()

    def _note(self, tenant_id: str | None, trace_id: str | None, **fields: Any) -> None:
        with _contained():
            tenant_id, trace_id = tenant_id or DEFAULT_TENANT, trace_id or current_trace_id()
            record = new_record(audit.new_id(), tenant_id=tenant_id, trace_id=trace_id, **fields)
            self._publish(record, record.row() if self._settings.trace_persist else None)

    def _write(self, row: dict[str, Any], connection: Connection) -> None:
        audit.add_row(connection, row)
        if time.monotonic() >= self._prune_at and (days := self._settings.audit_days):
            gone = audit.prune(connection, time.time() - days * 86_400)
            if gone < audit.PRUNE_BATCH:
                self._prune_at = time.monotonic() + _PRUNE_EVERY_SECONDS

    def _is_heard(self) -> bool:
        return bool(
            self._webhooks
            or events.isEnabledFor(logging.INFO)
            or trace.get_current_span().is_recording()
            or records.is_measured()
        )

    def _publish(self, record: AuditRecord, row: dict[str, Any] | None = None) -> None:
        if row or self._webhooks:
            self._hand_over(record, row)
        if records.is_measured():
            records.measure(record)
        if record.kind == "thought":
            _emit(record)

    def _hand_over(self, record: AuditRecord, row: dict[str, Any] | None) -> None:
        if self._pid != os.getpid():
            self._start_afresh()
        with self._lock:
            if row:
                self._rows.append(row)
            if (strategy := record.strategy) and strategy.degraded:
                self._degraded = degraded_alert(
                    strategy.degraded, strategy.collection, record.tenant_id, record.trace_id
                )
            self._has_news = True
            if self._worker is None:
                # Not a daemon, so that a short command still sends its alert.
                worker = threading.Thread(target=self._work, name="crewyard-audit", daemon=False)
                worker.start()
                self._worker = worker

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._has_news:
                    self._worker = None
                    return
            time.sleep(max(self._rest_until - time.monotonic(), 0))
            with self._lock:
                rows, degraded = list(self._rows), self._degraded
                self._rows.clear()
                self._degraded, self._has_news = None, False
            with _contained():
                self._catch_up(rows, [degraded] if degraded else [])

    def _catch_up(self, rows: list[dict[str, Any]], alerts: list[Alert]) -> None:
        rules = self._templates.alerts
        try:
            if rows:
                with self._database.write() as connection:
                    for row in rows:
                        self._write(row, connection)
            if self._webhooks:
                started = time.monotonic()
                with self._database.read() as connection:
                    alerts += due_alerts(connection, rules)
                # The fuller the window, the less often it is counted.
                rest = min(20 * (time.monotonic() - started), _LONGEST_PAUSE_SECONDS)
                self._rest_until = time.monotonic() + max(PAUSE_SECONDS, rest)
        except StorageError as error:
            logger.error("The audit table cannot be used. %s", error)
            summary = "The audit table cannot be used, so the rates are unknown."
            details = {"records lost": str(len(rows))}
            alerts.append(
                Alert(name="audit_unavailable", severity="error", summary=summary, details=details)
            )
        send_alerts(self._database, rules, self._webhooks, alerts)

    def _start_afresh(self) -> None:
        """Also in a forked child, which inherits the lock but not the thread."""
        self._lock = threading.Lock()
        self._worker: threading.Thread | None = None
        self._rows: deque[dict[str, Any]] = deque(maxlen=_MAX_WAITING)
        self._degraded: Alert | None = None
        self._has_news, self._rest_until = False, 0.0
        self._pid = os.getpid()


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
    trace.get_current_span().add_event(EVENT, facts)
    if events.isEnabledFor(logging.INFO):
        extra = {"event": EVENT, "audit": record.model_dump(mode="json")}
        events.info("%s %s", EVENT, facts, extra=extra)


@contextlib.contextmanager
def _contained() -> Iterator[None]:
    """An observer's fault never fails a run. Its message may quote anything, so is left out."""
    try:
        yield
    except Exception as error:
        logger.error("A thought or a search could not be reported (%s).", type(error).__name__)
