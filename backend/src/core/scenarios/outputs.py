"""A scenario's `RunResult.data`: its shape for each `output.type`, and its form as Markdown."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

OutputType = Literal[
    "general_answer", "action_items", "document_review", "ticket_triage", "risk_report"
]
Level = Literal["low", "medium", "high"]


class Shape(BaseModel):
    # Providers' strict modes need every object closed; an extra key is still no reason to fail.
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class ActionItem(Shape):
    task: str
    owner: str | None
    due: str | None


class ActionItems(Shape):
    items: list[ActionItem]


class Finding(Shape):
    severity: Level
    issue: str
    suggestion: str


class DocumentReview(Shape):
    verdict: Literal["approve", "revise", "reject"]
    findings: list[Finding]


class TicketTriage(Shape):
    category: str
    priority: Literal["P1", "P2", "P3", "P4"]
    team: str
    summary: str


class Risk(Shape):
    level: Level
    risk: str
    mitigation: str


class RiskReport(Shape):
    level: Level
    risks: list[Risk]


SHAPES: dict[OutputType, type[Shape]] = {
    "action_items": ActionItems,
    "document_review": DocumentReview,
    "ticket_triage": TicketTriage,
    "risk_report": RiskReport,
}
"""A general answer has no data."""


def outline(data: Any) -> str:
    """JSON data as a Markdown list, for a reader who is shown only text."""
    if isinstance(data, list):
        return "\n".join(f"- {_inline(item)}" for item in data)
    if not isinstance(data, dict):
        return _inline(data)
    lines = []
    for name, value in data.items():
        nested = isinstance(value, list) and value
        below = "\n  " + outline(value).replace("\n", "\n  ") if nested else f" {_inline(value)}"
        lines.append(f"- **{_inline(name)}**:{below}")
    return "\n".join(lines)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{_inline(k)}: {_inline(v)}" for k, v in value.items() if v is not None)
    text = "-" if value is None or value == [] else " ".join(str(value).split())
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", text)
