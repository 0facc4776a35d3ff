"""Alerts as Microsoft Teams and PagerDuty take them.

They are posted with urllib, which unlike the model client still works while Python exits.
"""

import json
import logging
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel

from ..config.settings import Settings

TIMEOUT_SECONDS = 5
RETRY_WAITS = (0.5, 2)

# A Teams connector answers 200 whatever became of the message, and puts the real status here.
_STATUS_IN_BODY = re.compile(rb"Microsoft Teams endpoint returned HTTP error (\d{3})")

logger = logging.getLogger("crewyard")


class Alert(BaseModel):
    name: str
    severity: Literal["warning", "error"]
    summary: str
    details: dict[str, str]


@dataclass(frozen=True)
class Webhook:
    name: str
    url: str = field(repr=False)
    render: Callable[[Alert], dict[str, Any]] = field(repr=False)

    def send(self, alert: Alert) -> bool:
        """Whether it was accepted. The address is a secret, and is never logged."""
        body = json.dumps(self.render(alert)).encode()
        status = _post(self.url, body)
        for wait in RETRY_WAITS:
            if status is not None and status != 429 and status < 500:
                break
            time.sleep(wait)
            status = _post(self.url, body)
        if status is not None and status < 300:
            return True
        outcome = f"it answered {status}" if status else "it gave no answer"
        logger.error("The alert %s did not reach %s: %s.", alert.name, self.name, outcome)
        return False


def configured_webhooks(settings: Settings) -> list[Webhook]:
    webhooks = []
    if url := settings.teams_webhook_url:
        webhooks.append(Webhook("teams", url, _adaptive_card))
    if key := settings.pagerduty_routing_key:
        webhooks.append(Webhook("pagerduty", settings.pagerduty_url, partial(_trigger, key)))
    return webhooks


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


def _trigger(routing_key: str, alert: Alert) -> dict[str, Any]:
    import socket

    return {
        "routing_key": routing_key.strip(),
        "event_action": "trigger",
        "dedup_key": f"crewyard/{alert.name}",
        "payload": {
            "summary": f"Crewyard: {alert.summary}",
            "severity": alert.severity,
            "source": socket.gethostname(),
            "component": "crewyard",
            "class": alert.name,
            "custom_details": alert.details,
        },
    }


def _post(url: str, body: bytes) -> int | None:
    """The status, or None for no answer. With no handler for them, redirects are not followed."""
    import ssl
    from http.client import HTTPException
    from urllib import request

    import certifi

    opener = request.OpenerDirector()
    opener.add_handler(request.ProxyHandler())
    opener.add_handler(request.HTTPHandler())
    if url.startswith("https:"):
        tls = ssl.create_default_context()
        if not tls.get_ca_certs():
            tls.load_verify_locations(certifi.where())
        opener.add_handler(request.HTTPSHandler(context=tls))
    headers = {"Content-Type": "application/json", "User-Agent": "crewyard"}
    try:
        with opener.open(request.Request(url, body, headers), timeout=TIMEOUT_SECONDS) as response:
            stated = _STATUS_IN_BODY.search(response.read(1000))
            return int(stated[1]) if stated else response.status
    except (OSError, HTTPException, ValueError):
        return None
