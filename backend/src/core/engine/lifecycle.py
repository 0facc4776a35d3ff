"""Begin, find, take up and cancel runs."""

import asyncio
import time
import uuid
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from ..config.hashing import canonical_json
from ..db import run_reads, run_writes
from ..db.database import Database
from ..db.queue import find_ticket
from ..db.records import Entry, RunRecord
from ..errors import RunCancelledError, RunConflictError, RunNotFoundError
from .checks import check_id
from .decisions import Decision, decide, has_work
from .store import POLL_SECONDS, Store


def new_record(
    store: Store,
    kind: str,
    tenant_id: str,
    session_id: str | None,
    config_hash: str,
    request: dict[str, Any],
) -> RunRecord:
    now = time.time()
    # The time comes first so that new rows go to the end of the index.
    run_id = f"{int(now):08x}{uuid.uuid4().hex[-15:]}"
    return RunRecord(
        run_id, kind, tenant_id, session_id, "running", config_hash, request, now, now,
        owner=store.owner, scenario=request.get("scenario"),
    )  # fmt: skip


def require_run(connection: Connection, run_id: str, tenant_id: str | None) -> RunRecord:
    """Another tenant's run is as missing as one that never was."""
    if (record := run_reads.find_run(connection, run_id, tenant_id)) is None:
        whose = "" if tenant_id is None else f' for tenant "{tenant_id}"'
        raise RunNotFoundError(f'There is no run "{run_id}"{whose}.')
    return record


async def find(database: Database, run_id: str, tenant_id: str | None) -> RunRecord:
    """The run, once this process has written all that it knows of it."""
    check_id("run_id", run_id)
    check_id("tenant_id", tenant_id)
    store = Store.of(database)
    await store.settle(run_id)
    return await store.read(lambda c: require_run(c, run_id, tenant_id))


async def is_queued(database: Database, run_id: str) -> bool:
    """Whether the run was submitted, and so goes back to the workers when it is resumed."""
    if database.is_sqlite:
        return False
    return await Store.of(database).read(lambda c: find_ticket(c, run_id)) is not None


async def take_up(store: Store, seen: RunRecord, decision: Decision | None) -> list[Entry] | None:
    """Claim a paused, failed or abandoned run, and return its journal, with the decision in it.

    None means that there is nothing to do, and `seen.result` stands.
    """
    if seen.status == "cancelled":
        raise RunCancelledError(f"Run {seen.id} was cancelled, and cannot go on.")
    if seen.status == "running":
        await _outwait_owner(store, seen)
    request, claimed, caller_left = canonical_json(seen.request), False, False

    def claim(connection: Connection) -> list[Entry] | RunConflictError | None:
        nonlocal claimed
        # Any wait is here, so that a caller who gives up meanwhile has decided nothing.
        run_reads.find_run(connection, seen.id, None, lock=True)
        past = run_reads.read_entries(connection, seen.id)
        try:
            decided = decide(decision, seen, past) if decision else []
        except RunConflictError as error:
            return error
        if caller_left or not has_work(seen, past, decided):
            return None
        if not (claimed := run_writes.claim_run(connection, seen, store.owner, request)):
            return RunConflictError(f"Run {seen.id} was just resumed elsewhere.")
        for entry in decided:
            run_writes.save_entry(connection, run_writes.row_of(entry))
        return past

    def let_go(connection: Connection) -> None:
        if claimed:
            left = replace(seen, status="failed", epoch=seen.epoch + 1, updated_at=time.time())
            left.error_code, left.error = "cancelled", "Its resume was cancelled before it began."
            run_writes.finish_run(connection, run_writes.row_of(left))

    try:
        past = await store.write(claim, durable=decision is not None)
    except asyncio.CancelledError:
        caller_left = True
        store.linger(seen.id, store.write(let_go))
        raise
    if isinstance(past, RunConflictError):
        raise past
    if past is not None:
        seen.status, seen.epoch, seen.owner = "running", seen.epoch + 1, store.owner
        seen.error = seen.error_code = None
    return past


async def cancel(database: Database, run_id: str, tenant_id: str | None) -> bool:
    """Whether the run was unfinished. In another process, it stops at that one's next check."""
    check_id("run_id", run_id)
    check_id("tenant_id", tenant_id)
    store = Store.of(database)
    await store.flush()  # a run that has just begun may still be queued for writing
    await store.read(lambda c: require_run(c, run_id, tenant_id))
    cancelled = await store.write(lambda c: run_writes.cancel_run(c, run_id))
    if cancelled and (held := store.held.get(run_id)):
        held.stop(RunCancelledError(f"Run {run_id} was cancelled."))
    return cancelled


async def _outwait_owner(store: Store, seen: RunRecord) -> None:
    """Return once the owner is known to be dead; raise at its first sign of life."""
    while seen.id in store.held or not store.is_abandoned(seen):
        if seen.id not in store.held:
            await asyncio.sleep(POLL_SECONDS)
        now = await store.read(lambda c: require_run(c, seen.id, None))
        if seen.id in store.held or now.updated_at != seen.updated_at:
            raise RunConflictError(f"Run {seen.id} is being run elsewhere.")
