"""Adds the web app's pages, static files and error pages to the FastAPI app."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from ..errors import SignInRequired
from ..responses import error_response, route_path, status_and_failure
from . import chat, runs, scenarios, search, sign_in, studio
from .page import render, url

_IS_PAGE = "crewyard.is_page"


def install_pages(app: FastAPI) -> None:
    """Call this after the API's error handlers are installed, since it wraps them."""
    for module in (sign_in, scenarios, chat, search, runs, studio):
        marked = [Depends(_mark_as_page)]
        app.include_router(module.router, dependencies=marked, include_in_schema=False)
    app.mount("/static", _Static(directory=Path(__file__).parent / "static"))
    for kind, handler in list(app.exception_handlers.items()):
        if handler is error_response:
            app.add_exception_handler(kind, _error_page)


class _Static(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        # Or else, after an upgrade, a browser runs the old script on the new page.
        response.headers["Cache-Control"] = "no-cache"
        return response


async def _mark_as_page(request: Request) -> None:
    request.scope[_IS_PAGE] = True


async def _error_page(request: Request, error: Exception) -> Response:
    """People get a page. Programs, and the pages' own scripts, still get JSON."""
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
    status, failure = status_and_failure(request, error)
    if isinstance(error, RequestValidationError):
        fields = dict.fromkeys(str(fault["loc"][1]) for fault in error.errors() if fault["loc"][1:])
        return render(request, "error.html", status, code="address", detail=", ".join(fields))
    return render(request, "error.html", status, code=failure.code, detail=failure.message)
