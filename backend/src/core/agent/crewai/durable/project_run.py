"""One attempt at a run of a CrewAI project: start its code, stop it, and make the result."""

import asyncio
import contextlib
import itertools
import json
import logging
import os
import sys
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from ....config.catalog import LLMCatalog
from ....config.wording import Wording, packaged_wording
from ....db.records import PENDING, Entry
from ....engine.checks import as_text
from ....engine.events import Event, Paused
from ....engine.loop import engine_loop, in_own_thread, once, threads_left_behind
from ....engine.run import Run, TextStream
from ....errors import (
    CrewyardError,
    GuardrailError,
    ModelAuthError,
    ModelError,
    ProjectError,
    UsageError,
)
from ....llm.call import replay_charges
from ....tools import context
from ....tools.executor import ToolCall, describe_call, pause_notices, with_unreached_calls
from ....util.language import Language
from .. import adapter
from ..result import RunResult
from ..users import crewai_memory_folder
from .calls import Question
from .matching import Matcher, masked
from .scope import RunStopped, Scope, current_scope, entered, strand
from .tool_calls import RECORDED, tool_key
from .values import plain, without_secrets

T = TypeVar("T")

# How long a paused project gets to unwind, so that its `finally` blocks run before the result.
_UNWIND_SECONDS = 5.0
_MAX_STEP_CHARS = 100

_log = logging.getLogger("crewyard")


def _own_thread(work: Callable[[], Any]) -> Future[Any]:
    return in_own_thread(work, "crewyard-project")


@dataclass(frozen=True)
class Project:
    """The code that a run executes, and its rules."""

    main: Callable[[dict[str, Any]], Any]
    """Takes the run's inputs, and returns its output."""
    catalog: LLMCatalog
    home: Path | None
    """In a service: where CrewAI's memory is kept. None where the process is the project's own,
    and it may use its terminal and CrewAI's files."""
    approval: Sequence[str] = ()
    idempotent: Sequence[str] = ()
    wording: Wording | None = None
    language: Language | None = None
    crewai_version: str | None = None
    """That of the first attempt."""
    launch: Callable[[Callable[[], Any]], Future[Any]] = _own_thread


class ProjectRun:
    """Methods that say so are for the project's threads. The others are for the engine's loop."""

    def __init__(self, run: Run, project: Project, is_trial: bool = False) -> None:
        """A trial is a replay for the workbench, which must change nothing."""
        self.run, self.definition, self.is_trial = run, project, is_trial
        self.catalog, self.wording = project.catalog, project.wording or packaged_wording()
        self.matcher, self.pid = Matcher(run), os.getpid()
        self.in_service = project.home is not None
        self.owns_terminal = not (self.in_service or is_trial)
        owner = (run.record.tenant_id, run.record.user_id)
        self.memory_folder = project.home and crewai_memory_folder(project.home, *owner)
        self.calls: list[Entry] = []
        self.raised: list[tuple[BaseException, Entry]] = []
        """The exceptions that journalled calls gave the project."""
        self.outputs: dict[str, str] = {}
        self.files: list[str] = []
        self.last_output: Any = None
        """Of the latest kickoff, for an entry point that returns nothing."""
        self.last_replies: dict[str, Any] = {}
        self.has_branches = False
        """It ran a Flow, which may have tools on a branch that it did not take."""
        self.own: dict[Any, Any] = {}
        """What CrewAI would otherwise keep for the whole process."""
        self.cleanup = contextlib.ExitStack()
        self._language: Language = project.language or "en"
        self._tool_names: set[str] = set()
        self._output_keys: dict[int, tuple[object, str]] = {}
        self._naming = threading.Lock()
        self._warnings: dict[str, None] = {}
        self._unfinished: list[Callable[[], object]] = []
        self._paused = asyncio.Event()
        self._has_diverged = self._has_completed = False

    async def execute(
        self,
        inputs: dict[str, Any],
        finish: Callable[[RunResult], Awaitable[RunResult]] | None = None,
    ) -> RunResult:
        """`finish` makes the final result of a run that has completed."""
        result = await self._run_to_its_end(inputs)
        if result.status == "completed" and finish:
            result = await finish(result)
        elif result.status == "completed":
            result = with_unreached_calls(result, self.run, self.wording, self._language)
        TextStream(self.run).show(result.response, final=True)
        return result

    async def _run_to_its_end(self, inputs: dict[str, Any]) -> RunResult:
        run = self.run
        await once(adapter.intercept)
        if not self.is_trial:
            # A replay skips the calls inside a finished tool, but they count all the same.
            for entry in run.journal.unreached("model"):
                replay_charges(run, entry)
        ended = asyncio.wrap_future(self.definition.launch(lambda: self._main(inputs)))
        pausing = asyncio.ensure_future(self._paused.wait())
        try:
            await asyncio.wait([ended, pausing], return_when=asyncio.FIRST_COMPLETED)
        finally:
            pausing.cancel()
        if self._paused.is_set():
            await run.settle()
            await asyncio.wait([ended], timeout=_UNWIND_SECONDS)
            return self._paused_result()
        run.require_live()
        output, error = ended.result()
        if error is not None:
            await self._fail(error)
        self._has_completed = True
        await run.settle()
        return self._completed_result(*output)

    def on_engine(self, work: Coroutine[Any, Any, T]) -> Future[Any]:
        """From the project's threads: begin the work, as part of the run. See `result_of`."""

        async def guarded() -> T | RunStopped:
            try:
                self.run.adopt_task()
                with entered(None):
                    return await work
            except (Paused, asyncio.CancelledError):
                return RunStopped()
            except Exception as error:
                self.run.stop(error)
                return RunStopped()
            finally:
                work.close()

        return engine_loop.submit(guarded())

    def result_of(self, begun: Future[Any]) -> Any:
        """From the project's threads: wait for what `on_engine` began."""
        try:
            result = begun.result()
        except CancelledError:
            raise RunStopped from None
        if isinstance(result, RunStopped):
            raise result
        return result

    async def aon_engine(self, work: Coroutine[Any, Any, T]) -> T:
        await asyncio.wait([asyncio.wrap_future(begun := self.on_engine(work))])
        return self.result_of(begun)

    def has_completed(self, name: str) -> bool:
        """From the project's threads: whether this call comes too late to be journalled."""
        if self._has_completed:
            _log.warning(
                "A call to %s came after run %s had ended, so it is in no journal or budget. "
                "Wait for your threads before you return.",
                name,
                self.run.id,
            )
        return self._has_completed

    def stop_if_ended(self) -> None:
        """From the project's threads, before a step."""
        if not self._has_completed and (self._paused.is_set() or not self.run.is_live()):
            raise RunStopped

    def stop_if_aborted(self) -> None:
        """From the project's threads, inside a request. A pause lets the request finish."""
        if not (self._has_completed or self.run.is_live()):
            raise RunStopped

    @contextlib.contextmanager
    def step(self, scope: Scope, name: str) -> Iterator[str]:
        """From the project's threads, round a task or a Flow's method."""
        self.stop_if_ended()
        # A slash would read as a call inside the step, and a date would differ on a resume.
        name = " ".join(masked(name).replace("/", " ").split())[:_MAX_STEP_CHARS] or "task"
        run, call_soon = self.run, engine_loop.loop.call_soon_threadsafe
        call_soon(run.emit, Event("step", run.id, name, "started"))
        started, status = time.time(), "failed"
        try:
            with strand(scope, step=name, in_agent=False):
                yield name
            self.stop_if_ended()
            status = "completed"
        finally:
            status = "paused" if status == "failed" and self._paused.is_set() else status
            call_soon(run.note_step, name, status, time.time() - started)

    def note_output(self, scope: Scope, name: str, task: object, text: str) -> None:
        """From the project's threads. Tasks of one name, as in a loop of crews, are numbered."""
        self.stop_if_ended()
        if scope.within:
            return  # a replay would not come here
        numbered = (f"{name} ({number})" for number in itertools.count(2))
        with self._naming:
            free = next(key for key in itertools.chain([name], numbered) if key not in self.outputs)
            key = self._output_keys.setdefault(id(task), (task, free))[1]
            self.outputs[key] = as_text(text)

    def add_unfinished(self, wait: Callable[[], object]) -> None:
        """Python waits for a program's threads as it exits, so its run must wait for them too."""
        if not self.in_service:
            self._unfinished.append(wait)

    def warn(self, notice: str, /, **values: object) -> None:
        self._warnings[self.wording.notice(self._language, notice, **values)] = None

    def notice(self, name: str) -> str:
        return self.wording.notice(self._language, name)

    def rules_for(self, names: Iterable[str]) -> tuple[bool, bool]:
        """Whether a tool that goes by these names needs approval, and whether it is idempotent."""
        keys, project = set(map(tool_key, names)), self.definition
        self._tool_names |= keys
        rules = (project.approval, project.idempotent)
        approval, idempotent = (not keys.isdisjoint(map(tool_key, rule)) for rule in rules)
        return approval, idempotent

    def pause(self) -> NoReturn:
        self._paused.set()
        raise Paused

    def require_going(self) -> None:
        """After a pause, calls are still replayed, but no new one starts."""
        if self._paused.is_set():
            raise Paused

    async def check_path(self, scope: Scope) -> bool:
        """Return True if the replay has diverged."""
        if self.run.record.epoch and not self.is_trial and await self.matcher.remain(scope):
            self.require_going()  # a pause may be why the others did not get there
            self._has_diverged = True
            return True
        return False

    async def model_entry(self, scope: Scope, model: str, request: Any) -> Entry:
        entry = await self.matcher.entry(scope, "model", model, request)
        if self.is_trial:
            replay_charges(self.run, entry)
        return entry

    def _main(self, inputs: dict[str, Any]) -> tuple[Any, BaseException | None]:
        """On the project's thread. Nothing is raised, as SystemExit would end the engine's loop."""
        from ..adapter.isolation import quieten

        context.current.set(context.context_of(self.run, self.run.id))
        context.asker.set(_ask_user)
        try:
            with entered(Scope(self)), self.cleanup:
                quieten(self.in_service)
                output = self.definition.main(inputs)
                while self._unfinished:
                    self._unfinished.pop()()
                return _text_and_data(self.last_output if output is None else output), None
        except BaseException as error:
            if not self.in_service:
                threads_left_behind.set()
            return None, error

    async def _fail(self, error: BaseException) -> NoReturn:
        if isinstance(error, KeyboardInterrupt):
            raise asyncio.CancelledError
        causes = list(_causes(error))
        text = without_secrets(as_text(error))
        failure: CrewyardError = ProjectError(
            f"The project raised {type(error).__name__}{_place_of(error)}: {text}"
        )
        if isinstance(error, SystemExit):
            failure = ProjectError(f"The project exited with {error.code}.")
        for cause in causes:
            if isinstance(cause, CrewyardError):
                failure = cause
            elif any(kind.__name__ == "HookAborted" for kind in type(cause).__mro__):
                failure = GuardrailError(f"A CrewAI hook refused the run: {as_text(cause)}")
        for raised, entry in self.raised:
            if any(raised is cause for cause in causes):
                failure = _model_failure(entry, causes) if entry.kind == "model" else failure
                await self._allow_again(entry)
        if failure is error:
            raise failure
        raise failure from error

    async def _allow_again(self, entry: Entry) -> None:
        """This call failed the run. Replaying its failure would fail every resume in turn."""
        if (entry.result or {}).pop("raised", None) is None:
            return
        if entry.kind == "tool":
            entry.status = "interrupted" if entry.result.get("unknown") else "failed"
        await self.run.journal.save(entry)

    def _paused_result(self) -> RunResult:
        # A pause may come before the replay has reached other calls that wait.
        waiting = (e for e in self.run.journal.unreached("tool", "input") if e.status in PENDING)
        self.calls += () if self.is_trial or self._has_diverged else waiting
        pending = [call for call in self._tool_calls() if call.is_pending]
        notices = pause_notices(pending, partial(self.wording.notice, self._language))
        status = "awaiting_approval" if notices else "awaiting_input"
        for call in (call for call in pending if call.status == "awaiting_input"):
            asked = (call.arguments.get("output"), call.question, call.arguments.get("choices"))
            question = "\n\n".join(map(as_text, filter(None, asked)))
            notices.append(self.wording.notice(self._language, call.status, question=question))
        if self._has_diverged:
            self._note_divergence()
        return self._result(status, "\n\n".join(notices), None)

    def _completed_result(self, text: str, data: dict[str, Any] | None) -> RunResult:
        if not self.is_trial:
            self._note_divergence()
        if not self.has_branches:
            for name in self.definition.approval:
                if tool_key(name) not in self._tool_names:
                    self.warn("unknown_tool", name=name)
        journal = self.run.journal
        # A replay skips the calls inside a finished tool, and has not missed them.
        for e in [e for e in journal.unreached("tool") if "/" in e.step and e.status == "done"]:
            self.calls.append(journal.entry(e.kind, e.step, e.name, json.loads(e.request)))
        return self._result("completed", text, data)

    def _result(self, status: Any, response: str, data: dict[str, Any] | None) -> RunResult:
        return RunResult(
            run_id=self.run.id,
            status=status,
            response=response,
            data=data,
            output=data,
            tool_calls=self._tool_calls(),
            outputs=self.outputs,
            files=self.files,
            warnings=list(self._warnings),
            usage=self.run.meter.usage,
        )

    def _tool_calls(self) -> list[ToolCall]:
        """Questions and `@recorded` functions are listed only while they wait for a person."""
        return [
            describe_call(entry, self.wording)
            for entry in self.calls
            if entry.status in PENDING
            or (entry.status in ("done", "refused") and entry.kind == "tool")
            if entry.status in PENDING or not entry.name.startswith(RECORDED)
        ]

    def _note_divergence(self) -> None:
        if found := self.matcher.divergence():
            self.warn(found[0], **found[1])
            if (first := self.definition.crewai_version) not in (None, now := version("crewai")):
                self.warn("other_crewai", old=first, new=now)


def _ask_user(question: str) -> str:
    if (scope := current_scope()) is None:
        raise UsageError("ask_user() was called on a thread that is no part of the run.")
    return Question(scope, "ask_user", question).make(lambda: input(f"{question} "))


def _text_and_data(output: Any) -> tuple[str, dict[str, Any] | None]:
    if isinstance(getattr(output, "raw", None), str):  # of a crew, a task or an agent
        typed = getattr(output, "pydantic", None) or getattr(output, "json_dict", None)
        return as_text(output.raw), _text_and_data(typed)[1]
    if hasattr(output, "model_dump"):
        output = output.model_dump(mode="json", fallback=plain)
    data = plain(output)
    text = "" if output is None else as_text(data if isinstance(data, dict | list) else output)
    return text, data if isinstance(data, dict) else None


def _place_of(error: BaseException) -> str:
    """The last line of the project's own code that the error passed through."""
    libraries = (sys.prefix, sys.base_prefix, str(Path(__file__).parents[3]), "<")
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith(libraries)]
    return f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set[int]()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _model_failure(entry: Entry, causes: Sequence[BaseException]) -> ModelError:
    refused = any(getattr(cause, "status_code", None) in (401, 403) for cause in causes)
    reason = entry.result.get("raised", {}).get("text") or entry.result.get("error")
    return (ModelAuthError if refused else ModelError)(
        f"{entry.name} failed in the {entry.step} step: {reason}"
    )
