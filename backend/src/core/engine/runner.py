"""Start, resume and stream a run of any kind."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from ..db.database import Database
from ..db.records import Entry, RunRecord
from ..db.runs import read_entries
from ..errors import CrewyardError, RunNotFoundError, UsageError
from ..util.hashing import digest
from . import lifecycle
from .approvals import Decision, calls_to_edit
from .budget import Budget, overlaid
from .checks import check_budget, check_id, check_timeout
from .events import Event
from .following import wait_for_result
from .loop import engine_loop
from .nesting import bound, check_depth
from .run import AttemptOptions, Run
from .store import Store

R = TypeVar("R", bound=BaseModel)
R_co = TypeVar("R_co", bound=BaseModel, covariant=True)

Body = Callable[[Run], Awaitable[R]]
"""The work of a run. Given the same journal, it must make the same calls."""

Begin = Callable[[AttemptOptions], Coroutine[Any, Any, Any]]
"""Starts, resumes or follows a run. Its result has a `run_id` and a `status`."""

_hash = lru_cache(maxsize=64)(digest)


@dataclass(frozen=True, slots=True)
class NewRun(Generic[R]):
    """A new run that has been asked for and checked."""

    tenant_id: str
    session_id: str | None
    request: dict[str, Any]
    """JSON, with the `message` that lists show, and a `budget` if there is one."""
    config: str
    """Everything else that decides what the run does, as canonical JSON."""
    body: Body[R]
    files: Mapping[str, bytes] = field(default_factory=dict)
    """The bytes of the files that the request names, by hash."""
    run_id: str | None = None
    """For a caller that must find the run again after a crash. Default: a new one."""

    def record(self, store: Store, kind: str) -> RunRecord:
        check_id("tenant_id", self.tenant_id)
        check_id("session_id", self.session_id)
        whose, key = (self.tenant_id, self.session_id), _hash(self.config)
        return lifecycle.new_record(store, kind, *whose, key, self.request, self.run_id)


class Runner(Protocol[R_co]):
    """What the engine and the workers need to know of one kind of run. The functions below
    that take a runner are awaited on the engine's loop."""

    @property
    def kind(self) -> str: ...

    @property
    def database(self) -> Database: ...

    def daily_budget(self, tenant_id: str) -> Budget | None: ...

    def result_of(self, record: RunRecord, attempt: AttemptOptions) -> R_co:
        """The result that a run has stored."""
        ...

    async def check_edits(self, record: RunRecord, call: Entry, arguments: dict[str, Any]) -> None:
        """Raise UsageError if the call's tool would not take these arguments."""
        ...

    async def restore(
        self, record: RunRecord, decision: Decision | None, attempt: AttemptOptions
    ) -> Body[R_co]:
        """The body of a stored run, on the configuration that it began with. If this raises,
        the run stays as it was."""
        ...


async def start(runner: Runner[R], new: NewRun[R], attempt: AttemptOptions) -> R:
    check_timeout(attempt.timeout)
    check_depth()
    store = Store.of(runner.database)
    async with before_the_run(None, attempt):
        await store.admit()
    record = new.record(store, runner.kind)
    run = prepare_attempt(runner, store, record, attempt)
    run.files.hold(new.files)
    return await run.execute(partial(new.body, run), new.config)


async def resume(
    runner: Runner[R],
    run_id: str,
    tenant_id: str | None,
    decision: Decision | None,
    attempt: AttemptOptions,
) -> R:
    check_timeout(attempt.timeout)
    check_budget(attempt.budget)
    check_depth()
    store = Store.of(runner.database)
    async with before_the_run(run_id, attempt):
        await store.admit()
        record = await find(runner, run_id, tenant_id)
        _raise_budget(record, attempt)
        if decision and decision.arguments:
            calls = await store.read(lambda c: read_entries(c, run_id, "tool"))
            for call in calls_to_edit(decision, record, calls):
                await runner.check_edits(record, call, call.arguments | decision.arguments)
        queued = await lifecycle.is_queued(runner.database, run_id)
    if queued:
        record = await _resume_on_workers(runner, record, decision, attempt)
        return runner.result_of(record, attempt)
    async with before_the_run(run_id, attempt):
        body = await runner.restore(record, decision, attempt)
        past = await lifecycle.claim_run(store, record, decision)
    if past is None:
        return runner.result_of(record, attempt)
    run = prepare_attempt(runner, store, record, attempt, past)
    return await run.execute(partial(body, run))


@asynccontextmanager
async def before_the_run(run_id: str | None, attempt: AttemptOptions) -> AsyncIterator[None]:
    """Apply the deadline, and put the run's id on errors, while there is no `Run` yet."""
    try:
        async with asyncio.timeout(attempt.time_left):
            yield
    except (CrewyardError, TimeoutError) as cause:
        error = cause if isinstance(cause, CrewyardError) else attempt.timed_out()
        error.run_id = None if isinstance(error, RunNotFoundError) else run_id
        raise error from None


async def _resume_on_workers(
    runner: Runner[R], record: RunRecord, decision: Decision | None, attempt: AttemptOptions
) -> RunRecord:
    store = Store.of(runner.database)
    async with before_the_run(record.id, attempt):
        terms = await store.queues(), record, decision, runner.daily_budget(record.tenant_id)
        requeue = partial(lifecycle.requeue, *terms)
        if error := await store.write(requeue, durable=True, key=record.id):
            raise error
    return await wait_for_result(runner.database, record.id, None, attempt)


async def find(runner: Runner[R], run_id: str, tenant_id: str | None) -> RunRecord:
    record = await lifecycle.find(runner.database, run_id, tenant_id)
    if record.kind != runner.kind:
        raise UsageError(f"Run {run_id} is a {record.kind} run, not a {runner.kind} run.")
    return record


def prepare_attempt(
    runner: Runner[R],
    store: Store,
    record: RunRecord,
    attempt: AttemptOptions,
    past: list[Entry] | None = None,
) -> Run:
    store.apply_retention()
    daily = attempt.daily_budget or runner.daily_budget(record.tenant_id)
    limited = replace(attempt, budget=_budget_in(record), daily_budget=daily)
    return Run(store, record, bound(limited, record.tenant_id), past or ())


def _raise_budget(record: RunRecord, attempt: AttemptOptions) -> None:
    budget = overlaid(_budget_in(record), attempt.budget)
    record.request["budget"] = budget and budget.model_dump()


def _budget_in(record: RunRecord) -> Budget | None:
    stored = record.request.get("budget")
    return stored and Budget.model_validate(stored)


class EventStream:
    """A run's events, for a consumer on any loop.

    The run starts when the first event is asked for. Leaving the `async for` cancels it, even
    while a variable still holds the stream, which a bare async generator would not do.
    """

    def __init__(self, begin: Begin, attempt: AttemptOptions) -> None:
        self._events = _events(begin, attempt)

    async def __aiter__(self) -> AsyncIterator[Event]:
        async with contextlib.aclosing(self._events):
            async for event in self._events:
                yield event

    async def __anext__(self) -> Event:
        return await anext(self._events)

    async def aclose(self) -> None:
        await self._events.aclose()


async def _events(begin: Begin, attempt: AttemptOptions) -> AsyncGenerator[Event, None]:
    loop, events = asyncio.get_running_loop(), asyncio.Queue[Event | None]()

    def relay(event: Event | None) -> None:
        with contextlib.suppress(RuntimeError):  # the consumer's loop has closed
            loop.call_soon_threadsafe(events.put_nowait, event)

    attempt = replace(attempt, caller_loop=loop, listeners=[relay], streaming=True)
    running = engine_loop.submit(begin(attempt))
    running.add_done_callback(lambda _: relay(None))
    try:
        while event := await events.get():
            yield event
        result = running.result()
        yield Event("result", result.run_id, status=result.status, result=result)
    finally:
        running.cancel()
