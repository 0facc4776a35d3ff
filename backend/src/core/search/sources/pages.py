"""From a link to the article on its page."""

import re
import threading
import warnings
from functools import cache, partial
from typing import Any

from ...engine.threads import in_pool
from ..domain.models import Hit
from ..domain.urls import WECHAT
from .base import Reading, SourceError
from .fetching import Fetcher, Response
from .markup import parse_html
from .wechat import read_wechat, sogou_target

# A date is taken from where pages state it, and never guessed from the text or the footer.
_DATES = {"extensive_search": False, "original_date": True}
_MAX_ELEMENTS = 50_000
_TOO_MANY = f"the page has more than {_MAX_ELEMENTS:,} elements"
# For a short article trafilatura falls back on all of the page's text, menus included.
_FURNITURE = "(//nav|//footer|//aside)[not(.//h1|.//article|.//main)]"
_FRONT_DOOR = re.compile(r"//[^/]+/$|/(?:log-?in|sign-?in|consent|subscribe)/?(?:\?|$)", re.I)

# trafilatura keeps lxml parsers and XPath objects in globals, which threads would share.
_extracting = threading.Lock()


class LinkedSource:
    """A source whose hits are links."""

    def __init__(self, fetcher: Fetcher) -> None:
        self.fetcher = fetcher

    def lacks(self, hit: Hit) -> bool:
        return bool(hit.url) and not hit.text

    async def read(self, hit: Hit, inside: bool) -> Reading:
        link = hit.url
        for _ in range(2):
            response = await self.fetcher.follow(link, inside)
            found = await in_pool("pages", partial(_read, hit, response))
            if isinstance(found, Reading):
                return found
            link = found
        raise SourceError("it leads from one redirecting page to another")


def _read(hit: Hit, response: Response) -> Reading | str:
    """The article, or the link that the page sends a browser on to."""
    page = response.text
    if target := sogou_target(response.url, page):
        return target
    if response.content_type == "text/plain" and not page.lstrip().startswith("<"):
        return Reading(hit=_joined(hit, Hit(url=response.url, text=page)))
    # Far past the limit, the tree alone would take seconds to build.
    if page.count("<") > 10 * _MAX_ELEMENTS:
        raise SourceError(_TOO_MANY)
    if (root := parse_html(page)) is None:
        raise SourceError("the page is empty")
    if wechat := read_wechat(response.url, page, root):
        assert wechat.hit
        # A bridge's name for the account may be its own, and Sogou cuts titles short.
        return Reading(hit=_joined(wechat.hit, hit, url=wechat.hit.url), key=wechat.key)
    article = _article(response.url, root)
    was_turned_away = article.key != hit.key and _FRONT_DOOR.search(article.url)
    if was_turned_away or len(article.text) * 2 < len(hit.summary):
        raise SourceError("the site shows another page in its place")
    return Reading(hit=_joined(hit, article))


def _article(url: str, root: Any) -> Hit:
    if root.xpath("count(//*)") > _MAX_ELEMENTS:
        raise SourceError(_TOO_MANY)
    # trafilatura rewrites or discards a name that is not a person's, as an account's seldom is.
    named = root.xpath('string(//meta[@name="author"][not(contains(@content, "/"))]/@content)')
    with _extracting:
        options = {"include_comments": False, "with_metadata": True, "prune_xpath": _FURNITURE}
        found = _extractor()(root, url, date_extraction_params=dict(_DATES), **options)
    if not (found and found.text) or Hit(url=url).site == WECHAT:
        raise SourceError("the page has no article text")
    account = named or found.author or found.sitename
    fields = {"title": found.title, "account": account, "published": found.date}
    return Hit.model_validate(fields | {"url": url, "text": found.text})


@cache
def _extractor() -> Any:
    # It is slow to import, and warns of a SOCKS library that only its own downloader would use.
    with warnings.catch_warnings(action="ignore"):
        from trafilatura import bare_extraction
    return bare_extraction


def _joined(first: Hit, second: Hit, url: str = "") -> Hit:
    """What the first has, and from the second what it lacks. A page knows its own address."""
    filled = {name: value for name, value in first if value}
    return second.model_copy(update=filled | {"url": url or second.url or first.url})
