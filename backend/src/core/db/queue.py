"""Queued runs, their progress, and the leases of the workers that run them. PostgreSQL only.

Each runs inside its caller's transaction.
"""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Select,
    and_,
    cast,
    delete,
    func,
    or_,
    select,
    update,
)

from .records import RunRecord
from .run_lists import count_runs
from .runs import record_of
from .statement import CompiledSql, Statement, Steps, perform, steps
from .tables import progress, runs, tickets, workers

_INSERT_TICKET = CompiledSql(
    f"INSERT INTO {tickets.name} ({', '.join(tickets.c.keys())})"
    f" VALUES ({', '.join(f':{name}' for name in tickets.c.keys())}) ON CONFLICT DO NOTHING"  # noqa: SIM118
)
# The lock makes a takeover wait for this write, or this write see the takeover.
_ADD_PROGRESS = CompiledSql(
    "INSERT INTO crewyard_progress (run_id, epoch, number, events)"
    " SELECT id, epoch, :number, :events FROM crewyard_runs"
    " WHERE id = :run_id AND epoch = :epoch AND status = 'running' FOR UPDATE"
)

ProgressPosition = tuple[int, int]
"""A position in a run's progress: the epoch, and the row's number within it."""

LEASE_SECONDS = 8.0

_HEARTBEAT = CompiledSql(
    "INSERT INTO crewyard_workers (id, queue, seen_at)"
    " VALUES (:id, :queue, EXTRACT(epoch FROM clock_timestamp()))"
    " ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at"
)
_TICKET = CompiledSql("SELECT * FROM crewyard_tickets WHERE run_id = :run_id")
_CLAIM = CompiledSql(
    "UPDATE crewyard_runs SET status = 'running', owner = :owner, updated_at = :now"
    " WHERE id = :run_id AND epoch = :epoch AND status = 'queued' RETURNING *"
)
_ORPHANS_AT_ONCE = 500


@dataclass(slots=True)
class Ticket:
    run_id: str
    tenant_id: str
    queue: str
    idempotency_key: str | None
    timeout: float | None
    daily_budget: str | None
    """The submitter's budget as JSON, since a worker's own crew may have none."""
    streaming: bool
    deaths: int = 0
    calls_at_death: int = 0
    suspect: bool = False
    lingers_on: str | None = None


def insert_ticket(ticket: Ticket) -> Steps[RunRecord | None]:
    """If its idempotency key is taken, insert nothing, and give the run that has it."""
    while not (yield from steps(_INSERT_TICKET(asdict(ticket)))):
        holder = _with_key(ticket.tenant_id, ticket.queue, ticket.idempotency_key)
        (found,) = yield [select(runs).where(runs.c.id.in_(holder))]
        if found.rows:  # unless a purge came between the two statements
            return record_of(found.rows[0])
    return None


def run_with_key(connection: Connection, tenant_id: str, queue: str, key: str | None) -> str | None:
    return None if key is None else connection.scalar(_with_key(tenant_id, queue, key))


def _with_key(tenant_id: str, queue: str, key: str | None) -> Select[Any]:
    return select(tickets.c.run_id).filter_by(tenant_id=tenant_id, queue=queue, idempotency_key=key)


def ticket_of(run_id: str) -> Steps[Ticket | None]:
    (found,) = yield [_TICKET(run_id=run_id)]
    return Ticket(**found.rows[0]._asdict()) if found.rows else None


def find_ticket(connection: Connection, run_id: str) -> Ticket | None:
    return perform(connection, ticket_of(run_id))


def change_ticket(run_id: str, **values: Any) -> Statement:
    return update(tickets).where(tickets.c.run_id == run_id).values(values)


def move_run(run: RunRecord, status: str, **values: Any) -> Steps[bool]:
    """Set the status in a new epoch and drop the progress. False if the run has changed."""
    unchanged = and_(runs.c.id == run.id, runs.c.epoch == run.epoch, runs.c.status == run.status)
    moved = {"status": status, "epoch": run.epoch + 1, "updated_at": time.time()}
    cleared = dict.fromkeys(("owner", "error", "error_code"))
    if not (yield from steps(update(runs).where(unchanged).values(cleared | moved | values))):
        return False
    yield [delete(progress).where(progress.c.run_id == run.id)]
    return True


def claim_queued(run_id: str, epoch: int, owner: str) -> Steps[RunRecord | None]:
    """An epoch is claimed once, so a queue may deliver a run as often as it likes."""
    (claimed,) = yield [_CLAIM(run_id=run_id, epoch=epoch, owner=owner, now=time.time())]
    return record_of(claimed.rows[0]) if claimed.rows else None


def count_queued(connection: Connection, tenant_id: str | None = None) -> int:
    return count_runs(connection, statuses=["queued"], tenant_id=tenant_id)


def add_progress(run: RunRecord, number: int, events: str) -> Steps[int]:
    return steps(_ADD_PROGRESS(run_id=run.id, epoch=run.epoch, number=number, events=events))


def read_progress(
    connection: Connection, after: Mapping[str, ProgressPosition]
) -> list[tuple[str, ProgressPosition, list[dict[str, Any]]]]:
    """Each run's events after the given position, in order."""
    if not after:
        return []
    later = (
        and_(
            progress.c.run_id == run_id, or_(progress.c.epoch != epoch, progress.c.number > number)
        )
        for run_id, (epoch, number) in after.items()
    )
    query = select(progress).where(or_(*later)).order_by(progress.c.epoch, progress.c.number)
    rows = connection.execute(query)
    return [(row.run_id, (row.epoch, row.number), json.loads(row.events)) for row in rows]


def heartbeat(worker_id: str, queue: str) -> Statement:
    return _HEARTBEAT(id=worker_id, queue=queue)


def remove_worker(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(workers).where(workers.c.id == worker_id))


def forget_dead(connection: Connection) -> None:
    dead = select(workers.c.id).where(~_is_live()).with_for_update(skip_locked=True)
    connection.execute(delete(workers).where(workers.c.id.in_(dead)))


def live_workers(connection: Connection, queue: str | None = None) -> set[str]:
    query = _live() if queue is None else _live().where(workers.c.queue == queue)
    return set(connection.scalars(query))


def lock_orphans() -> Steps[list[RunRecord]]:
    """Running runs whose worker is dead. Any that a frozen worker has locked are skipped."""
    query = (
        select(runs)
        .join(tickets, tickets.c.run_id == runs.c.id)
        .where(runs.c.status == "running", runs.c.owner.not_in(_live()))
        .limit(_ORPHANS_AT_ONCE)
        .with_for_update(of=runs, skip_locked=True)
    )
    (found,) = yield [query]
    return [record_of(row) for row in found.rows]


def has_running_tool(run_id: str) -> Steps[bool]:
    query = select(tickets.c.run_id).where(
        tickets.c.run_id == run_id, tickets.c.lingers_on.in_(_live())
    )
    return bool((yield [query])[0].rows)


def mark_running_tool(run: RunRecord, worker_id: str) -> Steps[int]:
    held = select(runs.c.id).filter_by(id=run.id, epoch=run.epoch).with_for_update()
    return steps(update(tickets).where(tickets.c.run_id.in_(held)).values(lingers_on=worker_id))


def clear_running_tool(run_id: str, worker_id: str) -> Steps[int]:
    ours = update(tickets).filter_by(run_id=run_id, lingers_on=worker_id)
    return steps(ours.values(lingers_on=None))


def _live() -> Select[Any]:
    return select(workers.c.id).where(_is_live())


def _is_live() -> ColumnElement[bool]:
    now = cast(func.extract("epoch", func.clock_timestamp()), Double)
    return workers.c.seen_at > now - LEASE_SECONDS
