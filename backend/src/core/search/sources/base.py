"""What the stages ask of a source."""

import re
from collections.abc import Iterator
from typing import Any, Protocol

from lxml import etree, html  # pyright: ignore[reportAttributeAccessIssue]
from pydantic import BaseModel

from ..models import Hit


# MERGED from search.sources.base: What the stages ask of a source.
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


# MERGED from search.sources.markup: Text out of HTML.
_BLOCK = re.compile("p|div|br|li|t[rdh]|section|blockquote|pre|h[1-6]|figcaption")
_UNSEEN = ("script", "style", "noscript", "template")


def parse_html(text: str) -> Any:
    """None if there is nothing in it."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    return etree.fromstring(text.encode(errors="replace"), parser) if text.strip() else None


def text_in(root: Any) -> str:
    """With a line for each block."""

    def pieces() -> Iterator[str]:
        for event, element in etree.iterwalk(root, events=("start", "end")):
            if _BLOCK.fullmatch(element.tag):
                yield "\n"
            if event == "start" and element.tag not in _UNSEEN:
                yield (element.text or "").replace("\n", " ")
            elif event == "end" and element is not root:
                yield (element.tail or "").replace("\n", " ")

    return "".join(pieces()).strip()


def without_markup(fragment: str) -> str:
    return "" if (root := parse_html(fragment)) is None else text_in(root)
