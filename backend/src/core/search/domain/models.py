"""What passes from one stage to the next."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from ...config.settings import Language
from .dates import day_of
from .text import flat, spelled, tidy, unbroken
from .urls import clean_url, site_of, url_key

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
