"""RSS and Atom. A feed takes no query: it gives all that it has, and the filter chooses."""

import io
import re
import sys
from datetime import date
from functools import partial
from typing import Any

import feedparser

from ...engine.loop import in_pool
from ..dates import day_of
from ..models import Hit
from .base import ResultPage, SourceError, without_markup
from .fetching import Fetcher, Response
from .pages import LinkedSource

MAX_ENTRIES = 1000
# feedparser takes about 20 µs for each tag.
MAX_TAGS = 300_000

_ROOT = re.compile(r"<(?:\w+:)?(?:rss|feed|RDF)[\s>]")
_CDATA = r"<!\[CDATA\[.*?(?:\]\]>|\Z)"
_ENTRY_END = re.compile(rf"{_CDATA}|(</(?:\w+:)?(?:item|entry)>)", re.DOTALL)
_REFERENCES = re.compile(r"(?:&#(?:[xX][0-9a-fA-F]+|[0-9]+);)+")
# Many feeds put the whole article where the summary belongs.
_WHOLE_FROM = 1500


class NotAFeedError(SourceError):
    pass


class FeedSource(LinkedSource):
    def __init__(self, url: str, fetcher: Fetcher, pages: int) -> None:
        super().__init__(fetcher)
        self._url, self._pages = url, pages

    async def search(self, query: str, page: int) -> ResultPage:
        """Read all pages at once. The link to the next may hold a token, so it is never stored."""
        response = await self.fetcher.ask(self._url)
        hits, following = await in_pool("pages", partial(read_feed, response))
        results, seen = ResultPage(hits=hits, whole=True, inside=response.inside), {response.url}
        while following and following not in seen and len(seen) < self._pages:
            seen.add(following)
            try:
                response = await self.fetcher.follow(following, results.inside)
                hits, following = await in_pool("pages", partial(read_feed, response))
            except SourceError as error:
                results.error = f"page {len(seen)}: {error}"
                break
            results.hits += hits
        if following and following not in seen:
            results.error = (
                f"only its first {len(seen)} pages were read. For more, raise pages_per_round"
            )
        del results.hits[MAX_ENTRIES:]
        return results


def read_feed(response: Response) -> tuple[list[Hit], str | None]:
    """The feed's entries, and the link to its next page."""
    if not (root := _ROOT.search(text := response.text)):
        raise NotAFeedError("it is not an RSS or Atom feed")
    # Dropping the text before the root drops the DOCTYPE, and every entity that it declares.
    text = _first_entries(text[root.start() :])
    if re.sub(_CDATA, "", text, flags=re.DOTALL).count("<") > MAX_TAGS:
        raise SourceError(f"the feed has more than {MAX_TAGS:,} tags")
    body = io.BytesIO(_REFERENCES.sub(_whole_characters, text).encode())
    # Drop the query, which may hold a token: a relative link such as "#2" would inherit it.
    base = response.url.partition("?")[0]
    headers = {"content-type": "application/xml; charset=utf-8", "content-location": base}
    feed: Any = feedparser.parse(
        body, response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    if feed.bozo and not feed.entries:
        raise SourceError("the feed is damaged")
    title = _text(feed.feed.get("title_detail"))
    # A WeChat bridge titles a feed of many accounts with its own name, which is no publisher.
    publisher = "" if title == feed.feed.get("generator") else title
    hits = [_hit(entry, publisher) for entry in feed.entries[:MAX_ENTRIES]]
    links = (link.get("href") for link in feed.feed.get("links", ()) if link.get("rel") == "next")
    return [hit for hit in hits if hit.url], next(links, None)


def _first_entries(text: str) -> str:
    ends = [found.end() for found in _ENTRY_END.finditer(text) if found[1]]
    return text[: ends[MAX_ENTRIES - 1]] + text[ends[-1] :] if len(ends) > MAX_ENTRIES else text


def _whole_characters(references: re.Match[str]) -> str:
    """Sites write an emoji as two halves, `&#55357;&#56832;`, on which feedparser fails."""
    figures = re.findall("#(x?)0*([0-9a-f]+)", references[0].lower())
    codes = (int(digits[:9], 16 if x else 10) for x, digits in figures)
    text = "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "".join(f"&#{ord(character)};" for character in whole)


def _hit(entry: Any, publisher: str) -> Hit:
    summary = _text(entry.get("summary_detail"))
    text = max(map(_text, entry.get("content", ())), key=len, default="")
    origin, author = entry.get("source", {}), entry.get("author_detail", {})
    return Hit(
        title=_text(entry.get("title_detail")),
        url=entry.get("feedburner_origlink") or entry.get("link") or "",
        account=origin.get("title") or author.get("name") or publisher,
        published=_day(entry, "published") or _day(entry, "updated"),
        summary=summary,
        text=text or (summary if len(summary.encode()) >= _WHOLE_FROM else ""),
    )


def _text(detail: Any) -> str:
    value = detail.get("value", "") if detail else ""
    return without_markup(value) if value and "html" in detail.get("type", "") else value


def _day(entry: Any, field: str) -> date | None:
    if field not in entry:
        return None
    parsed = entry.get(f"{field}_parsed")
    return day_of(entry[field]) or (parsed and day_of("{}-{}-{}".format(*parsed)))
