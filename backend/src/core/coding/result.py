"""What a turn gives back."""

import base64
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ..engine.usage import Usage
from ..tools.calls import ToolCall
from .commands import Command


class Draft(BaseModel):
    model_config = ConfigDict(frozen=True)

    task: str
    run_id: str
    text: str
    diff: str | None = None
    """A unified diff that applied to the files when it was drafted."""
    diff_base64: str | None = None
    """The diff in the files' own encodings, where one of them is not UTF-8."""
    files: list[str] = []
    faults: list[str] = []
    """Why the model's edits do not apply. They are then in `text`, and there is no diff."""

    def patch(self) -> bytes:
        """For `git apply`. Empty if there is no diff."""
        exact = self.diff_base64
        return base64.b64decode(exact) if exact else (self.diff or "").encode()


class PlanTask(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    done: bool


class CodingResult(BaseModel):
    model_config = ConfigDict(frozen=True)

    run_id: str
    status: Literal["completed", "needs_clarification"]
    command: Command
    response: str
    """All that the turn has to say, in Markdown."""
    ticked: str | None = None
    task: str | None = None
    """The task that "next" would tick."""
    draft: Draft | None = None
    plan: list[PlanTask] = []
    architecture: str | None = None
    architecture_summary: str | None = None
    """Of the change that this turn saved."""
    warnings: list[str] = []
    tool_calls: list[ToolCall] = []
    usage: Usage
