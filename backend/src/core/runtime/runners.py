"""The runner for a stored run of any kind."""

import asyncio
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ..agent.crewai.crew import Crew, runner_of
from ..agent.crewai.durable.entry_point import EXEC, EntryPoint, exec_runner
from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.edited_calls import check_edited_call
from ..agent.crewai.result import stored_result
from ..agent.crewai.runner import KIND as CREW
from ..agent.crewai.runner import CrewRunner
from ..config.initial.init_data import open_database
from ..config.settings import Settings
from ..db.database import Database
from ..db.records import ANSWERED, Entry, RunRecord
from ..db.run_lists import list_runs
from ..db.runs import read_config
from ..engine.approvals import Decision
from ..engine.loop import in_pool
from ..engine.run import AttemptOptions
from ..engine.runner import Body, Runner
from ..engine.store import Store
from ..errors import UsageError

_LOOKED_AT = 200


def application_runner(kind: str, settings: Settings, model: Any = None) -> Runner[Any]:
    """For every kind but the crew's. It blocks."""
    return _application(kind)[0](settings, model)


def _application(kind: str) -> tuple[Callable[[Settings, Any], Runner[Any]], type[Any]]:
    """Its runner, and the type of its result."""
    if kind == "search":
        from ..search.runner import SearchRunner

        return SearchRunner, SearchRunner.result_type
    if kind == "coding":
        from ..coding.runner import CodingRunner

        return CodingRunner, CodingRunner.result_type
    raise UsageError(f'This version of Crewyard has no runs of the kind "{kind}". Upgrade it.')


def runner_for_exec_run(
    record: RunRecord, settings: Settings, target: str | None, output_to_stderr: bool
) -> ProjectRunner:
    """The project that `crewyard exec` ran, or else `target` in the working folder."""
    with open_database(settings).read() as connection:
        stored = read_config(connection, record.config_hash)
    entry = EntryPoint(target, Path.cwd()) if target else EntryPoint.remembered(stored, settings)
    if entry is None:
        raise UsageError(
            f"Run {record.id} began on another machine, or with another CREWYARD_HOME. Go to the "
            f"project's folder, and name its entry point with --exec. It was: {stored['project']}"
        )
    return exec_runner(entry, settings, output_to_stderr=output_to_stderr, name=stored["project"])


def entry_point_last_run_here(settings: Settings) -> str | None:
    """None if a crew has been run since, or `crewyard exec` has not been run in this folder."""
    with open_database(settings).read() as connection:
        for record in list_runs(connection, _LOOKED_AT, statuses=ANSWERED):
            if record.kind == CREW:
                return None
            if record.kind == EXEC:
                entry = EntryPoint.remembered(read_config(connection, record.config_hash), settings)
                if entry and entry.folder == Path.cwd():
                    return entry.target
    return None


@dataclass(frozen=True)
class FollowOnlyRunner:
    """Enough to wait for a run, or to send it back to the workers: no model, key or tool."""

    kind: str
    database: Database

    def result_of(self, record: RunRecord, attempt: AttemptOptions) -> Any:
        if self.kind in (CREW, EXEC):
            return stored_result(record)
        return _application(self.kind)[1].model_validate(record.result)

    async def check_edits(self, record: RunRecord, call: Entry, arguments: dict[str, Any]) -> None:
        await check_edited_call(self.database, record, call, arguments)

    def daily_budget(self, tenant_id: str) -> None:
        return None

    async def restore(
        self, record: RunRecord, decision: Decision | None, attempt: AttemptOptions
    ) -> Body[Any]:
        raise UsageError(f"Run {record.id} was never queued, so no worker will take it.")


def _require_one_meaning(crews: Sequence[CrewRunner]) -> None:
    """A stored run names its tools, and not its crew."""
    meanings: dict[str, object] = {}
    for resolved in (crew.base for crew in crews):
        for name, tool in resolved.tools.items():
            listed = resolved.template.origins.get(f"tools.{name}")
            code = tool.function if name in resolved.passed else listed and listed.file
            if meanings.setdefault(name, (code, tool.approval)) != (code, tool.approval):
                raise UsageError(
                    f'Two of the crews have different tools named "{name}". Rename one, or give '
                    "each crew its own CREWYARD_QUEUE_NAME and workers."
                )


class Runners:
    """A worker's: the host's crews, and the applications as their runs first arrive."""

    def __init__(self, crews: Sequence[Crew]) -> None:
        self._all = [runner_of(crew) for crew in crews]
        self._crews = [each for each in self._all if isinstance(each, CrewRunner)]
        self._applications: dict[str, Runner[Any]] = {}
        self._building = asyncio.Lock()
        self.crew_runner = self._all[0]
        if any(each.database is not self.crew_runner.database for each in self._all):
            raise UsageError("The crews of one worker must have the same database.")
        _require_one_meaning(self._crews)
        names = [each.name for each in self._all if isinstance(each, ProjectRunner)]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise UsageError(f'Two durable apps are named "{twice}". Give each its own name=.')

    async def find(self, record: RunRecord) -> Runner[Any]:
        if record.kind == CREW:
            return await self._crew_for(record)
        async with self._building:
            if record.kind not in self._applications:
                # A run names its own models. This one spares the worker a default that it may lack.
                model = next(
                    (c.model or m.name for c in self._crews for m in c.base.models.values()), None
                )
                make = partial(application_runner, record.kind, self.crew_runner.settings, model)
                self._applications[record.kind] = await in_pool("restore", make)
        return self._applications[record.kind]

    async def _crew_for(self, record: RunRecord) -> Runner[Any]:
        """The first of those that lack the fewest of the run's tools and guardrails."""
        store, lacks = Store.of(self.crew_runner.database), []
        if len(self._crews) < len(self._all):
            stored = await store.read(lambda c: read_config(c, record.config_hash))
            if "project" in stored or not self._crews:
                # One that does not own the run says why it cannot take it.
                return next((each for each in self._all if each.owns(stored)), self.crew_runner)
        # Crews with the same tools may differ in their deps and guardrails.
        if own := next((c for c in self._crews if c.base.hash == record.config_hash), None):
            return own
        for crew in self._crews:
            try:
                resolved = await crew.resolved_for(record)
                unguarded = set(resolved.guarded) - set(crew.host.guarded)
                lacks.append(len(resolved.absent_tools) + len(unguarded))
            except UsageError:
                lacks.append(math.inf)
            if lacks[-1] == 0:
                break
        return self._crews[lacks.index(min(lacks))]
