"""The server's errors, and hiding its paths and internal failures from clients. The MCP server
imports this module, so it must not need the `server` extra."""

import logging
import math
import re
import traceback
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeVar

from pydantic import BaseModel
from starlette.exceptions import HTTPException

from ...config.folder import STATIC_ROOT
from ...config.settings import Settings
from ...engine.history import RunReport
from ...errors import CrewyardError, Problem, ProjectError, StorageError, UsageError

R = TypeVar("R", bound=BaseModel)

# The folders of an absolute path, but not of a URL or of a name such as openai/gpt-4o.
_FOLDERS = re.compile(r"""(?<![^\s"'(=])(?:[A-Za-z]:|~)?[/\\](?:[^\s"'/\\]+[/\\])+""")
_WITHHELD = {
    StorageError.code: "The server's storage failed. Its log says why.",
    ProjectError.code: "The crew's own code failed. The server's log says why.",
    "internal": "The server failed. Its log says why.",
}

_log = logging.getLogger("crewyard")


class ApiError(HTTPException):
    """An error with a code. FastAPI lets only an HTTPException through while it reads a body."""

    def __init__(
        self, status: int, code: str, message: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.code = code


class SignInRequired(ApiError):
    def __init__(self, message: str) -> None:
        super().__init__(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})


class SetupError(UsageError):
    """A crew cannot be built, which is the operator's fault and not the request's."""

    code = "config"


@dataclass(frozen=True, slots=True)
class Failure:
    code: str
    """It stays the same between releases, unlike the message."""
    message: str
    run_id: str | None = None


def public_failure(error: Exception, settings: Settings) -> Failure:
    """The error as a client may see it. Details that are withheld are logged for the operator."""
    if not isinstance(error, CrewyardError):
        # The error's message may quote a user, so only its type and traceback are logged.
        trace = "".join(traceback.format_tb(error.__traceback__))
        _log.error("A request failed with %s\n%s", type(error).__name__, trace)
        return Failure("internal", _WITHHELD["internal"])
    if error.code in _WITHHELD:
        _log.error("%s", error)
    message = _WITHHELD.get(error.code) or public_text(str(error), settings)
    return Failure(error.code, message, error.run_id)


def public_text(text: str, settings: Settings) -> str:
    """Cut each path down to its last part. Known folders go first, as they may contain spaces."""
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


def too_large(what: str, limit: str) -> ApiError:
    return ApiError(413, "too_large", f"{what} is over the limit of {limit}.")


def too_many(what: str, wait: float) -> ApiError:
    seconds = math.ceil(wait)
    message = f"This tenant is at its limit of {what}. Try again in {seconds} s."
    return ApiError(429, "rate_limited", message, {"Retry-After": str(seconds)})


def _names(paths: list[str]) -> list[str]:
    return [PurePath(path).name for path in paths]
