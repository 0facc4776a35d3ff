"""Errors as pages for people. Programs, and the pages' own scripts, still get JSON."""

from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse

from ..errors import error_response, explain, route_path
from ..limits import SignInRequired
from .page import render, url

_IS_PAGE = "crewyard.is_page"


async def mark_as_page(request: Request) -> None:
    request.scope[_IS_PAGE] = True


def install(app: FastAPI) -> None:
    for kind, handler in list(app.exception_handlers.items()):
        if handler is error_response:
            app.add_exception_handler(kind, _respond)


async def _respond(request: Request, error: Exception) -> Response:
    accept = request.headers.get("accept", "")
    if _IS_PAGE in request.scope:
        wants_page = "application/json" not in accept
    else:
        wants_page = "text/html" in accept and getattr(error, "status_code", None) == 404
    if not wants_page:
        return await error_response(request, error)
    if isinstance(error, SignInRequired):
        query = request.scope["query_string"].decode("latin-1")
        here = quote(route_path(request).lstrip("/")) + (query and f"?{query}")
        return RedirectResponse(url(request, "sign-in", next=here), 303)
    status, failure = explain(request, error)
    return render(request, "error.html", status, code=failure.code, detail=failure.message)
