"""The crew as a kind of run: what `create_crew` worked out, and how a run begins or is restored."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

from sqlalchemy import Connection

from ...config.catalog import LLMCatalog, UserAgent
from ...config.folder import STATIC_ROOT
from ...config.settings import DEFAULT_TENANT, Settings
from ...db.catalog import read_catalog, user_agent_rows
from ...db.database import Database
from ...db.records import ANSWERED, PAUSED, Entry, RunRecord
from ...db.run_lists import list_runs
from ...db.runs import read_config
from ...engine import queue, runner
from ...engine.approvals import Decision
from ...engine.budget import Budget, overlaid, tighter
from ...engine.checks import check_budget, check_id, check_timeout
from ...engine.loop import in_pool
from ...engine.run import AttemptOptions, Run
from ...engine.runner import Body, NewRun
from ...engine.store import Store
from ...errors import UsageError
from ...knowledge.routing import Routing
from ...llm.model import Model
from ...scenarios.loader import ScenarioConfig, list_scenarios
from ...tools.context import RunContext
from ...util.recent import Recent
from .assembly import listed_tools
from .attachments import Attached, read_attachments, require_readable
from .crew_run import CrewRun
from .deployment import Deployment
from .documents import named_knowledge, scenario_knowledge
from .edited_calls import check_edited_call
from .host import HostCode, hosts_model, providing_deps
from .models import (
    ModelChoice,
    as_choice,
    lacks_host,
    model_finder,
    needs_its_model,
    shared_chats,
    with_access,
    with_choice,
)
from .request import CrewRequest, RunOptions, make_request
from .resolved import ResolvedCrew, missing_tool, require_known_format, restore_crew
from .result import RunResult, stored_result, with_asker
from .rollouts import LiveVersions
from .snapshot import Snapshot
from .template_loader import load_crewai_template
from .user_agents import find_user_agent, no_such_user_agent, with_user_agent
from .users import memory_tools

KIND = "crew"
MAX_LISTED = 10_000

_MAX_KEPT = 500

Loop = asyncio.AbstractEventLoop | None


@dataclass(frozen=True)
class BaseRunner(ABC):
    """What stands behind a `Crew`. Its async methods are awaited on the engine's loop."""

    settings: Settings
    database: Database
    budget: Budget | None
    daily_budgets: Budget | Mapping[str, Budget] | None
    kind: str = field(default=KIND, kw_only=True)
    host: HostCode = field(default_factory=HostCode, kw_only=True)

    @abstractmethod
    async def prepare(self, options: RunOptions, caller_loop: Loop = None) -> NewRun[RunResult]:
        """Check a caller's arguments, before anything is stored or spent."""

    @abstractmethod
    async def restore(
        self, record: RunRecord, decision: Decision | None, attempt: AttemptOptions
    ) -> Body[RunResult]: ...

    @abstractmethod
    def owns(self, stored: Mapping[str, Any]) -> bool:
        """Whether it may resume the runs that have this stored configuration."""

    def daily_budget(self, tenant_id: str) -> Budget | None:
        own = self.daily_budgets
        return own.get(tenant_id) or own.get("*") if isinstance(own, Mapping) else own

    async def start(self, options: RunOptions, attempt: AttemptOptions) -> RunResult:
        check_timeout(attempt.timeout)
        try:
            async with asyncio.timeout(attempt.time_left):
                new = await self.prepare(options.inheriting(), attempt.caller_loop)
        except TimeoutError:
            raise attempt.timed_out() from None
        return await runner.start(self, new, replace(attempt, output_type=options.output_type))

    def result_of(self, record: RunRecord, attempt: AttemptOptions) -> RunResult:
        return stored_result(record, attempt.output_type)

    async def check_edits(self, record: RunRecord, call: Entry, arguments: dict[str, Any]) -> None:
        await check_edited_call(self.database, record, call, arguments)

    async def submit(
        self,
        options: RunOptions,
        timeout: float | None,
        key: str | None,
        streaming: bool = False,
        caller_loop: Loop = None,
    ) -> str:
        new, name = await self.prepare(options.inheriting(), caller_loop), self.settings.queue_name
        return await queue.submit(
            self, new, name, timeout=timeout, idempotency_key=key, streaming=streaming
        )

    async def paused(
        self, tenant_id: str | None, user_id: str | None, limit: int
    ) -> list[RunResult]:
        check_id("tenant_id", tenant_id)
        check_id("user_id", user_id)
        if not (isinstance(limit, int) and 0 < limit <= MAX_LISTED):
            raise UsageError(f"limit must be a whole number from 1 to {MAX_LISTED:,}.")

        def read(connection: Connection) -> list[RunRecord]:
            owns = cache(lambda key: self.owns(read_config(connection, key)))
            return list_runs(
                connection,
                limit,
                tenant_id=tenant_id,
                user_id=user_id,
                statuses=PAUSED,
                kind=self.kind,
                keep=lambda run: owns(run.config_hash),
            )

        found = await Store.of(self.database).read(read)
        return [stored_result(record) for record in found]


@dataclass(frozen=True)
class CrewRunner(BaseRunner):
    """For a crew from YAML."""

    base: ResolvedCrew
    """With no user agent."""
    deployment: Deployment
    scenario: ScenarioConfig | None = None
    version: int | None = None
    """The version that `base` is of."""
    live: "LiveVersions[CrewRunner] | None" = None
    _kept: Recent[ResolvedCrew] = field(default_factory=lambda: Recent(_MAX_KEPT), init=False)
    """By a user agent's row, or by a stored configuration's hash."""

    @property
    def catalog(self) -> LLMCatalog:
        return self.deployment.catalog

    @property
    def model(self) -> ModelChoice | None:
        return self.deployment.model

    def on(self, snapshot: Snapshot, version: int | None = None) -> "CrewRunner":
        """The same host's crew, with these files in place of its own. It blocks."""
        parts, scenario = self.deployment.resolve(snapshot)
        base = replace(self.base, **parts)
        base = base.with_scenario(scenario) if scenario else base
        return replace(self, base=base, scenario=scenario, version=version, live=None)

    def for_errands(self) -> "CrewRunner":
        """A single agent with no tools, documents or memory, on the last step's model."""
        old, template = self.base, load_crewai_template(STATIC_ROOT / "front_end")
        workflow = template.workflow.model_copy(update={"budget": old.template.workflow.budget})
        model = old.model_of(old.template.workflow.steps[-1].task)
        base = ResolvedCrew(
            replace(template, workflow=workflow),
            dict.fromkeys(template.agents, model),
            old.prompt_format,
            tools={},
            thinker=old.thinker,
            host=old.host,
            guarded=old.guarded,
        )
        return replace(self, base=base, scenario=None, version=None, live=None)

    def on_version(self, number: int) -> "CrewRunner":
        if number == self.version:
            return replace(self, live=None)
        return self.on(Snapshot.of_version(self.database, number), number)

    def resolved(
        self, tenant_id: str | None, user_id: str | None = None, user_agent: str | None = None
    ) -> ResolvedCrew:
        """Under the user agent of that name, or else the crew's own. With one, it blocks."""
        if (name := user_agent or self.base.user_agent) is None:
            return self.base
        if row := find_user_agent(self.database, name, tenant_id, user_id):
            return self._kept.use(row.model_dump_json(), partial(self.variant, row))
        if name != self.base.user_agent:
            with self.database.read() as connection:
                known = [each["name"] for each in user_agent_rows(connection, tenant_id, user_id)]
            raise no_such_user_agent(name, known)
        return self.base

    def variant(self, row: UserAgent) -> ResolvedCrew:
        """Raises UsageError if the crew cannot run on this row. It blocks."""
        catalog = read_catalog(self.database)
        crew = with_user_agent(self.base, row, catalog, self.model, self.settings.model)
        return crew.with_scenario(self.scenario) if self.scenario else crew

    def owns(self, stored: Mapping[str, Any]) -> bool:
        return "project" not in stored

    def daily_budget(self, tenant_id: str) -> Budget | None:
        """A tenant's day spans versions. The live one can lower the deployed files' limits."""
        own = ((self.live and self.live.last_seen) or self).base.template.workflow.daily_budget
        in_yaml = tighter(self.deployment.template.workflow.daily_budget, own)
        return overlaid(in_yaml, super().daily_budget(tenant_id))

    async def prepare(self, options: RunOptions, caller_loop: Loop = None) -> NewRun[RunResult]:
        chosen, warnings = None, []
        if live := self.live:
            for name in ("tenant_id", "session_id", "user_id"):
                check_id(name, getattr(options, name))
            whose = (options.tenant_id or DEFAULT_TENANT, options.session_id, options.user_id)
            choose = partial(live.choose, *whose)
            chosen, warnings = await Store.of(self.database).with_retries("versions", choose)
        return await (chosen or self)._prepare(options, caller_loop, warnings)

    async def _prepare(
        self, options: RunOptions, caller_loop: Loop, warnings: list[str]
    ) -> NewRun[RunResult]:
        given, hosts = options.model, None
        if self.host.model and (given is None or (isinstance(given, Model) and not given.name)):
            ids = (options.tenant_id or DEFAULT_TENANT, "", options.session_id, "")
            hosts = await hosts_model(self.host, RunContext(*ids, **options.asker()), caller_loop)
        has_user_agent = options.user_agent is not None or self.base.user_agent
        if options.files or has_user_agent or given is not None or hosts is not None:
            crew, request, attached = await in_pool("prepare", partial(self.plan, options, hosts))
        else:
            crew, request, attached = self.plan(options)
        budget = overlaid(overlaid(crew.template.workflow.budget, self.budget), options.budget)
        stored = request.model_copy(update={"budget": budget}).model_dump(mode="json")
        stored |= {"version": self.version} if self.version else {}
        stored |= {"warnings": warnings} if warnings else {}
        whose = (options.tenant_id or DEFAULT_TENANT, options.session_id)
        return NewRun(*whose, stored, crew.json, partial(_run, crew), attached.contents)

    def plan(
        self, options: RunOptions, hosts_choice: Any = None
    ) -> tuple[ResolvedCrew, CrewRequest, Attached]:
        """The crew and the request for these arguments. Files, models and user agents block."""
        for name in ("tenant_id", "user_id", "user_agent"):
            check_id(name, getattr(options, name))
        tenant = options.tenant_id or DEFAULT_TENANT
        crew = self.resolved(tenant, options.user_id, options.user_agent)
        for choice in (as_choice(each, self.catalog) for each in (hosts_choice, options.model)):
            if choice is not None:
                models = with_choice(crew.models, choice, crew.template, self.catalog)
                crew = replace(crew, models=models)
                crew = crew.with_scenario(self.scenario) if self.scenario else crew
        crew.thinker.strictness(tenant, options.risk_profile)  # refuses an unknown profile
        attached = read_attachments(options.files)
        require_readable(attached.files, crew.file_readers, crew.template.uses_crewai_executor)
        return crew, make_request(crew.template, options, crew.scenario, attached.files), attached

    async def restore(
        self, record: RunRecord, decision: Decision | None, attempt: AttemptOptions
    ) -> Body[RunResult]:
        crew = await self.resolved_for(record)
        has_work = record.status not in ANSWERED and (decision or record.status not in PAUSED)
        if has_work and (attempt.model is not None or lacks_host(crew.models)):
            crew = await self._with_hosts_model(crew, record, attempt)
        if record.status not in ANSWERED and (
            lacking := set(crew.guarded) - set(self.host.guarded)
        ):
            raise UsageError(
                f"Run {record.id} began with {' and '.join(sorted(lacking))} guardrails, and this "
                "crew has none. Resume it from the program that has them, or name its crew with "
                "--app module:crew."
            )
        if (
            decision
            and (decision.approve or decision.answer is not None)
            and record.status in PAUSED
        ):
            for call in RunResult.model_validate(record.result).tool_calls:
                if call.is_pending and call.name in crew.absent_tools:
                    raise missing_tool(call.name)
        return partial(_run, crew)

    async def _with_hosts_model(
        self, crew: ResolvedCrew, record: RunRecord, attempt: AttemptOptions
    ) -> ResolvedCrew:
        if (given := attempt.model) is None:
            ids = (record.tenant_id, record.id, record.session_id, record.id, record.user_id)
            context = RunContext(*ids, dict(record.request.get("metadata") or {}))
            given = await hosts_model(self.host, context, attempt.caller_loop) or self.model

        def find() -> ResolvedCrew:
            models = with_access(crew.models, as_choice(given, self.catalog), self.catalog)
            if models is None:
                raise needs_its_model(crew.models)
            return replace(crew, models=models)

        return await in_pool("restore", find)

    async def check_edits(self, record: RunRecord, call: Entry, arguments: dict[str, Any]) -> None:
        crew = await self.resolved_for(record)
        tool = None if call.name in crew.absent_tools else crew.tools.get(call.name)
        await check_edited_call(self.database, record, call, arguments, tool)

    async def resolved_for(self, record: RunRecord) -> ResolvedCrew:
        """The crew that a stored run began with, whatever its scenario or user agent."""
        # The same hash does not show that the run had this crew's key.
        own_key = any(model.from_host for model in self.base.models.values())
        if (key := record.config_hash) == self.base.hash and not own_key:
            return self.base
        if (crew := self._kept.get(key)) is None:
            stored = await Store.of(self.database).read(lambda c: read_config(c, key))
            if not self.owns(stored):
                raise not_this_crews(record, stored)
            crew = self._kept.put(key, await in_pool("restore", partial(self._restore, stored)))
        return crew

    def _restore(self, stored: Mapping[str, Any]) -> ResolvedCrew:
        require_known_format(stored)
        base = self.base
        tools = {**memory_tools(), **base.tools}
        tools |= listed_tools(base.template, stored["tools"].keys() - tools.keys())
        model_named = model_finder(read_catalog(self.database), shared_chats(base.models))
        knowledge_named = partial(self._knowledge, stored["scenario"])
        crew = restore_crew(stored, model_named, tools, knowledge_named, base.thinker)
        return replace(crew, host=self.host)

    def _knowledge(self, scenario_id: str | None, stored: Mapping[str, Any]) -> Any:
        collection, tenant_id = stored["collection"], stored["tenant_id"]
        found = self.base.knowledge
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
    run.warnings |= dict.fromkeys(run.record.request.get("warnings", ()))
    async with providing_deps(run, crew.host.deps):
        if crew.template.uses_crewai_executor:
            from .durable.yaml_run import YamlRun

            return with_asker(await YamlRun(run, crew).execute(), run.record)
        return with_asker(await CrewRun(run, crew).execute(), run.record)
