"""Usage, the list of runs, the inbox, and each run's timeline."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response

from ....db.records import PAUSED, RunStatus
from ....engine.budget import Usage
from ....engine.history import DayUsage, report_usage
from ..access import OperatorDep, TenantDep
from ..lists import ListFilters, RunFilters, page_of_runs
from ..routes.bodies import Id
from ..service import Service, ServiceDep, public_run
from .page import render, words_for

router = APIRouter()

_DAYS = 30
_WAIT_FOR_A_PERSON = (*PAUSED, "interrupted", "parked")
_TICKS = 4


@router.get("/runs/")
async def runs_page(
    filters: Annotated[RunFilters, Query()], request: Request, service: ServiceDep, key: OperatorDep
) -> Response:
    usage = await service.blocking(report_usage, service.database, _DAYS, key.tenant_id)
    return await service.blocking(
        render,
        request,
        "runs.html",
        page=await service.blocking(page_of_runs, service, filters.query(key), filters.limit),
        filters=filters,
        names=await scenario_names(request, service),
        statuses=get_args(RunStatus),
        usage=usage,
        chart=usage_chart(usage.rows, datetime.now(UTC).date(), _DAYS),
    )


@router.get("/inbox/")
async def inbox_page(
    filters: Annotated[ListFilters, Query()],
    request: Request,
    service: ServiceDep,
    key: OperatorDep,
) -> Response:
    query = replace(filters.query(key), kind=None, statuses=_WAIT_FOR_A_PERSON)
    page = await service.blocking(page_of_runs, service, query, filters.limit)
    values = {"page": page, "filters": filters, "names": await scenario_names(request, service)}
    return await service.blocking(lambda: render(request, "inbox.html", **values))


@router.get("/runs/{run_id}/")
async def run_page(
    run_id: Id, request: Request, service: ServiceDep, tenant: TenantDep
) -> Response:
    run = await service.blocking(public_run, service, run_id, tenant)
    names = await scenario_names(request, service)
    return await service.blocking(render, request, "run.html", run=run, names=names)


@dataclass(frozen=True, slots=True)
class Bar:
    day: date
    usage: Usage
    input: float
    """Its height, in percent of the chart's. Tokens that a provider did not report have none."""
    output: float


@dataclass(frozen=True, slots=True)
class Chart:
    bars: list[Bar]
    ticks: list[str]
    """Evenly spaced, from zero to the top."""


def usage_chart(rows: Iterable[DayUsage], today: date, days: int) -> Chart:
    """Tokens by day, over every model, with the idle days left in."""
    by_day: dict[date, list[DayUsage]] = {today - timedelta(n): [] for n in reversed(range(days))}
    for row in rows:
        by_day.get(date.fromisoformat(row.day), []).append(row)
    heights = {
        day: (sum(r.input_tokens or 0 for r in found), sum(r.output_tokens or 0 for r in found))
        for day, found in by_day.items()
    }
    step = _round_up(max(map(sum, heights.values())) / _TICKS)
    top = step * _TICKS
    bars = [
        Bar(day, sum(by_day[day], Usage()), 100 * read / top, 100 * written / top)
        for day, (read, written) in heights.items()
    ]
    return Chart(bars, [_short(step * tick) for tick in range(_TICKS + 1)])


async def scenario_names(request: Request, service: Service) -> dict[str, str]:
    language = words_for(request).language
    found = await service.blocking(service.scenarios)
    return {scenario.id: scenario.localized(language).name for scenario in found}


def _round_up(value: float) -> int:
    value = max(value, 1)
    power = 10 ** math.floor(math.log10(value))
    return next(power * times for times in (1, 2, 3, 5, 10, 20) if power * times >= value)


def _short(value: int) -> str:
    units = ((10**9, "B"), (10**6, "M"), (10**3, "k"))
    return next((f"{value / size:g}{unit}" for size, unit in units if value >= size), str(value))
