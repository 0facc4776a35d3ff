"""What the models and tools said in an eval, kept so that it can run again with no key."""

import json
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.resolved import ResolvedCrew
from ..db.records import Entry, EntryStatus
from ..errors import UsageError
from ..util.hashing import canonical_json
from ..util.text import read_text, write_text

MAX_BYTES = 200 * 2**20


class RecordedCall(BaseModel):
    kind: str
    step: str
    name: str
    request_hash: str
    occurrence: int
    status: EntryStatus
    request: Any = None
    """Left out for a model call on our own executor, whose hash is enough."""
    result: Any


class RecordedCase(BaseModel):
    asked: dict[str, Any]
    """The case's own values that reach a model, to tell which one has changed."""
    blueprint: str
    """The key of its crew in `Recording.blueprints`."""
    today: date | None = None
    attempts: list[list[RecordedCall]] = []


class Recording(BaseModel):
    format: Literal[1] = 1
    blueprints: dict[str, dict[str, Any]] = {}
    """Each crew as a run stores it, with its format number and its prompt format."""
    cases: dict[str, RecordedCase] = {}

    def add(
        self,
        name: str,
        asked: dict[str, Any],
        crew: ResolvedCrew | ProjectRunner,
        entries: Sequence[Entry],
        today: date | None,
    ) -> None:
        key = next(
            (key for key, known in self.blueprints.items() if known == _portable(crew)),
            str(len(self.blueprints) + 1),
        )
        self.blueprints[key] = _portable(crew)
        case = self.cases.setdefault(name, RecordedCase(asked=asked, blueprint=key, today=today))
        on_crewais = isinstance(crew, ProjectRunner) or crew.template.uses_crewai_executor
        case.attempts.append([recorded_call(entry, on_crewais) for entry in entries])


def recording_path(cases: Path) -> Path:
    return cases.with_suffix(".recording.json")


def read_recording(path: Path) -> Recording:
    try:
        return Recording.model_validate_json(read_text(path, MAX_BYTES))
    except UsageError as error:
        raise UsageError(f"{path} {error}. Make it with --record.") from None
    except ValidationError:
        raise UsageError(f"{path} is not a recording. Make it again with --record.") from None


def write_recording(path: Path, recording: Recording) -> None:
    write_text(path, recording.model_dump_json(indent=1) + "\n")


def entries_of(calls: Sequence[RecordedCall]) -> list[Entry]:
    return [
        Entry(run_id="", started_at=0, **{**dict(call), "request": canonical_json(call.request)})
        for call in calls
    ]


def recorded_call(entry: Entry, whole: bool) -> RecordedCall:
    fields = {name: getattr(entry, name) for name in RecordedCall.model_fields}
    request = None if entry.kind == "model" and not whole else json.loads(entry.request)
    return RecordedCall(**{**fields, "request": request})


def _portable(crew: ResolvedCrew | ProjectRunner) -> dict[str, Any]:
    """The stored crew, without the paths and lines of the machine that made it."""
    if isinstance(crew, ProjectRunner):
        return crew.config | {"project": ""}
    stored = json.loads(crew.json)
    stored["template"]["origins"] = {key: ["", 1, ""] for key in stored["template"]["wording"]}
    return {**stored, "output_dir": None}
