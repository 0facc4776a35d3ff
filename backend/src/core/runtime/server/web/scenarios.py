"""The list of scenarios, and each one's overview and documents."""

import re
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from ....errors import Problem
from ....knowledge.formats import READERS
from ....scenarios.loader import ScenarioConfig
from ..access import ChatDep, TenantDep
from ..errors import public_problem
from ..routes.bodies import Id
from ..service import MB, ServiceDep, list_uploads, read_upload
from .page import render, words_for

router = APIRouter()

_PASSAGES = 200
# The YAML reader's messages are in English. Each kind has a translation under `problems`.
_KINDS = {
    "syntax": r"invalid YAML",
    "unreadable": r"the file ",
    "duplicate": r".* is already the id of ",
    "missing": r"is (missing|empty)\.",
    "unknown": r"unknown key ",
    "tool": r"the tool ",
}


async def _scenario(
    scenario_id: Id, request: Request, service: ServiceDep, _: ChatDep
) -> ScenarioConfig:
    found = await service.blocking(service.scenario, scenario_id)
    return found.localized(words_for(request).language)


ScenarioDep = Annotated[ScenarioConfig, Depends(_scenario)]


@router.get("/")
async def home_page(request: Request, service: ServiceDep, _: ChatDep) -> Response:
    found, language = await service.blocking(service.scenarios), words_for(request).language
    return await service.blocking(
        render,
        request,
        "home.html",
        scenarios=[scenario.localized(language) for scenario in found],
        errors=[public_problem(problem, service.settings) for problem in found.errors],
        warnings=[public_problem(problem, service.settings) for problem in found.warnings],
        crew_errors=[
            public_problem(p, service.settings) for p in await service.blocking(service.crew_errors)
        ],
        has_unread_folder=service.has_unread_folder(),
        problem_kind=_kind,
    )


@router.get("/scenarios/{scenario_id}/")
async def scenario_page(
    request: Request,
    service: ServiceDep,
    _: TenantDep,
    scenario: ScenarioDep,
    session: Id | None = None,
) -> Response:
    return await service.blocking(
        render, request, "scenario.html", scenario=scenario, session=session
    )


@router.get("/scenarios/{scenario_id}/documents/")
async def documents_page(
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    scenario: ScenarioDep,
    session: Id | None = None,
) -> Response:
    return await service.blocking(
        render,
        request,
        "documents.html",
        scenario=scenario,
        session=session,
        files=await service.blocking(list_uploads, service, scenario.id, tenant),
        suffixes=list(READERS),
        max_bytes=service.settings.max_upload_mb * MB,
    )


@router.get("/scenarios/{scenario_id}/documents/text/")
async def document_page(
    name: str,
    request: Request,
    service: ServiceDep,
    tenant: TenantDep,
    scenario: ScenarioDep,
    start: Annotated[int, Query(ge=0, le=10**9)] = 0,
    session: Id | None = None,
) -> Response:
    found = await service.blocking(
        read_upload, service, scenario.id, tenant, name, start, _PASSAGES + 1
    )
    return await service.blocking(
        render,
        request,
        "document.html",
        scenario=scenario,
        session=session,
        name=name,
        passages=found[:_PASSAGES],
        next_start=found[_PASSAGES:] and str(start + _PASSAGES),
    )


def _kind(problem: Problem) -> str:
    if not problem.line:
        return "folder"
    return next((kind for kind, sign in _KINDS.items() if re.match(sign, problem.message)), "value")
