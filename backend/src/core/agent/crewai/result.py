"""What a run of the crew gives back."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ...engine.budget import Usage
from ...tools.executor import ToolCall
from ..replies import Intent

Grounding = Literal["supported", "quoted", "unconfirmed", "not_found"]


class Citation(BaseModel):
    """Always a passage that was retrieved for this run."""

    model_config = ConfigDict(frozen=True)

    source_ref: str
    score: float
    text: str


class RunResult(BaseModel):
    model_config = ConfigDict(frozen=True)

    run_id: str
    status: Literal["completed", "needs_clarification", "awaiting_approval", "awaiting_input"]
    response: str
    citations: list[Citation] = []
    grounding: Grounding | None = None
    """How the response stands to the documents; None where it was not checked against any."""
    data: dict[str, Any] | None = None
    """The validated shape of a scenario's `output.type`, or a CrewAI project's typed output."""
    next_steps: list[str] = []
    intent: Intent | None = None
    tool_calls: list[ToolCall] = []
    outputs: dict[str, str] = {}
    """Each task's own output, before any check against the documents."""
    files: list[str] = []
    """The files that `output_file` wrote."""
    warnings: list[str] = []
    usage: Usage = Usage()
