"""An order-support service. Run: uvicorn --factory app:create_app"""

import json
import logging
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, StrictBool
from shop import Shop

from crewyard import Budget, Crew, CrewyardError, RunResult, create_crew, tool

TIMEOUT = 60
STATUS_BY_CODE = {
    "usage": 400,
    "run_not_found": 404,
    "run_conflict": 409,
    "cancelled": 409,
    "budget_exceeded": 429,
    "model": 502,
    "model_auth": 502,
    "model_output": 502,
    "guardrail": 502,
    "storage": 503,
    "timeout": 504,
}

log = logging.getLogger(__name__)


class Caller(BaseModel):
    tenant: str
    role: Literal["customer", "staff"]


class Question(BaseModel):
    message: str = Field(pattern=r"\S", max_length=4000)
    session_id: str | None = Field(None, pattern=r"^[\w-]{1,100}$")


class Decision(BaseModel):
    call_id: str = Field(min_length=1)
    approve: StrictBool
    reason: str | None = Field(None, max_length=1000)


async def authenticate(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> Caller:
    for token, caller in request.app.state.callers.items():
        if secrets.compare_digest(token.encode(), bearer.credentials.encode()):
            return caller
    raise HTTPException(401, "Unknown token.", {"WWW-Authenticate": "Bearer"})


Authenticated = Annotated[Caller, Depends(authenticate)]


def build_crew(shop: Shop, model: Any = None) -> Crew:
    return create_crew(
        model=model,
        tools=[
            tool(shop.lookup_order, idempotent=True),
            tool(shop.refund, approval=True, idempotent=True),
        ],
        budget=Budget(model_calls=12),
        daily_budget=Budget(tokens=2_000_000),
    )


def create_app(crew: Crew | None = None) -> FastAPI:
    if not (tokens := os.environ.get("SUPPORT_TOKENS")):
        raise SystemExit("Set SUPPORT_TOKENS, as README.md shows.")
    app = FastAPI(title="Order support")
    app.state.callers = {token: Caller(**who) for token, who in json.loads(tokens).items()}
    crew = crew or build_crew(Shop())

    @app.post("/chat")
    async def chat(question: Question, caller: Authenticated) -> RunResult:
        return await crew.arun(
            question.message,
            session_id=question.session_id,
            tenant_id=caller.tenant,
            timeout=TIMEOUT,
        )

    @app.post("/chat/stream", response_class=EventSourceResponse)
    async def stream(question: Question, caller: Authenticated) -> AsyncIterator[ServerSentEvent]:
        events = crew.stream(
            question.message,
            session_id=question.session_id,
            tenant_id=caller.tenant,
            timeout=TIMEOUT,
        )
        try:
            # FastAPI stops this generator when the client leaves; closing `events` cancels the run.
            async with aclosing(events):
                async for event in events:
                    if event.type == "result":
                        data = event.result
                    elif event.type == "text":
                        data = {"text": event.text, "replace": event.replace}
                    else:
                        data = {"run_id": event.run_id, "name": event.name, "status": event.status}
                    yield ServerSentEvent(event=event.type, data=data)
        except CrewyardError as error:
            # The 200 has been sent already.
            yield ServerSentEvent(event="error", data=describe(error))

    @app.post("/runs/{run_id}/decision")
    async def decide(run_id: str, decision: Decision, caller: Authenticated) -> RunResult:
        if caller.role != "staff":
            raise HTTPException(403, "Only staff may approve or refuse.")
        return await crew.aresume(
            run_id,
            approve=decision.approve,
            reason=decision.reason,
            # Without it, a second click could approve a later call that nobody has seen.
            call_id=decision.call_id,
            # Without it, any tenant's run would be found.
            tenant_id=caller.tenant,
            timeout=TIMEOUT,
        )

    @app.exception_handler(CrewyardError)
    async def failed(_: Request, error: CrewyardError) -> JSONResponse:
        body = describe(error)
        return JSONResponse(body, body["status"])

    return app


def describe(error: CrewyardError) -> dict[str, Any]:
    """The message is for operators: it may name your provider, variables and files."""
    log.warning("Run %s failed with %s: %s", error.run_id, error.code, error)
    status = STATUS_BY_CODE.get(error.code, 500)
    return {"status": status, "code": error.code, "run_id": error.run_id}
