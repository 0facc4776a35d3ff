"""The chat's page, and the pieces of HTML that its script asks for. Runs go through the API."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ....agent.crewai.runner import KIND
from ....db.database import Database
from ....db.keys import Key
from ....db.records import PAUSED, PENDING
from ....db.runs import list_runs
from ....scenarios.loader import ScenarioConfig
from ..access import ChatDep, ReachableRunId
from ..routes.bodies import Id
from ..service import Service, ServiceDep, public_run, public_runs
from .markdown import render_markdown
from .page import HEADERS, render, url
from .scenarios import ScenarioDep

router = APIRouter()

_MAX_TURNS = 100
_MAX_MARKDOWN_CHARS = 100_000
_MAX_CONVERSATIONS = 30
_MAX_RUNS_READ = 500


@router.get("/chat/")
async def crew_chat_page(
    request: Request, service: ServiceDep, key: ChatDep, session: Id | None = None
) -> Response:
    return await service.blocking(_page, request, service, key, None, session)


@router.get("/scenarios/{scenario_id}/chat/")
async def chat_page(
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    scenario: ScenarioDep,
    session: Id | None = None,
) -> Response:
    return await service.blocking(_page, request, service, key, scenario, session)


@router.get("/web/conversations/")
async def crew_conversations_html(
    request: Request, service: ServiceDep, key: ChatDep, session: Id | None = None
) -> Response:
    values = await service.blocking(_sidebar, service, key, None, session)
    return await service.blocking(lambda: render(request, "conversations.html", **values))


@router.get("/web/conversations/{scenario_id}")
async def conversations_html(
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    scenario: ScenarioDep,
    session: Id | None = None,
) -> Response:
    values = await service.blocking(_sidebar, service, key, scenario, session)
    return await service.blocking(lambda: render(request, "conversations.html", **values))


@router.get("/web/turns/{run_id}")
async def turn_html(
    run_id: ReachableRunId, request: Request, service: ServiceDep, key: ChatDep
) -> Response:
    run = await service.blocking(public_run, service, run_id, key.tenant_id)
    return await service.blocking(render, request, "turn.html", run=run, pending=PENDING)


@router.post("/web/markdown")
async def markdown_html(
    text: Annotated[str, Body(embed=True, max_length=_MAX_MARKDOWN_CHARS)],
    service: ServiceDep,
    _: ChatDep,
) -> Response:
    """Render an answer that is still arriving."""
    html = await service.blocking(render_markdown, text)
    return HTMLResponse(html.encode(errors="replace"), headers=HEADERS)


@dataclass(slots=True)
class _Conversation:
    session_id: str
    last_active: str
    title: str = ""
    awaits_approval: bool = False


def _page(
    request: Request,
    service: Service,
    key: Key,
    scenario: ScenarioConfig | None,
    session: str | None,
) -> Response:
    """With no scenario, the chat is with the default crew."""
    if session is None:
        # The address names the conversation from the start, so any reload comes back to it.
        query = {**request.query_params, "session": uuid.uuid4().hex}
        return RedirectResponse(url(request, *_path(scenario), **query), 303)
    id = scenario and scenario.id
    found = public_runs(service, key, _MAX_TURNS, session_id=session, scenario=id)
    runs = [run for run in found if run.kind == KIND and run.request.get("scenario") == id]
    values = _sidebar(service, key, scenario, session)
    return render(
        request, "chat.html", runs=runs[::-1], max_turns=_MAX_TURNS, pending=PENDING, **values
    )


def _sidebar(
    service: Service, key: Key, scenario: ScenarioConfig | None, session: str | None
) -> dict[str, Any]:
    return {
        "scenario": scenario,
        "session": session,
        "chat_path": _path(scenario),
        "conversations": _recent_conversations(service.database, key, scenario and scenario.id),
    }


def _path(scenario: ScenarioConfig | None) -> tuple[str, ...]:
    return ("scenarios", scenario.id, "chat", "") if scenario else ("chat", "")


def _recent_conversations(
    database: Database, key: Key, scenario: str | None
) -> list[_Conversation]:
    """Newest first, each under its first message. None is the default crew. Blocks."""
    with database.read() as connection:
        recent = list_runs(
            connection,
            _MAX_RUNS_READ,
            tenant_id=key.tenant_id,
            user_id=key.user_id,
            kind=KIND,
            scenario=scenario,
        )
    found: dict[str, _Conversation] = {}
    for run in recent:
        if run.session_id is not None and run.scenario == scenario:
            when = datetime.fromtimestamp(run.created_at, UTC).isoformat(timespec="seconds")
            conversation = found.setdefault(run.session_id, _Conversation(run.session_id, when))
            conversation.title = run.request["message"][:120]
            conversation.awaits_approval |= run.status in PAUSED
    return list(found.values())[:_MAX_CONVERSATIONS]
