"""Usage, the list of runs, and each run's timeline."""

from datetime import UTC, datetime
from typing import Literal, get_args

from fastapi import APIRouter, Request, Response

from ....db.records import ANSWERED, RunStatus
from ....engine.history import report_usage
from ..access import TenantDep
from ..routes import Id
from ..service import Service, ServiceDep, read_run, read_runs
from .figures import usage_chart
from .page import render, words_for

router = APIRouter()

_DAYS = 30
_MAX_RUNS = 50


@router.get("/runs/")
async def runs_page(
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    scenario: Id | Literal[""] = "",
    status: RunStatus | Literal[""] = "",
) -> Response:
    chosen = {"scenario": scenario or None, "status": status or None}
    usage = await service.blocking(report_usage, service.database, _DAYS, tenant)
    return await service.blocking(
        render,
        request,
        "runs.html",
        runs=await service.blocking(read_runs, service, tenant, _MAX_RUNS, **chosen),
        max_runs=_MAX_RUNS,
        chosen=chosen,
        names=await _scenario_names(request, service),
        statuses=get_args(RunStatus),
        usage=usage,
        chart=usage_chart(usage.rows, datetime.now(UTC).date(), _DAYS),
    )


@router.get("/runs/{run_id}/")
async def run_page(
    run_id: Id, request: Request, service: ServiceDep, tenant: TenantDep
) -> Response:
    run = await service.blocking(read_run, service, run_id, tenant)
    names = await _scenario_names(request, service)
    return await service.blocking(
        render, request, "run.html", run=run, names=names, answered=run.status in ANSWERED
    )


async def _scenario_names(request: Request, service: Service) -> dict[str, str]:
    language = words_for(request).language
    found = await service.blocking(service.scenarios)
    return {scenario.id: scenario.localized(language).name for scenario in found}
