"""Decide which alerts are due, send each once however many processes notice it, and resolve it."""

import contextlib
import json
import logging
import re
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import Connection

from ...config.settings import Settings
from ...config.thought_templates import AlertRules
from ...db import audit
from ...db.database import Database
from ...errors import StorageError
from ...util.hashing import digest
from ...util.network import ProxySettingError, httpx_options
from ...util.retry import RequestFailure, http_failure, with_retries_blocking

TIMEOUT_SECONDS = 5
RETRY_SECONDS = 60
"""How long an alert is held back after sending it failed, or after its sender died."""
_MAX_WAIT_SECONDS = 5
"""The longest Retry-After to wait for. All attempts must end within RETRY_SECONDS."""

# A Teams connector answers 200 whatever became of the message, and puts the real status here.
_STATUS_IN_BODY = re.compile(rb"Microsoft Teams endpoint returned HTTP error (\d{3})")

# Cool-downs are also kept in memory, for when the database cannot be written. That is when
# thoughts fail and an alert matters most.
_cooldown_ends: dict[tuple[str, str], float] = {}
# By database: the incidents that are not yet written to it, and when each may be resolved.
_unwritten: dict[str, dict[str, float]] = {}

_log = logging.getLogger("crewyard")


class Alert(BaseModel):
    name: str
    severity: Literal["warning", "error"]
    summary: str
    details: dict[str, str]


@dataclass(frozen=True)
class Webhook:
    name: str
    url: str = field(repr=False)
    routing_key: str | None = field(default=None, repr=False)
    """PagerDuty's. It keeps an incident open until that is resolved."""

    def send(self, alert: Alert, incident: str = "") -> bool:
        if self.routing_key is None:
            return self._deliver(f"The alert {alert.name}", _adaptive_card(alert))
        event = self._event("trigger", incident) | {"payload": _pagerduty_payload(alert)}
        return self._deliver(f"The alert {alert.name}", event)

    def resolve(self, incident: str) -> bool:
        return self._deliver(f"The end of {incident}", self._event("resolve", incident))

    def _event(self, action: str, incident: str) -> dict[str, Any]:
        return {"routing_key": self.routing_key, "event_action": action, "dedup_key": incident}

    def _deliver(self, what: str, body: dict[str, Any]) -> bool:
        """Return whether it was accepted. The address is a secret, and is never logged."""
        post = partial(_post, self.url, json.dumps(body).encode())
        try:
            with_retries_blocking("An alert", post, max_wait=_MAX_WAIT_SECONDS)
        except RequestFailure as failure:
            outcome = f"it answered {failure.status}" if failure.status else "it gave no answer"
            _log.error("%s did not reach %s: %s.", what, self.name, outcome)
            return False
        return True


def configured_webhooks(settings: Settings) -> list[Webhook]:
    webhooks = []
    if url := settings.teams_webhook_url:
        webhooks.append(Webhook("teams", url))
    if key := settings.pagerduty_routing_key:
        webhooks.append(Webhook("pagerduty", settings.pagerduty_url, key.strip()))
    return webhooks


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
    database: Database, rules: AlertRules, webhooks: Sequence[Webhook], alerts: Sequence[Alert]
) -> None:
    """Send the alerts that are due now, and resolve those that have ceased. It blocks."""
    for webhook in webhooks:
        has_incidents = webhook.routing_key is not None
        unwritten = _unwritten.setdefault(database.name, {})
        for alert in alerts:
            incident = f"crewyard/{_installation(database)}/{alert.name}" if has_incidents else ""
            _send_once(database, rules, webhook, alert, incident)
            if incident:
                # A whole quiet window, so that a rate near its limit does not page again and again.
                unwritten[incident] = time.time() + rules.window_minutes * 60
        if has_incidents:
            with contextlib.suppress(StorageError):  # the next thought or search tries again
                _write_incidents(database, unwritten)
                # While the audit table cannot be read, nobody knows whether a rate has fallen.
                if not any(alert.name == "audit_unavailable" for alert in alerts):
                    _resolve_ceased(database, webhook)


def _send_once(
    database: Database, rules: AlertRules, webhook: Webhook, alert: Alert, incident: str
) -> None:
    """Each webhook has its own cool-down for each alert."""
    name, cooldown = f"{alert.name}/{webhook.name}", rules.cooldown_minutes * 60
    if not _claim(database, name, min(RETRY_SECONDS, cooldown)):
        return
    hold_seconds = cooldown if webhook.send(alert, incident) else min(RETRY_SECONDS, cooldown)
    _cooldown_ends[database.name, name] = time.monotonic() + hold_seconds
    try:
        with database.write() as connection:
            audit.hold_alert(connection, name, hold_seconds)
    except StorageError:
        _log.warning("The cool-down of the alert %s holds in this process only.", name)


def _installation(database: Database) -> str:
    """An id that all processes on one database share, and that no other database has."""
    try:
        with database.write() as connection:
            mark = repr(audit.first_alert_time(connection))
    except StorageError:
        mark = f"{socket.gethostname()} {database.name}"
    return digest(mark)[:12]


def _write_incidents(database: Database, unwritten: dict[str, float]) -> None:
    for incident, until in unwritten.copy().items():
        with database.write() as connection:
            audit.keep_incident(connection, incident, until)
        unwritten.pop(incident, None)


def _resolve_ceased(database: Database, webhook: Webhook) -> None:
    with database.read() as connection:
        ceased = audit.ceased_incidents(connection)
    for incident in ceased:
        if _claim(database, incident, RETRY_SECONDS) and webhook.resolve(incident):
            # Its cool-down ends too, or a fault that came back would page nobody.
            cooldown = f"{incident.rpartition('/')[2]}/{webhook.name}"
            with database.write() as connection:
                audit.forget_alerts(connection, incident, cooldown)


def _adaptive_card(alert: Alert) -> dict[str, Any]:
    # A TextBlock or a FactSet would read a collection's name as Markdown; a TextRun does not.
    facts = [
        {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": f"{name}: {value}"}]}
        for name, value in alert.details.items()
    ]
    title = f"Crewyard: {alert.name.replace('_', ' ')}"
    colour = "attention" if alert.severity == "error" else "warning"
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
            {"type": "TextBlock", "text": title, "weight": "bolder", "color": colour},
            {"type": "TextBlock", "text": alert.summary, "wrap": True},
            *facts,
        ],
    }
    kind = "application/vnd.microsoft.card.adaptive"
    return {
        "type": "message",
        "attachments": [{"contentType": kind, "contentUrl": None, "content": card}],
    }


def _pagerduty_payload(alert: Alert) -> dict[str, Any]:
    return {
        "summary": f"Crewyard: {alert.summary}",
        "severity": alert.severity,
        "source": socket.gethostname(),
        "component": "crewyard",
        "class": alert.name,
        "custom_details": alert.details,
    }


def _post(url: str, body: bytes) -> None:
    """This blocks, so unlike the model client it still works while Python exits."""
    import httpx

    headers = {"Content-Type": "application/json", "User-Agent": "crewyard"}
    limits = {"timeout": httpx.Timeout(TIMEOUT_SECONDS).as_dict()}
    try:
        request = httpx.Request("POST", url, content=body, headers=headers, extensions=limits)
        # A bare transport follows no redirect, and does not log the address as a client would.
        with httpx.HTTPTransport(**httpx_options(url)) as transport:
            response = transport.handle_request(request)
            stated = _STATUS_IN_BODY.search(next(response.iter_bytes(1000), b""))
    except ProxySettingError as error:
        _log.error("%s", error)
        raise RequestFailure("no answer", retry=False) from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        raise RequestFailure("no answer", retry=True) from None
    if (status := int(stated[1]) if stated else response.status_code) >= 300:
        raise http_failure(status, response.headers)


def _claim(database: Database, name: str, seconds: float) -> bool:
    try:
        with database.write() as connection:
            return audit.claim_alert(connection, name, seconds)
    except StorageError:
        return time.monotonic() >= _cooldown_ends.get((database.name, name), 0)
