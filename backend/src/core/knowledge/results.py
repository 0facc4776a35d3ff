"""What the knowledge store reports."""

import re
from typing import Literal

from pydantic import BaseModel

from .routing import Mode

Link = Literal["matched", "named", "about", "shared"]


def short_ref(source_ref: str) -> str:
    return re.sub(r"^(?:[A-Za-z]:)?[^:#]*[/\\]", "", source_ref)


class Step(BaseModel):
    """One passage on the way from the question to a graph hit."""

    source_ref: str
    link: Link
    """First, it `matched` the question or was `named` in it. After that, it is `about` an entity
    that the passage before mentions, or the two have `shared` one."""
    entity: str | None
    confidence: float
    """That of the path as far as here."""


class Snippet(BaseModel):
    document_id: str
    text: str
    score: float
    """The confidence, from 0 to 1, that the passage bears on the question."""
    source_ref: str
    low_confidence: bool
    title: str = ""
    heading: str = ""
    domain: str = ""
    path: list[Step] = []
    """How the graph reached it. Empty where the graph was not walked."""

    @property
    def short_ref(self) -> str:
        """`source_ref` without its folders, which are no business of a model's."""
        return short_ref(self.source_ref)

    @property
    def about(self) -> str:
        """Its document's title and its headings."""
        return " > ".join(dict.fromkeys(filter(None, (self.title, self.heading))))


class SearchResult(BaseModel):
    snippets: list[Snippet]
    mode: Mode = "keyword"
    """The mode that gave the snippets."""
    reason: str = ""
    """Why that mode. It never holds the question's words."""
    degraded: Literal["timeout", "embeddings_failed"] | None = None
    """Why the snippets are cached or keyword ones, in place of what was wanted."""
    cached: bool = False
    threshold: float = 0.6
    seconds: float = 0


class Skipped(BaseModel):
    file: str
    reason: str
    line: int | None = None
    """Set where only this line was left out."""

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.reason}"


class AddReport(BaseModel):
    """Counts of documents, and what was left out."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skipped] = []


class IndexedFile(BaseModel):
    file: str
    domain: str
    documents: int
    passages: int
    added_at: str | None = None
    """When it was last indexed. None for a file from release 0.1.0."""
    is_sample: bool = False
    """It came with the scenario, and is not the tenant's own."""


class Strategy(BaseModel):
    """How the documents were searched."""

    collection: str
    mode: Mode
    reason: str
    threshold: float
    degraded: str | None = None
    """Why the snippets are cached or keyword ones, in place of what was wanted."""
    follow_up: bool = False
    """Whether the snippets were found with the help of the previous message."""
    latency_ms: float
