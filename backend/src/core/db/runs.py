"""Queries on runs and their journals. Each runs inside its caller's transaction."""

import json
import time
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, func, or_, select, update

from ..util.hashing import canonical_json
from ..util.text import storable
from .owners import interrupted
from .packing import KEY_PREFIX, unpack
from .records import IN_PROGRESS, PAUSED, Entry, RunRecord
from .statement import CompiledSql, Result, Statement, Steps, perform, steps, together
from .tables import configs, entries, runs

MAX_SEARCHED_CHARS = 4000

_INSERT_CONFIG = CompiledSql(
    "INSERT INTO crewyard_configs (hash, body) VALUES (:hash, :body) ON CONFLICT DO NOTHING"
)
_INSERT_RUN = CompiledSql(
    "INSERT INTO crewyard_runs (id, kind, tenant_id, session_id, status, config_hash, request,"
    " epoch, owner, scenario, user_id, version, created_at, updated_at, search_text)"
    " VALUES (:id, :kind,"
    " :tenant_id, :session_id, :status, :config_hash, :request, :epoch, :owner, :scenario,"
    " :user_id, :version, :created_at, :updated_at, :search_text)"
)
_LOCK_RUN = CompiledSql("SELECT * FROM crewyard_runs WHERE id = :id FOR UPDATE")
_HELD = "WHERE id = :run_id AND epoch = :epoch AND (status = 'running' OR NOT :running)"
_TOUCH = CompiledSql(f"UPDATE crewyard_runs SET updated_at = :now {_HELD} RETURNING status")
_SAVE_ENTRY = CompiledSql(
    "INSERT INTO crewyard_entries (run_id, request_hash, occurrence, kind, step, name, status,"
    " request, result, started_at, seconds) SELECT id, :request_hash, :occurrence, :kind,"
    f" :step, :name, :status, :request, :result, :started_at, :seconds FROM crewyard_runs {_HELD}"
    " ON CONFLICT (run_id, request_hash, occurrence) DO UPDATE SET status = excluded.status,"
    " result = excluded.result, started_at = excluded.started_at, seconds = excluded.seconds"
)
_SAVE_LATE_OUTCOME = CompiledSql(
    "UPDATE crewyard_entries SET status = :status, result = :result, seconds = :seconds"
    " WHERE run_id = :run_id AND request_hash = :request_hash AND occurrence = :occurrence"
    " AND started_at = :started_at AND status IN ('started', 'interrupted')"
)
_FINISH = CompiledSql(
    "UPDATE crewyard_runs SET status = :status, result = :result, steps = :steps,"
    " error_code = :error_code, error = :error, owner = NULL, updated_at = :updated_at,"
    " search_text = :search_text WHERE id = :id AND epoch = :epoch AND status = 'running'"
)
_CLAIM = CompiledSql(
    "UPDATE crewyard_runs SET status = 'running', epoch = epoch + 1, owner = :owner,"
    " request = :request, updated_at = :now, error = NULL, error_code = NULL"
    " WHERE id = :id AND epoch = :epoch AND status = :status AND updated_at = :seen_at"
)
_ENTRIES = CompiledSql(
    "SELECT * FROM crewyard_entries WHERE run_id = :run_id AND kind = COALESCE(:kind, kind)"
    " ORDER BY started_at"
)
_MESSAGES = CompiledSql(
    "SELECT hash, data FROM crewyard_run_blobs JOIN crewyard_blobs USING (tenant_id, hash)"
    f" WHERE run_id = :run_id AND substr(hash, 1, 1) = '{KEY_PREFIX}'"
)


def find_run(connection: Connection, run_id: str, tenant_id: str | None) -> RunRecord | None:
    """A tenant of None is the operator, who may see any run."""
    query = select(runs).where(runs.c.id == run_id)
    if tenant_id is not None:
        query = query.where(runs.c.tenant_id == tenant_id)
    row = connection.execute(query).first()
    return None if row is None else record_of(row)


def lock_run(run_id: str) -> Steps[RunRecord | None]:
    (found,) = yield [_LOCK_RUN(id=run_id)]
    return record_of(found.rows[0]) if found.rows else None


def as_shown(connection: Connection, records: list[RunRecord]) -> list[RunRecord]:
    """With the status `interrupted` for those whose process has died."""
    gone = interrupted(connection, records)
    return [replace(run, status="interrupted") if run.id in gone else run for run in records]


def session_runs(
    connection: Connection, run: RunRecord, limit: int, statuses: Collection[str] | None = None
) -> list[RunRecord]:
    """The latest other runs of this run's session, oldest first, and as they are shown. Two users
    who happen on the same session id do not see each other's."""
    query = select(runs).where(
        runs.c.tenant_id == run.tenant_id,
        runs.c.session_id == run.session_id,
        runs.c.kind == run.kind,
        runs.c.id != run.id,
        or_(runs.c.user_id.is_(None), runs.c.user_id == run.user_id),
        *(() if statuses is None else [runs.c.status.in_(statuses)]),
    )
    found = connection.execute(query.order_by(runs.c.created_at.desc()).limit(limit))
    return as_shown(connection, [record_of(row) for row in found][::-1])


def entries_of(run_id: str, kind: str | None = None) -> Steps[list[Entry]]:
    """Oldest first."""
    may_be_packed = [_MESSAGES(run_id=run_id)] if kind in (None, "model", "history") else []
    rows, *messages = yield [_ENTRIES(run_id=run_id, kind=kind), *may_be_packed]
    found = [Entry(**_parsed(row, "result")) for row in rows.rows]
    try:
        unpack(found, {key: data for each in messages for key, data in each.rows})
    except KeyError:
        if (yield [select(runs.c.id).where(runs.c.id == run_id)])[0].rows:
            raise
        return []  # it was purged between the two statements
    return found


def read_entries(connection: Connection, run_id: str, kind: str | None = None) -> list[Entry]:
    return perform(connection, entries_of(run_id, kind))


def entries_of_runs(
    connection: Connection, run_ids: Iterable[str], kinds: Collection[str]
) -> list[Entry]:
    """Oldest first."""
    found = perform(connection, together(entries_of(r, kind) for r in run_ids for kind in kinds))
    return sorted((entry for each in found for entry in each), key=lambda entry: entry.started_at)


def read_charges(connection: Connection, run_ids: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Each charge for a model call of these runs, with its run's id."""
    calls = select(entries.c.run_id, entries.c.result).filter_by(kind="model")
    for run_id, result in connection.execute(calls.where(entries.c.run_id.in_(run_ids))):
        yield from ((run_id, charge) for charge in json.loads(result or "{}").get("charges", ()))


def read_call_seconds(connection: Connection, run_ids: Collection[str]) -> list[float]:
    """For each run, the time in its calls of models, tools and the search."""
    calls = entries.c.run_id.in_(run_ids) & entries.c.kind.in_(("model", "tool", "thought"))
    totals = select(func.sum(entries.c.seconds)).where(calls).group_by(entries.c.run_id)
    return [seconds or 0 for seconds in connection.scalars(totals)]


def read_config(connection: Connection, config_hash: str) -> dict[str, Any]:
    query = select(configs.c.body).where(configs.c.hash == config_hash)
    return json.loads(connection.execute(query).scalar_one())


def read_statuses(connection: Connection, run_ids: Collection[str]) -> dict[str, tuple[str, int]]:
    """Each run's status and epoch."""
    query = select(runs.c.id, runs.c.status, runs.c.epoch).where(runs.c.id.in_(run_ids))
    return {row.id: (row.status, row.epoch) for row in connection.execute(query)}


def row_of(record: RunRecord | Entry, **stored: str | None) -> dict[str, Any]:
    """The columns as they are now, for a write that happens later on another thread."""
    row = {name: getattr(record, name) for name in record.__slots__}
    for name in ("result",) if isinstance(record, Entry) else ("request", "result", "steps"):
        row[name] = None if row[name] is None or name in stored else canonical_json(row[name])
    if isinstance(record, RunRecord):
        row["search_text"] = _search_text(record, record.request)
    return row | stored


def searchable(text: str) -> str:
    return storable(unicodedata.normalize("NFKC", text).casefold())


def _search_text(run: RunRecord, request: dict[str, Any]) -> str:
    asked = request.get("message") or " ".join(map(str, (request.get("inputs") or {}).values()))
    texts = (text[:MAX_SEARCHED_CHARS] for text in (asked, (run.result or {}).get("response", "")))
    return searchable(" ".join(filter(None, (run.id, run.session_id, run.user_id, *texts))))


def insert_run(row: dict[str, Any], config: str) -> list[Statement]:
    stored_config = _INSERT_CONFIG(hash=row["config_hash"], body=config)
    return [stored_config, _INSERT_RUN(row, updated_at=time.time())]


def touch(run: RunRecord, *, running: bool) -> Statement:
    """It gives the status if this attempt still owns the run, and, if asked, it is running."""
    return _TOUCH(run_id=run.id, epoch=run.epoch, running=running, now=time.time())


def is_running(touched: Result) -> bool:
    return bool(touched.rows) and touched.rows[0].status == "running"


def save_entry(row: dict[str, Any], epoch: int, *, running: bool = False) -> Statement:
    """On the same conditions as `touch`. The run's row must be locked already."""
    return _SAVE_ENTRY(row, epoch=epoch, running=running)


def save_late_outcome(row: dict[str, Any]) -> Statement:
    """Store the outcome of a tool that finished after the attempt that called it had ended."""
    return _SAVE_LATE_OUTCOME(row)


def finish_run(row: dict[str, Any]) -> Steps[int]:
    return steps(_FINISH(row))


def claim_run(seen: RunRecord, owner: str, request: str) -> Steps[int]:
    """Take the run, unless it has changed since it was read. Of two claims, one wins."""
    unchanged = {"epoch": seen.epoch, "status": seen.status, "seen_at": seen.updated_at}
    return steps(_CLAIM(unchanged, id=seen.id, owner=owner, request=request, now=time.time()))


def update_request(run: RunRecord, request: dict[str, Any]) -> Steps[int]:
    values = {"request": canonical_json(request), "search_text": _search_text(run, request)}
    return steps(update(runs).where(runs.c.id == run.id).values(values))


def renew_leases(run_ids: Collection[str], owner: str) -> Steps[list[tuple[str, int]]]:
    """Gives each one's id and epoch. A row that is locked is being written, which renews it."""
    ours = select(runs.c.id).where(runs.c.id.in_(run_ids)).filter_by(owner=owner, status="running")
    renewal = update(runs).where(runs.c.id.in_(ours.with_for_update(skip_locked=True)))
    (renewed,) = yield [renewal.values(updated_at=time.time()).returning(runs.c.id, runs.c.epoch)]
    return renewed.rows


def cancel_run(run_id: str) -> Steps[int]:
    unfinished = runs.c.status.in_((*IN_PROGRESS, *PAUSED, "failed", "parked"))
    values = {"status": "cancelled", "owner": None, "updated_at": time.time()}
    return steps(update(runs).where(runs.c.id == run_id, unfinished).values(values))


def record_of(row: Any) -> RunRecord:
    values = _parsed(row, "request", "result", "steps")
    del values["search_text"]
    return RunRecord(**values)


def _parsed(row: Any, *json_columns: str) -> dict[str, Any]:
    values = row._asdict()
    return values | {name: json.loads(values[name] or "null") for name in json_columns}
