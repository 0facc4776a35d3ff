"""Builds the FastAPI app, and runs it on uvicorn."""

import asyncio
import os
import socket
import time
from collections.abc import Callable
from importlib.metadata import version
from types import FrameType

import uvicorn
from fastapi import FastAPI

from ...db.database import Database
from ...db.keys import list_keys
from ...engine.loop import engine_loop
from ...errors import UsageError
from . import responses
from .access import is_loopback
from .middleware import RequestChecks
from .routes import ag_ui, conversations, internal, openai, runs, scenarios, search, users
from .service import Service
from .web.app import install_pages

_BACKLOG = 2048
_SHUTDOWN_SECONDS = 10


def assemble(service: Service) -> FastAPI:
    app = FastAPI(
        title="Crewyard",
        version=version("crewyard"),
        # FastAPI's documentation pages load their scripts from other hosts.
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service, app.state.disconnect_tasks = service, set()
    app.add_middleware(RequestChecks, service=service)
    responses.install_error_handlers(app)
    for router in (
        *(part.router for part in (runs, conversations, search, scenarios, users, ag_ui, internal)),
        internal.probes,
    ):
        app.include_router(router, responses=responses.error_schemas(responses.ErrorBody))
    app.include_router(openai.router, responses=responses.error_schemas(responses.OpenAIErrorBody))
    install_pages(app)
    return app


def serve(app: FastAPI, host: str, port: int, announce: Callable[[str, list[str]], None]) -> None:
    """Serve until Ctrl-C or SIGTERM. `announce` is given the address and the models."""
    service = app.state.service
    _require_keys_for(host, service.database)
    with _listen(host, port) as listener:
        # Build the crew first, so that bad YAML stops the start, and no request waits for imports.
        crew = asyncio.run(service.crew(None))
        name = f"[{host}]" if ":" in host else host
        announce(f"http://{name}:{listener.getsockname()[1]}", sorted(set(crew.models.values())))
        config = uvicorn.Config(
            app,
            log_level="warning",
            # URLs contain the names of users' documents.
            access_log=False,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS + 5,
        )
        _Server(config, app).run([listener])


def _require_keys_for(host: str, database: Database) -> None:
    if is_loopback(host):
        return
    with database.read() as connection:
        if all(key.revoked_at for key in list_keys(connection)):
            raise UsageError(
                f'Other machines can reach "{host}", so serving on it needs a key. '
                "Make one with: crewyard keys create"
            )


class _Server(uvicorn.Server):
    """Cancels slow requests cleanly at shutdown. Plain uvicorn gives a 500 and a traceback."""

    def __init__(self, config: uvicorn.Config, app: FastAPI) -> None:
        super().__init__(config)
        self._app, self._is_hurried = app, False

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        loop, delay = asyncio.get_running_loop(), 0 if self.should_exit else _SHUTDOWN_SECONDS
        loop.call_soon_threadsafe(loop.call_later, delay, responses.cancel_requests, self._app)
        self._is_hurried = self.should_exit
        if not self.should_exit:
            super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """A detached run that does not end in time is left `interrupted`, and can be resumed."""
        began = time.monotonic()
        await super().shutdown(sockets)
        while (left := began + _SHUTDOWN_SECONDS - time.monotonic()) > 0 and not self._is_hurried:
            if await engine_loop.call(self._app.state.service.detached.wait(min(left, 0.2))):
                break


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
    # Connections inherit this option. asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
