"""What each tenant has spent, by UTC day and model."""

import time
from typing import Any

from sqlalchemy import Connection, func, select

from .statement import Statement
from .tables.journal import spend

_KEYS = [column.name for column in spend.primary_key]
_TOTALS = [column.name for column in spend.columns if column.name not in _KEYS]
_ADD = Statement(
    f"INSERT INTO {spend.name} ({', '.join(_KEYS + _TOTALS)})"
    f" VALUES ({', '.join(f':{name}' for name in _KEYS + _TOTALS)})"
    f" ON CONFLICT ({', '.join(_KEYS)}) DO UPDATE SET "
    + ", ".join(f"{name} = {spend.name}.{name} + excluded.{name}" for name in _TOTALS)
)


def day_of(moment: float | None = None) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(moment))


def add_spending(connection: Connection, tenant_id: str, model: str, **amounts: float) -> None:
    keys = {"tenant_id": tenant_id, "day": day_of(), "model": model}
    _ADD.run(connection, dict.fromkeys(_TOTALS, 0) | amounts | keys)


def spent_today(connection: Connection, tenant_id: str) -> tuple[int, int, float]:
    """Calls, tokens and dollars, with the estimates for calls that reported no usage."""
    totals = select(
        func.sum(spend.c.model_calls),
        func.sum(spend.c.input_tokens + spend.c.output_tokens + spend.c.estimated_tokens),
        func.sum(spend.c.cost_usd + spend.c.estimated_cost_usd),
    ).where(spend.c.tenant_id == tenant_id, spend.c.day == day_of())
    calls, tokens, cost = connection.execute(totals).one()
    return int(calls or 0), int(tokens or 0), cost or 0.0


def list_spending(connection: Connection, days: int, tenant_id: str | None) -> list[dict[str, Any]]:
    query = select(spend).where(spend.c.day > day_of(max(0, time.time() - days * 86_400)))
    if tenant_id is not None:
        query = query.where(spend.c.tenant_id == tenant_id)
    ordered = query.where(spend.c.model_calls > 0).order_by(
        spend.c.day, spend.c.tenant_id, spend.c.model
    )
    return [row._asdict() for row in connection.execute(ordered)]
