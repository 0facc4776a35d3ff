"""Start and resume the crew's runs. Everything here is awaited on the engine's loop."""

from dataclasses import replace
from functools import partial
from typing import Any

from ...config.settings import DEFAULT_TENANT
from ...db.database import Database
from ...db.records import RunRecord
from ...db.run_reads import read_config
from ...engine import lifecycle
from ...engine.lifecycle import Decision
from ...engine.run import Attempt, Run
from ...engine.store import Store
from ...engine.threads import in_pool
from ...errors import UsageError
from .blueprint import Blueprint, missing_tool
from .request import Ask, CrewRequest, check_id, check_timeout, make_request
from .result import RunResult
from .setup import Setup
from .turn import Turn

KIND = "crew"


async def start(setup: Setup, ask: Ask, attempt: Attempt) -> RunResult:
    check_id("tenant_id", ask.tenant_id)
    check_id("session_id", ask.session_id)
    check_timeout(attempt.timeout)
    tenant, store = ask.tenant_id or DEFAULT_TENANT, Store.of(setup.database)
    blueprint = setup.blueprint(tenant)
    blueprint.thinker.strictness(tenant, ask.risk_profile)  # refuses an unknown profile
    request = make_request(blueprint.template, ask, blueprint.scenario)
    record = lifecycle.new_record(
        store, KIND, tenant, ask.session_id, blueprint.hash, request.model_dump(mode="json")
    )
    run = Run(store, record, _budgeted(setup, tenant, request, attempt))
    return await run.execute(Turn(run, blueprint).play, blueprint.json)


async def resume(
    setup: Setup, run_id: str, tenant_id: str | None, decision: Decision | None, attempt: Attempt
) -> RunResult:
    check_id("run_id", run_id)
    check_id("tenant_id", tenant_id)
    check_timeout(attempt.timeout)
    store = Store.of(setup.database)
    record = await store.read(lambda c: lifecycle.require_run(c, run_id, tenant_id))
    if record.kind != KIND:
        raise UsageError(f"Run {run_id} is a {record.kind} run, which cannot be resumed.")
    blueprint = await _blueprint_of(setup, store, record)
    if decision and decision.approve and record.status == "awaiting_approval":
        _require_pending_tools(setup, record)
    if (past := await lifecycle.take_up(store, record, decision)) is None:
        return RunResult.model_validate(record.result)
    request = CrewRequest.model_validate(record.request)
    run = Run(store, record, _budgeted(setup, record.tenant_id, request, attempt), past)
    return await run.execute(lambda: Turn(run, blueprint).play())


async def cancel(database: Database, run_id: str, tenant_id: str | None) -> bool:
    check_id("run_id", run_id)
    check_id("tenant_id", tenant_id)
    return await lifecycle.cancel(database, run_id, tenant_id)


def chosen_for(database: Database, run_id: str, tenant_id: str | None) -> dict[str, Any]:
    """The scenario and user agent of a past run, as arguments for `create_crew`."""
    with database.read() as connection:
        record = lifecycle.require_run(connection, run_id, tenant_id)
        stored = read_config(connection, record.config_hash)
    return {name: stored.get(name) for name in ("scenario", "user_agent")}


def _budgeted(setup: Setup, tenant_id: str, request: CrewRequest, attempt: Attempt) -> Attempt:
    budget, daily_budget = setup.budgets(tenant_id)
    own = attempt.budget or request.budget or budget
    return replace(attempt, budget=own, daily_budget=daily_budget)


async def _blueprint_of(setup: Setup, store: Store, record: RunRecord) -> Blueprint:
    current = setup.blueprint(record.tenant_id)
    if current.hash == record.config_hash:
        return current
    stored = await store.read(lambda c: read_config(c, record.config_hash))
    return await in_pool("read", partial(setup.restore, stored, current.tools))


def _require_pending_tools(setup: Setup, record: RunRecord) -> None:
    """Refuse before the approval is stored, so that the run stays as it was."""
    tools = setup.blueprint(record.tenant_id).tools
    for call in RunResult.model_validate(record.result).tool_calls:
        if call.is_pending and call.name not in tools:
            raise missing_tool(call.name)
