"""The crew as a kind of run: what `create_crew` worked out, and how a run begins or is restored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sqlalchemy import Connection

from ...config.catalog import LLMCatalog
from ...config.settings import DEFAULT_TENANT, Settings
from ...db.database import Database
from ...db.records import PAUSED, RunRecord
from ...db.runs import list_runs, paused_config_hashes, read_config
from ...engine import queue, runner
from ...engine.approvals import Decision
from ...engine.budget import Budget, overlaid
from ...engine.checks import check_budget, check_id
from ...engine.loop import in_pool
from ...engine.run import AttemptOptions, Run
from ...engine.runner import Body, NewRun
from ...engine.store import Store
from ...errors import UsageError
from ...knowledge.routing import Routing
from ...scenarios.loader import list_scenarios
from ...tools.tool import Tool
from .assembly import listed_tools, model_finder
from .crew_run import CrewRun
from .documents import named_knowledge, scenario_knowledge
from .request import RunOptions, make_request
from .resolved import ResolvedCrew, missing_tool, require_known_format, restore_crew
from .result import RunResult

KIND = "crew"
MAX_LISTED = 10_000

_MAX_RESTORED = 100


@dataclass(frozen=True)
class BaseRunner(ABC):
    """What stands behind a `Crew`. Its async methods are awaited on the engine's loop."""

    settings: Settings
    database: Database
    budget: Budget | None
    daily_budgets: Budget | Mapping[str, Budget] | None
    kind: str = field(default=KIND, kw_only=True)
    result_type = RunResult

    @abstractmethod
    def prepare(self, options: RunOptions) -> NewRun[RunResult]:
        """Check a caller's arguments, before anything is stored or spent."""

    @abstractmethod
    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[RunResult]: ...

    @abstractmethod
    def owns(self, stored: Mapping[str, Any]) -> bool:
        """Whether it may resume the runs that have this stored configuration."""

    def daily_budget(self, tenant_id: str) -> Budget | None:
        own = self.daily_budgets
        return own.get(tenant_id) or own.get("*") if isinstance(own, Mapping) else own

    async def start(self, options: RunOptions, attempt: AttemptOptions) -> RunResult:
        return await runner.start(self, self.prepare(options), attempt)

    async def submit(
        self, options: RunOptions, timeout: float | None, key: str | None, streaming: bool = False
    ) -> str:
        new, name = self.prepare(options), self.settings.queue_name
        return await queue.submit(
            self, new, name, timeout=timeout, idempotency_key=key, streaming=streaming
        )

    async def paused(self, tenant_id: str | None, limit: int) -> list[RunResult]:
        check_id("tenant_id", tenant_id)
        if not (isinstance(limit, int) and 0 < limit <= MAX_LISTED):
            raise UsageError(f"limit must be a whole number from 1 to {MAX_LISTED:,}.")

        def read(connection: Connection) -> list[RunRecord]:
            hashes = paused_config_hashes(connection, self.kind)
            own = [key for key in hashes if self.owns(read_config(connection, key))]
            return list_runs(connection, limit, tenant_id=tenant_id, statuses=PAUSED, configs=own)

        found = await Store.of(self.database).read(read)
        return [RunResult.model_validate(record.result) for record in found]


@dataclass(frozen=True)
class CrewRunner(BaseRunner):
    """For a crew from YAML."""

    catalog: LLMCatalog
    by_tenant: Mapping[str | None, ResolvedCrew]
    """The key None is for every tenant that has no user agent of its own."""
    _restored: dict[str, ResolvedCrew] = field(default_factory=dict, init=False)

    def resolved(self, tenant_id: str | None) -> ResolvedCrew:
        return self.by_tenant.get(tenant_id) or self.by_tenant[None]

    def owns(self, stored: Mapping[str, Any]) -> bool:
        return "project" not in stored

    def daily_budget(self, tenant_id: str) -> Budget | None:
        own = super().daily_budget(tenant_id)
        return overlaid(self.resolved(tenant_id).template.workflow.daily_budget, own)

    def prepare(self, options: RunOptions) -> NewRun[RunResult]:
        check_id("tenant_id", options.tenant_id)
        tenant = options.tenant_id or DEFAULT_TENANT
        crew = self.resolved(tenant)
        crew.thinker.strictness(tenant, options.risk_profile)  # refuses an unknown profile
        request = make_request(crew.template, options, crew.scenario)
        budget = overlaid(overlaid(crew.template.workflow.budget, self.budget), options.budget)
        stored = request.model_copy(update={"budget": budget}).model_dump(mode="json")
        return NewRun(tenant, options.session_id, stored, crew.json, partial(_run, crew))

    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[RunResult]:
        crew = await self.resolved_for(record)
        if decision and decision.approve and record.status == "awaiting_approval":
            for call in RunResult.model_validate(record.result).tool_calls:
                if call.is_pending and call.name in crew.absent_tools:
                    raise missing_tool(call.name)
        return partial(_run, crew)

    async def resolved_for(self, record: RunRecord) -> ResolvedCrew:
        """The crew that a stored run began with, whatever its scenario or user agent."""
        current, key = self.resolved(record.tenant_id), record.config_hash
        if current.hash == key:
            return current
        if (crew := self._restored.get(key)) is None:
            stored = await Store.of(self.database).read(lambda c: read_config(c, key))
            if not self.owns(stored):
                raise not_this_crews(record, stored)
            crew = await in_pool("restore", partial(self._restore, stored, current.tools))
            if len(self._restored) >= _MAX_RESTORED:
                self._restored.clear()
            self._restored[key] = crew
        return crew

    def _restore(self, stored: Mapping[str, Any], tools: Mapping[str, Tool]) -> ResolvedCrew:
        require_known_format(stored)
        current = self.resolved(None)
        tools = {**tools, **listed_tools(current.template, stored["tools"].keys() - tools.keys())}
        model_named = model_finder(self.catalog, current.models.values())
        knowledge_named = partial(self._knowledge, stored["scenario"])
        return restore_crew(stored, model_named, tools, knowledge_named, current.thinker)

    def _knowledge(self, scenario_id: str | None, stored: Mapping[str, Any]) -> Any:
        collection, tenant_id = stored["collection"], stored["tenant_id"]
        found = self.resolved(None).knowledge
        if not found or (found.collection, found.tenant_id) != (collection, tenant_id):
            if stored["elsewhere"]:
                raise UsageError(
                    f'The run needs the collection "{collection}", which is in another database. '
                    "Name the crew that has it with --app module:crew."
                )
            found = named_knowledge(collection, tenant_id, self.settings)
            for scenario in list_scenarios(self.settings.config_dir) if scenario_id else ():
                if (scenario.id, scenario.collection) == (scenario_id, collection):
                    found = scenario_knowledge(scenario, tenant_id, self.settings, fill=False)
        from ...knowledge.store import with_routing

        return with_routing(found, Routing.model_validate_json(stored["routing"]))


def check_budgets(budget: object, daily_budget: object) -> None:
    daily = daily_budget.values() if isinstance(daily_budget, Mapping) else [daily_budget]
    for each in (budget, *daily):
        check_budget(each)


def not_this_crews(record: RunRecord, stored: Mapping[str, Any]) -> UsageError:
    if (name := stored.get("project")) is None:
        return UsageError(f"Run {record.id} is of a crew from create_crew(). Resume it with that.")
    return UsageError(
        f'Run {record.id} is of the durable app "{name}". Resume it with that app, or name it with '
        f'--app module:app. If its function has been renamed, give durable() name="{name}".'
    )


async def _run(crew: ResolvedCrew, run: Run) -> RunResult:
    if crew.template.uses_crewai_executor:
        from .durable.yaml_run import YamlRun

        return await YamlRun(run, crew).execute()
    return await CrewRun(run, crew).execute()
