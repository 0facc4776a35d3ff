"""When an alert is due, and sending it once however many processes notice."""

import logging
import time
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection

from ..db import audit
from ..db.database import Database
from ..errors import StorageError
from .templates import AlertRules
from .webhooks import Alert, Webhook

# Also how long a process that dies while sending keeps the others quiet.
RETRY_SECONDS = 60

logger = logging.getLogger("crewyard")

# For when the database cannot be written, which is when thoughts fail and an alert matters most.
_quiet_until: dict[tuple[str, str], float] = {}


def due_alerts(
    connection: Connection, rules: AlertRules, tenant_id: str | None = None
) -> list[Alert]:
    n = audit.totals(connection, time.time() - rules.window_minutes * 60, tenant_id)
    rates = (
        ("thought_failure_rate", n.failures, n.thoughts + n.failures, "thoughts failed"),
        ("search_timeout_rate", n.timeouts, n.searches, "searches timed out"),
        ("low_confidence_rate", n.judged - n.hits, n.judged, "searches found nothing confident"),
    )
    return [
        Alert(
            name=name,
            severity="warning" if name == "low_confidence_rate" else "error",
            summary=f"{part} of {whole} {what} in the last {rules.window_minutes:g} minutes.",
            details={"rate": f"{part / whole:.1%}", "limit": f"{getattr(rules, name):.1%}"},
        )
        for name, part, whole, what in rates
        if whole >= rules.min_sample and part / whole > getattr(rules, name)
    ]


def degraded_alert(cause: str, collection: str, tenant_id: str, trace_id: str) -> Alert:
    return Alert(
        name="search_degraded",
        severity="warning",
        summary="A search fell back to cached or keyword results.",
        details={"cause": cause, "collection": collection, "tenant": tenant_id, "trace": trace_id},
    )


def send_alerts(
    database: Database, rules: AlertRules, webhooks: Sequence[Webhook], alerts: Iterable[Alert]
) -> None:
    """It blocks. Each webhook has its own cool-down, so only one that failed is tried again."""
    cooldown = rules.cooldown_minutes * 60
    for alert in alerts:
        for webhook in webhooks:
            name = f"{alert.name}/{webhook.name}"
            if time.monotonic() < _quiet_until.get((database.name, name), 0):
                continue
            if not _claim(database, name, min(RETRY_SECONDS, cooldown)):
                continue
            quiet = cooldown if webhook.send(alert) else min(RETRY_SECONDS, cooldown)
            _quiet_until[database.name, name] = time.monotonic() + quiet
            try:
                with database.write() as connection:
                    audit.hold_alert(connection, name, quiet)
            except StorageError:
                logger.warning("The cool-down of the alert %s holds in this process only.", name)


def _claim(database: Database, name: str, seconds: float) -> bool:
    try:
        with database.write() as connection:
            return audit.claim_alert(connection, name, seconds)
    except StorageError:
        return True
