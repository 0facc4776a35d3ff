"""/api/runs."""

import base64
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from ....agent.crewai.crew import runner_of
from ....agent.crewai.request import RunOptions
from ....agent.crewai.result import RunResult
from ....db.feedback import Feedback
from ....engine import lifecycle, runner
from ....engine.approvals import decision_of
from ....engine.feedback import give_feedback
from ....engine.history import RunReport, StepReport
from ....engine.loop import engine_loop
from ....errors import UsageError
from ....search.models import Shortlist
from ....util.hashing import digest
from ..access import ChatDep, ReachableRunId, as_asked_with, require_own, signed
from ..jobs import Job, Queued, enqueue
from ..lists import RunFilters, page_of_runs
from ..responses import SSE_RESPONSES, SSEResponse, frame, while_connected
from ..service import Service, ServiceDep, public_run
from .bodies import Body, Id, Seconds, Text

router = APIRouter(prefix="/api/runs", tags=["runs"])


class _Attempt(Body):
    timeout: Seconds | None = None
    stream: bool = Field(default=False, description="Answer with server-sent events.")
    detach: bool = Field(default=False, description="Let the run go on if the client disconnects.")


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


class FeedbackBody(Body):
    score: float = Field(description="From 0, for a bad answer, to 1.")
    comment: Text | None = None


class Cancellation(BaseModel):
    run_id: str
    cancelled: bool
    """False if it had already ended."""


@router.post("", response_model=RunResult, responses=NEW_RUN_RESPONSES)
async def create_run(body: NewRunBody, request: Request, service: ServiceDep, key: ChatDep) -> Any:
    """Run to an answer or a pause. A client that disconnects cancels it, unless it was queued or
    detached."""
    require_own(body.tenant_id, key.tenant_id)
    crew = runner_of(await service.crew(body.scenario))
    options = RunOptions(
        body.message,
        body.session_id,
        key.tenant_id,
        body.inputs,
        risk_profile=body.risk_profile,
        user_id=body.user_id,
        metadata=body.metadata,
        files=[await service.blocking(file.decoded) for file in body.files or ()],
        output_type=body.output_schema,
        user_agent=body.user_agent,
    )
    new_run = await engine_loop.call(crew.prepare(await as_asked_with(service, key, options)))
    return await start_run(request, service, crew, new_run, body, key.user_id)


@router.get("", response_model=list[ListedRun])
async def list_runs(
    filters: Annotated[RunFilters, Query()],
    request: Request,
    response: Response,
    service: ServiceDep,
    key: ChatDep,
) -> Any:
    """Newest first, without their steps. The header X-Total-Count says how many fit. Where there
    are more, X-Next-Cursor has the next page's `cursor`."""
    page = await service.blocking(page_of_runs, service, filters.query(key), filters.limit)
    return page.sent(request, response)


@router.get("/{run_id}")
async def read_run(run_id: ReachableRunId, service: ServiceDep, key: ChatDep) -> RunReport:
    """A run, with its steps, prompts, tool calls and cost. A chat key gets no step's calls."""
    report = await service.blocking(public_run, service, run_id, key.tenant_id)
    for step in () if key.has_role("operator") else report.steps:
        step.calls = []
    return report


@router.get("/{run_id}/result", response_model=AnyResult, responses=SSE_RESPONSES)
async def await_run(
    run_id: ReachableRunId,
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    timeout: Annotated[float | None, Query(gt=0, le=86_400)] = None,
    stream: bool = False,
) -> Any:
    """Wait for a run's answer or pause. The timeout, or a disconnect, ends only the wait."""
    return await _respond(
        request, await Job.for_following(service, key.tenant_id, run_id, timeout), stream
    )


@router.post("/{run_id}/resume", response_model=AnyResult, responses=SSE_RESPONSES)
async def resume_run(
    run_id: ReachableRunId,
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    body: Resumption | None = None,
) -> Any:
    """Decide a paused run's calls or answer it, or go on with a failed or crashed run."""
    body = body or Resumption()
    require_own(body.tenant_id, key.tenant_id)
    decision = decision_of(body.approve, body.reason, body.call_id, body.answer, body.arguments)
    job = await Job.for_resume(service, key.tenant_id, run_id, signed(decision, key), body.timeout)
    return await _respond(request, job.detached() if body.detach else job, body.stream)


@router.post("/{run_id}/cancel")
async def cancel_run(run_id: ReachableRunId, service: ServiceDep, key: ChatDep) -> Cancellation:
    """Stop a run for good, in whichever process it is."""
    cancelled = await engine_loop.call(lifecycle.cancel(service.database, run_id, key.tenant_id))
    return Cancellation(run_id=run_id, cancelled=cancelled)


@router.post("/{run_id}/feedback")
async def rate_run(
    run_id: ReachableRunId, body: FeedbackBody, service: ServiceDep, key: ChatDep
) -> Feedback:
    """Keep what a user thought of the run, in place of any earlier feedback."""
    require_own(body.tenant_id, key.tenant_id)
    giving = give_feedback(service.database, run_id, key.tenant_id, body.score, body.comment)
    return await engine_loop.call(giving)


async def start_run(
    request: Request,
    service: Service,
    kind_runner: runner.Runner[Any],
    new_run: runner.NewRun[Any],
    body: RunBody,
    only_user: str | None = None,
) -> Any:
    """The response to a request for a new run. `only_user` must not find another's by its key."""
    header = request.headers.get("Idempotency-Key", "").encode("latin-1").decode(errors="replace")
    key = body.idempotency_key or header or None
    if not body.queue:
        if key:
            raise UsageError('An idempotency key needs "queue": true.')
        job = Job.for_new_run(service, kind_runner, new_run, body.timeout)
        return await _respond(request, job.detached() if body.detach else job, body.stream)
    key = digest(repr((only_user, key))) if only_user and key else key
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
