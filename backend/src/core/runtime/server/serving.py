"""The FastAPI app, put together."""

import asyncio
import os
import socket
from collections.abc import Callable
from importlib.metadata import version
from types import FrameType

import uvicorn
from fastapi import FastAPI

from ...db.database import Database
from ...db.keys import list_keys
from ...errors import UsageError
from . import errors, web
from .access import is_loopback
from .middleware import RequestChecks
from .routes import health, internal, openai, runs, scenarios, search
from .service import Service
from .streams import cut_off


# MERGED from runtime.server.assembly: The FastAPI app, put together.
def assemble(service: Service) -> FastAPI:
    app = FastAPI(
        title="Crewyard",
        version=version("crewyard"),
        # FastAPI's documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.watches = service, set()
    app.add_middleware(RequestChecks, service=service)
    errors.install(app)
    for module in (runs, search, scenarios, internal, health):
        app.include_router(module.router, responses=errors.documented(errors.ErrorBody))
    app.include_router(openai.router, responses=errors.documented(errors.OpenAIErrorBody))
    web.install(app)
    return app


# MERGED from runtime.server.serving: `crewyard serve`: the app on uvicorn.
_BACKLOG = 2048
_SHUTDOWN_SECONDS = 10


def require_keys_for(host: str, database: Database) -> None:
    if is_loopback(host):
        return
    with database.read() as connection:
        if all(key.revoked_at for key in list_keys(connection)):
            raise UsageError(
                f'Other machines can reach "{host}", so serving on it needs a key. '
                "Make one with: crewyard keys create"
            )


def serve(app: FastAPI, host: str, port: int, announce: Callable[[str, list[str]], None]) -> None:
    """Until Ctrl-C or SIGTERM. `announce` is given the address and the models."""
    service = app.state.service
    require_keys_for(host, service.database)
    with _listen(host, port) as listener:
        # Now, so that a fault in the YAML stops the start, and no request waits for the imports.
        crew = asyncio.run(service.crew(None))
        name = f"[{host}]" if ":" in host else host
        announce(f"http://{name}:{listener.getsockname()[1]}", sorted(set(crew.models.values())))
        config = uvicorn.Config(
            app,
            log_level="warning",
            # Addresses hold the names of users' documents.
            access_log=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS + 5,
        )
        _Server(config, app).run([listener])


class _Server(uvicorn.Server):
    """Left to itself, uvicorn ends a request that is too slow with a 500 and a traceback."""

    def __init__(self, config: uvicorn.Config, app: FastAPI) -> None:
        super().__init__(config)
        self._app = app

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        loop, delay = asyncio.get_running_loop(), 0 if self.should_exit else _SHUTDOWN_SECONDS
        loop.call_soon_threadsafe(loop.call_later, delay, cut_off, self._app)
        if not self.should_exit:
            super().handle_exit(sig, frame)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        reason = os.strerror(number) if number > 0 else "there is no such address"
        raise UsageError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --host or --port."
        ) from None
    # Connections inherit it. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
