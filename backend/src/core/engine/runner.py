"""Start and resume a run of any kind. Everything here is awaited on the engine's loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from ..config.hashing import digest
from ..db.database import Database
from ..db.records import Entry, RunRecord
from ..errors import CrewyardError, RunNotFoundError, UsageError
from . import handover, lifecycle
from .budget import Budget, overlaid
from .checks import check_budget, check_id, check_timeout
from .decisions import Decision
from .following import until_settled
from .run import Attempt, Run
from .store import Store

R = TypeVar("R", bound=BaseModel)
R_co = TypeVar("R_co", bound=BaseModel, covariant=True)

Body = Callable[[Run], Awaitable[R]]
"""Given the same journal, it makes the same calls."""

_hash = lru_cache(maxsize=64)(digest)


@dataclass(frozen=True, slots=True)
class Order(Generic[R]):
    """A new run that has been asked for and checked."""

    tenant_id: str
    session_id: str | None
    request: dict[str, Any]
    """JSON, with the `message` that lists show, and a `budget` if there is one."""
    config: str
    """Everything else that decides what the run does, as canonical JSON."""
    body: Body[R]

    def record(self, store: Store, kind: str) -> RunRecord:
        check_id("tenant_id", self.tenant_id)
        check_id("session_id", self.session_id)
        return lifecycle.new_record(
            store, kind, self.tenant_id, self.session_id, _hash(self.config), self.request
        )


class Runner(Protocol[R_co]):
    """What the engine and the workers need to know of one kind of run."""

    @property
    def kind(self) -> str: ...

    @property
    def result_type(self) -> type[R_co]: ...

    @property
    def database(self) -> Database: ...

    def daily_budget(self, tenant_id: str) -> Budget | None: ...

    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[R_co]:
        """The body of a stored run, on the configuration that it began with. If this raises,
        the run stays as it was."""
        ...


async def start(runner: Runner[R], order: Order[R], attempt: Attempt) -> R:
    check_timeout(attempt.timeout)
    store = Store.of(runner.database)
    record = order.record(store, runner.kind)
    run = new_run(runner, store, record, attempt)
    return await run.execute(partial(order.body, run), order.config)


async def resume(
    runner: Runner[R],
    run_id: str,
    tenant_id: str | None,
    decision: Decision | None,
    attempt: Attempt,
) -> R:
    check_timeout(attempt.timeout)
    check_budget(attempt.budget)
    store = Store.of(runner.database)
    async with _taking_up(run_id, attempt):
        record = await find(runner, run_id, tenant_id)
        _raise_budget(record, attempt)
        queued = await lifecycle.is_queued(runner.database, run_id)
    if queued:
        record = await _resume_on_workers(runner, record, decision, attempt)
        return runner.result_type.model_validate(record.result)
    async with _taking_up(run_id, attempt):
        body = await runner.restore(record, decision)
        past = await lifecycle.take_up(store, record, decision)
    if past is None:
        return runner.result_type.model_validate(record.result)
    run = new_run(runner, store, record, attempt, past)
    return await run.execute(partial(body, run))


@asynccontextmanager
async def _taking_up(run_id: str, attempt: Attempt) -> AsyncIterator[None]:
    """The deadline holds, and errors name the run, before there is a `Run` to see to either."""
    try:
        async with asyncio.timeout(attempt.time_left):
            yield
    except (CrewyardError, TimeoutError) as cause:
        error = cause if isinstance(cause, CrewyardError) else attempt.timed_out()
        error.run_id = None if isinstance(error, RunNotFoundError) else run_id
        raise error from None


async def _resume_on_workers(
    runner: Runner[R], record: RunRecord, decision: Decision | None, attempt: Attempt
) -> RunRecord:
    store = Store.of(runner.database)
    terms = await store.queues(), record, decision, runner.daily_budget(record.tenant_id)
    if error := await store.write(lambda c: handover.go_on(c, *terms), durable=True):
        error.run_id = record.id
        raise error
    return await until_settled(runner.database, record.id, None, attempt)


async def find(runner: Runner[R], run_id: str, tenant_id: str | None) -> RunRecord:
    record = await lifecycle.find(runner.database, run_id, tenant_id)
    if record.kind != runner.kind:
        raise UsageError(f"Run {run_id} is a {record.kind} run, not a {runner.kind} run.")
    return record


def new_run(
    runner: Runner[R],
    store: Store,
    record: RunRecord,
    attempt: Attempt,
    past: list[Entry] | None = None,
) -> Run:
    daily = attempt.daily_budget or runner.daily_budget(record.tenant_id)
    limited = replace(attempt, budget=_budget_in(record), daily_budget=daily)
    return Run(store, record, limited, past or ())


def _raise_budget(record: RunRecord, attempt: Attempt) -> None:
    budget = overlaid(_budget_in(record), attempt.budget)
    record.request["budget"] = budget and budget.model_dump()


def _budget_in(record: RunRecord) -> Budget | None:
    stored = record.request.get("budget")
    return stored and Budget.model_validate(stored)
