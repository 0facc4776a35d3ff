"""A tool call inside a run: checked, approved, journalled, and never made twice unasked."""

import asyncio
import contextlib
import json
import logging
import time
import traceback
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_json

from ..config.hashing import digest
from ..config.schema import describe_faults
from ..config.wording import Wording
from ..db.records import PENDING, Entry
from ..engine.events import Event
from ..engine.run import Run
from ..engine.spans import mark_failed, span
from ..errors import CrewyardError, OutcomeUnknownError, ToolError
from . import context
from .invoke import invoke, is_async
from .tool import DEFAULT_MAX_OUTPUT_CHARS, DEFAULT_TIMEOUT, Tool

_log = logging.getLogger("crewyard")
_late_writes: set[asyncio.Task[None]] = set()


class ToolCall(BaseModel):
    """From the journal, never from the model's account of it."""

    model_config = ConfigDict(frozen=True)

    id: str
    name: str
    arguments: dict[str, Any]
    status: Literal["completed", "failed", "refused", "awaiting_approval", "interrupted"]
    output: str | None = None
    error: str | None = None

    @property
    def is_pending(self) -> bool:
        return self.status in PENDING


class Toolbox:
    """The tools of one step."""

    def __init__(self, run: Run, step: str, tools: Sequence[Tool], wording: Wording) -> None:
        self._run, self._step, self._wording = run, step, wording
        self._tools = {name: tool for tool in tools for name in (tool.name, tool.wire_name)}
        self._names = ", ".join(tool.wire_name for tool in tools) or "none"
        self._unknown_outcomes: dict[str, Any] = {}

    async def call(self, name: str, arguments: dict[str, Any] | str) -> ToolCall:
        tool = self._tools.get(name)
        entry = self._run.journal.entry("tool", self._step, tool.name if tool else name, arguments)
        if entry.status not in ("done", "refused", *PENDING):
            if tool is None:
                error = self._wording.prompt("tool_unknown", name=name, names=self._names)
                await self._conclude(entry, {"error": error})
            else:
                await self._advance(entry, tool, arguments)
        if entry.status == "done" and entry.result.get("unknown"):
            self._unknown_outcomes[entry.request_hash] = entry.result
        call = describe_call(entry, self._wording)
        self._run.emit(Event("tool", self._run.id, call.name, call.status))
        return call

    async def _advance(self, entry: Entry, tool: Tool, given: dict[str, Any] | str) -> None:
        run, record = self._run, self._run.record
        key = digest(f"{run.id}/{entry.request_hash}/{entry.occurrence}")
        context.current.set(context.RunContext(record.tenant_id, run.id, record.session_id, key))
        try:
            if isinstance(given, str):
                raise ValueError("they must be one JSON object")
            arguments = tool.check(given)
        except ValueError as error:
            reason = describe_faults(error) if isinstance(error, ValidationError) else error
            text = self._wording.prompt("tool_arguments", reason=reason)
            return await self._conclude(entry, {"error": text})
        if not tool.idempotent and entry.request_hash in self._unknown_outcomes:
            # The first call may still take effect, whatever the model makes of its error.
            return await self._conclude(entry, self._unknown_outcomes[entry.request_hash])
        # A side effect is pointless if no model call is left to report it.
        run.meter.require_room()
        if entry.status == "started" and not tool.idempotent:
            entry.status = "interrupted"
        elif entry.status == "new" and await self._needs_approval(tool, arguments):
            entry.status = "awaiting_approval"
        else:
            return await self._perform(entry, tool, arguments)
        return await run.journal.save(entry)

    async def _needs_approval(self, tool: Tool, arguments: dict[str, Any]) -> bool:
        if not callable(tool.approval):
            return bool(tool.approval)
        try:
            async with asyncio.timeout(tool.timeout or DEFAULT_TIMEOUT):
                loop = self._run.attempt.caller_loop
                return await invoke(tool.approval, loop, dict(arguments)) is not False
        except Exception as error:
            _log_failure(f"The approval check of {tool.name}", error)
            return True

    async def _perform(self, entry: Entry, tool: Tool, arguments: dict[str, Any]) -> None:
        run, before = self._run, entry.status
        entry.status, entry.started_at = "started", time.time()
        try:
            await run.journal.save(entry, durable=not tool.idempotent)
            run.require_live()
        except asyncio.CancelledError:
            # It never began, so a resumed run need not ask about it.
            entry.status = before
            self._save_later(entry)
            raise
        run.emit(Event("tool", run.id, tool.name, "started"))
        seconds = tool.timeout or DEFAULT_TIMEOUT
        attributes = {"gen_ai.tool.name": tool.name, "gen_ai.tool.call.id": entry.id}
        with span("execute_tool", tool.name, attributes) as current:
            work = asyncio.create_task(self._outcome(tool, arguments))
            try:
                await asyncio.wait([work], timeout=seconds)
            except asyncio.CancelledError:
                self._abandon(entry, tool, work)
                raise
            if work.done():
                result = work.result()
            else:
                work.cancel()
                error = self._wording.prompt("tool_timeout", seconds=f"{seconds:g}")
                result = {"error": error, "unknown": True}
            if "error" in result:
                mark_failed(current, "tool_error")
        await self._conclude(entry, result)

    async def _outcome(self, tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            value = await invoke(tool.function, self._run.attempt.caller_loop, **arguments)
            return {"output": self._capped(tool, _as_text(value))}
        except OutcomeUnknownError as error:
            return {"error": str(error), "unknown": True}
        except ToolError as error:
            return {"error": self._capped(tool, str(error))}
        except (Exception, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            _log_failure(f"The tool {tool.name}", error)
            return {"error": self._wording.prompt("tool_failed", error=type(error).__name__)}

    def _abandon(self, entry: Entry, tool: Tool, work: asyncio.Task[dict[str, Any]]) -> None:
        """The run has stopped. If the tool finishes anyway, a resumed run can use its result."""

        def keep(_: object) -> None:
            if not work.cancelled():
                entry.complete(work.result())
                self._save_later(entry)

        if is_async(tool.function):
            work.cancel()
        work.add_done_callback(keep)

    def _save_later(self, entry: Entry) -> None:
        async def save() -> None:
            with contextlib.suppress(CrewyardError):
                await self._run.journal.save(entry)

        task = asyncio.create_task(save())
        _late_writes.add(task)
        task.add_done_callback(_late_writes.discard)

    async def _conclude(self, entry: Entry, result: dict[str, Any]) -> None:
        entry.complete(result)
        await self._run.journal.save(entry)

    def _capped(self, tool: Tool, text: str) -> str:
        limit = tool.max_output_chars or DEFAULT_MAX_OUTPUT_CHARS
        shown = text[:limit].encode(errors="replace").decode()
        if len(text) <= limit:
            return shown
        return f"{shown}\n{self._wording.prompt('tool_cut', shown=limit, total=len(text))}"


def describe_call(entry: Entry, wording: Wording) -> ToolCall:
    given, result = json.loads(entry.request), entry.result or {}
    status: Any = entry.status
    if status == "refused":
        name = "tool_interrupted" if result["interrupted"] else "tool_refused"
        result = {"error": wording.prompt(name, reason=result["reason"] or "-")}
    elif status == "done":
        status = "failed" if "error" in result else "completed"
    return ToolCall(
        id=entry.id,
        name=entry.name,
        arguments=given if isinstance(given, dict) else {},
        status=status,
        output=result.get("output"),
        error=result.get("error"),
    )


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    try:
        return to_json(value, fallback=str).decode()
    except ValueError:
        # The tool did its work, so it must not be reported as failed.
        return str(value)


def _log_failure(what: str, error: BaseException) -> None:
    """The message and the source lines may hold secrets, so only the type and places are logged."""
    places = [f"{f.filename}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)]
    _log.warning("%s raised %s at %s", what, type(error).__name__, " < ".join(places[:-4:-1]))
