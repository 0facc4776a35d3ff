"""Audit rows, their totals, and the alerts' cool-downs. Times are seconds since the epoch."""

import math
import secrets
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, delete, func, select, update

from .statement import CompiledSql, Statement
from .tables import alerts, audit

PRUNE_BATCH = 2000

_TIME_DIGITS = 12
_COLUMNS = [column.name for column in audit.columns]
_ADD = CompiledSql(
    f"INSERT INTO {audit.name} ({', '.join(_COLUMNS)})"
    f" VALUES ({', '.join(f':{name}' for name in _COLUMNS)}) ON CONFLICT (id) DO NOTHING"
)
_CLAIM = CompiledSql(
    f"INSERT INTO {alerts.name} (name, quiet_until) VALUES (:name, :until) ON CONFLICT (name)"
    f" DO UPDATE SET quiet_until = excluded.quiet_until WHERE {alerts.name}.quiet_until <= :now"
)
_INSERT_ONCE = CompiledSql(
    f"INSERT INTO {alerts.name} (name, quiet_until) VALUES (:name, :until) ON CONFLICT DO NOTHING"
)


class Totals(NamedTuple):
    thoughts: int
    failures: int
    clarified: int
    searches: int
    timeouts: int
    judged: int
    """Searches that were expected to find something, or did."""
    hits: int
    low_confidence: int


def new_id() -> str:
    return _prefix(time.time()) + secrets.token_hex(8)


def time_of(id: str) -> float:
    return int(id[:_TIME_DIGITS], 16) / 1000


def add_row(row: Mapping[str, Any]) -> Statement:
    """A row that is already there stays as it is, so that a resumed run is audited once."""
    return _ADD(row)


def prune(before: float) -> Statement:
    """Delete up to `PRUNE_BATCH` older rows."""
    old = select(audit.c.id).where(audit.c.id < _prefix(before)).limit(PRUNE_BATCH)
    # Rows that another process is deleting are not worth delaying a run's commit for.
    free = old.with_for_update(skip_locked=True)
    return delete(audit).where(audit.c.id.in_(free))


def totals(connection: Connection, since: float, tenant_id: str | None = None) -> Totals:
    c = audit.c
    sums = select(
        func.count(case((c.kind == "thought", 1))),
        func.count(case((c.kind == "failure", 1))),
        func.sum(c.clarified),
        func.count(c.timed_out),
        func.sum(c.timed_out),
        func.count(c.hit),
        func.sum(c.hit),
        func.sum(c.low_confidence),
    ).where(_in_window(since, tenant_id))
    return Totals(*(int(value or 0) for value in connection.execute(sums).one()))


def latency(
    connection: Connection, since: float, tenant_id: str | None, share: float
) -> float | None:
    """The latency percentile of the thoughts: a `share` of 0.95 gives p95."""
    chosen = and_(_in_window(since, tenant_id), audit.c.kind == "thought")
    count = connection.scalar(select(func.count()).where(chosen)) or 0
    ordered = select(audit.c.latency_ms).where(chosen).order_by(audit.c.latency_ms)
    return connection.scalar(ordered.offset(max(math.ceil(share * count) - 1, 0)).limit(1))


def claim_alert(connection: Connection, name: str, seconds: float) -> bool:
    """True for one caller, in any process, until that many seconds have passed."""
    now = time.time()
    return _CLAIM.run(connection, {"name": name, "now": now, "until": now + seconds}) > 0


def hold_alert(connection: Connection, name: str, seconds: float) -> None:
    held = update(alerts).filter_by(name=name).values(quiet_until=time.time() + seconds)
    connection.execute(held)


def first_alert_time(connection: Connection) -> float:
    """When this was first called on this database."""
    _INSERT_ONCE.run(connection, {"name": "installation", "until": time.time()})
    first = select(alerts.c.quiet_until).filter_by(name="installation")
    return connection.execute(first).scalar_one()


def keep_incident(connection: Connection, key: str, until: float) -> None:
    """An open incident is a row under its key, which starts with `crewyard/`."""
    _CLAIM.run(connection, {"name": key, "now": until, "until": until})


def ceased_incidents(connection: Connection) -> list[str]:
    ceased = alerts.c.name.startswith("crewyard/") & (alerts.c.quiet_until <= time.time())
    return list(connection.scalars(select(alerts.c.name).where(ceased)))


def forget_alerts(connection: Connection, *names: str) -> None:
    connection.execute(delete(alerts).where(alerts.c.name.in_(names)))


def _in_window(since: float, tenant_id: str | None) -> ColumnElement[bool]:
    recent = audit.c.id >= _prefix(since)
    return recent if tenant_id is None else and_(recent, audit.c.tenant_id == tenant_id)


def _prefix(moment: float) -> str:
    return f"{int(max(moment, 0) * 1000):0{_TIME_DIGITS}x}"
