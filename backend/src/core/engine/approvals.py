"""Approving, refusing and answering the calls that a paused run waits on."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..db.records import ANSWERED, PAUSED, PENDING, Entry, RunRecord
from ..errors import RunConflictError, UsageError
from .checks import as_text, checked_message


@dataclass(frozen=True, slots=True)
class Decision:
    approve: bool
    reason: str | None = None
    call_id: str | None = None
    """The one call that it is about; None for all that are pending."""
    answer: str | None = None
    """The reply to a question. It approves no call."""


def decision_of(
    approve: bool | None,
    reason: str | None = None,
    call_id: str | None = None,
    answer: str | None = None,
) -> Decision | None:
    if not isinstance(approve, bool | None):
        # The text "false" from a form must not count as a yes.
        raise UsageError(f"approve must be True or False, not {approve!r}.")
    if answer is not None:
        if approve is not None or reason:
            raise UsageError("answer replies to a question, so it takes no approve or reason.")
        return Decision(False, None, call_id, checked_message(answer, "answer"))
    if approve is None and (reason or call_id):
        raise UsageError("reason and call_id go with approve=True or approve=False.")
    return None if approve is None else Decision(approve, reason and as_text(reason), call_id)


def decide(decision: Decision, record: RunRecord, past: Sequence[Entry]) -> list[Entry]:
    """Apply the decision to the journal's entries, and return those that changed.

    A decision that comes again, as after a crash, changes nothing. One that contradicts what has
    happened raises: a refusal must never look as if it had worked.
    """
    if decision.answer is not None:
        return _answer(decision, record, past)
    if record.status == "awaiting_input":
        raise RunConflictError(
            f"Run {record.id} waits for an answer, not an approval. Resume it with answer=, or "
            "--answer. An empty answer is like pressing Enter."
        )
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
    waits = record.status in PAUSED and any(e.status in PENDING for e in past)
    return record.status not in ANSWERED and (bool(decided) or not waits)


def _answer(decision: Decision, record: RunRecord, past: Sequence[Entry]) -> list[Entry]:
    questions = [e for e in past if e.kind == "input" and decision.call_id in (None, e.id)]
    shown = {call["id"] for call in (record.result or {}).get("tool_calls", ())}
    waiting = [e for e in questions if e.status == "awaiting_input" and e.id in shown]
    if len(waiting) > 1:
        ids = ", ".join(entry.id for entry in waiting)
        raise RunConflictError(f"Run {record.id} has several questions. Name one by its id: {ids}.")
    outcome = {"output": decision.answer}
    for entry in waiting:
        entry.status, entry.result = "done", outcome
    if waiting or any(entry.result == outcome for entry in questions):
        return waiting
    raise RunConflictError(f"Run {record.id} is not waiting on that answer.")
