"""Audit records, and the four metrics that are counted from them.

A record holds no user's words: every text in it is from the operator's files or the host's ids.
"""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal

from opentelemetry import metrics as otel
from pydantic import BaseModel, ConfigDict

from ...config.thought_templates import AlertRules, Share
from ...db import audit
from ...db.audit import time_of
from ...db.database import Database
from ...util.hashing import digest
from ..results import SearchResult, Snippet, Strategy
from .alerts import Alert, due_alerts

LATENCY = "react.thought.latency_ms"
HIT_RATE = "react.knowledge.hit_rate"
LOW_CONFIDENCE = "react.knowledge.low_confidence_total"
PROMPT_RATE = "react.gap.prompt_rate"

_LATENCY_BOUNDS = (0.25, 1, 5, 25, 100, 250, 500, 1000, 1500, 2000, 5000)
_PERCENTILES = {"p50": 0.5, "p95": 0.95, "max": 1}

NextStep = Literal["reply", "answer", "act", "clarify"]


class Gap(BaseModel):
    kind: Literal["slot", "evidence"]
    name: str
    """The slot's name, or `documents`."""
    blocking: bool = False
    """Whether the run must stop and ask."""


class SnippetRecord(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    id: str
    """A hash of the passage's place and text, which changes when the passage does."""
    trace_id: str
    source_ref: str
    score: Share
    low_confidence: bool


class AuditRecord(BaseModel):
    """A thought, a thought that failed, or a search made outside a thought."""

    model_config = ConfigDict(
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

    id: str
    kind: Literal["thought", "failure", "search"]
    created_at: datetime
    trace_id: str
    tenant_id: str
    template_version: str | None = None
    risk_profile: str | None = None
    task_type: str | None = None
    confidence: Share | None = None
    slots: list[str] = []
    """The names of those that were filled, never their values."""
    gaps: list[Gap] = []
    strategy: Strategy | None = None
    snippets: list[SnippetRecord] = []
    next_step: NextStep | None = None
    latency_ms: float | None = None
    error: str | None = None
    """A failure's code or class, never its message."""

    @property
    def hit(self) -> bool | None:
        """Whether the search found something confident. None where that is not to be judged:
        a greeting or an order to act is not expected to match a document."""
        if not all(snippet.low_confidence for snippet in self.snippets):
            return True
        expected = self.kind == "search" or any(gap.kind == "evidence" for gap in self.gaps)
        return False if expected else None

    def row(self) -> dict[str, Any]:
        hit, strategy = self.hit, self.strategy
        return {
            "id": self.id,
            "kind": self.kind,
            "tenant_id": self.tenant_id,
            "trace_id": self.trace_id,
            "latency_ms": self.latency_ms,
            "clarified": int(self.next_step == "clarify"),
            "hit": None if hit is None else int(hit),
            "timed_out": strategy and int(strategy.degraded == "timeout"),
            "low_confidence": sum(snippet.low_confidence for snippet in self.snippets),
            "record": self.model_dump_json(),
        }


def new_record(id: str, snippets: Sequence[Snippet] = (), **fields: Any) -> AuditRecord:
    cited = [
        SnippetRecord(
            id=digest(f"{snippet.source_ref}\0{snippet.text}")[:16],
            trace_id=fields["trace_id"],
            source_ref=snippet.source_ref,
            score=snippet.score,
            low_confidence=snippet.low_confidence,
        )
        for snippet in snippets
    ]
    created_at = datetime.fromtimestamp(time_of(id), UTC)
    return AuditRecord(id=id, created_at=created_at, snippets=cited, **fields)


def strategy_of(collection: str, result: SearchResult) -> Strategy:
    return Strategy(
        collection=collection,
        mode=result.mode,
        reason=result.reason,
        threshold=result.threshold,
        degraded=result.degraded,
        latency_ms=round(result.seconds * 1000, 1),
    )


class MetricsReport(BaseModel):
    hours: float
    tenant_id: str | None
    metrics: dict[str, dict[str, float | None] | int | float | None]
    """By name. A rate with nothing to count is None."""
    counts: dict[str, int]
    alerts: list[Alert]
    """The alerts whose rate is over its limit now, in the alerts' own window."""


def read_metrics(
    database: Database, rules: AlertRules, hours: float = 24, tenant_id: str | None = None
) -> MetricsReport:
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
    return MetricsReport(
        hours=hours, tenant_id=tenant_id, metrics=values, counts=counts, alerts=alerts
    )


def is_measured() -> bool:
    """Whether the host has set a meter provider. The default one's class is not public."""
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
