"""Errors as responses."""

from dataclasses import asdict
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ...errors import CrewyardError, UsageError
from .library import SetupError
from .public import Failure, public_failure
from .refusals import Refusal

_STATUSES = {
    "run_not_found": 404,
    "scenario_not_found": 404,
    "run_conflict": 409,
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


def install(app: FastAPI) -> None:
    kinds = (CrewyardError, Refusal, HTTPException, RequestValidationError, ClientDisconnect)
    for kind in (*kinds, Exception):
        app.add_exception_handler(kind, error_response)


def documented(body: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {
        "4XX": {"model": body, "description": "The request was refused"},
        "5XX": {"model": body, "description": "The run or the server failed"},
    }


async def error_response(request: Request, error: Exception) -> JSONResponse:
    status, failure = explain(request, error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if failure.run_id:
        # OpenAI's clients would send the request again, and its tools would run twice.
        headers["X-Should-Retry"] = "false"
    return JSONResponse(error_body(request, status, failure), status, headers)


def error_body(request: Request, status: int, failure: Failure) -> dict[str, Any]:
    if not route_path(request).startswith("/v1/"):
        return {"error": asdict(failure)}
    kind = _OPENAI_TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    return {"error": OpenAIError(type=kind, **asdict(failure)).model_dump()}


def explain(request: Request, error: Exception) -> tuple[int, Failure]:
    """The HTTP status, and what the client is told."""
    if isinstance(error, HTTPException):
        code = error.code if isinstance(error, Refusal) else _CODES.get(error.status_code, "error")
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
