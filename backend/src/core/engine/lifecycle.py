"""Changes of a stored run's status: create, claim, requeue, take over, park and cancel."""

import asyncio
import time
import uuid
from dataclasses import replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from ..db import queue, runs
from ..db.database import Database
from ..db.owners import is_abandoned
from ..db.queue import find_ticket
from ..db.queue_schema import Lane, Queues
from ..db.records import Entry, RunRecord
from ..db.statement import Statement, Steps, together
from ..errors import (
    CrewyardError,
    RunCancelledError,
    RunConflictError,
    RunNotFoundError,
    RunParkedError,
)
from ..util.hashing import canonical_json
from .approvals import Decision, decide, has_work
from .budget import Budget
from .checks import check_id
from .store import POLL_SECONDS, Store

# The runs that share a worker with one that kills it die too. So after this many deaths in a row
# a run is tried with no other suspect on its worker, and blamed only if that one dies as well.
_SUSPECT_IN_A_TOOL, _SUSPECT_ELSEWHERE = 2, 3


def new_record(
    store: Store,
    kind: str,
    tenant_id: str,
    session_id: str | None,
    config_hash: str,
    request: dict[str, Any],
    run_id: str | None = None,
) -> RunRecord:
    now = time.time()
    # The time comes first so that new rows go to the end of the index.
    run_id = run_id or f"{int(now):08x}{uuid.uuid4().hex[-15:]}"
    return RunRecord(
        run_id, kind, tenant_id, session_id, "running", config_hash, request, now, now,
        owner=store.owner, scenario=request.get("scenario"), user_id=request.get("user_id"),
        version=request.get("version"),
    )  # fmt: skip


def require_run(connection: Connection, run_id: str, tenant_id: str | None) -> RunRecord:
    """Another tenant's run gives the same error as one that does not exist."""
    if (record := runs.find_run(connection, run_id, tenant_id)) is None:
        raise no_such_run(run_id, tenant_id)
    return record


def no_such_run(run_id: str, tenant_id: str | None) -> RunNotFoundError:
    whose = "" if tenant_id is None else f' for tenant "{tenant_id}"'
    return RunNotFoundError(f'There is no run "{run_id}"{whose}.')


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


async def claim_run(store: Store, seen: RunRecord, decision: Decision | None) -> list[Entry] | None:
    """Claim a paused, failed or abandoned run, and return its journal, with the decision in it.

    None means that there is nothing to do, and `seen.result` stands.
    """
    if seen.status == "cancelled":
        raise RunCancelledError(f"Run {seen.id} was cancelled, and cannot go on.")
    if seen.status == "running":
        await _wait_for_dead_owner(store, seen)
    request, claimed, caller_left = canonical_json(seen.request), False, False

    def claim() -> Steps[list[Entry] | RunConflictError | None]:
        nonlocal claimed
        # Take the lock first: a caller who gives up while waiting for it has decided nothing.
        claimed, (_, past) = False, (yield from _locked(seen.id))
        try:
            decided = decide(decision, seen, past) if decision else []
        except RunConflictError as error:
            return error
        if caller_left or not has_work(seen, past, decided):
            return None
        if not (claimed := bool((yield from runs.claim_run(seen, store.owner, request)))):
            return RunConflictError(f"Run {seen.id} was just resumed elsewhere.")
        yield _saving(decided, seen.epoch + 1)
        return past

    def undo_claim() -> Steps[None]:
        if claimed:
            left = replace(seen, status="failed", epoch=seen.epoch + 1, updated_at=time.time())
            left.error_code, left.error = "cancelled", "Its resume was cancelled before it began."
            yield from runs.finish_run(runs.row_of(left))

    try:
        past = await store.write(claim, durable=decision is not None, key=seen.id)
    except asyncio.CancelledError:
        caller_left = True
        store.in_background(seen.id, store.write(undo_claim, key=seen.id))
        raise
    if isinstance(past, RunConflictError):
        raise past
    if past is not None:
        seen.status, seen.epoch, seen.owner = "running", seen.epoch + 1, store.owner
        seen.error = seen.error_code = None
    return past


async def cancel(database: Database, run_id: str, tenant_id: str | None) -> bool:
    """Return False if the run had already ended. A run in another process stops when that
    process next polls the database."""
    check_id("run_id", run_id)
    check_id("tenant_id", tenant_id)
    store = Store.of(database)
    await store.flush()  # a run that has just begun may still be queued for writing
    await store.read(lambda c: require_run(c, run_id, tenant_id))
    cancelled = bool(await store.write(partial(runs.cancel_run, run_id), key=run_id))
    if cancelled and (lease := store.leases.get(run_id)):
        lease.stop(RunCancelledError(f"Run {run_id} was cancelled."))
    return cancelled


async def _wait_for_dead_owner(store: Store, seen: RunRecord) -> None:
    """Return once the owner is known to be dead; raise at its first sign of life."""
    while seen.id in store.leases or not is_abandoned(seen):
        if seen.id not in store.leases:
            await asyncio.sleep(POLL_SECONDS)
        now = await store.read(lambda c: require_run(c, seen.id, None))
        if seen.id in store.leases or now.updated_at != seen.updated_at:
            raise RunConflictError(f"Run {seen.id} is being run elsewhere.")


def queue_again(
    queues: Queues, run: RunRecord, lane: Lane = "runs", **values: object
) -> Steps[bool]:
    """Queue the run again. Gives False if it has changed since it was read."""
    ticket = yield from queue.ticket_of(run.id)
    if ticket is None or not (yield from queue.move_run(run, "queued", **values)):
        return False
    lane = "suspects" if ticket.suspect else lane
    yield [queues.enqueue(ticket.queue, run.id, run.tenant_id, run.epoch + 1, lane=lane)]
    return True


def take_over(queues: Queues, run: RunRecord) -> Steps[bool]:
    """Queue a dead worker's run again. Gives False if it was parked instead."""
    both: list[Steps[Any]] = [queue.ticket_of(run.id), runs.entries_of(run.id)]
    ticket, past = yield from together(both)
    calls = sum(entry.status == "done" for entry in past)
    deaths = 1 if calls > ticket.calls_at_death else ticket.deaths + 1
    in_tool = any(entry.status == "started" for entry in past)
    suspect = deaths >= (_SUSPECT_IN_A_TOOL if in_tool else _SUSPECT_ELSEWHERE)
    yield [queue.change_ticket(run.id, deaths=deaths, calls_at_death=calls, suspect=suspect)]
    if not (suspect and ticket.suspect):
        return (yield from queue_again(queues, run, "orphans"))
    reason = (
        f"Run {run.id} was parked: {deaths} workers in a row died {_place_of_death(past)}. "
        f"The last was {run.owner}. Mend the cause, and then resume it."
    )
    yield from queue.move_run(run, "parked", error_code=RunParkedError.code, error=reason)
    return False


def requeue(
    queues: Queues, seen: RunRecord, decision: Decision | None, daily_budget: Budget | None
) -> Steps[CrewyardError | None]:
    """Store the decision, and queue the run if it has something to do. As in any resume, its first
    deadline no longer holds, and the resumer's daily budget does."""
    run, past = yield from _locked(seen.id)
    if run is None or run.status == "cancelled":
        return RunCancelledError(f"Run {seen.id} was cancelled, and cannot go on.")
    if decision and (run.epoch, run.status) != (seen.epoch, seen.status) and not decision.call_id:
        # It may have paused again, on a call that this person has not seen.
        return RunConflictError(f"Run {run.id} was just resumed elsewhere.")
    try:
        decided = decide(decision, run, past) if decision else []
    except RunConflictError as error:
        return error
    if decided and run.status == "running":
        return RunConflictError(f"Run {run.id} is being run elsewhere.")
    if run.status == "running" or not has_work(run, past, decided):
        return None
    yield _saving(decided, run.epoch)
    if run.status != "queued":
        daily = {"daily_budget": daily_budget.model_dump_json()} if daily_budget else {}
        yield [queue.change_ticket(run.id, deaths=0, suspect=False, timeout=None, **daily)]
        yield from queue_again(queues, run, request=canonical_json(seen.request))
    return None


def _locked(run_id: str) -> Steps[tuple[RunRecord | None, list[Entry]]]:
    both: list[Steps[Any]] = [runs.lock_run(run_id), runs.entries_of(run_id)]
    run, past = yield from together(both)
    return run, past


def _saving(decided: list[Entry], epoch: int) -> list[Statement]:
    return [runs.save_entry(runs.row_of(entry), epoch) for entry in decided]


def _place_of_death(past: list[Entry]) -> str:
    if started := [entry.name for entry in past if entry.status == "started"]:
        return f"in its tool {', '.join(dict.fromkeys(started))}"
    if not past:
        return "before its first call had ended"
    return f"after its {past[-1].kind} call {past[-1].name}"
