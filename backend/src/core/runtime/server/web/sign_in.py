"""Signing in with a key, and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from .. import access
from ..service import ServiceDep
from .page import render, url

router = APIRouter()


@router.get("/sign-in")
async def sign_in_page(request: Request, service: ServiceDep, next: str = "") -> Response:
    if not await service.blocking(access.needs_key, request):
        return _onward(request, next)
    return await service.blocking(render, request, "sign_in.html", next=next, refused=False)


@router.post("/sign-in")
async def sign_in(
    request: Request, service: ServiceDep, key: Annotated[str, Form()] = "", next: str = ""
) -> Response:
    response = _onward(request, next)
    if await service.blocking(access.sign_in, request, response, key):
        return response
    return await service.blocking(render, request, "sign_in.html", 401, next=next, refused=True)


@router.post("/sign-out")
async def sign_out(request: Request, service: ServiceDep) -> Response:
    response = RedirectResponse(url(request, "sign-in"), 303)
    await service.blocking(access.sign_out, request, response)
    return response


def _onward(request: Request, target: str) -> Response:
    """`target` is relative to the app's root. After two slashes it would name another site."""
    return RedirectResponse(url(request) + target.lstrip("/"), 303)
