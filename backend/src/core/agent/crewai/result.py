"""What a run of the crew gives back."""

from typing import Annotated, Any, Generic, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema
from typing_extensions import TypeVar

from ...db.records import RunRecord
from ...engine.budget import Usage
from ...tools.executor import ToolCall
from ..data_shape import output_of, python_type_of
from ..replies import Intent

T = TypeVar("T", default=Any)
_ANY_JSON = {"anyOf": [{"type": "object", "additionalProperties": True}, {}]}
Grounding = Literal["supported", "quoted", "unconfirmed", "not_found"]


class Citation(BaseModel):
    """Always a passage that was retrieved for this run."""

    model_config = ConfigDict(frozen=True)

    source_ref: str
    score: float
    text: str
    is_sample: bool = False
    """It is from a document that came with the scenario, and not from the tenant's own."""


class Doubt(BaseModel):
    """Something in the response that the evidence does not bear out."""

    model_config = ConfigDict(frozen=True)

    text: str
    """A figure or an address as the response has it, or with `verify` the judge's objection."""
    looked_in: list[str]
    """Passages by `source_ref`, `tool:NAME`, `file:NAME`, `conversation` and `configuration`."""


class RunResult(BaseModel, Generic[T]):
    model_config = ConfigDict(frozen=True)

    run_id: str
    status: Literal["completed", "needs_clarification", "awaiting_approval", "awaiting_input"]
    response: str
    citations: list[Citation] = []
    grounding: Grounding | None = None
    """How the response stands to the documents; None where it was not checked against any."""
    doubts: list[Doubt] = []
    data: Annotated[Any, WithJsonSchema(_ANY_JSON)] = None
    """The typed output as JSON: of `output_type`, a task, a scenario or a CrewAI project."""
    output: T | None = Field(default=None, exclude=True)
    """The data as `output_type`. With no such type, it is the data itself."""
    next_steps: list[str] = []
    intent: Intent | None = None
    tool_calls: list[ToolCall] = []
    outputs: dict[str, str] = {}
    """Each task's own output, before any check against the documents."""
    files: list[str] = []
    """The files that `output_file` wrote."""
    warnings: list[str] = []
    usage: Usage = Usage()
    tenant_id: str | None = None
    user_id: str | None = None
    session_id: str | None = None
    message: str | None = None
    metadata: dict[str, Any] = {}
    version: int | None = None
    """The published version that it ran on. None for a crew that runs on its files."""
    config_hash: str | None = None
    """The same for all runs that had the same configuration."""


def with_asker(result: RunResult[T], record: RunRecord) -> RunResult[T]:
    """Add who asked what, and of which configuration."""
    asked = {"message": record.request["message"], "metadata": record.request.get("metadata", {})}
    ids = {name: getattr(record, name) for name in ("tenant_id", "user_id", "session_id")}
    config = {"version": record.version, "config_hash": record.config_hash or None}
    return result.model_copy(update=asked | ids | config)


def stored_result(record: RunRecord, output_type: Any = None) -> RunResult:
    result = with_asker(RunResult.model_validate(record.result), record)
    output = output_of(result.data, python_type_of(record.request, output_type))
    return result.model_copy(update={"output": output})
