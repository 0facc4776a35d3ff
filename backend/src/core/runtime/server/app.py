"""`create_app`. This module imports without the `server` extra, so that `import *` works."""

import os
from collections.abc import Iterable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from ...errors import MissingExtraError

if TYPE_CHECKING:
    from fastapi import FastAPI

    from ...agent.crewai.crew import Crew

_EXTRA = ("ag_ui", "fastapi", "jinja2", "prometheus_client", "python_multipart", "uvicorn")


def require_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise MissingExtraError("The server", "server")


def create_app(
    *,
    config_dir: str | os.PathLike[str] | None = None,
    database_url: str | None = None,
    model: Any = None,
    tools: Iterable[Any] = (),
    crew: "Crew | None" = None,
    queue: bool = False,
    version: int | str | None = None,
) -> "FastAPI":
    """The API and the web app, to serve or to mount under any prefix. It needs no lifespan.

    The first four arguments and `version` are `create_crew`'s, for every crew that the server
    builds. `crew` answers requests that name no scenario, and lends the scenarios its tools, deps,
    guardrails, budgets, model, version, config folder and database. With `queue`, workers do every
    run.
    """
    require_extra()
    from ...util.imports import quiet_imports

    # numpy adds warning filters as it is imported.
    with quiet_imports():
        from .service import Service
        from .serving import assemble

    arguments = (config_dir, database_url, model, tools, crew)
    return assemble(Service(*arguments, version=version, on_workers=queue))
