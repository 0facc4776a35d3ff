"""The search's form, and each search's shortlist. Searches go through the API."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from ....db.records import IN_PROGRESS
from ....search.choices import list_choices
from ....search.models import Shortlist
from ....search.runner import MAX_DEMAND, SearchRunner
from ....search.service import list_accounts
from ..access import OperatorDep, TenantDep
from ..lists import ListFilters, page_of_runs
from ..routes.bodies import Id
from ..routes.search import search_record
from ..service import Service, ServiceDep, public_run
from .page import render

router = APIRouter()

_MAX_SEARCHES = 15
_MAX_ACCOUNTS = 50


@router.get("/search/")
async def search_page(
    filters: Annotated[ListFilters, Query()],
    request: Request,
    service: ServiceDep,
    key: OperatorDep,
) -> Response:
    query, tenant = replace(filters.query(key), kind=SearchRunner.kind), key.tenant_id
    return await service.blocking(
        render,
        request,
        "search.html",
        max_demand=MAX_DEMAND,
        page=await service.blocking(page_of_runs, service, query, _MAX_SEARCHES),
        filters=filters,
        chosen=await _choices(service, tenant),
        accounts=await service.blocking(list_accounts, service.database, tenant, _MAX_ACCOUNTS),
    )


@router.get("/search/{run_id}/")
async def shortlist_page(
    run_id: Id, request: Request, service: ServiceDep, tenant: TenantDep
) -> Response:
    record = await search_record(service, run_id, tenant)
    run = await service.blocking(public_run, service, run_id, tenant)
    return await service.blocking(
        render,
        request,
        "shortlist.html",
        run=run,
        chosen=await _choices(service, tenant),
        in_progress=run.status in IN_PROGRESS,
        shortlist=Shortlist.model_validate(record.result) if record.status == "completed" else None,
    )


async def _choices(service: Service, tenant_id: str) -> dict[str, str]:
    found = await service.blocking(list_choices, service.database, tenant_id)
    return {each.subject: each.choice for each in found}
