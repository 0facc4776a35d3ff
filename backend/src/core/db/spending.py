"""What each tenant has spent, by UTC day and model."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, func, select

from .statement import CompiledSql
from .tables import spend

_KEYS = ["tenant_id", "day", "model"]
_TOTALS = [column.name for column in spend.columns if column.name not in _KEYS]
_ADD = CompiledSql(
    f"INSERT INTO {spend.name} ({', '.join(_KEYS + _TOTALS)})"
    f" VALUES ({', '.join(f':{name}' for name in _KEYS + _TOTALS)})"
    f" ON CONFLICT ({', '.join(_KEYS)}) DO UPDATE SET "
    + ", ".join(f"{name} = {spend.name}.{name} + excluded.{name}" for name in _TOTALS)
)
_SUMS = select(*(func.sum(spend.c[name]) for name in _TOTALS))
_TALLY = "crewyard spending"


def _day_of(moment: float | None = None) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


@contextlib.contextmanager
def batched_spending(connection: Connection) -> Iterator[None]:
    """Collect what a transaction spends, and write it last, in key order.

    Every process adds to the same few rows. This keeps their locks short and in one order.
    """
    info = connection.info
    tally = info[_TALLY] = defaultdict(lambda: dict.fromkeys(_TOTALS, 0))
    try:
        yield
        for key in sorted(tally):
            _ADD.run(connection, tally[key] | dict(zip(_KEYS, key, strict=True)))
    finally:
        info.pop(_TALLY, None)


def add_spending(connection: Connection, tenant_id: str, model: str, **amounts: float) -> None:
    totals = connection.info[_TALLY][tenant_id, _day_of(), model]
    for name, amount in amounts.items():
        totals[name] += amount


def spent_today(connection: Connection, tenant_id: str) -> tuple[int, int, float]:
    """Calls, tokens and dollars, with the estimates for calls that reported no usage."""
    day = _day_of()
    sums = connection.execute(_SUMS.where(spend.c.tenant_id == tenant_id, spend.c.day == day))
    parts = [dict(zip(_TOTALS, sums.one(), strict=True))]
    tally = connection.info.get(_TALLY, {})
    parts += [totals for key, totals in tally.items() if key[:2] == (tenant_id, day)]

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
