"""What each tenant has spent, by UTC day and model."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, select

from .statement import CompiledSql, Pipeline, Statement, Steps
from .tables import spend

_KEYS = ["tenant_id", "day", "model"]
_TOTALS = [column.name for column in spend.columns if column.name not in _KEYS]
_ADD = CompiledSql(
    f"INSERT INTO {spend.name} ({', '.join(_KEYS + _TOTALS)})"
    f" VALUES ({', '.join(f':{name}' for name in _KEYS + _TOTALS)})"
    f" ON CONFLICT ({', '.join(_KEYS)}) DO UPDATE SET "
    + ", ".join(f"{name} = {spend.name}.{name} + excluded.{name}" for name in _TOTALS)
)
_TODAY = CompiledSql(f"SELECT * FROM {spend.name} WHERE tenant_id = :tenant_id AND day = :day")

_tally: ContextVar[dict[tuple[str, str, str], dict[str, float]]] = ContextVar("crewyard_tally")


def _day_of(moment: float | None = None) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


@contextlib.contextmanager
def batched_spending(pipeline: Pipeline) -> Iterator[None]:
    """Collect what a transaction spends, and write it with the commit, in key order.

    Every process adds to the same few rows. This keeps their locks short and in one order.
    """
    token = _tally.set(defaultdict(lambda: dict.fromkeys(_TOTALS, 0)))
    try:
        yield
        for key, totals in sorted(_tally.get().items()):
            pipeline.later(_ADD(totals, **dict(zip(_KEYS, key, strict=True))))
    finally:
        _tally.reset(token)


def add_spending(tenant_id: str, model: str, **amounts: float) -> None:
    """Call it from the steps of a write."""
    totals = _tally.get()[tenant_id, _day_of(), model]
    for name, amount in amounts.items():
        totals[name] += amount


def spent_today(tenant_id: str, *first: Statement) -> Steps[tuple[int, int, float]]:
    """Calls, tokens and dollars, with the estimates for calls that reported no usage."""
    day = _day_of()
    *_, stored = yield [*first, _TODAY(tenant_id=tenant_id, day=day)]
    parts = [row._asdict() for row in stored.rows]
    parts += [totals for key, totals in _tally.get({}).items() if key[:2] == (tenant_id, day)]

    def total(*names: str) -> float:
        return sum(float(part[name] or 0) for part in parts for name in names)

    tokens = total("input_tokens", "output_tokens", "estimated_tokens")
    return int(total("model_calls")), int(tokens), total("cost_usd", "estimated_cost_usd")


def list_spending(connection: Connection, days: int, tenant_id: str | None) -> list[dict[str, Any]]:
    query = select(spend).where(spend.c.day > _day_of(max(0, time.time() - days * 86_400)))
    if tenant_id is not None:
        query = query.where(spend.c.tenant_id == tenant_id)
    rows = [row._asdict() for row in connection.execute(query.where(spend.c.model_calls > 0))]
    # Not by the database, whose order depends on its language.
    return sorted(rows, key=lambda row: (row["day"], row["tenant_id"], row["model"]))
