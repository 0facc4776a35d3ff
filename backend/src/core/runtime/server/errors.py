"""What a client may be told: nothing of where things are on the server."""

import logging
import re
import traceback
from dataclasses import asdict, dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeVar

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ...config.folder import STATIC_ROOT
from ...config.settings import Settings
from ...engine.history import RunReport
from ...errors import CrewyardError, Problem, StorageError, UsageError
from .limits import Refusal
from .registry import SetupError

# MERGED from runtime.server.public: What a client may be told: nothing of where things are on the server.
R = TypeVar("R", bound=BaseModel)

# The folders of an absolute path, but not of a URL or of a name such as openai/gpt-4o.
_FOLDERS = re.compile(r"""(?<![^\s"'(=])(?:[A-Za-z]:|~)?[/\\](?:[^\s"'/\\]+[/\\])+""")
_WITHHELD = {
    StorageError.code: "The server's storage failed. Its log says why.",
    "internal": "The server failed. Its log says why.",
}

_log = logging.getLogger("crewyard")


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    """Stable, unlike the message."""
    message: str
    run_id: str | None = None


def public_failure(error: Exception, settings: Settings) -> Failure:
    """What is withheld from the client is logged for the operator."""
    if not isinstance(error, CrewyardError):
        # Without its message, which may quote a user.
        trace = "".join(traceback.format_tb(error.__traceback__))
        _log.error("A request failed with %s\n%s", type(error).__name__, trace)
        return Failure("internal", _WITHHELD["internal"])
    if error.code in _WITHHELD:
        _log.error("%s", error)
    message = _WITHHELD.get(error.code) or public_text(str(error), settings)
    return Failure(error.code, message, error.run_id)


def public_text(text: str, settings: Settings) -> str:
    """With each path cut down to its end. Known folders go first, as they may hold spaces."""
    known = (settings.config_dir, settings.scenario_config_dir, settings.models_dir, settings.home)
    for folder in (*filter(None, known), STATIC_ROOT, Path.cwd()):
        if (place := folder.absolute()).name:
            text = text.replace(str(place / "_")[:-1], "").replace(str(place), place.name)
    return _FOLDERS.sub("", text).encode(errors="replace").decode()


def public_problem(problem: Problem, settings: Settings) -> Problem:
    file = public_text(PurePath(problem.file).name, settings)
    return replace(problem, file=file, message=public_text(problem.message, settings))


def public_result(result: R) -> R:
    files = getattr(result, "files", None)
    return result.model_copy(update={"files": _names(files)}) if files else result


def public_report(report: RunReport, settings: Settings) -> RunReport:
    changes: dict[str, Any] = {}
    if report.error:
        withheld = _WITHHELD.get(report.error_code or "")
        changes["error"] = withheld or public_text(report.error, settings)
    if report.result and report.result.get("files"):
        changes["result"] = report.result | {"files": _names(report.result["files"])}
    return report.model_copy(update=changes)


def _names(paths: list[str]) -> list[str]:
    return [PurePath(path).name for path in paths]


# MERGED from runtime.server.problems: Errors as responses.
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
