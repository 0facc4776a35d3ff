"""A run: named steps, whose calls go through a journal, under a deadline and a budget."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from ..db import runs
from ..db.blobs import add_blobs
from ..db.records import Entry, RunRecord, RunStatus
from ..db.statement import Steps, steps
from ..db.writer import Work
from ..errors import CrewyardError, RunCancelledError, RunTimeoutError, StorageError
from ..util.hashing import canonical_json
from .budget import Budget, SharedBudget, Spent
from .events import Event, Listener, Paused, notify, span
from .files import RunFiles
from .journal import Journal
from .loop import resumable
from .meter import Meter
from .store import Store

R = TypeVar("R", bound=BaseModel)

GateStatus = Literal["passed", "retry", "degraded", "failed"]

_FAILURE_WAIT_SECONDS = 0.5
_LAST_WRITE_SECONDS = 0.1
_NESTED = "nested"
_SLOW_DATABASE = "The database was locked or slow to answer."

current_run: ContextVar["Run | None"] = ContextVar("crewyard_run", default=None)
"""The innermost run whose body led here."""

_log = logging.getLogger("crewyard")


@dataclass(frozen=True, slots=True)
class AttemptOptions:
    """What a caller sets for one attempt at a run: its start, or one resume."""

    timeout: float | None = None
    budget: Budget | None = None
    daily_budget: Budget | None = None
    listeners: Sequence[Listener] = ()
    streaming: bool = False
    caller_loop: asyncio.AbstractEventLoop | None = None
    """Async tools run here, as they may use things that are bound to it."""
    is_interruption: Callable[[BaseException], bool] | None = None
    """Picks the errors that must not be stored as a failure, as the run will be queued again."""
    deps: Any = None
    """The host's own objects, for its tools. They are never stored."""
    output_type: Any = None
    """The Python type of the result's data, of which a run stores only the schema."""
    model: Any = None
    """For a resume: the key, the address or the object that the run could not store."""
    shared_budget: SharedBudget | None = None
    outer: "Run | None" = None
    """The run whose tool or code began this attempt."""
    began: float = field(default_factory=time.monotonic)

    @property
    def time_left(self) -> float | None:
        return None if self.timeout is None else self.began + self.timeout - time.monotonic()

    def timed_out(self) -> RunTimeoutError:
        return RunTimeoutError(f"The run passed its deadline of {self.timeout:g} s.")


class Run:
    def __init__(
        self, store: Store, record: RunRecord, attempt: AttemptOptions, past: Sequence[Entry] = ()
    ) -> None:
        self.store, self.record, self.attempt = store, record, attempt
        self.id = record.id
        self.journal = Journal(store, record, past)
        budgets = (attempt.budget, attempt.daily_budget, attempt.shared_budget)
        self.meter = Meter(store, record.tenant_id, *budgets, attempt.outer and attempt.outer.meter)
        for entry in (entry for entry in past if entry.kind == _NESTED):
            self.meter.replay_nested(Spent(**entry.result))
        self.files, self.deps = RunFiles(store, record.tenant_id), attempt.deps
        self._steps = {step["name"]: step for step in record.steps or ()}
        self.unknown_outcomes: dict[str, dict[str, Any]] = {}
        """Tool calls that may have taken effect, by tool and arguments."""
        self.warnings: dict[str, None] = {}
        """About its model calls. They are added to those of the result."""
        self.priced_models: set[str] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._stopped: BaseException | None = None
        self._is_stored = True
        self.is_executing = False
        self._nested: set[Run] = set()
        self._aborted: CrewyardError | None = None

    async def execute(self, body: Callable[[], Awaitable[R]], config: str | None = None) -> R:
        """Run the body to a result that has a `status`, and store how it ended.

        A new run comes with its configuration, as JSON, which is kept for whoever resumes it.
        """
        loop, timeout = asyncio.get_running_loop(), self.attempt.time_left
        deadline = None if timeout is None else loop.call_later(timeout, self._time_out)
        self.store.hold_lease(self.record, self.stop)
        self.is_executing, outer = True, self.attempt.outer
        if outer:
            outer._adopt_run(self)
        if (under_way := resumable.get()) is not None:
            under_way.append(self.id)
        attributes = {"crewyard.run.id": self.id, "gen_ai.conversation.id": self.record.session_id}
        try:
            with span("invoke_workflow", self.record.kind, attributes):
                result = await self._run_body(body, config)
            if self.warnings:
                warnings = [*vars(result)["warnings"], *self.warnings]
                result = result.model_copy(update={"warnings": warnings})
            dumped = result.model_dump(mode="json")
            if not await self._in_time(self._finish(dumped["status"], dumped)):
                raise await self.store.why_lost(self.record)
            if under_way:
                under_way.remove(self.id)
            return result
        except BaseException as error:
            if not (self.attempt.is_interruption and self.attempt.is_interruption(error)):
                await self._fail(error)
            raise
        finally:
            if deadline:
                deadline.cancel()
            self.store.release_lease(self.record)
            self.is_executing = False
            if outer:
                outer._note_nested(self)

    def stop(self, error: BaseException) -> None:
        """Abort whatever is in flight. Nothing starts afterwards."""
        if self._stopped is None and isinstance(error, RunTimeoutError | RunCancelledError):
            self._aborted = error
            for run in self._nested:
                self._adopt_run(run)
        self._end(error)

    def is_live(self) -> bool:
        """Whether the run may start more work. It is safe to call from any thread."""
        left = self.attempt.time_left
        return self._stopped is None and (left is None or left > 0)

    @property
    def was_aborted(self) -> bool:
        """Whether its deadline or a person stopped it, and not a failure of its own."""
        return isinstance(self._stopped, RunTimeoutError | RunCancelledError | None)

    def require_live(self) -> None:
        if not self.is_live():
            self._time_out()  # unless it has been stopped already
            raise asyncio.CancelledError

    def adopt_task(self) -> None:
        """Have the current task cancelled when the run stops."""
        self.require_live()
        if task := asyncio.current_task():
            self._tasks.add(task)

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        self.adopt_task()
        self.emit(Event("step", self.id, name, "started"))
        started, status = time.time(), "failed"
        try:
            yield
            status = "completed"
        except Paused:
            status = "paused"
            raise
        except Exception as error:
            # A parallel step's failure would otherwise wait unseen for the steps before it.
            self.stop(error)
            raise
        finally:
            self.note_step(name, status, time.time() - started)

    def skip(self, name: str) -> None:
        self.note_step(name, "skipped", 0.0)

    def gate(self, name: str, verdict: GateStatus) -> None:
        """Note what a gate decided. The body acts on it."""
        self.note_step(name, verdict, 0.0)

    def note_step(self, name: str, status: str, seconds: float) -> None:
        earlier = self._steps.get(name, {}).get("seconds", 0.0)
        self._steps[name] = {"name": name, "status": status, "seconds": earlier + seconds}
        self.emit(Event("step", self.id, name, status))

    async def recorded(
        self,
        kind: str,
        step: str,
        name: str,
        request: Any,
        fetch: Callable[[], Awaitable[Any]],
        also: Callable[[Any], Work[object] | None] | None = None,
    ) -> Any:
        """Call `fetch` once for the run, and journal its JSON. A resumed run gets the same value.

        `also` turns the value into a database write, which commits with the entry or not at all.
        """
        entry = self.journal.entry(kind, step, name, request)
        if entry.status != "done":
            self.require_live()
            # As a resumed run will see it: keys sorted, and tuples as lists.
            entry.complete(json.loads(canonical_json(await fetch())))
            await self.journal.save(entry, if_held=also and also(entry.result))
        return entry.result

    async def settle(self) -> None:
        """Wait for parallel steps to finish or pause too, so that a pause cuts no tool short."""
        await asyncio.sleep(0)
        if others := self._tasks - {asyncio.current_task()}:
            await asyncio.gather(*others, return_exceptions=True)

    def emit(self, event: Event) -> None:
        notify(self.attempt.listeners, event)

    async def _run_body(self, body: Callable[[], Awaitable[R]], config: str | None) -> R:
        if config is not None:
            # Writes commit in order, so the body need not wait: its first may share this commit.
            row, files = runs.row_of(self.record), dict(self.files.held)

            def insert() -> Steps[int]:
                return steps(*runs.insert_run(row, config), *add_blobs(self.id, files))

            (inserted := self.store.write(insert)).add_done_callback(self._inserted)
            self.store.expect_row(self.id, inserted)
        token = current_run.set(self)
        task = asyncio.ensure_future(body())
        current_run.reset(token)
        self._tasks.add(task)
        try:
            return await task
        except asyncio.CancelledError:
            if self._stopped is None:
                self.stop(RunCancelledError(f"Run {self.id} was cancelled."))
                raise
        finally:
            stopped = self._stopped
            self._end(RunCancelledError(f"Run {self.id} has ended."))
            self._tasks.discard(task)
            if self._tasks:
                await asyncio.gather(*self._tasks, return_exceptions=True)
            self._tasks.clear()
        raise stopped or AssertionError

    def _end(self, error: BaseException) -> None:
        if self._stopped is None:
            self._stopped = error
            for task in self._tasks:
                task.cancel()

    def _adopt_run(self, nested: "Run") -> None:
        """Like an async tool, it is stopped by a deadline or a person, and otherwise finishes."""
        self._nested.add(nested)
        if error := self._aborted:
            nested.stop(type(error)(f"Its outer run {self.id} was stopped. {error}"))

    def _note_nested(self, nested: "Run") -> None:
        """Journal what it spent, so that this run's budget holds across a resume."""
        self._nested.discard(nested)
        entry = Entry(
            self.id, nested.id, nested.record.epoch, _NESTED, "nested runs", nested.id, "null",
            time.time() - (time.monotonic() - nested.attempt.began),
        )  # fmt: skip
        entry.complete(asdict(nested.meter.spent_here))
        self.store.in_background(self.id, self.journal.save(entry))

    def _inserted(self, done: asyncio.Future[int]) -> None:
        if error := done.exception():
            self._is_stored = False
            self.stop(error)

    def _time_out(self) -> None:
        if self._stopped is None:
            error = self.attempt.timed_out()
            if self.store.is_slow:
                error = RunTimeoutError(f"{error} {_SLOW_DATABASE}")
            self.stop(error)

    async def _in_time(self, write: Awaitable[bool]) -> bool:
        """The write goes ahead even if the deadline passes, and a resume then gives its result."""
        if (left := self.attempt.time_left) is None:
            return await write
        try:
            async with asyncio.timeout(max(left, _LAST_WRITE_SECONDS)):
                return await write
        except TimeoutError:
            raise RunTimeoutError(f"{self.attempt.timed_out()} {_SLOW_DATABASE}") from None

    def _finish(self, status: RunStatus, result: dict[str, Any] | None = None) -> Awaitable[bool]:
        record = self.record
        record.status, record.result, record.updated_at = status, result, time.time()
        record.steps = list(self._steps.values())
        row = runs.row_of(record)

        def finish() -> Steps[bool]:
            ended = bool((yield from runs.finish_run(row)))
            self.journal.ended_here |= ended
            return ended

        return self.store.write(finish)

    async def _fail(self, error: BaseException) -> None:
        if not self._is_stored:
            return
        cancelled = isinstance(error, asyncio.CancelledError | RunCancelledError)
        if isinstance(error, asyncio.CancelledError) and resumable.get() is not None:
            cancelled, error = False, RunCancelledError("It was stopped with Ctrl-C.")
        if isinstance(error, CrewyardError):
            error.run_id = self.id
            self.record.error_code, self.record.error = error.code, str(error)
        elif isinstance(error, Exception):
            self.record.error_code, self.record.error = "internal", type(error).__name__
        # The caller is not kept waiting on a locked database, which may be why the run failed.
        storing = self._store_failure("cancelled" if cancelled else "failed")
        is_late = isinstance(error, RunTimeoutError) and _SLOW_DATABASE in str(error)
        task = self.store.in_background(self.id, storing)
        await asyncio.wait([task], timeout=0 if is_late else _FAILURE_WAIT_SECONDS)

    async def _store_failure(self, status: RunStatus) -> None:
        try:
            await self._finish(status)
        except StorageError as failure:
            _log.warning("Could not store how run %s ended. %s", self.id, failure)


class TextStream:
    """Turns the answer so far into `text` events that each hold only the new piece."""

    def __init__(self, run: Run) -> None:
        self._run, self._shown = run, ""

    def show(self, text: str, *, final: bool = False) -> None:
        text = text if final else text.strip()
        if text.startswith(self._shown):
            if piece := text[len(self._shown) :]:
                self._run.emit(Event("text", self._run.id, text=piece))
        elif final or not self._shown.startswith(text):
            self._run.emit(Event("text", self._run.id, text=text, replace=True))
        else:
            return  # a retry that has not yet caught up
        self._shown = text
