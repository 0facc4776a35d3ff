"""Put a run that has been begun back in its queue, or park it."""

from sqlalchemy import Connection

from ..config.hashing import canonical_json
from ..db import queue, run_reads, run_writes
from ..db.queue import Ticket
from ..db.queue_schema import Lane, Queues
from ..db.records import Entry, RunRecord
from ..errors import CrewyardError, RunCancelledError, RunConflictError, RunParkedError
from .budget import Budget
from .decisions import Decision, decide, has_work

# The runs that share a worker with one that kills it die too. So after this many deaths in a row
# a run is tried with no other suspect on its worker, and blamed only if that one dies as well.
_SUSPECT_IN_A_TOOL, _SUSPECT_ELSEWHERE = 2, 3


def put_back(
    connection: Connection, queues: Queues, run: RunRecord, lane: Lane = "runs", **values: object
) -> bool:
    """False if the run has moved on since it was read."""
    ticket = queue.find_ticket(connection, run.id)
    if ticket is None or not queue.move_run(connection, run, "queued", **values):
        return False
    lane = "suspects" if ticket.suspect else lane
    queues.enqueue(connection, ticket.queue, run.id, run.tenant_id, run.epoch + 1, lane=lane)
    return True


def take_over(connection: Connection, queues: Queues, run: RunRecord, ticket: Ticket) -> bool:
    """From a dead worker. False if the run was parked instead."""
    past = run_reads.read_entries(connection, run.id)
    calls = sum(entry.status == "done" for entry in past)
    deaths = 1 if calls > ticket.calls_at_death else ticket.deaths + 1
    in_tool = any(entry.status == "started" for entry in past)
    suspect = deaths >= (_SUSPECT_IN_A_TOOL if in_tool else _SUSPECT_ELSEWHERE)
    queue.change_ticket(connection, run.id, deaths=deaths, calls_at_death=calls, suspect=suspect)
    if not (suspect and ticket.suspect):
        return put_back(connection, queues, run, "orphans")
    reason = (
        f"Run {run.id} was parked: {deaths} workers in a row died {_where(past)}. "
        f"The last was {run.owner}. Mend the cause, and then resume it."
    )
    queue.move_run(connection, run, "parked", error_code=RunParkedError.code, error=reason)
    return False


def go_on(
    connection: Connection,
    queues: Queues,
    seen: RunRecord,
    decision: Decision | None,
    daily_budget: Budget | None,
) -> CrewyardError | None:
    """Store the decision, and queue the run if it has something to do. As in any resume, its first
    deadline no longer holds, and the resumer's daily budget does."""
    run = run_reads.find_run(connection, seen.id, None, lock=True)
    if run is None or run.status == "cancelled":
        return RunCancelledError(f"Run {seen.id} was cancelled, and cannot go on.")
    if decision and (run.epoch, run.status) != (seen.epoch, seen.status) and not decision.call_id:
        # It may have paused again, on a call that this person has not seen.
        return RunConflictError(f"Run {run.id} was just resumed elsewhere.")
    past = run_reads.read_entries(connection, run.id)
    try:
        decided = decide(decision, run, past) if decision else []
    except RunConflictError as error:
        return error
    if decided and run.status == "running":
        return RunConflictError(f"Run {run.id} is being run elsewhere.")
    if run.status == "running" or not has_work(run, past, decided):
        return None
    for entry in decided:
        run_writes.save_entry(connection, run_writes.row_of(entry))
    if run.status != "queued":
        daily = {"daily_budget": daily_budget.model_dump_json()} if daily_budget else {}
        queue.change_ticket(connection, run.id, deaths=0, suspect=False, timeout=None, **daily)
        put_back(connection, queues, run, request=canonical_json(seen.request))
    return None


def _where(past: list[Entry]) -> str:
    if started := [entry.name for entry in past if entry.status == "started"]:
        return f"in its tool {', '.join(dict.fromkeys(started))}"
    if not past:
        return "before its first call had ended"
    return f"after its {past[-1].kind} call {past[-1].name}"
