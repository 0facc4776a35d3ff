"""What the stages ask of a source."""

from typing import Protocol

from pydantic import BaseModel

from ..domain.models import Hit


class SourceError(Exception):
    """The text is stored and shown, so it holds no link, which may hold a password."""

    def __init__(self, text: str, status: int | None = None) -> None:
        super().__init__(text)
        self.status = status


class Results(BaseModel):
    hits: list[Hit] = []
    more: bool = False
    """Whether there may be a next page."""
    whole: bool = False
    """This is all that the source has, whatever the query."""
    inside: bool = False
    """The source answered from a private address, so links to its own origin may lead there."""
    error: str | None = None
    """Why there are no hits, or not all."""


class Reading(BaseModel):
    hit: Hit | None = None
    key: str | None = None
    """A lasting name for the article, where its link has none."""
    error: str | None = None
    gone: bool = False


class Source(Protocol):
    async def search(self, query: str, page: int) -> Results:
        """Pages count from 1. Raises SourceError."""
        ...

    def lacks(self, hit: Hit) -> bool:
        """Whether there is more to read of this hit."""
        ...

    async def read(self, hit: Hit, inside: bool) -> Reading:
        """The whole article. `inside` is that of the source's results. Raises SourceError."""
        ...
