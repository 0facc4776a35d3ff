"""Begin, find, take up and cancel runs."""

import asyncio
import time
import uuid
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from ..db import run_reads, run_writes
from ..db.database import Database
from ..db.records import ANSWERED, PENDING, Entry, RunRecord
from ..errors import RunCancelledError, RunConflictError, RunNotFoundError
from .store import POLL_SECONDS, Store


@dataclass(frozen=True, slots=True)
class Decision:
    """A person's answer to a paused run."""

    approve: bool
    reason: str | None = None
    call_id: str | None = None
    """The one call that it is about; None for all that are pending."""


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
        owner=store.owner,
    )  # fmt: skip


def require_run(connection: Connection, run_id: str, tenant_id: str | None) -> RunRecord:
    """Another tenant's run is as missing as one that never was."""
    if (record := run_reads.find_run(connection, run_id, tenant_id)) is None:
        whose = "" if tenant_id is None else f' for tenant "{tenant_id}"'
        raise RunNotFoundError(f'There is no run "{run_id}"{whose}.')
    return record


async def take_up(store: Store, seen: RunRecord, decision: Decision | None) -> list[Entry] | None:
    """Claim a paused, failed or abandoned run, and return its journal, with the decision in it.

    None means that there is nothing to do, and `seen.result` stands.
    """
    if seen.status == "cancelled":
        raise _about(seen, RunCancelledError(f"Run {seen.id} was cancelled, and cannot go on."))
    if seen.status in ANSWERED and decision:
        past = await store.read(lambda c: run_reads.read_entries(c, seen.id))
        if not _agrees(decision, past):
            raise _about(seen, RunConflictError(f"Run {seen.id} has ended, decided otherwise."))
    if seen.status in ANSWERED or (seen.status == "awaiting_approval" and decision is None):
        return None
    if seen.status == "running":
        await _outwait_owner(store, seen)

    def claim(connection: Connection) -> list[Entry] | RunConflictError | None:
        past = run_reads.read_entries(connection, seen.id)
        # A decision is only about calls that a person could have been shown.
        shown = seen.status == "awaiting_approval"
        pending = [entry for entry in past if shown and entry.status in PENDING]
        if decision and decision.call_id:
            pending = [entry for entry in pending if entry.id == decision.call_id]
            if shown and not pending:
                return RunConflictError(
                    f'Run {seen.id} is not waiting on a call "{decision.call_id}".'
                )
        if not run_writes.claim_run(connection, seen, store.owner):
            return None
        for entry in pending if decision else ():
            _decide(entry, decision)
            run_writes.save_entry(connection, run_writes.row_of(entry))
        return past

    past = await store.write(claim, durable=decision is not None)
    if not isinstance(past, list):
        raise _about(seen, past or RunConflictError(f"Run {seen.id} was just resumed elsewhere."))
    seen.status, seen.epoch, seen.owner = "running", seen.epoch + 1, store.owner
    seen.error = seen.error_code = None
    return past


async def cancel(database: Database, run_id: str, tenant_id: str | None) -> bool:
    """Whether the run was unfinished. In another process, it stops at that one's next check."""
    store = Store.of(database)
    await store.write(lambda _: None)  # a run that has just begun may still be queued for writing
    await store.read(lambda c: require_run(c, run_id, tenant_id))
    cancelled = await store.write(lambda c: run_writes.cancel_run(c, run_id))
    if cancelled and (held := store.held.get(run_id)):
        held.stop(RunCancelledError(f"Run {run_id} was cancelled."))
    return cancelled


def _agrees(decision: Decision, past: list[Entry]) -> bool:
    """A repeated decision is harmless. A late refusal must not look as if it had worked."""
    calls = [e for e in past if e.kind == "tool" and decision.call_id in (None, e.id)]
    refused = any(entry.status == "refused" for entry in calls)
    return refused != decision.approve and bool(calls or decision.call_id is None)


def _decide(entry: Entry, decision: Decision | None) -> None:
    if decision and decision.approve:
        entry.status = "approved"
    elif decision:
        entry.result = {"reason": decision.reason, "interrupted": entry.status == "interrupted"}
        entry.status = "refused"


async def _outwait_owner(store: Store, seen: RunRecord) -> None:
    """Return once the owner is known to be dead; raise at its first sign of life."""
    while seen.id in store.held or not store.is_abandoned(seen):
        if seen.id not in store.held:
            await asyncio.sleep(POLL_SECONDS)
        now = await store.read(lambda c: require_run(c, seen.id, None))
        if seen.id in store.held or now.updated_at != seen.updated_at:
            raise _about(seen, RunConflictError(f"Run {seen.id} is being run elsewhere."))


def _about(record: RunRecord, error: Any) -> Exception:
    error.run_id = record.id
    return error
