"""The runner for a stored run of any kind."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..agent.crewai.crew import Crew, runner_of
from ..agent.crewai.result import RunResult
from ..agent.crewai.runs import KIND as CREW
from ..config.settings import Settings
from ..db.database import Database
from ..db.records import RunRecord
from ..engine.decisions import Decision
from ..engine.runner import Body, Runner
from ..engine.threads import in_pool
from ..errors import UsageError


def application_runner(kind: str, settings: Settings, model: Any = None) -> Runner[Any]:
    """For every kind but the crew's. It blocks."""
    return _application(kind)[0](settings, model)


def _application(kind: str) -> tuple[Callable[[Settings, Any], Runner[Any]], type[Any]]:
    """Its runner, and the type of its result."""
    if kind == "search":
        from ..search.application.runner import SearchRunner

        return SearchRunner, SearchRunner.result_type
    if kind == "coding":
        from ..coding.runner import CodingRunner

        return CodingRunner, CodingRunner.result_type
    raise UsageError(f'This version of Crewyard has no runs of the kind "{kind}". Upgrade it.')


@dataclass(frozen=True)
class Onlooker:
    """Enough to wait for a run, or to send it back to the workers: no model, key or tool."""

    kind: str
    database: Database

    @property
    def result_type(self) -> type[Any]:
        return RunResult if self.kind == CREW else _application(self.kind)[1]

    def daily_budget(self, tenant_id: str) -> None:
        return None

    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[Any]:
        raise UsageError(f"Run {record.id} was never queued, so no worker will take it.")


class Runners:
    """A worker's: the host's crews, and the applications as their runs first arrive."""

    def __init__(self, crews: Sequence[Crew]) -> None:
        self._crews = [runner_of(crew) for crew in crews]
        self._applications: dict[str, Runner[Any]] = {}
        self._building = asyncio.Lock()
        self.setup = self._crews[0].setup
        if any(each.database is not self.setup.database for each in self._crews):
            raise UsageError("The crews of one worker must have the same database.")

    async def find(self, record: RunRecord) -> Runner[Any]:
        if record.kind == CREW:
            return await self._crew_for(record)
        async with self._building:
            if record.kind not in self._applications:
                # A run names its own models. This one spares the worker a default that it may lack.
                model = next(iter(self.setup.blueprint(None).models.values()))
                make = partial(application_runner, record.kind, self.setup.settings, model)
                self._applications[record.kind] = await in_pool("restore", make)
        return self._applications[record.kind]

    async def _crew_for(self, record: RunRecord) -> Runner[Any]:
        """The crew that the run began on, or else the first of those that lack the fewest tools."""
        for crew in self._crews:
            if crew.setup.blueprint(record.tenant_id).hash == record.config_hash:
                return crew
        lacks = [len((await crew.blueprint_of(record)).absent_tools) for crew in self._crews]
        return self._crews[lacks.index(min(lacks))]
