"""/api/search."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from ....db.records import RunRecord
from ....errors import ConfigError, RunConflictError, RunNotFoundError
from ....search.choices import Choice, Chosen, choose, list_choices
from ....search.exports import to_csv, to_markdown
from ....search.models import Account, Shortlist
from ....search.runner import MAX_DEMAND, SearchRunner
from ....search.service import list_accounts
from ..access import TenantDep, require_own
from ..errors import SetupError
from ..service import Service, ServiceDep, record_of
from .bodies import Body, Id
from .runs import NEW_RUN_RESPONSES, RunBody, start_run

router = APIRouter(prefix="/api/search", tags=["search"])

_MAX_ACCOUNTS = 1000
_FILES = {"markdown": (to_markdown, "text/markdown", "md"), "csv": (to_csv, "text/csv", "csv")}


class NewSearch(RunBody):
    """The sources and the policy are the operator's. A `timeout` can only shorten the search."""

    demand: str = Field(max_length=MAX_DEMAND)
    new: bool = Field(default=False, description="Only what this tenant has not been shown.")


class NewChoice(Body):
    subject: str = Field(max_length=4000, description="An account, a site, or an article's link.")
    choice: Choice | None = Field(description="Null takes an earlier one back.")


@router.post("", response_model=Shortlist, responses=NEW_RUN_RESPONSES)
async def create_search(
    body: NewSearch, request: Request, service: ServiceDep, tenant: TenantDep
) -> Any:
    """Search to a shortlist. A client that disconnects cancels it, unless it was queued."""
    require_own(body.tenant_id, tenant)
    runner: SearchRunner = await service.blocking(service.application, SearchRunner.kind)
    try:
        new_run = await service.blocking(runner.prepare, body.demand, tenant, only_new=body.new)
    except ConfigError as error:
        raise SetupError(str(error)) from error
    return await start_run(request, service, runner, new_run, body)


@router.get("/accounts", response_model_exclude={"__all__": {"shortlisted"}})
async def list_search_accounts(
    service: ServiceDep,
    tenant: TenantDep,
    limit: Annotated[int, Query(ge=1, le=_MAX_ACCOUNTS)] = 50,
) -> list[Account]:
    """The accounts whose articles have been shortlisted most."""
    return await service.blocking(list_accounts, service.database, tenant, limit)


@router.get("/choices")
async def list_search_choices(service: ServiceDep, tenant: TenantDep) -> list[Chosen]:
    """The muted and favoured accounts, and the rejected articles."""
    return await service.blocking(list_choices, service.database, tenant)


@router.post("/choices")
async def make_search_choice(
    body: NewChoice, service: ServiceDep, tenant: TenantDep
) -> list[Chosen]:
    """Later searches follow it."""
    require_own(body.tenant_id, tenant)
    return await service.blocking(choose, service.database, tenant, body.subject, body.choice)


@router.get(
    "/{run_id}",
    response_model=Shortlist,
    responses={200: {"content": {kind: {} for _, kind, _ in _FILES.values()}}},
)
async def read_search(
    run_id: Id,
    service: ServiceDep,
    tenant: TenantDep,
    format: Literal["json", "markdown", "csv"] = "json",
) -> Any:
    """A finished search's shortlist."""
    record = await search_record(service, run_id, tenant)
    if record.status != "completed":
        raise RunConflictError(f"Run {record.id} is {record.status}, and has no shortlist.")
    shortlist = Shortlist.model_validate(record.result)
    if format == "json":
        return shortlist
    write, kind, ending = _FILES[format]
    saved_as = {"Content-Disposition": f'attachment; filename="shortlist-{record.id}.{ending}"'}
    return Response(write(shortlist), media_type=kind, headers=saved_as)


async def search_record(service: Service, run_id: str, tenant_id: str) -> RunRecord:
    record = await service.blocking(record_of, service.database, run_id, tenant_id)
    if record.kind != SearchRunner.kind:
        raise RunNotFoundError(f"Run {record.id} is a {record.kind} run, and not a search.")
    return record
