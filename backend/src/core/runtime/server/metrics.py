"""Each tenant's metrics, for Prometheus.

They are plain numbers, and a registry is made for each scrape. prometheus-client's own counters
would write into the host's files wherever it has set PROMETHEUS_MULTIPROC_DIR.
"""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from ...config.thought_templates import AlertRules
from ...db.database import Database
from ...db.spending import list_spending
from ...knowledge.audit import records as thought

_BOUNDS = (0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300, math.inf)
_ALL_DAYS = 100_000
_THOUGHT_HOURS = 1
_SPENDING = {
    "model_calls": "Model calls",
    "input_tokens": "Input tokens that providers reported",
    "output_tokens": "Output tokens that providers reported",
    "cost_usd": "Dollars spent on calls of known cost",
    "unknown_cost_calls": "Model calls of unknown cost",
}


@dataclass
class _TenantMetrics:
    requests: Counter[tuple[str, ...]] = field(default_factory=Counter)
    runs: Counter[tuple[str, ...]] = field(default_factory=Counter)
    within: Counter[float] = field(default_factory=Counter)
    seconds: float = 0
    running: int = 0


class Metrics:
    def __init__(self) -> None:
        self._tenants = defaultdict[str, _TenantMetrics](_TenantMetrics)
        self._lock = threading.Lock()

    def record_request(self, tenant_id: str, method: str, route: str, status: int) -> None:
        with self._lock:
            self._tenants[tenant_id].requests[method, route, str(status)] += 1

    def acquire_slot(self, tenant_id: str, limit: int) -> bool:
        """Take one of the tenant's concurrency slots. False if all `limit` are in use."""
        with self._lock:
            metrics = self._tenants[tenant_id]
            has_room = metrics.running < limit
            metrics.running += has_room
            return has_room

    def release_slot(self, tenant_id: str) -> None:
        """Free a slot without counting a run, for a request that only followed one."""
        with self._lock:
            self._tenants[tenant_id].running -= 1

    def record_run(self, tenant_id: str, scenario: str | None, status: str, seconds: float) -> None:
        with self._lock:
            metrics = self._tenants[tenant_id]
            metrics.running -= 1
            metrics.runs[scenario or "", status] += 1
            metrics.seconds += seconds
            metrics.within.update(bound for bound in _BOUNDS if seconds <= bound)

    def exposition(self, tenant_id: str, database: Database, rules: AlertRules) -> bytes:
        """The tenant's metrics in Prometheus's text format. It blocks."""
        with self._lock:
            own = list(_of_this_process(self._tenants[tenant_id]))
        stored = [*_spending(database, tenant_id), *_thoughts(database, rules, tenant_id)]
        registry = CollectorRegistry()
        registry.register(_Snapshot(own + stored))
        return generate_latest(registry)


@dataclass(eq=False)
class _Snapshot(Collector):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def _of_this_process(metrics: _TenantMetrics) -> Iterator[Metric]:
    yield _counter("http_requests", "Requests", ["method", "route", "status"], metrics.requests)
    yield _counter(
        "runs", "Runs and resumes, by how they ended", ["scenario", "status"], metrics.runs
    )
    yield GaugeMetricFamily("crewyard_runs_in_flight", "Runs going on now", metrics.running)
    buckets = [(floatToGoString(bound), metrics.within[bound]) for bound in _BOUNDS]
    yield HistogramMetricFamily("crewyard_run_seconds", "Runs' times", buckets, metrics.seconds)


def _spending(database: Database, tenant_id: str) -> Iterator[Metric]:
    with database.read() as connection:
        rows = list_spending(connection, _ALL_DAYS, tenant_id)
    for name, about in _SPENDING.items():
        totals = Counter[tuple[str, ...]]()
        for row in rows:
            totals[row["model"],] += row[name]
        yield _counter(name, about, ["model"], totals)


def _thoughts(database: Database, rules: AlertRules, tenant_id: str) -> Iterator[Metric]:
    report = thought.read_metrics(database, rules, _THOUGHT_HOURS, tenant_id)
    for name, value in report.metrics.items():
        # These cover a time window, so they are gauges, whose names must not end in "_total".
        wire_name = f"crewyard_{name.replace('.', '_').removesuffix('_total')}"
        parts = value if isinstance(value, dict) else {"": value}
        labels = ["statistic"] if isinstance(value, dict) else []
        family = GaugeMetricFamily(wire_name, f"{name} over the last hour", labels=labels)
        for label, number in parts.items():
            if number is not None:
                family.add_metric([label], number)
        yield family


def _counter(name: str, about: str, labels: list[str], values: Counter[tuple[str, ...]]) -> Metric:
    family = CounterMetricFamily(f"crewyard_{name}", about, labels=labels)
    for key, value in values.items():
        family.add_metric(key, value)
    return family
