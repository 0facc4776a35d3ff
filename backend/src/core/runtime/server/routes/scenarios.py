"""/api/scenarios, and each one's documents."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, UploadFile
from pydantic import BaseModel

from ....errors import Problem
from ....knowledge.results import AddReport, IndexedFile
from ....scenarios.loader import ScenarioConfig
from ..access import TenantDep
from ..errors import public_problem
from ..responses import SSE_RESPONSES, SSEResponse, frame
from ..service import Service, ServiceDep, add_upload, list_uploads, remove_samples, remove_upload
from .bodies import Id

router = APIRouter(prefix="/api/scenarios", tags=["scenarios"])


class Scenarios(BaseModel):
    scenarios: list[ScenarioConfig]
    errors: list[Problem]
    warnings: list[Problem]


class Removal(BaseModel):
    removed: int
    """Documents, of which one file may hold many."""


@router.get("")
async def list_scenarios(service: ServiceDep, _: TenantDep) -> Scenarios:
    """The valid scenarios, and what is wrong with the other files."""
    found = await service.blocking(service.scenarios)
    errors, warnings = (
        [public_problem(problem, service.settings) for problem in problems]
        for problems in (
            [*await service.blocking(service.crew_errors), *found.errors],
            found.warnings,
        )
    )
    return Scenarios(scenarios=found, errors=errors, warnings=warnings)


@router.get("/{scenario_id}")
async def read_scenario(scenario_id: Id, service: ServiceDep, _: TenantDep) -> ScenarioConfig:
    return await service.blocking(service.scenario, scenario_id)


@router.get("/{scenario_id}/documents")
async def list_documents(
    scenario_id: Id, service: ServiceDep, tenant: TenantDep
) -> list[IndexedFile]:
    """The files in this tenant's collection for the scenario."""
    return await service.blocking(list_uploads, service, scenario_id, tenant)


@router.post("/{scenario_id}/documents", response_model=AddReport, responses=SSE_RESPONSES)
async def add_document(
    scenario_id: Id,
    file: UploadFile,
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    stream: Annotated[bool, Query(description="Report progress as server-sent events.")] = False,
) -> Any:
    """Index a file under its own name, in place of any file of that name."""
    # Forms write a quotation mark in a file's name like this.
    name = (file.filename or "").replace("%22", '"')
    add = partial(add_upload, service, scenario_id, tenant, name, file.file)
    if stream:
        return SSEResponse(request, _progress(service, add), "error")
    return await service.lengthy(add)


@router.delete("/{scenario_id}/documents")
async def remove_document(
    scenario_id: Id, name: str, service: ServiceDep, tenant: TenantDep
) -> Removal:
    removed = await service.blocking(remove_upload, service, scenario_id, tenant, name)
    return Removal(removed=removed)


@router.delete("/{scenario_id}/samples")
async def remove_sample_documents(
    scenario_id: Id, service: ServiceDep, tenant: TenantDep
) -> Removal:
    """Remove the documents that came with the scenario. The tenant's own stay."""
    return Removal(removed=await service.blocking(remove_samples, service, scenario_id, tenant))


async def _progress(service: Service, add: "partial[AddReport]") -> AsyncGenerator[bytes, None]:
    loop, shares = asyncio.get_running_loop(), asyncio.Queue[float | None]()

    def tell(share: float, _file: str) -> None:
        with contextlib.suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(shares.put_nowait, share)

    adding = asyncio.create_task(service.lengthy(partial(add, progress=tell)))
    adding.add_done_callback(lambda _: shares.put_nowait(None))
    try:
        while (share := await shares.get()) is not None:
            yield frame({"share": round(share, 3)}, "progress")
        yield frame(adding.result(), "result")
    finally:
        adding.cancel()
