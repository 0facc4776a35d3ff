"""The search's data types: what the stages pass on, and the shortlist that they return."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..config.wording import packaged_wording
from ..engine.budget import Usage
from ..util.language import Language
from .dates import day_of
from .policy import Share
from .text import (
    WECHAT,
    clean_text,
    clean_url,
    normalized,
    one_line,
    site_of,
    url_key,
    without_breaks,
)

MAX_TEXT = 30_000

DropReason = Literal[
    "period",
    "undated",
    "short",
    "blocked",
    "advert",
    "gone",
    "duplicate",
    "irrelevant",
    "unjudged",
    "shown",
    "muted",
    "rejected",
    "stage",
]


def _line(limit: int) -> AfterValidator:
    return AfterValidator(lambda text: one_line(text, limit))


def _blank_for_none(value: Any) -> Any:
    return "" if value is None else value


Given = Annotated[str, BeforeValidator(_blank_for_none)]


class Hit(BaseModel):
    """An article as a source gives it. It needs a title, and a `url` or a `source_ref`."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    title: Annotated[Given, _line(300)] = ""
    url: Annotated[Given, AfterValidator(clean_url)] = ""
    source_ref: Annotated[Given, AfterValidator(lambda text: without_breaks(text, 2000))] = ""
    """Where an article that has no link is kept."""
    account: Annotated[Given, _line(100)] = ""
    """Who published it."""
    published: Annotated[date | None, BeforeValidator(day_of)] = None
    summary: Annotated[Given, _line(1500)] = ""
    text: Annotated[Given, AfterValidator(lambda text: clean_text(text, MAX_TEXT))] = ""
    """The whole article. Without it, the page at `url` is read."""
    score: float | None = Field(default=None, ge=0, le=1)
    """How sure the source is that the article bears on the query."""
    home: Annotated[Given, _line(300)] = ""
    """The site of its feed, which may not be the one that it links to."""
    entry_id: Given = Field(default="", exclude=True)

    @property
    def key(self) -> str:
        if self.url and self.source_ref.startswith(f"{self.url}#"):
            return self.source_ref  # one of several entries with this link
        return url_key(self.url) if self.url else self.source_ref

    @property
    def body(self) -> str:
        return self.text or self.summary

    @property
    def site(self) -> str:
        own = site_of(self.url)
        return own if own == WECHAT else self.home or own

    @property
    def account_key(self) -> str:
        """Includes the site, so that nobody gains another account's rank by taking its name."""
        return self.account and f"{normalized(self.account) or self.account}@{self.site}"


class Demand(BaseModel):
    """What was asked for, as the search understood it."""

    model_config = ConfigDict(frozen=True)

    text: str
    language: Language
    topic: str
    count: int
    since: date | None = None
    until: date | None = None
    min_words: int = 0
    in_depth: bool = False
    no_adverts: bool = False
    exclude: tuple[str, ...] = ()
    only_new: bool = False
    """Leave out what the tenant's earlier shortlists have had."""


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    faithful: bool = True
    """Whether it means the same as the topic. If not, it finds articles but does not score them."""


@dataclass(frozen=True, slots=True)
class Assessment:
    relevance: float
    reason: str
    judged_by: Literal["model", "rules"]


@dataclass(eq=False, slots=True)
class Candidate:
    hit: Hit
    source: str
    key: str
    """Identifies the article: by where it was found, or by a permanent link from its page."""
    positions: dict[Query, int] = field(default_factory=dict)
    """Its best position in the results of each query, from 0."""
    scores: dict[Query, float] = field(default_factory=dict)
    match: float = 0.0
    assessment: Assessment | None = None
    dropped: DropReason | None = None

    @property
    def is_waiting(self) -> bool:
        return self.assessment is None and self.dropped is None

    @property
    def is_accepted(self) -> bool:
        return self.assessment is not None and self.dropped is None


Filled = Annotated[str, Field(min_length=1)]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Article(_Frozen):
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
    """The score that the shortlist is ordered by."""
    relevance: Share
    reason: Filled
    judged_by: Literal["model", "rules"]


class Account(_Frozen):
    name: Filled
    site: str
    articles: int
    """How many different articles of this account the tenant's shortlists have had."""
    searches: int
    relevance: float
    """The mean for those articles."""
    first_seen: date
    last_seen: date
    shortlisted: int = 0
    """Their articles in this shortlist."""


class Stage(_Frozen):
    name: str
    status: Literal["completed", "degraded"]
    runs: int
    seconds: float


class Gate(_Frozen):
    name: str
    round: int
    verdict: Literal["passed", "retry", "degraded", "failed"]
    found: int
    needed: int


class SourceReport(_Frozen):
    name: str
    type: str
    found: int
    error: str | None


class Shortlist(_Frozen):
    run_id: str
    status: Literal["completed"] = "completed"
    response: str
    """A line that says how many articles were found, and then their titles."""
    demand: Demand
    articles: list[Article]
    accounts: list[Account]
    """The accounts of these articles, and then the tenant's other best accounts."""
    missing: list[str]
    """What was asked for and not delivered, and why. Empty if nothing is."""
    warnings: list[str]
    dropped: dict[DropReason, int]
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


def notice(language: Language, name: str, /, **values: object) -> str:
    return packaged_wording("search/wording.yaml").notice(language, name, **values).strip()
