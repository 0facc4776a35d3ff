"""What passes from one stage to the next."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..config.wording import packaged_wording
from ..engine.budget import Usage
from ..util.language import Language
from .dates import day_of
from .policy import Share
from .text import clean_url, flat, site_of, spelled, tidy, unbroken, url_key

# MERGED from search.domain.models: What passes from one stage to the next.
MAX_TEXT = 30_000

Why = Literal[
    "period", "undated", "short", "blocked", "advert", "gone", "duplicate", "irrelevant", "unjudged"
]


def _line(limit: int) -> AfterValidator:
    return AfterValidator(lambda text: flat(text, limit))


def _blank_for_none(value: Any) -> Any:
    return "" if value is None else value


Given = Annotated[str, BeforeValidator(_blank_for_none)]


class Hit(BaseModel):
    """An article as a source gives it. It needs a title, and a `url` or a `source_ref`."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    title: Annotated[Given, _line(300)] = ""
    url: Annotated[Given, AfterValidator(clean_url)] = ""
    source_ref: Annotated[Given, AfterValidator(lambda text: unbroken(text, 2000))] = ""
    """Where an article that has no link is kept."""
    account: Annotated[Given, _line(100)] = ""
    """Who published it."""
    published: Annotated[date | None, BeforeValidator(day_of)] = None
    summary: Annotated[Given, _line(1500)] = ""
    text: Annotated[Given, AfterValidator(lambda text: tidy(text, MAX_TEXT))] = ""
    """The whole article. Without it, the page at `url` is read."""
    score: float | None = Field(default=None, ge=0, le=1)
    """How sure the source is that the article bears on the query."""

    @property
    def key(self) -> str:
        return url_key(self.url) if self.url else self.source_ref

    @property
    def body(self) -> str:
        return self.text or self.summary

    @property
    def site(self) -> str:
        return site_of(self.url)

    @property
    def account_key(self) -> str:
        """With the site, so that nobody gains another's standing by taking their name."""
        return self.account and f"{spelled(self.account) or self.account}@{self.site}"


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


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    faithful: bool = True
    """Whether it says what the topic says. If not, it finds articles but is no measure of them."""


@dataclass(frozen=True, slots=True)
class Verdict:
    relevance: float
    reason: str
    judged_by: Literal["model", "rules"]


@dataclass(eq=False, slots=True)
class Candidate:
    hit: Hit
    source: str
    key: str
    """Of the place where it was found, or of a lasting one that its page gave."""
    places: dict[Query, int] = field(default_factory=dict)
    """Its best place among the results of each query, from 0."""
    scores: dict[Query, float] = field(default_factory=dict)
    match: float = 0.0
    verdict: Verdict | None = None
    dropped: Why | None = None

    @property
    def is_waiting(self) -> bool:
        return self.verdict is None and self.dropped is None

    @property
    def is_accepted(self) -> bool:
        return self.verdict is not None and self.dropped is None


# MERGED from search.domain.shortlist: What a search gives back.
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


# MERGED from search.domain.notices: The search's own words to its user.
def notice(language: Language, name: str, /, **values: object) -> str:
    return packaged_wording("search/wording.yaml").notice(language, name, **values).strip()
