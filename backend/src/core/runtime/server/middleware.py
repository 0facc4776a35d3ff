"""The checks on every request: its Host, its Origin, and the size of its body."""

from fastapi import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import CALLER, check_host, check_origin, host_names, identify
from .errors import too_large
from .responses import route_path
from .service import MB, Service

_MULTIPART_FRAMING_BYTES = 16 * 2**10
_HEADERS = {b"x-content-type-options": b"nosniff", b"cache-control": b"no-store"}
# The longest message and inputs fit, even with every character written as \uXXXX.
MAX_BODY_BYTES = 8 * MB
# A message's files fit too, in base64.
MAX_BODY_WITH_FILES_BYTES = 48 * MB
_TAKE_FILES = ("/api/runs", "/v1/chat/completions")

MAX_ANONYMOUS_BYTES = 64 * 2**10


class RequestChecks:
    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app, self._service = app, service
        self._allowed = host_names(service.settings.allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, started = Request(scope), False

        async def answer(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                self._on_response_start(scope, message)
            await send(message)

        try:
            check_host(request, self._allowed)
            check_origin(request, self._allowed)
            await self._app(scope, self._limited(request, receive), answer)
        except Exception as error:
            if started:
                raise
            # Starlette would answer too, but then raise it again: the server would log its
            # message, which may quote a user, and drop the connection under the next request.
            response = await request.app.exception_handlers[Exception](request, error)
            await response(scope, receive, answer)
        return None

    def _limited(self, request: Request, receive: Receive) -> Receive:
        """FastAPI reads a body before it runs a route's dependencies, so the key of a request
        with a large one is checked here."""
        length = request.headers.get("content-length", "")[:20]
        declared, seen = int(length) if length.isdecimal() else 0, 0
        is_form = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
        if is_form and route_path(request).endswith("/documents"):
            what, limit = "The upload", self._service.settings.max_upload_mb * MB
            slack = _MULTIPART_FRAMING_BYTES
        elif (path := route_path(request)) in _TAKE_FILES or path.startswith("/ag-ui"):
            what, limit, slack = "The request", MAX_BODY_WITH_FILES_BYTES, 0
        else:
            what, limit, slack = "The request", MAX_BODY_BYTES, 0

        async def check(size: int) -> None:
            if size > MAX_ANONYMOUS_BYTES:
                await identify(request)
            if size > limit + slack:
                raise too_large(what, f"{limit // MB} MB")

        async def limited() -> Message:
            nonlocal seen
            await check(declared)
            message = await receive()
            seen += len(message.get("body", b""))
            await check(seen)
            return message

        return limited

    def _on_response_start(self, scope: Scope, start: Message) -> None:
        headers = list(start.get("headers", ()))
        given = {name for name, _ in headers}
        start["headers"] = headers + [pair for pair in _HEADERS.items() if pair[0] not in given]
        if key := scope.get(CALLER):
            route = getattr(scope.get("route"), "path", "")
            self._service.metrics.record_request(
                key.tenant_id, scope["method"], route, start["status"]
            )
