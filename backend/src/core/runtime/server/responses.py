"""Error responses, server-sent events, and cancelling work whose client has disconnected."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing, suppress
from dataclasses import asdict
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from ...errors import CrewyardError, UsageError
from .errors import ApiError, Failure, SetupError, public_failure

T = TypeVar("T")

PING_SECONDS = 15.0
MAY_HAVE_RUN = "crewyard.may_have_run"
"""Set in the scope of a request that a client must not send again by itself."""
SSE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}
}
_STATUSES = {
    "run_not_found": 404,
    "scenario_not_found": 404,
    "run_conflict": 409,
    "changed_meanwhile": 409,
    "cancelled": 409,
    "parked": 409,
    "guardrail": 422,
    "budget_exceeded": 429,
    "model": 502,
    "model_auth": 502,
    "model_output": 502,
    "tool_server": 502,
    "missing_key": 503,
    "missing_extra": 503,
    "storage": 503,
    "timeout": 504,
}
_CODES = {400: "usage", 404: "not_found", 405: "method_not_allowed", 413: "too_large"}
_OPENAI_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_MAX_FAULTS = 5


def frame(data: Any, event: str | None = None) -> bytes:
    """One server-sent event. JSON has no raw line break, so the data is one line."""
    name = b"event: %s\n" % event.encode() if event else b""
    return b"%sdata: %s\n\n" % (name, to_json(data))


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """Run `work`, and cancel it if the client disconnects. The body must have been read."""

    async def disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, disconnected = asyncio.create_task(work), asyncio.create_task(disconnect())
    request.app.state.disconnect_tasks.add(disconnected)
    try:
        await asyncio.wait((working, disconnected), return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        if disconnected.cancelled():
            message = "The server is stopping, so the request was cancelled."
            # OpenAI's clients would send it again, and its tools would run twice.
            raise ApiError(503, "cancelled", message, {"X-Should-Retry": "false"})
        raise ClientDisconnect
    finally:
        request.app.state.disconnect_tasks.discard(disconnected)
        working.cancel()
        disconnected.cancel()


def cancel_requests(app: FastAPI) -> None:
    """End the work of every client that is still waiting, and tell each why."""
    for task in app.state.disconnect_tasks:
        task.cancel()


class SSEResponse(Response):
    """Server-sent events. The headers wait for the first event or ping, so that an early error has
    its HTTP status. A later error is sent as the last event, named `error_event`."""

    media_type = "text/event-stream"

    def __init__(
        self, request: Request, frames: AsyncGenerator[bytes, None], error_event: str | None
    ) -> None:
        self.status_code, self.background = 200, None
        self.init_headers({"X-Accel-Buffering": "no"})
        self._request, self._frames, self._error_event = request, frames, error_event
        self._sending, self._started = asyncio.Lock(), False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await while_connected(self._request, self._relay(send))
        except ClientDisconnect:
            if not self._started:
                raise
        except Exception as error:
            if not self._started:
                raise
            body = _error_body(self._request, *status_and_failure(self._request, error))
            with suppress(ClientDisconnect):
                await self._send(send, frame(body, self._error_event), more=False)

    async def _relay(self, send: Send) -> None:
        pinging = asyncio.create_task(self._ping(send))
        try:
            async with aclosing(self._frames):
                async for data in self._frames:
                    await self._send(send, data)
        finally:
            pinging.cancel()
        await self._send(send, b"", more=False)

    async def _ping(self, send: Send) -> None:
        """Proxies close a connection that stays silent."""
        while True:
            await asyncio.sleep(PING_SECONDS)
            await self._send(send, b": ping\n\n")

    async def _send(self, send: Send, data: bytes, more: bool = True) -> None:
        async with self._sending:
            try:
                if not self._started:
                    self._started = True
                    start = {"type": "http.response.start", "status": self.status_code}
                    await send(start | {"headers": self.raw_headers})
                await send({"type": "http.response.body", "body": data, "more_body": more})
            except OSError:
                raise ClientDisconnect from None


class ErrorBody(BaseModel):
    error: Failure


class OpenAIError(BaseModel):
    message: str
    type: str
    param: None = None
    code: str
    run_id: str | None


class OpenAIErrorBody(BaseModel):
    error: OpenAIError


def install_error_handlers(app: FastAPI) -> None:
    kinds = (CrewyardError, ApiError, HTTPException, RequestValidationError, ClientDisconnect)
    for kind in (*kinds, Exception):
        app.add_exception_handler(kind, error_response)


def error_schemas(body: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {
        "4XX": {"model": body, "description": "The request was refused"},
        "5XX": {"model": body, "description": "The run or the server failed"},
    }


async def error_response(request: Request, error: Exception) -> JSONResponse:
    status, failure = status_and_failure(request, error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if MAY_HAVE_RUN in request.scope and failure.code != "rate_limited":
        status = 400  # LangChain ignores the header, and sends nearly any other failure again
    if failure.run_id:
        # Otherwise OpenAI's clients would send the request again, and tools would run twice.
        headers["X-Should-Retry"] = "false"
    return JSONResponse(_error_body(request, status, failure), status, headers)


def _error_body(request: Request, status: int, failure: Failure) -> dict[str, Any]:
    if not route_path(request).startswith("/v1/"):
        return {"error": asdict(failure)}
    kind = _OPENAI_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return {"error": OpenAIError(type=kind, **asdict(failure)).model_dump()}


def status_and_failure(request: Request, error: Exception) -> tuple[int, Failure]:
    """The HTTP status, and what the client is told."""
    if isinstance(error, HTTPException):
        code = error.code if isinstance(error, ApiError) else _CODES.get(error.status_code, "error")
        return error.status_code, Failure(code, _storable(error.detail))
    if isinstance(error, RequestValidationError):
        faults = (_fault(fault) for fault in error.errors()[:_MAX_FAULTS])
        return 400, Failure("usage", _storable("\n".join(faults)))
    if isinstance(error, ClientDisconnect):
        return 499, Failure("cancelled", "The client has gone.")
    failure = public_failure(error, request.app.state.service.settings)
    other = 503 if isinstance(error, SetupError) else 400 if isinstance(error, UsageError) else 500
    return _STATUSES.get(failure.code, other), failure


def route_path(request: Request) -> str:
    """The path without the prefix that the app is mounted under."""
    return request.scope["path"].removeprefix(request.scope.get("root_path", "").rstrip("/"))


def _fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"The body is not valid JSON: {fault['ctx']['error']}."
    if isinstance(fault.get("input"), bytes):
        return "The body must be JSON, sent with Content-Type: application/json."
    place = ".".join(str(part)[:64] for part in fault["loc"][1:] or fault["loc"])
    return f"{place}: {fault['msg'].removeprefix('Value error, ')}"


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
