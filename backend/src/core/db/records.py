"""The rows of the journal."""

import json
import time
from dataclasses import dataclass
from typing import Any, Literal

RunStatus = Literal[
    "queued",
    "running",
    "awaiting_approval",
    "awaiting_input",
    "completed",
    "needs_clarification",
    "failed",
    "parked",
    "cancelled",
    "interrupted",
]
"""`interrupted` is never stored. It is how a running run is shown once its process has died."""

IN_PROGRESS: tuple[RunStatus, ...] = ("queued", "running")

PAUSED: tuple[RunStatus, ...] = ("awaiting_approval", "awaiting_input")

ANSWERED: tuple[RunStatus, ...] = ("completed", "needs_clarification")

EntryStatus = Literal[
    "new",
    "awaiting_approval",
    "awaiting_input",
    "approved",
    "refused",
    "started",
    "interrupted",
    "done",
    "failed",
]

PENDING: tuple[EntryStatus, ...] = ("awaiting_approval", "awaiting_input", "interrupted")
"""An entry that waits for a person."""
_FROM_PEOPLE = ("edited", "answers", "pinned", "asked_again", "begun", "decided_by")


@dataclass(slots=True)
class RunRecord:
    id: str
    kind: str
    tenant_id: str
    session_id: str | None
    status: RunStatus
    config_hash: str
    request: dict[str, Any]
    created_at: float
    updated_at: float
    result: dict[str, Any] | None = None
    steps: list[dict[str, Any]] | None = None
    error_code: str | None = None
    error: str | None = None
    epoch: int = 0
    owner: str | None = None
    scenario: str | None = None
    user_id: str | None = None
    version: int | None = None


@dataclass(slots=True)
class Entry:
    """One model call, tool call or other recorded value in a run's journal."""

    run_id: str
    request_hash: str
    occurrence: int
    kind: str
    step: str
    name: str
    request: str
    """As JSON, since only a reader of past runs needs it parsed."""
    started_at: float
    status: EntryStatus = "new"
    result: Any = None
    seconds: float | None = None

    def complete(self, result: Any, status: EntryStatus = "done") -> None:
        self.status, self.result, self.seconds = status, result, time.time() - self.started_at

    @property
    def id(self) -> str:
        """An interruption has an id of its own, so that the first approval, sent again, is not
        taken for a wish to run the call a second time."""
        again = f"-{round(self.started_at * 1000):x}" if self.status == "interrupted" else ""
        if self.status == "awaiting_input" and (answers := (self.result or {}).get("answers")):
            again = f"-q{len(answers) + 1}"  # nor may an answer pass for that of a later question
        if self.kind == "tool" and (times := (self.result or {}).get("asked_again")):
            again = f"-a{times}{again}"  # nor an approval for that of a tool that has changed
        return f"{self.request_hash[:16]}-{self.occurrence}{again}"

    @property
    def arguments(self) -> Any:
        """What a tool call runs with: the model's arguments, or those that its approver gave."""
        edited = (self.result or {}).get("edited")
        return json.loads(self.request) if edited is None else edited

    @property
    def from_people(self) -> dict[str, Any]:
        """What people were asked about a tool call, and said. It stays in each later result."""
        return {key: value for key, value in (self.result or {}).items() if key in _FROM_PEOPLE}


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))
