"""The interface of a source, and the HTML parsing that sources share."""

import re
from collections.abc import Iterator
from typing import Any, Protocol

from lxml import etree, html  # pyright: ignore[reportAttributeAccessIssue]
from pydantic import BaseModel

from ..models import Hit

_BLOCK = re.compile("p|div|br|li|t[rdh]|section|blockquote|pre|h[1-6]|figcaption")
_INVISIBLE = ("script", "style", "noscript", "template")


class SourceError(Exception):
    """A source failed. The message is stored and shown, so it must not hold a URL's password."""

    def __init__(self, text: str, status: int | None = None) -> None:
        super().__init__(text)
        self.status = status


class ResultPage(BaseModel):
    hits: list[Hit] = []
    more: bool = False
    """Whether there may be a next page."""
    whole: bool = False
    """This is all that the source has, whatever the query."""
    inside: bool = False
    """The source answered from a private address, so links to its own origin may lead there."""
    error: str | None = None
    """Why there are no hits, or not all."""
    left_out: int = 0
    """How many more entries it has."""


class ReadResult(BaseModel):
    hit: Hit | None = None
    key: str | None = None
    """A permanent key for the article, if its link will expire."""
    error: str | None = None
    gone: bool = False


class Source(Protocol):
    async def search(self, query: str, page: int) -> ResultPage:
        """Pages count from 1. Raises SourceError."""
        ...

    def needs_reading(self, hit: Hit) -> bool:
        """Whether there is more to read of this hit."""
        ...

    async def read(self, hit: Hit, inside: bool) -> ReadResult:
        """Read the whole article. `inside` is from the source's results. Raises SourceError."""
        ...


def parse_html(text: str) -> Any:
    """The root element, or None if the text is empty."""
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True)
    return etree.fromstring(text.encode(errors="replace"), parser) if text.strip() else None


def text_in(root: Any) -> str:
    """An element's text, with a line for each block element."""

    def pieces() -> Iterator[str]:
        for event, element in etree.iterwalk(root, events=("start", "end")):
            if _BLOCK.fullmatch(element.tag):
                yield "\n"
            if event == "start" and element.tag not in _INVISIBLE:
                yield (element.text or "").replace("\n", " ")
            elif event == "end" and element is not root:
                yield (element.tail or "").replace("\n", " ")

    return "".join(pieces()).strip()


def without_markup(fragment: str) -> str:
    return "" if (root := parse_html(fragment)) is None else text_in(root)
