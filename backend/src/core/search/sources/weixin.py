"""WeChat's official accounts. They have no search API, so the source's address is a SearXNG with
the Sogou WeChat engine, or a bridge that turns accounts into a feed."""

from urllib.parse import urlsplit

from ..domain.models import Hit
from .base import Results, SourceError
from .feed import FeedSource, NotAFeedError
from .fetching import Fetcher
from .pages import LinkedSource
from .searxng import SearxngSource


class WeixinSource(LinkedSource):
    def __init__(self, url: str, fetcher: Fetcher, pages: int) -> None:
        super().__init__(fetcher)
        self._bridge = FeedSource(url, fetcher, pages)
        self._searxng = SearxngSource(url, fetcher, {"engines": "sogou wechat"})
        # Any other address is asked, as only its answer tells which it is.
        self._is_searxng = urlsplit(url)[2:4] in (("", ""), ("/", ""), ("/search", ""))

    async def search(self, query: str, page: int) -> Results:
        if not self._is_searxng:
            try:
                return await self._bridge.search(query, page)
            except SourceError as error:
                if not isinstance(error, NotAFeedError) and error.status not in (400, 404):
                    raise
        results = await self._searxng.search(query, page)
        self._is_searxng = True
        return results

    def lacks(self, hit: Hit) -> bool:
        """Only the page names the account for certain."""
        return True
