"""Reading runs and their journals."""

import json
from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, Row, select

from .records import ANSWERED, Entry, RunRecord
from .tables.journal import configs, entries, runs


def find_run(
    connection: Connection, run_id: str, tenant_id: str | None, *, lock: bool = False
) -> RunRecord | None:
    """A tenant of None is the operator, who may see any run."""
    query = select(runs).where(runs.c.id == run_id)
    if tenant_id is not None:
        query = query.where(runs.c.tenant_id == tenant_id)
    row = connection.execute(query.with_for_update() if lock else query).first()
    return None if row is None else _run(row)


def list_runs(
    connection: Connection,
    limit: int,
    *,
    tenant_id: str | None = None,
    session_id: str | None = None,
    statuses: Collection[str] | None = None,
    kind: str | None = None,
    scenario: str | None = None,
) -> list[RunRecord]:
    """Newest first."""
    query = select(runs).order_by(runs.c.created_at.desc()).limit(limit)
    equal = {"tenant_id": tenant_id, "session_id": session_id, "kind": kind, "scenario": scenario}
    for column, value in equal.items():
        if value is not None:
            query = query.where(runs.c[column] == value)
    if statuses is not None:
        query = query.where(runs.c.status.in_(statuses))
    return [_run(row) for row in connection.execute(query)]


def session_runs(connection: Connection, run: RunRecord, limit: int) -> list[RunRecord]:
    """The answered runs of this run's session, oldest first."""
    found = list_runs(
        connection,
        limit,
        tenant_id=run.tenant_id,
        session_id=run.session_id,
        statuses=ANSWERED,
        kind=run.kind,
    )
    return found[::-1]


def read_entries(connection: Connection, run_id: str, kind: str | None = None) -> list[Entry]:
    query = select(entries).where(entries.c.run_id == run_id).order_by(entries.c.started_at)
    if kind is not None:
        query = query.where(entries.c.kind == kind)
    return [Entry(**_parsed(row, "result")) for row in connection.execute(query)]


def read_config(connection: Connection, config_hash: str) -> dict[str, Any]:
    query = select(configs.c.body).where(configs.c.hash == config_hash)
    return json.loads(connection.execute(query).scalar_one())


def read_standing(connection: Connection, run_ids: Collection[str]) -> dict[str, tuple[str, int]]:
    """Each run's status and epoch."""
    query = select(runs.c.id, runs.c.status, runs.c.epoch).where(runs.c.id.in_(run_ids))
    return {row.id: (row.status, row.epoch) for row in connection.execute(query)}


def _run(row: Row[Any]) -> RunRecord:
    return RunRecord(**_parsed(row, "request", "result", "steps"))


def _parsed(row: Row[Any], *json_columns: str) -> dict[str, Any]:
    values = row._asdict()
    return values | {name: json.loads(values[name] or "null") for name in json_columns}
