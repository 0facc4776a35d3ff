"""/api/runs."""

import base64
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from ....agent.crewai.crew import runner_of
from ....agent.crewai.request import RunOptions
from ....agent.crewai.result import RunResult
from ....db.records import RunStatus
from ....engine import lifecycle, runner
from ....engine.approvals import decision_of
from ....engine.history import RunReport, StepReport
from ....engine.loop import engine_loop
from ....errors import UsageError
from ....search.models import Shortlist
from ..access import TenantDep, require_own
from ..jobs import Job, Queued, enqueue
from ..responses import SSE_RESPONSES, SSEResponse, frame, while_connected
from ..service import Service, ServiceDep, public_run, public_runs
from .bodies import Body, Id, Seconds, Text

router = APIRouter(prefix="/api/runs", tags=["runs"])

_MAX_LISTED = 500


class _Attempt(Body):
    timeout: Seconds | None = None
    stream: bool = Field(default=False, description="Answer with server-sent events.")


class RunBody(_Attempt):
    """What a request for a new run of any kind may say."""

    queue: bool = Field(default=False, description="Queue it for the workers, and answer 202.")
    idempotency_key: Id | None = Field(
        default=None, description="With `queue`: a repeat gives the same run."
    )


class AttachedFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    data: str = Field(description="The file's bytes, in base64.")

    def decoded(self) -> tuple[str, bytes]:
        try:
            return self.name, base64.b64decode("".join(self.data.split()), validate=True)
        except ValueError:
            raise UsageError(f'The data of the file "{self.name[:255]}" is not base64.') from None


class NewRunBody(RunBody):
    message: Text | None = None
    scenario: Id | None = None
    session_id: Id | None = None
    inputs: dict[str, JsonValue] | None = None
    risk_profile: Id | None = None
    user_id: Id | None = None
    metadata: dict[str, JsonValue] | None = None
    user_agent: Id | None = None
    files: list[AttachedFile] | None = None
    output_schema: dict[str, JsonValue] | None = Field(
        default=None, description="A JSON Schema that the result's `data` must fit."
    )


class Resumption(_Attempt):
    approve: bool | None = None
    reason: Text | None = None
    call_id: Id | None = None
    answer: Text | None = Field(default=None, description="For a run that is `awaiting_input`.")
    arguments: dict[str, JsonValue] | None = Field(
        default=None, description="With `approve`: the approver's edits to the call's arguments."
    )


NEW_RUN_RESPONSES = SSE_RESPONSES | {
    202: {"model": Queued, "description": "The run is in its queue"}
}
AnyResult = RunResult | Shortlist


class ListedRun(RunReport):
    steps: list[StepReport] = Field(default=[], exclude=True)


class Cancellation(BaseModel):
    run_id: str
    cancelled: bool
    """False if it had already ended."""


@router.post("", response_model=RunResult, responses=NEW_RUN_RESPONSES)
async def create_run(
    body: NewRunBody, request: Request, service: ServiceDep, tenant: TenantDep
) -> Any:
    """Run to an answer or a pause. A client that disconnects cancels it, unless it was queued."""
    require_own(body.tenant_id, tenant)
    crew = runner_of(await service.crew(body.scenario))
    options = RunOptions(
        body.message,
        body.session_id,
        tenant,
        body.inputs,
        risk_profile=body.risk_profile,
        user_id=body.user_id,
        metadata=body.metadata,
        files=[await service.blocking(file.decoded) for file in body.files or ()],
        output_type=body.output_schema,
        user_agent=body.user_agent,
    )
    new_run = await engine_loop.call(crew.prepare(options))
    return await start_run(request, service, crew, new_run, body)


@router.get("", response_model=list[ListedRun])
async def list_runs(
    service: ServiceDep,
    tenant: TenantDep,
    session_id: Id | None = None,
    user_id: Id | None = None,
    scenario: Id | None = None,
    status: RunStatus | None = None,
    limit: Annotated[int, Query(ge=1, le=_MAX_LISTED)] = 50,
) -> Any:
    """Newest first, without their steps."""
    filters = {"session_id": session_id, "user_id": user_id, "scenario": scenario, "status": status}
    return await service.blocking(public_runs, service, tenant, limit, **filters)


@router.get("/{run_id}")
async def read_run(run_id: Id, service: ServiceDep, tenant: TenantDep) -> RunReport:
    """A run, with its steps, prompts, tool calls and cost."""
    return await service.blocking(public_run, service, run_id, tenant)


@router.get("/{run_id}/result", response_model=AnyResult, responses=SSE_RESPONSES)
async def await_run(
    run_id: Id,
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    timeout: Annotated[float | None, Query(gt=0, le=86_400)] = None,
    stream: bool = False,
) -> Any:
    """Wait for a run's answer or pause. The timeout, or a disconnect, ends only the wait."""
    return await _respond(
        request, await Job.for_following(service, tenant, run_id, timeout), stream
    )


@router.post("/{run_id}/resume", response_model=AnyResult, responses=SSE_RESPONSES)
async def resume_run(
    run_id: Id,
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    body: Resumption | None = None,
) -> Any:
    """Decide a paused run's calls or answer it, or go on with a failed or crashed run."""
    body = body or Resumption()
    require_own(body.tenant_id, tenant)
    decision = decision_of(body.approve, body.reason, body.call_id, body.answer, body.arguments)
    job = await Job.for_resume(service, tenant, run_id, decision, body.timeout)
    return await _respond(request, job, body.stream)


@router.post("/{run_id}/cancel")
async def cancel_run(run_id: Id, service: ServiceDep, tenant: TenantDep) -> Cancellation:
    """Stop a run for good, in whichever process it is."""
    cancelled = await engine_loop.call(lifecycle.cancel(service.database, run_id, tenant))
    return Cancellation(run_id=run_id, cancelled=cancelled)


async def start_run(
    request: Request,
    service: Service,
    kind_runner: runner.Runner[Any],
    new_run: runner.NewRun[Any],
    body: RunBody,
) -> Any:
    """The response to a request for a new run."""
    header = request.headers.get("Idempotency-Key", "").encode("latin-1").decode(errors="replace")
    key = body.idempotency_key or header or None
    if not body.queue:
        if key:
            raise UsageError('An idempotency key needs "queue": true.')
        job = Job.for_new_run(service, kind_runner, new_run, body.timeout)
        return await _respond(request, job, body.stream)
    queued = await enqueue(service, kind_runner, new_run, body.timeout, key, body.stream)
    if not body.stream:
        return JSONResponse(queued.model_dump(), 202)
    job = await Job.for_following(service, new_run.tenant_id, queued.run_id)
    return await _respond(request, job, stream=True)


async def _respond(request: Request, job: Job, stream: bool) -> Any:
    if stream:
        return SSEResponse(request, _frames(job), "error")
    return await while_connected(request, job.result())


async def _frames(job: Job) -> AsyncGenerator[bytes, None]:
    async with aclosing(job.events()) as events:
        async for event in events:
            yield frame(event, event.type)
