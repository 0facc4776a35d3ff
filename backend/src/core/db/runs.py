"""Queries on runs and their journals. Each function runs inside its caller's transaction."""

import json
import time
from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, delete, or_, select, update

from ..util.hashing import canonical_json
from .blobs import delete_unused_blobs
from .records import IN_PROGRESS, PAUSED, Entry, RunRecord
from .statement import CompiledSql
from .tables import blobs, configs, entries, progress, runs, tickets

_INSERT_CONFIG = CompiledSql(
    "INSERT INTO crewyard_configs (hash, body) VALUES (:hash, :body) ON CONFLICT DO NOTHING"
)
_INSERT_RUN = CompiledSql(
    "INSERT INTO crewyard_runs (id, kind, tenant_id, session_id, status, config_hash, request,"
    " epoch, owner, scenario, user_id, created_at, updated_at) VALUES (:id, :kind, :tenant_id,"
    " :session_id, :status, :config_hash, :request, :epoch, :owner, :scenario, :user_id,"
    " :created_at, :updated_at)"
)
_TOUCH = "UPDATE crewyard_runs SET updated_at = :updated_at WHERE id = :id AND epoch = :epoch"
_TOUCH_OWN = CompiledSql(_TOUCH)
_TOUCH_RUNNING = CompiledSql(_TOUCH + " AND status = 'running'")
_SAVE_ENTRY = CompiledSql(
    "INSERT INTO crewyard_entries (run_id, request_hash, occurrence, kind, step, name, status,"
    " request, result, started_at, seconds) VALUES (:run_id, :request_hash, :occurrence, :kind,"
    " :step, :name, :status, :request, :result, :started_at, :seconds)"
    " ON CONFLICT (run_id, request_hash, occurrence) DO UPDATE SET status = excluded.status,"
    " result = excluded.result, started_at = excluded.started_at, seconds = excluded.seconds"
)
_FINISH = CompiledSql(
    "UPDATE crewyard_runs SET status = :status, result = :result, steps = :steps,"
    " error_code = :error_code, error = :error, owner = NULL, updated_at = :updated_at"
    " WHERE id = :id AND epoch = :epoch AND status = 'running'"
)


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
    configs: Collection[str] | None = None,
    user_id: str | None = None,
) -> list[RunRecord]:
    """Newest first."""
    query = select(runs).order_by(runs.c.created_at.desc()).limit(limit)
    equal = {"tenant_id": tenant_id, "session_id": session_id, "kind": kind, "scenario": scenario}
    for column, value in (*equal.items(), ("user_id", user_id)):
        if value is not None:
            query = query.where(runs.c[column] == value)
    if statuses is not None:
        query = query.where(runs.c.status.in_(statuses))
    if configs is not None:
        query = query.where(runs.c.config_hash.in_(configs))
    return [_run(row) for row in connection.execute(query)]


def paused_config_hashes(connection: Connection, kind: str) -> list[str]:
    query = select(runs.c.config_hash).where(runs.c.kind == kind, runs.c.status.in_(PAUSED))
    return list(connection.scalars(query.distinct()))


def session_runs(
    connection: Connection, run: RunRecord, limit: int, statuses: Collection[str] | None = None
) -> list[RunRecord]:
    """The latest other runs of this run's session, oldest first. Two users who happen on the same
    session id do not see each other's."""
    query = select(runs).where(
        runs.c.tenant_id == run.tenant_id,
        runs.c.session_id == run.session_id,
        runs.c.kind == run.kind,
        runs.c.id != run.id,
        or_(runs.c.user_id.is_(None), runs.c.user_id == run.user_id),
        *(() if statuses is None else [runs.c.status.in_(statuses)]),
    )
    found = connection.execute(query.order_by(runs.c.created_at.desc()).limit(limit))
    return [_run(row) for row in found][::-1]


def entries_of_runs(
    connection: Connection, run_ids: Collection[str], kinds: Collection[str]
) -> list[Entry]:
    """Oldest first."""
    query = select(entries).where(entries.c.run_id.in_(run_ids), entries.c.kind.in_(kinds))
    found = connection.execute(query.order_by(entries.c.started_at)) if run_ids else ()
    return [Entry(**_parsed(row, "result")) for row in found]


def read_entries(connection: Connection, run_id: str, kind: str | None = None) -> list[Entry]:
    query = select(entries).where(entries.c.run_id == run_id).order_by(entries.c.started_at)
    if kind is not None:
        query = query.where(entries.c.kind == kind)
    return [Entry(**_parsed(row, "result")) for row in connection.execute(query)]


def read_config(connection: Connection, config_hash: str) -> dict[str, Any]:
    query = select(configs.c.body).where(configs.c.hash == config_hash)
    return json.loads(connection.execute(query).scalar_one())


def read_statuses(connection: Connection, run_ids: Collection[str]) -> dict[str, tuple[str, int]]:
    """Each run's status and epoch."""
    query = select(runs.c.id, runs.c.status, runs.c.epoch).where(runs.c.id.in_(run_ids))
    return {row.id: (row.status, row.epoch) for row in connection.execute(query)}


def row_of(record: RunRecord | Entry) -> dict[str, Any]:
    """The columns as they are now, for a write that happens later on another thread."""
    row = {name: getattr(record, name) for name in record.__slots__}
    for name in ("result",) if isinstance(record, Entry) else ("request", "result", "steps"):
        row[name] = None if row[name] is None else canonical_json(row[name])
    return row


def insert_run(connection: Connection, row: dict[str, Any], config: str) -> None:
    _INSERT_CONFIG.run(connection, {"hash": row["config_hash"], "body": config})
    _INSERT_RUN.run(connection, row)


def holds(connection: Connection, run: RunRecord, *, running: bool) -> bool:
    """Whether this attempt still owns the run, and, if asked, whether it may go on."""
    values = {"id": run.id, "epoch": run.epoch, "updated_at": time.time()}
    return (_TOUCH_RUNNING if running else _TOUCH_OWN).run(connection, values) == 1


def save_entry(connection: Connection, row: dict[str, Any]) -> None:
    _SAVE_ENTRY.run(connection, row)


def save_late_outcome(connection: Connection, row: dict[str, Any]) -> None:
    """Store the outcome of a tool that finished after the attempt that called it had ended."""
    same = (
        entries.c[name] == row[name]
        for name in ("run_id", "request_hash", "occurrence", "started_at")
    )
    waiting = update(entries).where(*same, entries.c.status.in_(("started", "interrupted")))
    connection.execute(
        waiting.values({name: row[name] for name in ("status", "result", "seconds")})
    )


def finish_run(connection: Connection, row: dict[str, Any]) -> bool:
    return _FINISH.run(connection, row) == 1


def claim_run(connection: Connection, seen: RunRecord, owner: str, request: str) -> bool:
    """Take the run, unless it has changed since it was read. Of two claims, one wins."""
    unchanged = and_(
        runs.c.id == seen.id,
        runs.c.epoch == seen.epoch,
        runs.c.status == seen.status,
        runs.c.updated_at == seen.updated_at,
    )
    claim = update(runs).where(unchanged).values(status="running", epoch=seen.epoch + 1)
    values = {"owner": owner, "updated_at": time.time(), "error": None, "error_code": None}
    return connection.execute(claim.values(request=request, **values)).rowcount == 1


def update_request(connection: Connection, run_id: str, request: str) -> None:
    connection.execute(update(runs).where(runs.c.id == run_id).values(request=request))


def renew_leases(connection: Connection, run_ids: Collection[str], owner: str) -> None:
    ours = and_(runs.c.id.in_(run_ids), runs.c.owner == owner, runs.c.status == "running")
    connection.execute(update(runs).where(ours).values(updated_at=time.time()))


def cancel_run(connection: Connection, run_id: str) -> bool:
    unfinished = runs.c.status.in_((*IN_PROGRESS, *PAUSED, "failed", "parked"))
    values = {"status": "cancelled", "owner": None, "updated_at": time.time()}
    statement = update(runs).where(runs.c.id == run_id, unfinished).values(values)
    return connection.execute(statement).rowcount == 1


def purge_runs(
    connection: Connection,
    statuses: Iterable[str],
    before: float,
    tenant_id: str | None,
    session_id: str | None,
) -> int:
    chosen = and_(runs.c.status.in_(statuses), runs.c.updated_at < before)
    if tenant_id is not None:
        chosen &= runs.c.tenant_id == tenant_id
    if session_id is not None:
        chosen &= runs.c.session_id == session_id
    return _delete_runs(connection, chosen)


def delete_runs_of_user(connection: Connection, tenant_id: str, user_id: str) -> int:
    """Whatever their status. One that is running stops when its process finds the row gone."""
    return _delete_runs(connection, and_(runs.c.tenant_id == tenant_id, runs.c.user_id == user_id))


def _delete_runs(connection: Connection, chosen: ColumnElement[bool]) -> int:
    # Locked, so that none is resumed between losing its journal and losing its row.
    ids = select(runs.c.id).where(chosen).with_for_update()
    for table in (entries, progress, tickets):
        connection.execute(delete(table).where(table.c.run_id.in_(ids)))
    count = connection.execute(delete(runs).where(chosen)).rowcount
    if connection.dialect.name == "postgresql":
        # A new run that is not committed yet may rely on a configuration or file that looks unused.
        connection.exec_driver_sql(f"LOCK {configs.name}, {blobs.name} IN EXCLUSIVE MODE")
    connection.execute(delete(configs).where(configs.c.hash.not_in(select(runs.c.config_hash))))
    delete_unused_blobs(connection)
    return count


def _run(row: Row[Any]) -> RunRecord:
    return RunRecord(**_parsed(row, "request", "result", "steps"))


def _parsed(row: Row[Any], *json_columns: str) -> dict[str, Any]:
    values = row._asdict()
    return values | {name: json.loads(values[name] or "null") for name in json_columns}
