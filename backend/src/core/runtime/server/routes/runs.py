"""/api/runs."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field, JsonValue

from ....agent.crewai.result import RunResult
from ....db.records import RunStatus
from ....engine import lifecycle
from ....engine.history import RunReport, StepReport
from ....engine.loop import engine_loop
from .. import records
from ..access import TenantDep, require_own
from ..jobs import Job
from ..service import ServiceDep
from ..streams import DOCUMENTED, EventStream, frame, while_connected
from .bodies import Body, Id, Seconds, Text

router = APIRouter(prefix="/api/runs", tags=["runs"])

_MAX_LISTED = 500


class _Attempt(Body):
    timeout: Seconds | None = None
    stream: bool = Field(default=False, description="Answer with server-sent events.")


class NewRun(_Attempt):
    message: Text | None = None
    scenario: Id | None = None
    session_id: Id | None = None
    inputs: dict[str, JsonValue] | None = None
    risk_profile: Id | None = None


class Resumption(_Attempt):
    approve: bool | None = None
    reason: Text | None = None
    call_id: Id | None = None


class ListedRun(RunReport):
    steps: list[StepReport] = Field(default=[], exclude=True)


class Cancellation(BaseModel):
    run_id: str
    cancelled: bool
    """False if it had already ended."""


@router.post("", response_model=RunResult, responses=DOCUMENTED)
async def create_run(body: NewRun, request: Request, service: ServiceDep, tenant: TenantDep) -> Any:
    """Run to an answer or a pause. A client that disconnects cancels the run."""
    require_own(body.tenant_id, tenant)
    arguments = body.model_dump(exclude={"tenant_id", "scenario", "stream"})
    return await _respond(request, Job(service, tenant, body.scenario, arguments), body.stream)


@router.get("", response_model=list[ListedRun])
async def list_runs(
    service: ServiceDep,
    tenant: TenantDep,
    session_id: Id | None = None,
    scenario: Id | None = None,
    status: RunStatus | None = None,
    limit: Annotated[int, Query(ge=1, le=_MAX_LISTED)] = 50,
) -> Any:
    """Newest first, without their steps."""
    filters = {"session_id": session_id, "scenario": scenario, "status": status}
    return await service.blocking(records.read_runs, service, tenant, limit, **filters)


@router.get("/{run_id}")
async def read_run(run_id: Id, service: ServiceDep, tenant: TenantDep) -> RunReport:
    """A run, with its steps, prompts, tool calls and cost."""
    return await service.blocking(records.read_run, service, run_id, tenant)


@router.post("/{run_id}/resume", response_model=RunResult, responses=DOCUMENTED)
async def resume_run(
    run_id: Id,
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    body: Resumption | None = None,
) -> Any:
    """Approve or refuse a paused run's tool calls, or go on with a failed or crashed run."""
    body = body or Resumption()
    require_own(body.tenant_id, tenant)
    arguments = body.model_dump(exclude={"tenant_id", "stream"})
    job = await Job.resuming(service, tenant, run_id, **arguments)
    return await _respond(request, job, body.stream)


@router.post("/{run_id}/cancel")
async def cancel_run(run_id: Id, service: ServiceDep, tenant: TenantDep) -> Cancellation:
    """Stop a run for good, in whichever process it is."""
    cancelled = await engine_loop.call(lifecycle.cancel(service.database, run_id, tenant))
    return Cancellation(run_id=run_id, cancelled=cancelled)


async def _respond(request: Request, job: Job, stream: bool) -> Any:
    if stream:
        return EventStream(request, _frames(job), "error")
    return await while_connected(request, job.result())


async def _frames(job: Job) -> AsyncGenerator[bytes, None]:
    async with aclosing(job.events()) as events:
        async for event in events:
            yield frame(event, event.type)
