"""What the knowledge store reports."""

from pydantic import BaseModel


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


class SearchResult(BaseModel):
    snippets: list[Snippet]
    mode: str = "keyword"
    reason: str = ""
    degraded: str | None = None


class Skipped(BaseModel):
    file: str
    reason: str
    line: int | None = None
    """Set where only this line was left out."""

    def __str__(self) -> str:
        return f"{self.file}{f':{self.line}' if self.line else ''}: {self.reason}"


class AddReport(BaseModel):
    """Counts of documents."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: list[Skipped] = []
