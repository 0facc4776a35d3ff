"""A run that a request asks for, under its tenant's limit and in its tenant's figures."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from pydantic import BaseModel
from sqlalchemy import Connection

from ...agent.crewai.crew import runner_of
from ...agent.crewai.request import RunOptions
from ...db.queue import count_queued, run_with_key
from ...engine import lifecycle, queue, runner
from ...engine.approvals import Decision
from ...engine.events import Event
from ...engine.loop import engine_loop
from ...engine.run import AttemptOptions
from ...engine.runner import Begin, EventStream, NewRun, Runner
from ...engine.store import Store
from ...errors import RunCancelledError
from .errors import public_result
from .limits import too_many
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
    def starting(
        cls, service: Service, kind: Runner[Any], order: NewRun[Any], timeout: float | None = None
    ) -> Self:
        """Here, or on the workers if the server leaves every run to them."""
        if service.on_workers:
            begin = partial(queue.start_on_workers, kind, order, service.settings.queue_name)
        else:
            begin = partial(runner.start, kind, order)
        return cls(service, order.tenant_id, order.request.get("scenario"), begin, timeout)

    @classmethod
    async def asking(
        cls, service: Service, scenario: str | None, ask: RunOptions, timeout: float | None = None
    ) -> Self:
        crew = runner_of(await service.crew(scenario))
        return cls.starting(service, crew, crew.new_run(ask), timeout)

    @classmethod
    async def resuming(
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
    async def following(
        cls, service: Service, tenant_id: str, run_id: str, timeout: float | None = None
    ) -> "Job":
        record = await engine_loop.call(lifecycle.find(service.database, run_id, tenant_id))
        begin = partial(queue.follow, service.onlooker(record), run_id, tenant_id)
        return _Watching(service, tenant_id, record.scenario, begin, timeout)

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

    @contextmanager
    def _counted(self) -> Iterator[None]:
        metrics, limit = self.service.metrics, self.service.settings.max_concurrent_runs
        if not metrics.began(self.tenant_id, limit):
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
        self.service.metrics.ended(self.tenant_id, self.scenario, self._status, seconds)


class _Watching(Job):
    """It takes one of its tenant's places, but is no run of this server's."""

    def _count(self, seconds: float) -> None:
        self.service.metrics.left(self.tenant_id)


async def enqueue(
    service: Service,
    kind: Runner[Any],
    order: NewRun[Any],
    timeout: float | None,
    idempotency_key: str | None,
    streaming: bool,
) -> Queued:
    """The run outlives the request."""
    settings, database = service.settings, service.database

    def has_room(connection: Connection) -> bool:
        if run_with_key(connection, order.tenant_id, settings.queue_name, idempotency_key):
            return True
        return count_queued(connection, order.tenant_id) < settings.max_queued_runs

    async def submit() -> Queued:
        if not await Store.of(database).read(has_room):
            raise too_many(f"{settings.max_queued_runs:,} queued runs", 10)
        terms = {"timeout": timeout, "idempotency_key": idempotency_key}
        run_id = await queue.submit(kind, order, settings.queue_name, streaming=streaming, **terms)
        record = await lifecycle.find(database, run_id, order.tenant_id)
        return Queued(run_id=run_id, status=record.status)

    return await engine_loop.call(submit())
