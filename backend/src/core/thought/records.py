"""Audit records. Every text in one comes from the operator's files or the host's ids."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from ..config.hashing import digest
from ..db.audit import time_of
from ..knowledge.results import SearchResult, Snippet
from .result import Gap, NextStep, Strategy, Thought
from .templates import Share


class SnippetRecord(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    id: str
    """A hash of the passage's place and text, which changes when the passage does."""
    trace_id: str
    source_ref: str
    score: Share
    low_confidence: bool


class AuditRecord(BaseModel):
    """A thought, a thought that failed, or a search made outside a thought."""

    model_config = ConfigDict(
        extra="forbid",
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )

    id: str
    kind: Literal["thought", "failure", "search"]
    created_at: datetime
    trace_id: str
    tenant_id: str
    template_version: str | None = None
    risk_profile: str | None = None
    task_type: str | None = None
    confidence: Share | None = None
    slots: list[str] = []
    """The names of those that were filled, never their values."""
    gaps: list[Gap] = []
    strategy: Strategy | None = None
    snippets: list[SnippetRecord] = []
    next_step: NextStep | None = None
    latency_ms: float | None = None
    error: str | None = None
    """A failure's code or class, never its message."""

    @property
    def hit(self) -> bool | None:
        """Whether the search found something confident. None where that is not to be judged:
        a greeting or an order to act is not expected to match a document."""
        if not all(snippet.low_confidence for snippet in self.snippets):
            return True
        expected = self.kind == "search" or any(gap.kind == "evidence" for gap in self.gaps)
        return False if expected else None

    def row(self) -> dict[str, Any]:
        hit, strategy = self.hit, self.strategy
        return {
            "id": self.id,
            "kind": self.kind,
            "tenant_id": self.tenant_id,
            "trace_id": self.trace_id,
            "latency_ms": self.latency_ms,
            "clarified": int(self.next_step == "clarify"),
            "hit": None if hit is None else int(hit),
            "timed_out": strategy and int(strategy.degraded == "timeout"),
            "low_confidence": sum(snippet.low_confidence for snippet in self.snippets),
            "record": self.model_dump_json(),
        }


def audit_schema() -> dict[str, Any]:
    """What `react/react_thought.schema.json` holds."""
    schema = AuditRecord.model_json_schema(mode="serialization")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def new_record(id: str, snippets: Sequence[Snippet] = (), **fields: Any) -> AuditRecord:
    cited = [
        SnippetRecord(
            id=digest(f"{snippet.source_ref}\0{snippet.text}")[:16],
            trace_id=fields["trace_id"],
            source_ref=snippet.source_ref,
            score=snippet.score,
            low_confidence=snippet.low_confidence,
        )
        for snippet in snippets
    ]
    created_at = datetime.fromtimestamp(time_of(id), UTC)
    return AuditRecord(id=id, created_at=created_at, snippets=cited, **fields)


def record_of(thought: Thought) -> AuditRecord | None:
    """None where the engine is switched off and nothing was searched."""
    if thought.task_type is None and thought.strategy is None:
        return None
    shared = {
        "trace_id": thought.trace_id,
        "tenant_id": thought.tenant_id,
        "template_version": thought.template_version,
        "risk_profile": thought.risk_profile,
        "strategy": thought.strategy,
    }
    if thought.task_type is None:
        return new_record(thought.id, thought.snippets, kind="search", **shared)
    return new_record(
        thought.id,
        thought.snippets,
        kind="thought",
        task_type=thought.task_type,
        confidence=thought.confidence,
        slots=list(thought.slots),
        gaps=thought.gaps,
        next_step=thought.next_step,
        latency_ms=thought.latency_ms,
        **shared,
    )


def strategy_of(collection: str, result: SearchResult) -> Strategy:
    return Strategy(
        collection=collection,
        mode=result.mode,
        reason=result.reason,
        threshold=result.threshold,
        degraded=result.degraded,
        latency_ms=round(result.seconds * 1000, 1),
    )
