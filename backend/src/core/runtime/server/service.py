"""What every route shares."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Depends, Request

from ...agent.crewai.crew import runner_of
from ...agent.crewai.runs import KIND
from ...db.queue_schema import queues_of
from ...db.records import RunRecord
from ...engine.runner import Runner
from ...errors import ScenarioNotFound, UsageError
from ..runners import Onlooker
from .library import Library
from .limits import RateLimit
from .metrics import Metrics


class Service(Library):
    """The library, with each tenant's limits and figures."""

    def __init__(self, *arguments: Any, on_workers: bool = False, **named: Any) -> None:
        super().__init__(*arguments, **named)
        self.on_workers = on_workers
        if on_workers:
            queues_of(self.database)  # refuses now what every request would
        self.rate = RateLimit(self.settings.requests_per_minute)
        self.metrics = Metrics()
        self.door = ThreadPoolExecutor(4, "crewyard-door")
        """For key checks and health probes, which must not queue behind searches."""

    def onlooker(self, record: RunRecord) -> Runner[Any]:
        """A coding turn is not served: it works on its user's own files."""
        if record.kind not in (KIND, "search"):
            raise UsageError(f"Run {record.id} is a {record.kind} run, which is not served here.")
        return Onlooker(record.kind, self.database)

    async def runner(self, record: RunRecord) -> Runner[Any]:
        """To resume a stored run, which has its own copy of a scenario that has been removed."""
        if self.onlooker(record).kind != KIND:
            return await self.blocking(self.application, record.kind)
        try:
            return runner_of(await self.crew(record.scenario))
        except ScenarioNotFound:
            return runner_of(await self.crew(None))


async def _service(request: Request) -> Service:
    return request.app.state.service


ServiceDep = Annotated[Service, Depends(_service)]
