"""Reads RSS, Atom and JSON Feed."""

import io
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple
from urllib.parse import urljoin

import feedparser

from ...util.hashing import digest
from ..dates import day_of
from ..models import MAX_TEXT, Hit
from ..text import clean_url, one_line, site_of
from .base import SourceError, parse_html, without_markup
from .fetching import Response

MAX_ENTRIES = 1000
# feedparser takes about 20 µs for each tag.
MAX_TAGS = 300_000

_ROOT = re.compile(r"<(?:\w+:)?(?:rss|feed|RDF)[\s>]")
_CDATA = r"<!\[CDATA\[.*?(?:\]\]>|\Z)"
_ENTRY_END = re.compile(rf"{_CDATA}|(</(?:\w+:)?(?:item|entry)>)", re.DOTALL)
_REFERENCES = re.compile(r"(?:&#(?:[xX][0-9a-fA-F]+|[0-9]+);)+")
_TAG = re.compile(rf"{_CDATA}|<!--.*?(?:-->|\Z)|<(/?)([\w:.-]++)[^<>]*+>", re.DOTALL)
_FIELDS = ("title", "description", "link", "summary", "content", "pubdate", "guid", "id")
_HOLD_FIELDS = ("item", "entry", "source")
_PAGE = re.compile(r"\s*<(?:!doctype )?html", re.IGNORECASE)
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_MAX_HEAD_CHARS = 1_000_000
_NOT_A_FEED = "it is not an RSS or Atom feed, a JSON Feed, or a page that names one"
# Many feeds put the whole article where the summary belongs.
_WHOLE_FROM = 1500


class NotAFeedError(SourceError):
    pass


class Feed(NamedTuple):
    hits: list[Hit]
    next_page: str | None
    left_out: int
    """Entries past the limit, and those with nothing to show."""


def read_feed(response: Response) -> Feed:
    if (text := response.text).lstrip().startswith("{"):
        return _json_feed(text, response.url.partition("?")[0])
    if _PAGE.match(text) or not (root := _ROOT.search(text)):
        raise NotAFeedError(_NOT_A_FEED)
    # Dropping the text before the root drops the DOCTYPE, and every entity that it declares.
    text, count = _first_entries(text[root.start() :])
    if re.sub(_CDATA, "", text, flags=re.DOTALL).count("<") > MAX_TAGS:
        raise SourceError(f"the feed has more than {MAX_TAGS:,} tags")
    body = io.BytesIO(_REFERENCES.sub(_whole_characters, _without_nested_fields(text)).encode())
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
    home = site_of(clean_url(feed.feed.get("link") or ""))
    hits = [_hit(entry, publisher, home) for entry in feed.entries[:MAX_ENTRIES]]
    links = (link.get("href") for link in feed.feed.get("links", ()) if link.get("rel") == "next")
    return _feed(hits, next(links, None), max(count, len(feed.entries)))


def feed_link_in(response: Response) -> str | None:
    """The feed that a site's page announces. Its own comes before that of its comments."""
    if (root := parse_html(response.text[:_MAX_HEAD_CHARS])) is None:
        return None
    for link in root.iter("link"):
        is_feed = (link.get("type") or "").lower().partition(";")[0].strip() in _FEED_TYPES
        if is_feed and "alternate" in (link.get("rel") or "").lower().split() and link.get("href"):
            with suppress(ValueError):
                return urljoin(
                    urljoin(response.url, root.xpath("string(//base/@href)")),
                    link.get("href").strip(),
                )
    return None


def told_apart(hits: Sequence[Hit]) -> list[Hit]:
    """Entries that share a link, as in a changelog, stand for their own text, not the page's."""
    sharing = defaultdict[str, set[str]](set)
    for hit in hits:
        sharing[hit.key].add(hit.title or hit.body)

    def own(hit: Hit) -> Hit:
        reference = f"{hit.url}#{digest(hit.title or hit.body)[:8]}"
        return hit.model_copy(update={"source_ref": reference, "text": hit.body or hit.title})

    return [own(hit) if hit.url and len(sharing[hit.key]) > 1 else hit for hit in hits]


def _feed(hits: list[Hit], next_page: str | None, count: int) -> Feed:
    def without_link(hit: Hit) -> Hit:
        reference = one_line(hit.entry_id, 300) or f"entry {digest(hit.title + hit.body)[:8]}"
        return hit.model_copy(update={"source_ref": reference, "text": hit.body})

    usable = [hit if hit.url else without_link(hit) for hit in hits if hit.url or hit.body]
    return Feed(usable, next_page, count - len(usable))


def _json_feed(text: str, base: str) -> Feed:
    def said(holder: Any, name: str) -> str:
        value = holder.get(name) if isinstance(holder, dict) else None
        return str(value) if isinstance(value, str | int) else ""

    def link(holder: Any, name: str) -> str:
        with suppress(ValueError):
            return said(holder, name) and urljoin(base, said(holder, name))
        return ""

    def author(holder: dict[str, Any]) -> str:
        listed = holder.get("authors")
        return said(
            listed[0] if listed and isinstance(listed, list) else holder.get("author"), "name"
        )

    try:
        feed = json.loads(text)
    except (ValueError, RecursionError):
        raise NotAFeedError(_NOT_A_FEED) from None
    if "jsonfeed" not in said(feed, "version") or not isinstance(items := feed.get("items"), list):
        raise NotAFeedError(_NOT_A_FEED)
    hits = [
        Hit(
            title=said(item, "title"),
            url=link(item, "url") or link(item, "external_url"),
            account=author(item) or author(feed) or said(feed, "title"),
            published=day_of(said(item, "date_published") or said(item, "date_modified")),
            summary=said(item, "summary"),
            text=without_markup(said(item, "content_html")[: 10 * MAX_TEXT])
            or said(item, "content_text"),
            home=site_of(clean_url(said(feed, "home_page_url"))),
            entry_id=said(item, "id"),
        )
        for item in items[:MAX_ENTRIES]
        if isinstance(item, dict)
    ]
    return _feed(hits, link(feed, "next_url") or None, len(items))


def _first_entries(text: str) -> tuple[str, int]:
    """And how many there were."""
    ends = [found.end() for found in _ENTRY_END.finditer(text) if found[1]]
    kept = text[: ends[MAX_ENTRIES - 1]] + text[ends[-1] :] if len(ends) > MAX_ENTRIES else text
    return kept, len(ends)


def _without_nested_fields(text: str) -> str:
    """feedparser takes any title or description inside an entry for the entry's own, such as an
    author's job title. So those inside another element are renamed."""
    opened: list[tuple[str, int]] = []
    depths, fields, nested = Counter[str](), list[int](), list[int]()
    for tag in (tag for tag in _TAG.finditer(text) if tag[2]):
        name = tag[2].lower()
        if tag[1] and depths[name]:
            while (last := opened.pop())[0] != name:
                depths[last[0]] -= 1
            depths[name] -= 1
            if name not in _HOLD_FIELDS and (depths["item"] or depths["entry"]):
                nested += fields[last[1] :]
            del fields[last[1] :]
        if name in _FIELDS:
            fields.append(tag.start(2))
        if not (tag[1] or tag[0].endswith("/>")):
            opened.append((name, len(fields)))
            depths[name] += 1
    cuts = [0, *sorted(nested), len(text)]
    return "nested-".join(text[start:end] for start, end in pairwise(cuts))


def _whole_characters(references: re.Match[str]) -> str:
    """Sites write an emoji as two halves, `&#55357;&#56832;`, on which feedparser fails."""
    figures = re.findall("#(x?)0*([0-9a-f]+)", references[0].lower())
    codes = (int(digits[:9], 16 if x else 10) for x, digits in figures)
    text = "".join(chr(code) if code <= sys.maxunicode else "\ufffd" for code in codes)
    whole = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return "".join(f"&#{ord(character)};" for character in whole)


def _hit(entry: Any, publisher: str, home: str) -> Hit:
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
        # One that names its source was gathered from another site.
        home="" if origin.get("title") else home,
        entry_id=entry.get("id"),
    )


def _text(detail: Any) -> str:
    value = detail.get("value", "") if detail else ""
    return without_markup(value) if value and "html" in detail.get("type", "") else value


def _day(entry: Any, field: str) -> date | None:
    if field not in entry:
        return None
    parsed = entry.get(f"{field}_parsed")
    return day_of(entry[field]) or (parsed and day_of("{}-{}-{}".format(*parsed)))
