"""Delete runs, a few at a time, so that live runs can write in between."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, exists, select, tuple_

from . import postgres
from .database import Database
from .statement import Statement, Steps
from .tables import blobs, configs, entries, progress, run_blobs, runs, tickets
from .writer import PURGE_LOCK

_BATCH_SECONDS, _PAUSE_SECONDS = 0.1, 0.05
_FIRST_BATCH, _LARGEST_BATCH = 20, 2000
_STATE = select(runs.c.id, runs.c.status, runs.c.updated_at, runs.c.owner, runs.c.created_at)
_ORDER = (runs.c.created_at, runs.c.id)

Choose = Callable[[Connection, Sequence[Any]], Sequence[Any]]


def delete_runs(
    database: Database, *where: ColumnElement[bool], choose: Choose | None = None
) -> Iterator[int]:
    """Yield the size of each batch. `choose` picks among the rows found, and a run that it picked
    is kept after all if it changes before its turn. One that is running stops when its process
    finds the row gone."""
    size, after = _FIRST_BATCH, (0.0, "")
    while True:
        with database.read_briefly() as connection:
            page = _STATE.where(*where, tuple_(*_ORDER) > after).order_by(*_ORDER).limit(size)
            found = connection.execute(page).all()
            chosen = choose(connection, found) if choose else found
        is_last = len(found) < size
        if chosen:
            began = time.monotonic()
            with database.write_steps(durable=True) as pipeline:
                if not database.is_sqlite:
                    pipeline.later(postgres.lock(PURGE_LOCK))
                count = pipeline.perform(_delete(chosen, if_unchanged=choose is not None))
            was_quick = time.monotonic() - began < _BATCH_SECONDS
            size = min(2 * size, _LARGEST_BATCH) if was_quick else max(size // 2, _FIRST_BATCH)
            yield count
        if is_last:
            return database.truncate_wal()
        after = (found[-1].created_at, found[-1].id)
        time.sleep(_PAUSE_SECONDS if chosen else 0)


def _delete(seen: Sequence[Any], if_unchanged: bool) -> Steps[int]:
    states = {run.id: (run.status, run.updated_at) for run in seen}
    now = _STATE.add_columns(runs.c.config_hash).where(runs.c.id.in_(states))
    (locked,) = yield [now.with_for_update()]
    doomed = [
        run
        for run in locked.rows
        if not if_unchanged or states[run.id] == (run.status, run.updated_at)
    ]
    if doomed:
        yield _deletions([run.id for run in doomed], {run.config_hash for run in doomed})
    return len(doomed)


def _deletions(ids: list[str], config_hashes: set[str]) -> list[Statement]:
    theirs = select(run_blobs.c.tenant_id, run_blobs.c.hash).where(run_blobs.c.run_id.in_(ids))
    link = run_blobs.alias("other")
    same_blob = (link.c.tenant_id == blobs.c.tenant_id, link.c.hash == blobs.c.hash)
    # With an offset, PostgreSQL stops at a blob's first link, and does not read them all to join.
    shared = select(link.c.run_id).where(*same_blob, link.c.run_id.not_in(ids)).offset(0).exists()
    in_use = exists().where(runs.c.config_hash == configs.c.hash)
    return [
        delete(blobs).where(tuple_(blobs.c.tenant_id, blobs.c.hash).in_(theirs), ~shared),
        *(delete(table).where(table.c.run_id.in_(ids)) for table in (entries, progress, tickets)),
        delete(runs).where(runs.c.id.in_(ids)),
        delete(configs).where(configs.c.hash.in_(config_hashes), ~in_use),
    ]
