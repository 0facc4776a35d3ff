"""Queued runs, their progress, and the leases of the workers that run them. PostgreSQL only.

Each function runs inside its caller's transaction.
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
from .runs import find_run
from .statement import CompiledSql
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


def insert_ticket(connection: Connection, ticket: Ticket) -> RunRecord | None:
    """If its idempotency key is taken, insert nothing, and return the run that has it."""
    while not _INSERT_TICKET.run(connection, asdict(ticket)):
        holder = run_with_key(connection, ticket.tenant_id, ticket.queue, ticket.idempotency_key)
        # A purge may have come between the two statements.
        if found := holder and find_run(connection, holder, None):
            return found
    return None


def run_with_key(connection: Connection, tenant_id: str, queue: str, key: str | None) -> str | None:
    same = select(tickets.c.run_id).filter_by(tenant_id=tenant_id, queue=queue, idempotency_key=key)
    return None if key is None else connection.scalar(same)


def find_ticket(connection: Connection, run_id: str) -> Ticket | None:
    row = connection.execute(select(tickets).where(tickets.c.run_id == run_id)).first()
    return None if row is None else Ticket(**row._asdict())


def change_ticket(connection: Connection, run_id: str, **values: Any) -> None:
    connection.execute(update(tickets).where(tickets.c.run_id == run_id).values(values))


def move_run(connection: Connection, run: RunRecord, status: str, **values: Any) -> bool:
    """Set the status in a new epoch and drop the progress. False if the run has changed."""
    unchanged = and_(runs.c.id == run.id, runs.c.epoch == run.epoch, runs.c.status == run.status)
    moved = {"status": status, "epoch": run.epoch + 1, "updated_at": time.time()}
    cleared = dict.fromkeys(("owner", "error", "error_code"))
    if not connection.execute(
        update(runs).where(unchanged).values(cleared | moved | values)
    ).rowcount:
        return False
    connection.execute(delete(progress).where(progress.c.run_id == run.id))
    return True


def claim_queued(connection: Connection, run_id: str, epoch: int, owner: str) -> bool:
    """An epoch is claimed once, so a queue may deliver a run as often as it likes."""
    waiting = and_(runs.c.id == run_id, runs.c.epoch == epoch, runs.c.status == "queued")
    claim = (
        update(runs).where(waiting).values(status="running", owner=owner, updated_at=time.time())
    )
    return connection.execute(claim).rowcount == 1


def count_queued(connection: Connection, tenant_id: str | None = None) -> int:
    query = select(func.count()).where(runs.c.status == "queued")
    if tenant_id is not None:
        query = query.where(runs.c.tenant_id == tenant_id)
    return connection.scalar(query) or 0


def add_progress(connection: Connection, run: RunRecord, number: int, events: str) -> None:
    values = {"run_id": run.id, "epoch": run.epoch, "number": number, "events": events}
    _ADD_PROGRESS.run(connection, values)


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


def heartbeat(connection: Connection, worker_id: str, queue: str) -> None:
    _HEARTBEAT.run(connection, {"id": worker_id, "queue": queue})


def remove_worker(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(workers).where(workers.c.id == worker_id))


def forget_dead(connection: Connection) -> None:
    dead = select(workers.c.id).where(~_is_live()).with_for_update(skip_locked=True)
    connection.execute(delete(workers).where(workers.c.id.in_(dead)))


def live_workers(connection: Connection, queue: str | None = None) -> set[str]:
    query = _live() if queue is None else _live().where(workers.c.queue == queue)
    return set(connection.scalars(query))


def lock_orphans(connection: Connection) -> list[str]:
    """Running runs whose worker is dead. Any that a frozen worker has locked are skipped."""
    query = (
        select(runs.c.id)
        .join(tickets, tickets.c.run_id == runs.c.id)
        .where(runs.c.status == "running", runs.c.owner.not_in(_live()))
        .limit(_ORPHANS_AT_ONCE)
        .with_for_update(of=runs, skip_locked=True)
    )
    return list(connection.scalars(query))


def has_running_tool(connection: Connection, run_id: str) -> bool:
    query = select(func.count()).where(
        tickets.c.run_id == run_id, tickets.c.lingers_on.in_(_live())
    )
    return bool(connection.scalar(query))


def clear_running_tool(connection: Connection, run_id: str, worker_id: str) -> None:
    ours = update(tickets).filter_by(run_id=run_id, lingers_on=worker_id)
    connection.execute(ours.values(lingers_on=None))


def _live() -> Select[Any]:
    return select(workers.c.id).where(_is_live())


def _is_live() -> ColumnElement[bool]:
    now = cast(func.extract("epoch", func.clock_timestamp()), Double)
    return workers.c.seen_at > now - LEASE_SECONDS
