"""Starts, resumes or follows a run for a request, within its tenant's limits and metrics."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import AbstractContextManager, aclosing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from pydantic import BaseModel
from sqlalchemy import Connection

from ...db.queue import count_queued, run_with_key
from ...engine import lifecycle, queue, runner
from ...engine.approvals import Decision
from ...engine.events import Event
from ...engine.loop import engine_loop
from ...engine.run import AttemptOptions
from ...engine.runner import Begin, EventStream, NewRun, Runner
from ...engine.store import Store
from ...errors import RunCancelledError
from .errors import public_result, too_many
from .service import Service


class Queued(BaseModel):
    run_id: str
    status: str
    """`queued`, or how far the run that has this idempotency key has come."""


@dataclass
class Job:
    service: Service
    tenant_id: str
    scenario: str | None
    begin: Begin
    timeout: float | None = None
    _status: str = "failed"

    @classmethod
    def for_new_run(
        cls,
        service: Service,
        kind_runner: Runner[Any],
        new_run: NewRun[Any],
        timeout: float | None = None,
    ) -> Self:
        """A new run: in this process, or on the workers if the server queues every run."""
        if service.on_workers:
            begin = partial(
                queue.start_on_workers, kind_runner, new_run, service.settings.queue_name
            )
        else:
            begin = partial(runner.start, kind_runner, new_run)
        return cls(service, new_run.tenant_id, new_run.request.get("scenario"), begin, timeout)

    @classmethod
    async def for_resume(
        cls,
        service: Service,
        tenant_id: str,
        run_id: str,
        decision: Decision | None,
        timeout: float | None = None,
    ) -> Self:
        record = await engine_loop.call(lifecycle.find(service.database, run_id, tenant_id))
        begin = partial(runner.resume, await service.runner(record), run_id, tenant_id, decision)
        return cls(service, tenant_id, record.scenario, begin, timeout)

    @classmethod
    async def for_following(
        cls, service: Service, tenant_id: str, run_id: str, timeout: float | None = None
    ) -> "Job":
        record = await engine_loop.call(lifecycle.find(service.database, run_id, tenant_id))
        follow = partial(queue.follow, service.follower(record), run_id, tenant_id)

        async def begin(attempt: AttemptOptions) -> Any:
            # A worker's events come through the database.
            is_queued = await lifecycle.is_queued(service.database, run_id)
            with service.detached.listening(run_id, () if is_queued else attempt.listeners):
                return await follow(attempt)

        return _FollowingJob(service, tenant_id, record.scenario, begin, timeout)

    def detached(self) -> "Job":
        """The same, but its run goes on if the client leaves, and keeps its slot meanwhile."""

        async def whole(attempt: AttemptOptions) -> Any:
            with self._counted():
                return self._ended(await self.begin(attempt))

        begin = partial(self.service.detached.run, whole)
        return _DetachedJob(self.service, self.tenant_id, self.scenario, begin, self.timeout)

    async def result(self) -> Any:
        attempt = AttemptOptions(self.timeout, caller_loop=asyncio.get_running_loop())
        with self._counted():
            return self._ended(await engine_loop.call(self.begin(attempt)))

    async def events(self) -> AsyncGenerator[Event, None]:
        with self._counted():
            async with aclosing(EventStream(self.begin, AttemptOptions(self.timeout))) as events:
                async for event in events:
                    last = event.type == "result"
                    yield replace(event, result=self._ended(event.result)) if last else event

    def _ended(self, result: Any) -> Any:
        self._status = result.status
        return public_result(result)

    def _counted(self) -> AbstractContextManager[None]:
        return self._holding_a_slot()

    @contextmanager
    def _holding_a_slot(self) -> Iterator[None]:
        metrics, limit = self.service.metrics, self.service.settings.max_concurrent_runs
        if not metrics.acquire_slot(self.tenant_id, limit):
            raise too_many(f"{limit:,} runs at once", 1)
        started = time.monotonic()
        try:
            yield
        except (asyncio.CancelledError, GeneratorExit, RunCancelledError):
            self._status = "cancelled" if self._status == "failed" else self._status
            raise
        finally:
            self._count(time.monotonic() - started)

    def _count(self, seconds: float) -> None:
        self.service.metrics.record_run(self.tenant_id, self.scenario, self._status, seconds)


class _DetachedJob(Job):
    def _counted(self) -> AbstractContextManager[None]:
        return nullcontext()


class _FollowingJob(Job):
    """Follows another's run. It counts against the concurrency limit, but not as a run."""

    def _count(self, seconds: float) -> None:
        self.service.metrics.release_slot(self.tenant_id)


async def enqueue(
    service: Service,
    kind_runner: Runner[Any],
    new_run: NewRun[Any],
    timeout: float | None,
    idempotency_key: str | None,
    streaming: bool,
) -> Queued:
    """Queue a run for the workers. It continues after the request has ended."""
    settings, database = service.settings, service.database

    def has_room(connection: Connection) -> bool:
        if run_with_key(connection, new_run.tenant_id, settings.queue_name, idempotency_key):
            return True
        return count_queued(connection, new_run.tenant_id) < settings.max_queued_runs

    async def submit() -> Queued:
        if not await Store.of(database).read(has_room):
            raise too_many(f"{settings.max_queued_runs:,} queued runs", 10)
        terms = {"timeout": timeout, "idempotency_key": idempotency_key}
        run_id = await queue.submit(
            kind_runner, new_run, settings.queue_name, streaming=streaming, **terms
        )
        record = await lifecycle.find(database, run_id, new_run.tenant_id)
        return Queued(run_id=run_id, status=record.status)

    return await engine_loop.call(submit())
