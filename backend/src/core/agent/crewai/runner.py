"""What `create_crew` worked out, for each run to draw on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...config.catalog import LLMCatalog
from ...config.settings import DEFAULT_TENANT, Settings
from ...db.database import Database
from ...db.records import RunRecord
from ...db.runs import list_runs, read_config
from ...engine import queue, runner
from ...engine.approvals import Decision
from ...engine.budget import Budget, overlaid
from ...engine.checks import check_id
from ...engine.loop import in_pool
from ...engine.run import AttemptOptions, Run
from ...engine.runner import Body, NewRun
from ...engine.store import Store
from ...errors import UsageError
from ...knowledge.routing import Routing
from ...llm.registry import resolve_model
from ...llm.types import ChatModel
from ...scenarios.loader import list_scenarios
from ...tools.tool import Tool
from .assembly import listed_tools
from .crew_run import CrewRun
from .documents import named_knowledge, scenario_knowledge
from .request import RunOptions, make_request
from .resolved import ResolvedCrew, missing_tool
from .result import RunResult


# MERGED from agent.crewai.setup: What `create_crew` worked out, for each run to draw on.
@dataclass(frozen=True)
class Setup:
    settings: Settings
    database: Database
    catalog: LLMCatalog
    blueprints: Mapping[str | None, ResolvedCrew]
    """By tenant; None for every tenant that has none of its own."""
    budget: Budget | None = None
    daily_budget: Budget | Mapping[str, Budget] | None = None

    def blueprint(self, tenant_id: str | None) -> ResolvedCrew:
        return self.blueprints.get(tenant_id) or self.blueprints[None]

    def budgets(self, tenant_id: str) -> tuple[Budget | None, Budget | None]:
        """For one run, and for the tenant's day."""
        workflow, daily = self.blueprint(tenant_id).template.workflow, self.daily_budget
        if isinstance(daily, Mapping):
            daily = daily.get(tenant_id) or daily.get("*")
        return overlaid(workflow.budget, self.budget), overlaid(workflow.daily_budget, daily)

    def restore(self, stored: Mapping[str, Any], tools: Mapping[str, Tool]) -> ResolvedCrew:
        """The blueprint that a past run began with, whatever its scenario or user agent."""
        current = self.blueprint(None)
        tools = {**tools, **listed_tools(current.template, stored["tools"].keys() - tools.keys())}

        def model_named(name: str) -> ChatModel:
            ours = (model for model in current.models.values() if model.name == name)
            return next(ours, None) or resolve_model(name, self.catalog)

        knowledge_named = partial(self._knowledge, stored["scenario"])
        return ResolvedCrew.from_json(stored, model_named, tools, knowledge_named, current.thinker)

    def _knowledge(self, scenario_id: str | None, stored: Mapping[str, Any]) -> Any:
        collection, tenant_id = stored["collection"], stored["tenant_id"]
        found = self.blueprint(None).knowledge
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
        from ...knowledge.store import under

        return under(found, Routing.model_validate_json(stored["routing"]))


# MERGED from agent.crewai.runs: The crew as a kind of run. Everything here is awaited on the engine's loop.
KIND = "crew"
MAX_LISTED = 10_000

_MAX_RESTORED = 100


@dataclass(frozen=True)
class CrewRunner:
    setup: Setup
    _restored: dict[str, ResolvedCrew] = field(default_factory=dict)
    kind = KIND
    result_type = RunResult

    @property
    def database(self) -> Database:
        return self.setup.database

    def daily_budget(self, tenant_id: str) -> Budget | None:
        return self.setup.budgets(tenant_id)[1]

    def order(self, ask: RunOptions) -> NewRun[RunResult]:
        check_id("tenant_id", ask.tenant_id)
        tenant = ask.tenant_id or DEFAULT_TENANT
        blueprint = self.setup.blueprint(tenant)
        blueprint.thinker.strictness(tenant, ask.risk_profile)  # refuses an unknown profile
        request = make_request(blueprint.template, ask, blueprint.scenario)
        budget = overlaid(self.setup.budgets(tenant)[0], ask.budget)
        asked = request.model_copy(update={"budget": budget}).model_dump(mode="json")
        return NewRun(tenant, ask.session_id, asked, blueprint.json, partial(_play, blueprint))

    async def start(self, ask: RunOptions, attempt: AttemptOptions) -> RunResult:
        return await runner.start(self, self.order(ask), attempt)

    async def submit(
        self, ask: RunOptions, timeout: float | None, key: str | None, streaming: bool = False
    ) -> str:
        order, name = self.order(ask), self.setup.settings.queue_name
        return await queue.submit(
            self, order, name, timeout=timeout, idempotency_key=key, streaming=streaming
        )

    async def paused(self, tenant_id: str | None, limit: int) -> list[RunResult]:
        check_id("tenant_id", tenant_id)
        if not (isinstance(limit, int) and 0 < limit <= MAX_LISTED):
            raise UsageError(f"limit must be a whole number from 1 to {MAX_LISTED:,}.")
        found = await Store.of(self.database).read(
            lambda c: list_runs(
                c, limit, tenant_id=tenant_id, statuses=["awaiting_approval"], kind=KIND
            )
        )
        return [RunResult.model_validate(record.result) for record in found]

    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[RunResult]:
        blueprint = await self.blueprint_of(record)
        if decision and decision.approve and record.status == "awaiting_approval":
            for call in RunResult.model_validate(record.result).tool_calls:
                if call.is_pending and call.name in blueprint.absent_tools:
                    raise missing_tool(call.name)
        return partial(_play, blueprint)

    async def blueprint_of(self, record: RunRecord) -> ResolvedCrew:
        current, key = self.setup.blueprint(record.tenant_id), record.config_hash
        if current.hash == key:
            return current
        if (blueprint := self._restored.get(key)) is None:
            stored = await Store.of(self.database).read(lambda c: read_config(c, key))
            blueprint = await in_pool("restore", partial(self.setup.restore, stored, current.tools))
            if len(self._restored) >= _MAX_RESTORED:
                self._restored.clear()
            self._restored[key] = blueprint
        return blueprint


async def _play(blueprint: ResolvedCrew, run: Run) -> RunResult:
    return await CrewRun(run, blueprint).play()
