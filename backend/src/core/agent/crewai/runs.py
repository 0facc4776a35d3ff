"""The crew as a kind of run. Everything here is awaited on the engine's loop."""

from dataclasses import dataclass, field
from functools import partial

from ...config.settings import DEFAULT_TENANT
from ...db.database import Database
from ...db.records import RunRecord
from ...db.run_reads import list_runs, read_config
from ...engine import queue, runner
from ...engine.budget import Budget, overlaid
from ...engine.checks import check_id
from ...engine.decisions import Decision
from ...engine.run import Attempt, Run
from ...engine.runner import Body, Order
from ...engine.store import Store
from ...engine.threads import in_pool
from ...errors import UsageError
from .blueprint import Blueprint, missing_tool
from .request import Ask, make_request
from .result import RunResult
from .setup import Setup
from .turn.turn import Turn

KIND = "crew"
MAX_LISTED = 10_000

_MAX_RESTORED = 100


@dataclass(frozen=True)
class CrewRunner:
    setup: Setup
    _restored: dict[str, Blueprint] = field(default_factory=dict)
    kind = KIND
    result_type = RunResult

    @property
    def database(self) -> Database:
        return self.setup.database

    def daily_budget(self, tenant_id: str) -> Budget | None:
        return self.setup.budgets(tenant_id)[1]

    def order(self, ask: Ask) -> Order[RunResult]:
        check_id("tenant_id", ask.tenant_id)
        tenant = ask.tenant_id or DEFAULT_TENANT
        blueprint = self.setup.blueprint(tenant)
        blueprint.thinker.strictness(tenant, ask.risk_profile)  # refuses an unknown profile
        request = make_request(blueprint.template, ask, blueprint.scenario)
        budget = overlaid(self.setup.budgets(tenant)[0], ask.budget)
        asked = request.model_copy(update={"budget": budget}).model_dump(mode="json")
        return Order(tenant, ask.session_id, asked, blueprint.json, partial(_play, blueprint))

    async def start(self, ask: Ask, attempt: Attempt) -> RunResult:
        return await runner.start(self, self.order(ask), attempt)

    async def submit(
        self, ask: Ask, timeout: float | None, key: str | None, streaming: bool = False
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

    async def blueprint_of(self, record: RunRecord) -> Blueprint:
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


async def _play(blueprint: Blueprint, run: Run) -> RunResult:
    return await Turn(run, blueprint).play()
