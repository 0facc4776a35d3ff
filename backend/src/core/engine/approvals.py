"""Approving, refusing and answering the calls that a paused run waits on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..db.records import ANSWERED, PAUSED, PENDING, Entry, RunRecord
from ..errors import RunConflictError, UsageError
from .checks import as_text, check_id, checked_message, checked_object

MAX_EDIT_BYTES = 1_000_000
_NEED_APPROVAL = ("awaiting_approval", "interrupted")
_MAY_ASK = ("input", "tool")


@dataclass(frozen=True, slots=True)
class Decision:
    approve: bool
    reason: str | None = None
    call_id: str | None = None
    """The one call that it is about; None for all that are pending."""
    answer: str | None = None
    """The reply to a question. It approves no call."""
    arguments: dict[str, Any] | None = None
    """The approver's edits, which go over the call's own arguments."""
    by: str | None = None
    """Who decided, for the record."""


def decision_of(
    approve: bool | None,
    reason: str | None = None,
    call_id: str | None = None,
    answer: str | None = None,
    arguments: Mapping[str, Any] | None = None,
    by: str | None = None,
) -> Decision | None:
    check_id("decided_by", by)
    if not isinstance(approve, bool | None):
        # The text "false" from a form must not count as a yes.
        raise UsageError(f"approve must be True or False, not {approve!r}.")
    if arguments is not None and approve is not True:
        raise UsageError("arguments are the approver's edits, so they go with approve=True.")
    if answer is not None:
        if approve is not None or reason:
            raise UsageError("answer replies to a question, so it takes no approve or reason.")
        return Decision(False, None, call_id, checked_message(answer, "answer"))
    if approve is None and (reason or call_id):
        raise UsageError("reason and call_id go with approve=True or approve=False.")
    if approve is None:
        return None
    edits = None if arguments is None else checked_object("arguments", arguments, MAX_EDIT_BYTES)
    return Decision(approve, reason and as_text(reason), call_id, arguments=edits, by=by)


def calls_to_edit(decision: Decision, record: RunRecord, past: Sequence[Entry]) -> list[Entry]:
    """The call that the decision's arguments are for, unless it has been decided already."""
    calls = [e for e in _calls(decision, past) if e.status in _NEED_APPROVAL]
    if len(calls) > 1:
        ids = ", ".join(entry.id for entry in calls)
        raise UsageError(
            f"Run {record.id} waits on several calls. Name the one to edit by its id: {ids}."
        )
    if calls and calls[0].status == "interrupted":
        raise UsageError(
            f"The call of {calls[0].name} may have taken effect as it was, so it cannot be edited. "
            "Approve it to run it again, or refuse it."
        )
    return calls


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
    calls = _calls(decision, past)
    if not decision.approve:
        # Until the tool starts, an approval can be taken back.
        open_calls = [entry for entry in calls if entry.status in (*_NEED_APPROVAL, "approved")]
    elif decision.call_id or record.status == "awaiting_approval":
        open_calls = [entry for entry in calls if entry.status in _NEED_APPROVAL]
    else:
        open_calls = []  # nobody has been shown these calls, so nobody can have approved them
    for entry in open_calls:
        if decision.by or "decided_by" in entry.from_people:
            entry.result = entry.from_people | {"decided_by": decision.by}
        if entry.status == "interrupted":
            entry.result = entry.from_people | {"begun": True}
        if not decision.approve:
            refusal = {"reason": decision.reason, "interrupted": "begun" in entry.from_people}
            entry.result = entry.from_people | refusal
        elif not _has_edits(entry, decision):
            entry.result = entry.from_people | {"edited": entry.arguments | decision.arguments}
        else:
            entry.result = entry.from_people or None
        entry.status = "approved" if decision.approve else "refused"
    refused = any(entry.status == "refused" for entry in calls)
    repeated = refused != decision.approve and bool(calls or decision.call_id is None)
    if decision.arguments and not any(_has_edits(entry, decision) for entry in calls):
        repeated = False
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


def _calls(decision: Decision, past: Sequence[Entry]) -> list[Entry]:
    return [e for e in past if e.kind == "tool" and decision.call_id in (None, e.id)]


def _has_edits(call: Entry, decision: Decision) -> bool:
    own, edits = call.arguments, decision.arguments or {}
    return not edits or (isinstance(own, dict) and own | edits == own)


def _answer(decision: Decision, record: RunRecord, past: Sequence[Entry]) -> list[Entry]:
    questions = [e for e in past if e.kind in _MAY_ASK and decision.call_id in (None, e.id)]
    shown = {call["id"] for call in (record.result or {}).get("tool_calls", ())}
    waiting = [e for e in questions if e.status == "awaiting_input" and e.id in shown]
    if len(waiting) > 1:
        ids = ", ".join(entry.id for entry in waiting)
        raise RunConflictError(f"Run {record.id} has several questions. Name one by its id: {ids}.")
    for entry in waiting:
        if entry.kind == "input":
            entry.status, entry.result = "done", {"output": decision.answer}
        else:  # the tool is called again, and finds the answer
            answers = [
                *entry.result.get("answers", ()),
                [entry.result["question"], decision.answer],
            ]
            entry.status, entry.result = "approved", entry.from_people | {"answers": answers}
    if waiting or any(decision.answer in _answers_to(entry) for entry in questions):
        return waiting
    raise RunConflictError(f"Run {record.id} is not waiting on that answer.")


def _answers_to(entry: Entry) -> list[str | None]:
    result = entry.result or {}
    if entry.kind == "input":
        return [result.get("output")]
    return [answer for _, answer in result.get("answers", ())]
