"""What every route shares."""

from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

from fastapi import Depends, Request

from ...agent.crewai.crew import runner_of
from ...agent.crewai.runner import KIND
from ...db.database import Database
from ...db.queue_schema import queues_of
from ...db.records import RunRecord
from ...engine.history import RunReport, report_run, report_runs
from ...engine.lifecycle import require_run
from ...engine.runner import Runner
from ...errors import ScenarioNotFound, UsageError
from ..runners import FollowOnlyRunner
from .errors import public_report
from .limits import RateLimit
from .metrics import Metrics
from .registry import Registry


# MERGED from runtime.server.service: What every route shares.
class Service(Registry):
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
        return FollowOnlyRunner(record.kind, self.database)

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


# MERGED from runtime.server.records: A tenant's past runs, as a client sees them. Everything here blocks.
def record_of(database: Database, run_id: str, tenant_id: str) -> RunRecord:
    with database.read() as connection:
        return require_run(connection, run_id, tenant_id)


def read_run(library: Registry, run_id: str, tenant_id: str) -> RunReport:
    return public_report(report_run(library.database, run_id, tenant_id), library.settings)


def read_runs(
    library: Registry,
    tenant_id: str,
    limit: int,
    *,
    session_id: str | None = None,
    scenario: str | None = None,
    status: str | None = None,
) -> list[RunReport]:
    """Newest first."""
    filters = {"session_id": session_id, "scenario": scenario, "statuses": status and [status]}
    found = report_runs(library.database, limit, tenant_id=tenant_id, **filters)
    return [public_report(report, library.settings) for report in found]
