"""The search's form, and each search's shortlist. Searches go through the API."""

from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Request, Response

from ....db.database import Database
from ....db.records import IN_PROGRESS
from ....db.runs import list_runs
from ....search.models import Shortlist
from ....search.runner import MAX_DEMAND, SearchRunner
from ....search.service import list_accounts
from ..access import TenantDep
from ..routes.bodies import Id
from ..routes.search import search_record
from ..service import ServiceDep, public_run
from .page import render

router = APIRouter()

_MAX_SEARCHES = 15
_MAX_ACCOUNTS = 50


@router.get("/search/")
async def search_page(request: Request, service: ServiceDep, tenant: TenantDep) -> Response:
    return await service.blocking(
        render,
        request,
        "search.html",
        max_demand=MAX_DEMAND,
        searches=await service.blocking(_recent, service.database, tenant),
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
        in_progress=run.status in IN_PROGRESS,
        shortlist=Shortlist.model_validate(record.result) if record.status == "completed" else None,
    )


def _recent(database: Database, tenant_id: str) -> list[dict[str, Any]]:
    with database.read() as connection:
        found = list_runs(connection, _MAX_SEARCHES, tenant_id=tenant_id, kind=SearchRunner.kind)
    return [
        {
            "run_id": run.id,
            "demand": run.request["message"][:200],
            "status": run.status,
            "began": datetime.fromtimestamp(run.created_at, UTC).isoformat(timespec="seconds"),
        }
        for run in found
    ]
