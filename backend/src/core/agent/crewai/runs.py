"""Start and resume the crew's runs. Everything here is awaited on the engine's loop."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from ...config.settings import DEFAULT_TENANT
from ...db.database import Database
from ...db.records import RunRecord
from ...db.run_reads import read_config
from ...engine import lifecycle
from ...engine.budget import overlaid
from ...engine.decisions import Decision
from ...engine.run import Attempt, Run
from ...engine.store import Store
from ...engine.threads import in_pool
from ...errors import CrewyardError, RunNotFoundError, UsageError
from .blueprint import Blueprint, missing_tool
from .request import Ask, CrewRequest, check_budget, check_id, check_timeout, make_request
from .result import RunResult
from .setup import Setup
from .turn.turn import Turn

KIND = "crew"


async def start(setup: Setup, ask: Ask, attempt: Attempt) -> RunResult:
    check_id("tenant_id", ask.tenant_id)
    check_id("session_id", ask.session_id)
    check_timeout(attempt.timeout)
    tenant, store = ask.tenant_id or DEFAULT_TENANT, Store.of(setup.database)
    blueprint = setup.blueprint(tenant)
    blueprint.thinker.strictness(tenant, ask.risk_profile)  # refuses an unknown profile
    request = make_request(blueprint.template, ask, blueprint.scenario)
    budget, daily_budget = setup.budgets(tenant)
    request = request.model_copy(update={"budget": overlaid(budget, ask.budget)})
    record = lifecycle.new_record(
        store, KIND, tenant, ask.session_id, blueprint.hash, request.model_dump(mode="json")
    )
    run = Run(store, record, replace(attempt, budget=request.budget, daily_budget=daily_budget))
    return await run.execute(Turn(run, blueprint).play, blueprint.json)


async def resume(
    setup: Setup, run_id: str, tenant_id: str | None, decision: Decision | None, attempt: Attempt
) -> RunResult:
    check_id("run_id", run_id)
    check_id("tenant_id", tenant_id)
    check_timeout(attempt.timeout)
    check_budget(attempt.budget)
    store = Store.of(setup.database)
    try:
        async with asyncio.timeout(attempt.time_left):
            await store.settle(run_id)
            record = await store.read(lambda c: lifecycle.require_run(c, run_id, tenant_id))
            blueprint = await _blueprint_of(setup, store, record, decision)
            budget = overlaid(CrewRequest.model_validate(record.request).budget, attempt.budget)
            record.request["budget"] = budget and budget.model_dump()
            past = await lifecycle.take_up(store, record, decision)
    except (CrewyardError, TimeoutError) as cause:
        error = cause if isinstance(cause, CrewyardError) else attempt.timed_out()
        error.run_id = None if isinstance(error, RunNotFoundError) else run_id
        raise error from None
    if past is None:
        return RunResult.model_validate(record.result)
    _, daily_budget = setup.budgets(record.tenant_id)
    run = Run(store, record, replace(attempt, budget=budget, daily_budget=daily_budget), past)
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


async def _blueprint_of(
    setup: Setup, store: Store, record: RunRecord, decision: Decision | None
) -> Blueprint:
    if record.kind != KIND:
        raise UsageError(f"Run {record.id} is a {record.kind} run, which cannot be resumed.")
    if decision and decision.approve and record.status == "awaiting_approval":
        _require_pending_tools(setup, record)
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
