"""What a client may be told: nothing of where things are on the server."""

import logging
import re
import traceback
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, TypeVar

from pydantic import BaseModel

from ...config.folder import STATIC_ROOT
from ...config.settings import Settings
from ...engine.history import RunReport
from ...errors import CrewyardError, Problem, StorageError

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
