"""The chat's pages, and the pieces of HTML that its script asks for. Runs go through the API."""

import csv
import io
import uuid
from dataclasses import replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from ....agent.crewai.attachments import MAX_TOTAL_BYTES
from ....agent.crewai.result import RunResult
from ....db.keys import Key
from ....db.records import ANSWERED
from ....db.run_lists import RunQuery
from ....scenarios.loader import ScenarioConfig
from ....util.text import as_csv_cell
from ..access import ChatDep, ReachableRunId
from ..errors import ApiError
from ..front_ends import footer
from ..lists import ListFilters, page_of_conversations, page_of_runs
from ..routes.bodies import Id
from ..service import Service, ServiceDep, public_run
from .markdown import render_markdown
from .page import HEADERS, render, tables_of, url, words_for
from .runs import scenario_names
from .scenarios import ScenarioDep

router = APIRouter()

_MAX_TURNS = 100
_MAX_MARKDOWN_CHARS = 100_000
_IN_SIDEBAR = 30


@router.get("/chat/")
async def crew_chat_page(
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    session: Id | None = None,
    cursor: Id | None = None,
) -> Response:
    return await service.blocking(_page, request, service, key, None, session, cursor)


@router.get("/scenarios/{scenario_id}/chat/")
async def chat_page(
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    scenario: ScenarioDep,
    session: Id | None = None,
    cursor: Id | None = None,
) -> Response:
    return await service.blocking(_page, request, service, key, scenario, session, cursor)


@router.get("/conversations/")
async def conversations_page(
    filters: Annotated[ListFilters, Query()], request: Request, service: ServiceDep, key: ChatDep
) -> Response:
    page = await service.blocking(page_of_conversations, service, filters.query(key), filters.limit)
    values = {"page": page, "filters": filters, "names": await scenario_names(request, service)}
    return await service.blocking(lambda: render(request, "all_conversations.html", **values))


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
    return await service.blocking(render, request, "turn.html", run=run)


@router.get("/web/turns/{run_id}/answer")
async def download_answer(
    run_id: ReachableRunId,
    request: Request,
    service: ServiceDep,
    key: ChatDep,
    table: Annotated[int | None, Query(ge=1)] = None,
    format: Literal["csv", "tsv"] = "csv",
) -> Response:
    """The answer as Markdown, or one of its tables. Pasted tabs keep a table's columns."""
    run, t = await service.blocking(public_run, service, run_id, key.tenant_id), words_for(request)
    tables = tables_of(run.result or {}, t)
    if run.status not in ANSWERED or run.kind != "crew" or (table or 0) > len(tables):
        raise ApiError(404, "not_found", "The run has no such answer or table.")
    if table is None:
        result = RunResult.model_validate(run.result)
        name, text = f"answer-{run_id}.md", f"{result.response}{footer(result, t.language)}\n"
    else:
        writer = csv.writer(file := io.StringIO(), "excel" if format == "csv" else "excel-tab")
        writer.writerows(map(as_csv_cell, row) for row in tables[table - 1])
        # Without the mark, Excel misreads UTF-8.
        name, text = f"table-{run_id}-{table}.{format}", "\ufeff" + file.getvalue()
    kind = "text/markdown" if table is None else "text/csv"
    saved_as = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(text.encode(errors="replace"), media_type=kind, headers=saved_as)


@router.post("/web/markdown")
async def markdown_html(
    text: Annotated[str, Body(embed=True, max_length=_MAX_MARKDOWN_CHARS)],
    service: ServiceDep,
    _: ChatDep,
) -> Response:
    """Render an answer that is still arriving."""
    html = await service.blocking(render_markdown, text)
    return HTMLResponse(html.encode(errors="replace"), headers=HEADERS)


def _page(
    request: Request,
    service: Service,
    key: Key,
    scenario: ScenarioConfig | None,
    session: str | None,
    cursor: str | None,
) -> Response:
    """With no scenario, the chat is with the default crew."""
    if session is None:
        # The address names the conversation from the start, so any reload comes back to it.
        query = {**request.query_params, "session": uuid.uuid4().hex}
        return RedirectResponse(url(request, *_path(scenario), **query), 303)
    query = replace(_query(key, scenario), session_id=session, cursor=cursor)
    page = page_of_runs(service, query, _MAX_TURNS)
    runs = [public_run(service, run.run_id, key.tenant_id) for run in reversed(page.items)]
    values = _sidebar(service, key, scenario, session)
    values |= {"earlier": page.next_cursor, "cursor": cursor, "max_bytes": MAX_TOTAL_BYTES}
    return render(request, "chat.html", runs=runs, **values)


def _sidebar(
    service: Service, key: Key, scenario: ScenarioConfig | None, session: str | None
) -> dict[str, Any]:
    page = page_of_conversations(service, _query(key, scenario), _IN_SIDEBAR, counted=False)
    return {"scenario": scenario, "session": session, "chat_path": _path(scenario), "page": page}


def _query(key: Key, scenario: ScenarioConfig | None) -> RunQuery:
    return replace(ListFilters().query(key), scenario=scenario.id if scenario else "")


def _path(scenario: ScenarioConfig | None) -> tuple[str, ...]:
    return ("scenarios", scenario.id, "chat", "") if scenario else ("chat", "")
