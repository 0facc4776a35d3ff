"""The earlier turns of a session: what the user saw, what tools did, and a summary of the oldest.

A summary is written only when the turns have outgrown their room, and later runs reuse it. Between
two summaries the turns only grow at their end, so a provider can keep the prompt's start cached.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import Any

from sqlalchemy import Connection

from ...config.wording import Wording
from ...db.blobs import link_blobs
from ...db.records import ANSWERED, IN_PROGRESS, PAUSED, Entry, RunRecord
from ...db.runs import entries_of_runs, session_runs
from ...db.statement import steps
from ...db.writer import Work
from ...engine.files import hashes_in
from ...engine.run import Run
from ...errors import GuardrailError
from ...llm.call import ModelCaller
from ...llm.types import ModelRequest
from ...tools.executor import ToolCall, describe_call
from ...util.hashing import canonical_json
from ...util.language import clipped, estimate_tokens
from ..prompts import Turn

HOOKED_MESSAGE = "hooked_message"
"""The key in a stored request for the message as the host's input hooks changed it."""
MAX_TURNS = 50
_TURNS_CITED = 3
_READING_TOOLS = ("search_documents", "read_document")
MAX_RESULT_TOKENS = 1500
"""Of one tool's result, or of a turn's data, in a later turn's prompt."""
_RUNS_READ = 2 * MAX_TURNS
# Shares of the context: the turns may take, those that a summary leaves whole, and the summary.
_ROOM, _KEPT, _SUMMARY = 0.4, 0.15, 0.1
_TURNS_KEPT = 15
_MAX_SUMMARY_TOKENS = 2000
_SUMMARISED_SHARE = 0.6

StoredTurn = dict[str, Any]


class Conversation:
    def __init__(self, stored: Any, wording: Wording) -> None:
        """`stored` is a run's `history` entry, or (message, response) pairs."""
        self._wording = wording
        in_pairs = not isinstance(stored, Mapping)
        self._turns: list[StoredTurn] = (
            [{"asked": asked, "answered": answered} for asked, answered in stored]
            if in_pairs
            else stored["turns"]
        )
        self._summary: dict[str, Any] | None = None if in_pairs else stored["summary"]
        self._may_summarise = not in_pairs
        self.was_summarised = False
        """In this run."""

    @property
    def answered(self) -> list[Turn]:
        """Only the messages that got a response, and nothing beside those."""
        done = (turn for turn in self._turns if turn.get("status", "completed") in ANSWERED)
        return [Turn(turn["asked"], turn["answered"]) for turn in done]

    @property
    def turns(self) -> list[Turn]:
        """Oldest first, after the summary."""
        turns = [self._rendered(turn) for turn in self._turns]
        if self._summary is None:
            return turns
        summary = self._wording.prompt("summary", text=self._summary["text"])
        return [Turn(summary, self._wording.prompt("summary_taken")), *turns]

    @property
    def messages(self) -> list[str]:
        return [turn["asked"] for turn in self._turns]

    @property
    def evidence(self) -> Iterator[str]:
        """What tools and earlier answers said, less what was doubted then."""
        yield self._summary["text"] if self._summary else ""
        for turn in self._turns:
            rendered = self._rendered(turn)
            yield rendered.record
            yield reduce(
                lambda text, x: text.replace(x, " "), turn.get("doubts", ()), rendered.answered
            )

    @property
    def cited(self) -> list[tuple[str, str]]:
        """The `source_ref` and text of the passages that the latest answers cited, newest first."""
        turns = reversed(self._turns[-_TURNS_CITED:])
        return list(dict.fromkeys((ref, text) for t in turns for ref, text in t.get("cited", ())))

    async def summarise_if_full(self, caller: ModelCaller, context_tokens: int) -> None:
        if not (old := self._outgrown(context_tokens)):
            return
        limit = int(min(context_tokens * _SUMMARY, _MAX_SUMMARY_TOKENS))
        asked = self._wording.prompt(
            "summarise",
            words=limit // 2,
            conversation=self._transcript(old, int(context_tokens * _SUMMARISED_SHARE)),
        )
        reply = await caller.call(ModelRequest([{"role": "user", "content": asked}]), whole=False)
        through = max(old[-1]["at"], self._summary["through"] if self._summary else 0)
        self._turns = [turn for turn in self._turns if turn not in old]
        self._summary = summary = {
            "text": clipped(reply.text.strip(), limit),
            "through": through,
            "except": [turn["run_id"] for turn in self._turns if turn["at"] <= through],
        }
        self.was_summarised = True

        async def made() -> dict[str, Any]:
            return summary

        await caller.run.recorded("summary", "", "summary", None, made)

    def _outgrown(self, context_tokens: int) -> list[StoredTurn]:
        """The turns to summarise. One that may still change, as by an approval, stays whole."""
        if not self._may_summarise:
            return []
        sizes = [self._rendered(turn).tokens for turn in self._turns]
        if sum(sizes) <= context_tokens * _ROOM and len(sizes) <= MAX_TURNS:
            return []
        count, room = len(sizes), context_tokens * _KEPT
        for size in reversed(sizes[-_TURNS_KEPT:]):
            if (room := room - size) < 0 and (count < len(sizes) or size > context_tokens * _ROOM):
                break
            count -= 1
        return [t for t in self._turns[:count] if t["status"] not in (*PAUSED, *IN_PROGRESS)]

    def _transcript(self, turns: Sequence[StoredTurn], room: int) -> str:
        """If there is too much even to summarise, the longest turns give way."""
        blocks = [self._summary["text"]] if self._summary else []
        for turn in map(self._rendered, turns):
            blocks.append(f"user: {turn.user_text}\nassistant: {turn.answered}")
        for left, size in enumerate(sorted(map(estimate_tokens, blocks)), -len(blocks)):
            if size * -left > room:
                return "\n\n".join(clipped(block, room // -left) for block in blocks)
            room -= size
        return "\n\n".join(blocks)

    def _rendered(self, turn: StoredTurn) -> Turn:
        words, status, files = self._wording.prompt, turn.get("status"), turn.get("files", ())
        record = [words("files", names=", ".join(f["name"] for f in files))] if files else []
        if calls := turn.get("calls"):
            record += [words("earlier_calls"), *calls]
        if status in PAUSED:
            record.append(words("turn_paused"))
        answered = turn["answered"]
        if status in ("cancelled", "failed", "parked", "interrupted", *IN_PROGRESS):
            answered = words("turn_unfinished" if status in IN_PROGRESS else "turn_stopped")
        for key in ("data", "next_steps"):
            if shown := turn.get(key):
                answered += f"\n\n{words(f'earlier_{key}')} {shown}"
        return Turn(turn["asked"], answered, "\n".join(record), files)


async def recall(run: Run, wording: Wording, prompt_version: int) -> Conversation:
    """The session as it was when the run first read it."""
    read = _answered_pairs if prompt_version == 1 else partial(_session, wording)

    def keep_files(stored: Any) -> Work[int] | None:
        turns = stored["turns"] if isinstance(stored, Mapping) else ()
        files = [file for turn in turns for file in turn.get("files", ())]
        return partial(steps, *link_blobs(run.id, hashes_in(files))) if files else None

    fetch = partial(run.store.read, partial(read, run.record))
    return Conversation(
        await run.recorded("history", "", "history", None, fetch, keep_files), wording
    )


def call_line(call: ToolCall, wording: Wording, max_tokens: int | None = None) -> str:
    """A tool call and its outcome, for a model that did not make it."""
    outcome = call.output if call.status == "completed" else f"{call.status}: {call.error}"
    if call.is_pending:
        outcome = wording.prompt(f"call_{call.status}", question=call.question)
    edited = f" {wording.prompt('call_edited')}" if call.original_arguments is not None else ""
    texts = [canonical_json(call.arguments), outcome or ""]
    arguments, outcome = (clipped(text, max_tokens) for text in texts) if max_tokens else texts
    return f"- {call.name} {arguments}{edited} -> {outcome}"


def _asked(run: RunRecord) -> str:
    return run.request.get(HOOKED_MESSAGE, run.request["message"])


def _answered_pairs(own: RunRecord, connection: Connection) -> list[list[str]]:
    past = session_runs(connection, own, MAX_TURNS, ANSWERED)
    pairs = ([_asked(run), run.result["response"]] for run in past if run.result)
    return [pair for pair in pairs if all(pair)]


def _session(wording: Wording, own: RunRecord, connection: Connection) -> dict[str, Any]:
    past = session_runs(connection, own, _RUNS_READ)
    summaries = entries_of_runs(connection, [run.id for run in past], ["summary"])
    summary = summaries[-1].result if summaries else None
    if summary:
        past = [r for r in past if r.created_at > summary["through"] or r.id in summary["except"]]
    entries = defaultdict[str, list[Entry]](list)
    unanswered = [run.id for run in past if run.status not in ANSWERED]
    for entry in entries_of_runs(connection, unanswered, ["history", "tool"]):
        entries[entry.run_id].append(entry)
    turns = [turn for run in past if (turn := _turn(run, entries[run.id], wording))]
    for turn in turns[:-_TURNS_CITED]:
        turn.pop("cited", None)
    return {"summary": summary, "turns": turns}


def _turn(run: RunRecord, entries: Sequence[Entry], wording: Wording) -> StoredTurn | None:
    result = run.result or {} if run.status in (*ANSWERED, *PAUSED) else {}
    calls = [ToolCall(**call) for call in result.get("tool_calls", ())]
    if not result:
        calls = list(_calls_so_far(run, entries, wording))
        # A message that did not get past the hooks and guardrails must not reach a model now.
        withheld = not entries or run.error_code == GuardrailError.code
        if not calls and (withheld or run.status in IN_PROGRESS):
            return None
    if not (_asked(run) or run.request.get("files")):
        return None
    data = result.get("data")
    # What these tools found comes back as the cited passages, if it is still there.
    calls = [
        call for call in calls if not (call.name in _READING_TOOLS and result.get("citations"))
    ]
    more = {
        "cited": [[each["source_ref"], each["text"]] for each in result.get("citations", ())],
        "doubts": [doubt["text"] for doubt in result.get("doubts", ())],
        "calls": [call_line(call, wording, MAX_RESULT_TOKENS) for call in calls],
        "data": data is not None and clipped(canonical_json(data), MAX_RESULT_TOKENS),
        "next_steps": " | ".join(result.get("next_steps", ())),
        "files": run.request.get("files"),
    }
    return {
        "run_id": run.id,
        "at": run.created_at,
        "status": run.status,
        "asked": _asked(run),
        "answered": result.get("response") or "...",
        **{key: value for key, value in more.items() if value},
    }


def _calls_so_far(run: RunRecord, entries: Iterable[Entry], wording: Wording) -> Iterable[ToolCall]:
    """A turn that has no result has only its journal to say what its tools did."""
    for entry in (entry for entry in entries if entry.kind == "tool"):
        if entry.status not in ("done", "refused"):
            fate = "call_about_to_run" if run.status in IN_PROGRESS else "call_never_ran"
            fate = "call_unknown" if entry.status in ("started", "interrupted") else fate
            entry.complete(entry.from_people | {"output": wording.prompt(fate)})
        yield describe_call(entry, wording)
