"""A run that a request asks for, under its tenant's limit and in its tenant's figures."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ...agent.crewai.result import RunResult
from ...engine.events import Event
from ...errors import RunCancelledError
from .public import public_result
from .records import record_of
from .refusals import too_many
from .service import Service


@dataclass
class Job:
    service: Service
    tenant_id: str
    scenario: str | None
    arguments: dict[str, Any]
    """For `Crew.arun`, or, with a `run_id`, for `Crew.aresume`."""
    _status: str = "failed"

    @classmethod
    async def resuming(cls, service: Service, tenant_id: str, run_id: str, **more: Any) -> "Job":
        record = await service.blocking(record_of, service.database, run_id, tenant_id)
        return cls(service, tenant_id, record.request.get("scenario"), {"run_id": run_id, **more})

    async def result(self) -> RunResult:
        crew = await self.service.crew(self.scenario)
        go = crew.aresume if "run_id" in self.arguments else crew.arun
        with self._counted():
            return self._ended(await go(tenant_id=self.tenant_id, **self.arguments))

    async def events(self) -> AsyncGenerator[Event, None]:
        crew = await self.service.crew(self.scenario)
        go: Any = crew.stream_resume if "run_id" in self.arguments else crew.stream
        with self._counted():
            async with aclosing(go(tenant_id=self.tenant_id, **self.arguments)) as events:
                async for event in events:
                    last = event.type == "result"
                    yield replace(event, result=self._ended(event.result)) if last else event

    def _ended(self, result: RunResult) -> RunResult:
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
            metrics.ended(self.tenant_id, self.scenario, self._status, time.monotonic() - started)
