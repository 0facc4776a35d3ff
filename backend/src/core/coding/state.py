"""A turn's result, and the state that is stored for a project between turns."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from sqlalchemy import Connection

from ..db import runs
from ..db.coding import Project, ProjectRow, read_project, save_state, swap_project
from ..db.owners import is_abandoned
from ..db.records import ANSWERED
from ..db.statement import Steps
from ..engine.budget import Usage
from ..engine.run import Run
from ..errors import RunConflictError
from ..thought.task_types import clip_middle
from ..tools.executor import ToolCall
from ..util.hashing import digest
from .org.plan import Bookmark
from .rules import VIEWS, Command

_HISTORY_TURNS = 10
_HISTORY_CHARS = 6000
_RELEASE_WAIT_SECONDS = 1.0


class Draft(BaseModel):
    model_config = ConfigDict(frozen=True)

    task: str
    run_id: str
    text: str
    diff: str | None = None
    """A unified diff that applied to the files when it was drafted."""
    diff_base64: str | None = None
    """The diff in the files' own encodings, where one of them is not UTF-8."""
    files: list[str] = []
    faults: list[str] = []
    """Why the model's edits do not apply. They are then in `text`, and there is no diff."""

    def patch(self) -> bytes:
        """For `git apply`. Empty if there is no diff."""
        exact = self.diff_base64
        return base64.b64decode(exact) if exact else (self.diff or "").encode()


class PlanTask(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    done: bool


class CodingResult(BaseModel):
    model_config = ConfigDict(frozen=True)

    run_id: str
    status: Literal["completed", "needs_clarification"]
    command: Command
    response: str
    """The whole response, in Markdown."""
    ticked: str | None = None
    task: str | None = None
    """The task that "next" would tick."""
    draft: Draft | None = None
    plan: list[PlanTask] = []
    architecture: str | None = None
    architecture_summary: str | None = None
    """A summary of the change to the diagram, if this turn saved one."""
    warnings: list[str] = []
    tool_calls: list[ToolCall] = []
    usage: Usage


class ProjectState(BaseModel):
    current: Bookmark | None = None
    """The task that has been drafted and not yet ticked."""
    draft: Draft | None = None
    bases: dict[str, str | None] = {}
    requests: list[str] = []
    notes: list[str] = []
    language: str | None = None
    response_language: str | None = None
    in_chinese: bool = False
    """Whether the last request was in Chinese."""
    pinned: list[str] = []
    first: list[str] = []
    """The main tasks of later requests, which come before the backlog."""
    is_asking: bool = False
    """The planner has asked a question about the last request."""

    def stored(self) -> str:
        """Without the keys that release 0.1.0 lacked while they are unset, since the journal knows
        a state by its hash."""
        return self.model_dump_json(
            exclude={n for n in ("pinned", "first", "is_asking") if not getattr(self, n)}
        )


def project_key(tenant_id: str, root: Path) -> Project:
    return Project(tenant_id, f"code-{digest(str(root))[:16]}")


def read_state(connection: Connection, project: Project) -> ProjectState:
    holding = read_project(connection, project)
    return ProjectState.model_validate_json(holding.state) if holding else ProjectState()


class ProjectStore:
    def __init__(self, run: Run, project: Project, notice: Callable[..., str]) -> None:
        self._run, self._project, self._notice = run, project, notice
        self.state = ProjectState()
        self.history: list[list[str]] = []

    async def load(self, *, lock: bool) -> None:
        """Load the state. With `lock`, no other turn can change it until this one ends."""
        run = self._run
        fetch = self._read_when_free if lock else partial(run.store.read, self._read)
        found = await run.recorded(
            "state", "recall", "state", {}, fetch, self._acquire if lock else None
        )
        self.history = found["history"]
        self.state = (
            ProjectState.model_validate_json(found["holding"][1])
            if found["holding"]
            else ProjectState()
        )
        if lock and run.record.epoch:
            now = await run.store.read(lambda c: read_project(c, self._project))
            if now is None or now.run_id != run.id:
                raise RunConflictError(self._notice("overtaken"))

    async def commit(
        self,
        step: str,
        name: str,
        fetch: Callable[[], Awaitable[Any]] | None = None,
        **changes: Any,
    ) -> Any:
        """Run `fetch`, then save the changes together with its journal entry."""
        self.state = self.state.model_copy(update=changes)
        holding = ProjectRow(self._run.id, self.state.stored())

        def save() -> Steps[None]:
            if not (yield from save_state(self._project, holding)):
                raise RunConflictError(self._notice("overtaken"))

        # The hash is in the request, as a resumed run may get a new reply and so another state.
        request, fetch = {"state": digest(holding.state)}, fetch or partial(asyncio.sleep, 0)
        return await self._run.recorded("state", step, name, request, fetch, lambda _: save)

    def _read(self, connection: Connection) -> dict[str, Any]:
        holding = read_project(connection, self._project)
        holder = holding and runs.find_run(connection, holding.run_id, None)
        live = holder and holder.status == "running" and not is_abandoned(holder)
        history = [
            [
                clip_middle(text, _HISTORY_CHARS)
                for text in (past.request["message"], past.result["response"])
            ]
            for past in runs.session_runs(
                connection, self._run.record, 4 * _HISTORY_TURNS, ANSWERED
            )
            if past.result and past.result["command"] not in VIEWS
        ][-_HISTORY_TURNS:]
        answered = bool(holder and holder.status in ANSWERED)
        return {"holding": holding, "history": history, "busy": bool(live), "answered": answered}

    async def _read_when_free(self) -> dict[str, Any]:
        """Wait briefly for a cancelled turn to release the project. If the other turn completes
        instead, refuse: this message was written before its draft."""
        deadline, waited = time.monotonic() + _RELEASE_WAIT_SECONDS, False
        while (found := await self._run.store.read(self._read))["busy"] or (
            waited and found["answered"]
        ):
            if time.monotonic() > deadline:
                raise RunConflictError(self._notice("busy", run_id=found["holding"].run_id))
            waited = True
            await asyncio.sleep(0.05)
        return found

    def _acquire(self, found: dict[str, Any]) -> Callable[[], Steps[None]]:
        seen = found["holding"] and ProjectRow(*found["holding"])
        ours = ProjectRow(self._run.id, seen.state if seen else "{}")

        def acquire() -> Steps[None]:
            if (holder := (yield from swap_project(self._project, seen, ours))) != ours.run_id:
                raise RunConflictError(self._notice("busy", run_id=holder))

        return acquire
