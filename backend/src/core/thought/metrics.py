"""The four metrics: read from the audit rows, and sent to the host's OpenTelemetry provider."""

import time
from functools import cache

from opentelemetry import metrics as otel
from pydantic import BaseModel

from ..db import audit
from ..db.database import Database
from .alerts import Alert, due_alerts
from .records import AuditRecord
from .templates import AlertRules

LATENCY = "react.thought.latency_ms"
HIT_RATE = "react.knowledge.hit_rate"
LOW_CONFIDENCE = "react.knowledge.low_confidence_total"
PROMPT_RATE = "react.gap.prompt_rate"

_LATENCY_BOUNDS = (0.25, 1, 5, 25, 100, 250, 500, 1000, 1500, 2000, 5000)
_PERCENTILES = {"p50": 0.5, "p95": 0.95, "max": 1}


class Report(BaseModel):
    hours: float
    tenant_id: str | None
    metrics: dict[str, dict[str, float | None] | int | float | None]
    """By name. A rate with nothing to count is None."""
    counts: dict[str, int]
    alerts: list[Alert]
    """Those whose rate is over its limit now, in the alerts' own window."""


def read_metrics(
    database: Database, rules: AlertRules, hours: float = 24, tenant_id: str | None = None
) -> Report:
    """For one tenant or, with None, for all of them together."""
    since = time.time() - hours * 3600
    with database.read() as connection:
        totals = audit.totals(connection, since, tenant_id)
        latency = {
            name: audit.latency(connection, since, tenant_id, share)
            for name, share in _PERCENTILES.items()
        }
        alerts = due_alerts(connection, rules, tenant_id)
    values = {
        LATENCY: latency,
        HIT_RATE: _rate(totals.hits, totals.judged),
        LOW_CONFIDENCE: totals.low_confidence,
        PROMPT_RATE: _rate(totals.clarified, totals.thoughts),
    }
    counts = totals._asdict()
    return Report(hours=hours, tenant_id=tenant_id, metrics=values, counts=counts, alerts=alerts)


def is_measured() -> bool:
    """Whether the host has set a provider. The class of the stand-in is not public."""
    return not type(otel.get_meter_provider()).__module__.startswith("opentelemetry.metrics")


def measure(record: AuditRecord) -> None:
    """A rate is a histogram of ones and zeros, so that it can be summed over processes."""
    latency, hits, low_confidence, prompts = _instruments(otel.get_meter_provider())
    tags = {"crewyard.tenant_id": record.tenant_id}
    if record.kind == "thought":
        typed = tags | {"crewyard.task_type": record.task_type or ""}
        latency.record(record.latency_ms or 0, typed)
        prompts.record(int(record.next_step == "clarify"), typed)
    if record.strategy:
        tags |= {"crewyard.search_mode": record.strategy.mode}
        low_confidence.add(sum(snippet.low_confidence for snippet in record.snippets), tags)
        if record.hit is not None:
            hits.record(int(record.hit), tags)


@cache
def _instruments(
    provider: otel.MeterProvider,
) -> tuple[otel.Histogram, otel.Histogram, otel.Counter, otel.Histogram]:
    meter = provider.get_meter("crewyard")

    def histogram(name: str, unit: str, about: str, *bounds: float) -> otel.Histogram:
        return meter.create_histogram(name, unit, about, explicit_bucket_boundaries_advisory=bounds)

    return (
        histogram(LATENCY, "ms", "Time to a thought, with its search", *_LATENCY_BOUNDS),
        histogram(HIT_RATE, "1", "1 for a search with a confident snippet, else 0", 0),
        meter.create_counter(LOW_CONFIDENCE, "{snippet}", "Snippets flagged low_confidence"),
        histogram(PROMPT_RATE, "1", "1 for a thought whose next step is to clarify, else 0", 0),
    )


def _rate(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
