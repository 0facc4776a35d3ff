"""The web app: pages for people, over the same service and access checks as the API."""

from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Response
from fastapi.staticfiles import StaticFiles

from . import chat, failures, runs, scenarios, search, sign_in


def install(app: FastAPI) -> None:
    """After the API's error handlers, whose answers it turns into pages."""
    for module in (sign_in, scenarios, chat, search, runs):
        marked = [Depends(failures.mark_as_page)]
        app.include_router(module.router, dependencies=marked, include_in_schema=False)
    app.mount("/static", _Static(directory=Path(__file__).parent / "static"))
    failures.install(app)


class _Static(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        # Or else, after an upgrade, a browser runs the old script on the new page.
        response.headers["Cache-Control"] = "no-cache"
        return response
