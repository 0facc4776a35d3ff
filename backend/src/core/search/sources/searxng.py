"""Sources that use SearXNG's JSON API: web search, and WeChat's official accounts."""

import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from yarl import URL

from ...util.text import has_chinese
from ..models import Hit
from .archive import FeedSource
from .base import ResultPage, SourceError
from .feed import NotAFeedError
from .fetching import Fetcher
from .pages import LinkedSource

MAX_RESULTS = 200

# At the start of a word, these choose engines, a language or a timeout, or redirect elsewhere.
_COMMANDS = re.compile(r"(?<!\S)[!:<?]+")
_ADVICE = {
    403: 'Add "json" to search.formats in its settings',
    429: "Its limiter allows 4 JSON requests an hour. Add this machine to pass_ip in limiter.toml",
}


class SearxngSource(LinkedSource):
    """No `time_range` is sent: SearXNG would leave out every engine that cannot take one."""

    def __init__(
        self, url: str, fetcher: Fetcher, defaults: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(fetcher)
        given = URL(url)
        path = given.path.rstrip("/").removesuffix("/search")
        self._url = given.with_path(f"{path}/search").with_query(
            {**(defaults or {}), **given.query}
        )

    async def search(self, query: str, page: int) -> ResultPage:
        url = self._url.update_query(q=_COMMANDS.sub("", query), format="json", pageno=page)
        # Otherwise SearXNG may follow our Accept-Language header, and search the English web.
        if has_chinese(query) and "language" not in url.query:
            url = url.update_query(language="zh")
        try:
            response = await self.fetcher.ask(str(url))
        except SourceError as error:
            if advice := _ADVICE.get(error.status or 0):
                raise SourceError(f"HTTP {error.status}. {advice}") from None
            raise
        try:
            reply = json.loads(response.text)
            rows = [row for row in reply["results"][:MAX_RESULTS] if isinstance(row, dict)]
        except (ValueError, TypeError, KeyError, RecursionError):
            raise SourceError("the answer is not SearXNG's JSON") from None
        # It answers 200 even when every engine failed.
        if page == 1 and not rows and (failed := reply.get("unresponsive_engines")):
            return ResultPage(error=f"its engines did not answer: {str(failed)[:200]}")
        if rows and all(map(self._is_from_another_engine, rows)):
            raise SourceError(f'it has no engine "{url.query["engines"]}". Add it to its settings')
        hits = [hit for hit in map(_hit, rows) if hit.url]
        return ResultPage(hits=hits, more=bool(rows), inside=response.inside)

    def _is_from_another_engine(self, row: dict[str, Any]) -> bool:
        """If SearXNG lacks the requested engines, it silently searches its default ones."""
        asked, engine = self._url.query, row.get("engine")
        if not engine or not asked.get("engines") or "categories" in asked:
            return False
        return engine not in [name.strip() for name in asked["engines"].split(",")]


class WeixinSource(LinkedSource):
    """WeChat has no search API, so the URL is a SearXNG with the Sogou WeChat engine, or a bridge
    that turns accounts into a feed."""

    def __init__(self, url: str, fetcher: Fetcher, bridge: FeedSource) -> None:
        super().__init__(fetcher)
        self._bridge = bridge
        self._searxng = SearxngSource(url, fetcher, {"engines": "sogou wechat"})
        # Any other URL is first tried as a feed, since only the reply shows what it is.
        self._is_searxng = is_searxngs_address(url)

    async def search(self, query: str, page: int) -> ResultPage:
        if not self._is_searxng:
            try:
                return await self._bridge.search(query, page)
            except SourceError as error:
                if not isinstance(error, NotAFeedError) and error.status not in (400, 404):
                    raise
        results = await self._searxng.search(query, page)
        self._is_searxng = True
        return results

    def needs_reading(self, hit: Hit) -> bool:
        """Only the page names the account for certain."""
        return True


def is_searxngs_address(url: str) -> bool:
    return urlsplit(url)[2:4] in (("", ""), ("/", ""), ("/search", ""))


def _hit(row: dict[str, Any]) -> Hit:
    def text(name: str) -> str:
        return value if isinstance(value := row.get(name), str) else ""

    return Hit.model_validate(
        {
            "title": text("title"),
            "url": text("url"),
            "summary": text("content"),
            "account": text("author"),
            "published": row.get("publishedDate"),
        }
    )
