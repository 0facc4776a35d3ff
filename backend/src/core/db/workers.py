"""Which workers live, and the runs of those that do not. PostgreSQL only."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, Double, Select, cast, delete, func, select, update

from .statement import Statement
from .tables.journal import runs
from .tables.queue import tickets, workers

LEASE_SECONDS = 8.0

_BEAT = Statement(
    "INSERT INTO crewyard_workers (id, queue, seen_at)"
    " VALUES (:id, :queue, EXTRACT(epoch FROM clock_timestamp()))"
    " ON CONFLICT (id) DO UPDATE SET seen_at = excluded.seen_at"
)
_ORPHANS_AT_ONCE = 500


def beat(connection: Connection, worker_id: str, queue: str) -> None:
    _BEAT.run(connection, {"id": worker_id, "queue": queue})


def leave(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(workers).where(workers.c.id == worker_id))


def forget_dead(connection: Connection) -> None:
    dead = select(workers.c.id).where(~_is_live()).with_for_update(skip_locked=True)
    connection.execute(delete(workers).where(workers.c.id.in_(dead)))


def live_workers(connection: Connection, queue: str | None = None) -> set[str]:
    query = _live() if queue is None else _live().where(workers.c.queue == queue)
    return set(connection.scalars(query))


def lock_orphans(connection: Connection) -> list[str]:
    """Running runs whose worker is dead. One that a frozen worker has locked must wait."""
    query = (
        select(runs.c.id)
        .join(tickets, tickets.c.run_id == runs.c.id)
        .where(runs.c.status == "running", runs.c.owner.not_in(_live()))
        .limit(_ORPHANS_AT_ONCE)
        .with_for_update(of=runs, skip_locked=True)
    )
    return list(connection.scalars(query))


def is_lingering(connection: Connection, run_id: str) -> bool:
    query = select(func.count()).where(
        tickets.c.run_id == run_id, tickets.c.lingers_on.in_(_live())
    )
    return bool(connection.scalar(query))


def stop_lingering(connection: Connection, run_id: str, worker_id: str) -> None:
    ours = update(tickets).filter_by(run_id=run_id, lingers_on=worker_id)
    connection.execute(ours.values(lingers_on=None))


def _live() -> Select[Any]:
    return select(workers.c.id).where(_is_live())


def _is_live() -> ColumnElement[bool]:
    now = cast(func.extract("epoch", func.clock_timestamp()), Double)
    return workers.c.seen_at > now - LEASE_SECONDS
