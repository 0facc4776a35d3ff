"""A tool call inside a run: checked, approved, journalled, and never made twice unasked."""

import asyncio
import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict

from ..config.wording import Wording
from ..db.records import PENDING, Entry, EntryStatus
from ..engine.events import Event, mark_failed, span
from ..engine.files import File
from ..engine.hooks import NO_HOOKS, CallHooks
from ..engine.run import Run
from ..errors import StorageError
from ..util.hashing import canonical_json, digest
from ..util.language import Language
from . import context
from .invoke import Invocation
from .outcomes import Outcome, log_failure, outcome_of_error, outcome_of_value
from .pinning import as_approved, checked_arguments, comparable, pinned
from .tool import DEFAULT_TIMEOUT, Tool

R = TypeVar("R", bound=BaseModel)

# A tool must begin this soon after its run was last known to be ours. No lease is as short.
_START_WINDOW_SECONDS = 5.0
_MAX_STARTS = 3


class ToolCall(BaseModel):
    """From the journal, never from the model's account of it."""

    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    arguments: dict[str, Any]
    status: Literal[
        "completed", "failed", "refused", "awaiting_approval", "awaiting_input", "interrupted"
    ]
    output: str | None = None
    error: str | None = None
    question: str | None = None
    """What it asks, while it is `awaiting_input`."""
    original_arguments: dict[str, Any] | None = None
    """What the model asked for, where the approver edited the arguments."""
    decided_by: str | None = None
    """Who approved or refused it, if they were named."""

    @property
    def is_pending(self) -> bool:
        return self.status in PENDING


def tool_event(call: ToolCall, run_id: str) -> Event:
    shown = call.model_dump(include={"id", "arguments", "output", "error"}, exclude_none=True)
    return Event("tool", run_id, call.name, call.status, call=shown)


class Toolbox:
    """The tools of one step."""

    def __init__(
        self,
        run: Run,
        step: str,
        tools: Sequence[Tool],
        wording: Wording,
        hooks: CallHooks = NO_HOOKS,
    ) -> None:
        self._run, self._step, self._wording, self._hooks = run, step, wording, hooks
        self._tools = {name: tool for tool in tools for name in (tool.name, tool.wire_name)}
        self._names = ", ".join(tool.wire_name for tool in tools) or "none"
        self.pictures: dict[str, list[File]] = {}
        """Those that calls returned, by the call's id."""

    async def call(self, name: str, arguments: dict[str, Any] | str) -> ToolCall:
        run, tool, blocked = self._run, self._tools.get(name), False
        if tool and isinstance(arguments, dict):
            hooked = await self._hooks.before_tool(self._step, tool, arguments)
            blocked, arguments = hooked is None, arguments if hooked is None else hooked
        entry = run.journal.entry("tool", self._step, tool.name if tool else name, arguments)
        await self.advance(entry, tool, arguments, blocked)
        call = describe_call(entry, self._wording)
        self.pictures[call.id] = (entry.result or {}).get("files", [])
        if tool and call.output is not None:
            output = await self._hooks.after_tool(self._step, tool, call.arguments, call.output)
            call = call if output == call.output else call.model_copy(update={"output": output})
        run.emit(tool_event(call, run.id))
        return call

    async def advance(
        self,
        entry: Entry,
        tool: Tool | None,
        arguments: dict[str, Any] | str,
        blocked: bool = False,
    ) -> None:
        """Take the entry as far as it can go: to its outcome, or to waiting for a person."""
        run = self._run
        if entry.status == "started" and not (tool and tool.idempotent):
            entry.status = "interrupted"
            await run.journal.save(entry)
        elif entry.status not in ("done", "refused", *PENDING):
            if blocked or await self._is_blocked_since(entry, tool):
                await self._store_outcome(entry, {"error": self._wording.prompt("tool_blocked")})
            else:
                await self._try_call(entry, tool, entry.from_people.get("edited", arguments))
        if entry.status == "done" and "identity" in entry.result:
            outcome = {k: v for k, v in entry.result.items() if k not in entry.from_people}
            run.unknown_outcomes[entry.result["identity"]] = outcome
        elif entry.status == "refused" and entry.result["interrupted"] and tool:
            checked = checked_arguments(tool, entry.arguments)
            if isinstance(checked, dict):
                error = describe_call(entry, self._wording).error
                outcome = {"error": error, "key": self._key(entry)}
                run.unknown_outcomes[_identity(tool, checked)] = outcome

    async def has_diverged(self, entry: Entry) -> bool:
        """Whether this new call may repeat one of an earlier attempt, in other words."""
        await asyncio.sleep(0)  # for the other calls of this reply to find their entries
        return self._run.journal.has_diverged(entry)

    async def _is_blocked_since(self, entry: Entry, tool: Tool | None) -> bool:
        """An approval may be days old, and the host's hooks may forbid the call by now."""
        if entry.status == "new" or tool is None:
            return False
        return not await self._hooks.still_allows(tool, entry.arguments)

    async def _try_call(self, entry: Entry, tool: Tool | None, given: dict[str, Any] | str) -> None:
        run = self._run
        if tool is None:
            error = self._wording.prompt("tool_unknown", name=entry.name, names=self._names)
            return await self._store_outcome(entry, {"error": error})
        if entry.status != "new" and isinstance(given, dict):
            if (arguments := as_approved(tool, entry, given)) is None:
                return await self._ask_again(entry, tool, given)
        elif isinstance(arguments := checked_arguments(tool, given), str):
            error = self._wording.prompt("tool_arguments", reason=arguments)
            return await self._store_outcome(entry, {"error": error})
        # After a call that may have taken effect, the same call is the same payment, however the
        # model spells it: it is made again under the same key, or not at all.
        identity = _identity(tool, arguments)
        earlier = run.unknown_outcomes.get(identity)
        if earlier and not (tool.idempotent or earlier.get("may_repeat")):
            return await self._store_outcome(entry, dict(earlier))
        key = earlier["key"] if earlier else self._key(entry)
        context.current.set(context.context_of(run, key))
        # A side effect is pointless if no model call is left to report it.
        run.meter.require_room()
        if entry.status == "new" and await self._needs_approval(entry, tool, arguments):
            entry.status, entry.result = "awaiting_approval", {"pinned": pinned(arguments)}
            return await run.journal.save(entry)
        context.asker.set(context.answering_from(entry.from_people.get("answers", ())))
        return await self._execute(entry, tool, arguments, {"identity": identity, "key": key})

    def _key(self, entry: Entry) -> str:
        return digest(f"{self._run.id}/{entry.request_hash}/{entry.occurrence}")

    async def _ask_again(self, entry: Entry, tool: Tool, given: dict[str, Any]) -> None:
        kept = entry.from_people | ({"begun": True} if entry.status == "started" else {})
        kept.pop("decided_by", None)  # their approval no longer holds
        kept["asked_again"] = kept.get("asked_again", 0) + 1
        if isinstance(now := checked_arguments(tool, given), str):
            change = self._wording.prompt("tool_arguments", reason=now)
        else:
            kept["pinned"] = pinned(now)
            change = canonical_json(kept["pinned"])
        entry.status = "interrupted" if "begun" in kept else "awaiting_approval"
        entry.result = kept | {"error": self._wording.prompt("tool_changed", now=change)}
        await self._run.journal.save(entry)

    async def _needs_approval(self, entry: Entry, tool: Tool, arguments: dict[str, Any]) -> bool:
        if self._run.record.epoch and not tool.idempotent and await self.has_diverged(entry):
            return True
        if not callable(tool.approval):
            return bool(tool.approval)
        try:
            async with asyncio.timeout(tool.timeout or DEFAULT_TIMEOUT):
                check = partial(tool.approval, dict(arguments))
                return await Invocation(check, self._run.attempt.caller_loop).run({}) is not False
        except Exception as error:
            log_failure(f"The approval check of {tool.name}", error)
            return True

    async def _execute(
        self, entry: Entry, tool: Tool, arguments: dict[str, Any], if_unknown: dict[str, str]
    ) -> None:
        before = entry.status
        for _ in range(_MAX_STARTS):
            outcome = await self._start(entry, tool, arguments, if_unknown, before)
            if outcome is not None:
                return await self._store_outcome(entry, outcome)
        await self._finish_after_stop(entry, None, before)
        raise StorageError(
            f"The tool {tool.name} was not called: {_MAX_STARTS} times, the database took over "
            f"{_START_WINDOW_SECONDS:g} s to store its start. Resume the run when it is faster."
        )

    async def _start(
        self,
        entry: Entry,
        tool: Tool,
        arguments: dict[str, Any],
        if_unknown: dict[str, str],
        before: EntryStatus,
    ) -> Outcome | None:
        """Journal the start, and call the tool. Return None if the call came too late to begin:
        the lease may have expired meanwhile, so the caller must check it by starting again."""
        run = self._run

        def may_begin() -> bool:
            return run.is_live() and time.monotonic() - run.journal.held_at < _START_WINDOW_SECONDS

        invocation = Invocation(tool.function, run.attempt.caller_loop, may_begin)
        entry.status, entry.started_at, work = "started", time.time(), None
        try:
            await run.journal.save(entry, durable=not tool.idempotent)
            run.require_live()
            call = {"id": entry.id, "arguments": entry.arguments}
            run.emit(Event("tool", run.id, tool.name, "started", call=call))
            work = asyncio.create_task(
                self._outcome(entry, tool, invocation, arguments, if_unknown)
            )
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            never_began = invocation.cancel_if_not_begun()
            if work and (never_began or (invocation.is_async and run.was_aborted)):
                work.cancel()
            run.store.in_background(
                run.id, self._finish_after_stop(entry, None if never_began else work, before)
            )
            raise

    async def _outcome(
        self,
        entry: Entry,
        tool: Tool,
        invocation: Invocation,
        arguments: dict[str, Any],
        if_unknown: dict[str, str],
    ) -> Outcome | None:
        seconds, wording = tool.timeout or DEFAULT_TIMEOUT, self._wording
        attributes = {"gen_ai.tool.name": tool.name, "gen_ai.tool.call.id": entry.id}
        with span("execute_tool", tool.name, attributes) as current:
            running = asyncio.create_task(
                invocation.run(arguments, partial(outcome_of_value, tool, wording))
            )
            try:
                done, _ = await asyncio.wait([running], timeout=seconds)
            finally:
                running.cancel()
            if invocation.cancel_if_not_begun():
                self._run.require_live()
                if done:
                    return None
            if not done:
                error = wording.prompt("tool_timeout", seconds=f"{seconds:g}")
                outcome: Outcome = {"error": error, "unknown": True}
            elif error := asyncio.CancelledError() if running.cancelled() else running.exception():
                outcome = outcome_of_error(tool, wording, error)
            else:
                outcome = running.result()
            if "error" in outcome:
                mark_failed(current, "tool_error")
        return outcome | if_unknown if outcome.get("unknown") else outcome

    async def _finish_after_stop(
        self, entry: Entry, work: asyncio.Task[Outcome | None] | None, before: EntryStatus
    ) -> None:
        """After the run has stopped, store that the call never began, or how it ended. A resumed
        run then need not ask a person about it."""
        if work is None:
            entry.status = before
            return await self._run.journal.save(entry)
        await asyncio.wait([work])
        if not work.cancelled() and (outcome := work.result()) is not None:
            await self._store_outcome(entry, outcome)
        return None

    async def _store_outcome(self, entry: Entry, outcome: Outcome) -> None:
        run, blobs = self._run, outcome.pop("blobs", {})
        status = "awaiting_input" if "question" in outcome else "done" if outcome else "interrupted"
        entry.complete(outcome | entry.from_people, status)
        run.files.hold(blobs)
        await run.journal.save(entry, files=blobs)


def _identity(tool: Tool, arguments: dict[str, Any]) -> str:
    return digest(canonical_json([tool.name, comparable(arguments)]))


def pause_notices(pending: Sequence[ToolCall], notice: Callable[..., str]) -> list[str]:
    """What the user is told about calls that wait for an approval."""
    waiting = [call for call in pending if call.status != "awaiting_input"]
    groups = {
        "tool_changed": [call for call in waiting if call.error],
        **{s: [c for c in waiting if c.status == s] for s in ("interrupted", "awaiting_approval")},
    }
    return [
        notice(name, tools=", ".join(dict.fromkeys(call.name for call in calls)))
        for name, calls in groups.items()
        if calls
    ] + [call.error for call in waiting if call.error]


def describe_call(entry: Entry, wording: Wording) -> ToolCall:
    given, result = json.loads(entry.request), entry.result or {}
    given, edited = given if isinstance(given, dict) else {}, result.get("edited")
    status: Any = entry.status
    if status == "refused":
        name = "tool_interrupted" if result["interrupted"] else "tool_refused"
        result = {"error": wording.prompt(name, reason=result["reason"] or "-")}
    elif status == "done":
        status = "failed" if "error" in result else "completed"
    return ToolCall(
        id=entry.id,
        name=entry.name,
        arguments=given if edited is None else edited,
        status=status,
        output=result.get("output"),
        error=result.get("error"),
        question=(result.get("question") or given.get("question"))
        if status == "awaiting_input"
        else None,
        original_arguments=None if edited is None else given,
        decided_by=entry.from_people.get("decided_by"),
    )


def with_unreached_calls(result: R, run: Run, wording: Wording, language: Language) -> R:
    """Add the calls that an earlier attempt made or had approved, and that this one did not reach.

    That happens when a resumed run has to ask its model afresh, and gets another answer. The
    result has a `status`, a `response`, `tool_calls` and `warnings`. It stays `completed` only if
    every such call is known to have run.
    """
    fields, calls, names = dict(result), list[ToolCall](), defaultdict[str, list[str]](list)
    for entry in run.journal.unreached_calls():
        fate = {"done": "ran", "approved": "not_run"}.get(entry.status, "unknown")
        names[fate].append(entry.name)
        if fate != "ran":
            error = wording.notice(language, f"diverged_{fate}", tools=entry.name)
            entry = replace(entry, status="done", result=entry.from_people | {"error": error})
        calls.append(describe_call(entry, wording))
    if not calls:
        return result
    notices = [
        wording.notice(language, f"diverged_{fate}", tools=", ".join(dict.fromkeys(tools)))
        for fate, tools in names.items()
    ]
    unsettled = fields["status"] == "completed" and names.keys() != {"ran"}
    return result.model_copy(
        update={
            "status": "needs_clarification" if unsettled else fields["status"],
            "response": "\n\n".join(filter(None, (fields["response"], *notices))),
            "tool_calls": [*calls, *fields["tool_calls"]],
            "warnings": [*fields["warnings"], *notices],
        }
    )
