"""The shape of `RunResult.data` for each `output.type`."""

from typing import Literal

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
