"""The chat's page, and the pieces of HTML that its script asks for. Runs go through the API."""

import uuid
from typing import Annotated

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ....db.records import PENDING
from .. import records
from ..access import TenantDep
from ..routes.bodies import Id
from ..service import ServiceDep
from .conversations import recent_conversations
from .markdown import render_markdown
from .page import HEADERS, render, url
from .scenarios import ScenarioDep

router = APIRouter()

_MAX_TURNS = 100
_MAX_MARKDOWN_CHARS = 100_000


@router.get("/scenarios/{scenario_id}/chat/")
async def chat_page(
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    scenario: ScenarioDep,
    session: Id | None = None,
) -> Response:
    if session is None:
        # The address names the conversation from the start, so any reload comes back to it.
        query = {**request.query_params, "session": uuid.uuid4().hex}
        return RedirectResponse(url(request, "scenarios", scenario.id, "chat", "", **query), 303)
    runs = await service.blocking(
        records.read_runs, service, tenant, _MAX_TURNS, session_id=session, scenario=scenario.id
    )
    recent = await service.blocking(recent_conversations, service.database, tenant, scenario.id)
    return await service.blocking(
        render,
        request,
        "chat.html",
        scenario=scenario,
        session=session,
        runs=runs[::-1],
        max_turns=_MAX_TURNS,
        conversations=recent,
        pending=PENDING,
    )


@router.get("/web/conversations/{scenario_id}")
async def conversations_html(
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    scenario: ScenarioDep,
    session: Id | None = None,
) -> Response:
    recent = await service.blocking(recent_conversations, service.database, tenant, scenario.id)
    values = {"scenario": scenario, "session": session, "conversations": recent}
    return await service.blocking(lambda: render(request, "conversations.html", **values))


@router.get("/web/turns/{run_id}")
async def turn_html(
    run_id: Id, request: Request, service: ServiceDep, tenant: TenantDep
) -> Response:
    run = await service.blocking(records.read_run, service, run_id, tenant)
    return await service.blocking(render, request, "turn.html", run=run, pending=PENDING)


@router.post("/web/markdown")
async def markdown_html(
    text: Annotated[str, Body(embed=True, max_length=_MAX_MARKDOWN_CHARS)],
    service: ServiceDep,
    _: TenantDep,
) -> Response:
    """An answer that is still arriving."""
    html = await service.blocking(render_markdown, text)
    return HTMLResponse(html.encode(errors="replace"), headers=HEADERS)
