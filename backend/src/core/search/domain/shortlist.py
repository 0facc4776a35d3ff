"""What a search gives back."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ...engine.usage import Usage
from .models import Demand, Why
from .policy import Share

Filled = Annotated[str, Field(min_length=1)]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Article(Part):
    """Everything but the scores and the reason is as its source gave it."""

    rank: int
    title: Filled
    url: Annotated[str, Field(pattern=r"^https?://\S+$")] | None
    source_ref: Filled
    """The link, or the place in a collection."""
    source: Filled
    account: str | None
    published: date | None
    summary: str
    words: int | None
    """None where only a summary could be read."""
    score: Share
    """What it is ranked by."""
    relevance: Share
    reason: Filled
    judged_by: Literal["model", "rules"]


class Account(Part):
    name: Filled
    site: str
    articles: int
    """Different articles of theirs in the tenant's shortlists."""
    searches: int
    relevance: float
    """The mean for those articles."""
    first_seen: date
    last_seen: date
    shortlisted: int = 0
    """Their articles in this shortlist."""


class Stage(Part):
    name: str
    status: Literal["completed", "degraded"]
    runs: int
    seconds: float


class Gate(Part):
    name: str
    round: int
    verdict: Literal["passed", "retry", "degraded", "failed"]
    found: int
    needed: int


class SourceReport(Part):
    name: str
    type: str
    found: int
    error: str | None


class Shortlist(Part):
    run_id: str
    status: Literal["completed"] = "completed"
    response: str
    """A line on how it went, and the titles."""
    demand: Demand
    articles: list[Article]
    accounts: list[Account]
    """Those of these articles first, and then the tenant's other best."""
    missing: list[str]
    """What was asked for and not delivered, and why. Empty if nothing is."""
    warnings: list[str]
    dropped: dict[Why, int]
    queries: list[str]
    sources: list[SourceReport]
    stages: list[Stage]
    gates: list[Gate]
    policy_version: int | None
    usage: Usage

    @model_validator(mode="after")
    def _is_a_ranking(self) -> Self:
        if [article.rank for article in self.articles] != list(range(1, len(self.articles) + 1)):
            raise ValueError("the ranks do not count up from 1")
        if len({(a.source, a.source_ref) for a in self.articles}) < len(self.articles):
            raise ValueError("an article is listed twice")
        if len(self.articles) > self.demand.count:
            raise ValueError("there are more articles than were asked for")
        return self
