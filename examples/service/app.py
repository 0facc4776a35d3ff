"""An order-support service. Run: uvicorn --factory app:create_app"""

import json
import logging
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import Depends, FastAPI, Form, HTTPException, Request, UploadFile
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent
from pydantic import BaseModel, Field, StrictBool
from shop import list_orders, open_shop, refund, run_session
from sqlalchemy import Engine

from crewyard import Crew, CrewyardError, RunResult, create_crew

TIMEOUT = 60
MAX_INVOICE_BYTES = 20 * 2**20
STATUS_BY_CODE = {
    "usage": 400,
    "run_not_found": 404,
    "run_conflict": 409,
    "cancelled": 409,
    "budget_exceeded": 429,
    "model": 502,
    "model_auth": 502,
    "model_output": 502,
    "storage": 503,
    "timeout": 504,
}


class Ticket(BaseModel):
    summary: str = Field(description="One line, for staff")
    order_id: str | None
    state: Literal["resolved", "waiting_for_customer", "needs_staff"]


class Caller(BaseModel):
    tenant: str
    user: str
    staff: bool = False


class Decision(BaseModel):
    # Without it, a second click could approve a later call that nobody has seen.
    call_id: str = Field(min_length=1)
    approve: StrictBool
    arguments: dict[str, Any] | None = None
    reason: str | None = Field(None, max_length=1000)


async def signed_in(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())]
) -> Caller:
    for token, caller in request.app.state.callers.items():
        if secrets.compare_digest(token.encode(), bearer.credentials.encode()):
            return caller
    raise HTTPException(401, "Unknown token.", {"WWW-Authenticate": "Bearer"})


async def staff(caller: Annotated[Caller, Depends(signed_in)]) -> Caller:
    if not caller.staff:
        raise HTTPException(403, "This is for staff.")
    return caller


async def question(
    caller: Annotated[Caller, Depends(signed_in)],
    message: Annotated[str, Form(pattern=r"\S", max_length=4000)],
    session_id: Annotated[str | None, Form()] = None,
    invoice: UploadFile | None = None,
) -> dict[str, Any]:
    files = [(invoice.filename, await invoice.read(MAX_INVOICE_BYTES + 1))] if invoice else []
    who = {"tenant_id": caller.tenant, "user_id": caller.user, "session_id": session_id}
    return {"message": message, "files": files, "timeout": TIMEOUT, **who}


Question = Annotated[dict[str, Any], Depends(question)]
Staff = Annotated[Caller, Depends(staff)]


def build_crew(shop: Engine, model: Any = None) -> Crew:
    return create_crew(
        config_dir=Path(__file__).parent / "configs",
        model=model,
        tools=[list_orders, refund],
        deps=lambda context: run_session(shop),
    )


def create_app(crew: Crew | None = None) -> FastAPI:
    if not (tokens := os.environ.get("SUPPORT_TOKENS")):
        raise SystemExit("Set SUPPORT_TOKENS, as README.md shows.")
    app = FastAPI(title="Order support")
    app.state.callers = {token: Caller(**who) for token, who in json.loads(tokens).items()}
    crew = crew or build_crew(open_shop())

    @app.post("/chat")
    async def chat(asked: Question) -> dict[str, Any]:
        return reply(await crew.arun(**asked, output_type=Ticket))

    @app.post("/chat/stream", response_class=EventSourceResponse)
    async def stream(asked: Question) -> AsyncIterator[ServerSentEvent]:
        try:
            # FastAPI stops this generator when the client leaves; closing `events` cancels the run.
            async with aclosing(crew.stream(**asked, output_type=Ticket)) as events:
                async for event in events:
                    if event.type == "text":
                        text = {"text": event.text, "replace": event.replace}
                        yield ServerSentEvent(event="text", data=text)
                    elif event.result:
                        yield ServerSentEvent(event="result", data=reply(event.result))
        except CrewyardError as error:  # the 200 has been sent already
            yield ServerSentEvent(event="error", data=describe(error))

    @app.get("/inbox")
    async def inbox(caller: Staff) -> list[dict[str, Any]]:
        return [
            {"run_id": run.run_id, "user": run.user_id, "message": run.message, "call": call}
            for run in await crew.apaused(tenant_id=caller.tenant)
            for call in run.tool_calls
            if call.is_pending
        ]

    @app.post("/inbox/{run_id}")
    async def decide(run_id: str, decision: Decision, caller: Staff) -> dict[str, Any]:
        # Without tenant_id, any tenant's run would be found.
        given = {**dict(decision), "tenant_id": caller.tenant, "timeout": TIMEOUT}
        return reply(await crew.aresume(run_id, **given, output_type=Ticket))

    @app.exception_handler(CrewyardError)
    async def failed(_: Request, error: CrewyardError) -> JSONResponse:
        body = describe(error)
        return JSONResponse(body, body["status"])

    return app


def reply(result: RunResult[Ticket]) -> dict[str, Any]:
    """The whole result also has the tools' outputs and the cost, which are not for customers."""
    return {"status": result.status, "response": result.response, "ticket": result.output}


def describe(error: CrewyardError) -> dict[str, Any]:
    """The message is for operators: it may name your provider, variables and files."""
    logging.getLogger(__name__).warning("Run %s failed: %s", error.run_id, error)
    status = STATUS_BY_CODE.get(error.code, 500)
    return {"status": status, "code": error.code, "run_id": error.run_id}
