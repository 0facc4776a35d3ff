"""Approving and refusing the tool calls that a paused run waits on."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..db.records import ANSWERED, PENDING, Entry, RunRecord
from ..errors import RunConflictError, UsageError
from .checks import as_text


@dataclass(frozen=True, slots=True)
class Decision:
    approve: bool
    reason: str | None = None
    call_id: str | None = None
    """The one call that it is about; None for all that are pending."""


def decision_of(
    approve: bool | None, reason: str | None = None, call_id: str | None = None
) -> Decision | None:
    if not isinstance(approve, bool | None):
        # The text "false" from a form must not count as a yes.
        raise UsageError(f"approve must be True or False, not {approve!r}.")
    if approve is None and (reason or call_id):
        raise UsageError("reason and call_id go with approve=True or approve=False.")
    return None if approve is None else Decision(approve, reason and as_text(reason), call_id)


def decide(decision: Decision, record: RunRecord, past: Sequence[Entry]) -> list[Entry]:
    """Apply the decision to the journal's entries, and return those that changed.

    A decision that comes again, as after a crash, changes nothing. One that contradicts what has
    happened raises: a refusal must never look as if it had worked.
    """
    calls = [e for e in past if e.kind == "tool" and decision.call_id in (None, e.id)]
    if not decision.approve:
        # Until the tool starts, an approval can be taken back.
        open_calls = [entry for entry in calls if entry.status in (*PENDING, "approved")]
    elif decision.call_id or record.status == "awaiting_approval":
        open_calls = [entry for entry in calls if entry.status in PENDING]
    else:
        open_calls = []  # nobody has been shown these calls, so nobody can have approved them
    for entry in open_calls:
        if not decision.approve:
            entry.result = {"reason": decision.reason, "interrupted": entry.status == "interrupted"}
        entry.status = "approved" if decision.approve else "refused"
    refused = any(entry.status == "refused" for entry in calls)
    repeated = refused != decision.approve and bool(calls or decision.call_id is None)
    if open_calls or (repeated and record.status != "awaiting_approval"):
        return open_calls
    what = f'a call "{decision.call_id}"' if decision.call_id else "any call"
    late = calls and record.status != "awaiting_approval"
    why = f": it was already {'refused' if refused else 'approved or run'}" if late else ""
    raise RunConflictError(f"Run {record.id} is not waiting on {what}{why}.")


def has_work(record: RunRecord, past: Sequence[Entry], decided: Sequence[Entry]) -> bool:
    """Whether the run can go on after `decide`. If it cannot, its stored result stands."""
    waits = record.status == "awaiting_approval" and any(e.status in PENDING for e in past)
    return record.status not in ANSWERED and (bool(decided) or not waits)
