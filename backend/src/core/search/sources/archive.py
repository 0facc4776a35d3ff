"""A feed as a source. What it has given is kept, and it is asked only for what has changed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection

from ...db import feeds
from ...db.database import Database
from ...engine.loop import in_pool
from ...engine.store import Store
from ...util.hashing import digest
from ..models import Hit
from .base import ResultPage, SourceError
from .feed import MAX_ENTRIES, Feed, NotAFeedError, feed_link_in, read_feed, told_apart
from .fetching import Fetcher, Response
from .pages import LinkedSource

MAX_RECALLED = 50
_PREVIEW_CHARS = 600

Promise = Callable[[str, str | None], float]
"""How well an entry may fit the search, from the start of its text and its date."""


@dataclass(frozen=True, slots=True)
class Collected:
    name: str
    new: int
    is_unchanged: bool = False
    error: str | None = None


class FeedSource(LinkedSource):
    """A feed takes no query: it gives all that it has, and the filter chooses."""

    def __init__(
        self, url: str, fetcher: Fetcher, pages: int, database: Database, promise: Promise
    ) -> None:
        super().__init__(fetcher)
        self._url, self._pages, self._key = url, pages, digest(url)
        self._store, self._promise = Store.of(database), promise

    async def search(self, query: str, page: int) -> ResultPage:
        """A feed that is down still has its kept entries."""
        failure = None
        try:
            await self.collect()
        except SourceError as error:
            failure = error
        state, listed = await self._store.read(self._stored)
        if failure and not listed:
            raise failure
        current = state.get("entries", [])
        recalled = await in_pool("pages", partial(self._most_promising, listed, set(current)))
        wanted = [*current, *recalled]
        stored = await self._store.read(lambda c: feeds.read_hits(c, self._key, wanted))

        def hits() -> list[Hit]:
            return told_apart([Hit.model_validate_json(stored[k]) for k in wanted if k in stored])

        return ResultPage(
            hits=await in_pool("pages", hits),
            whole=True,
            inside=not failure and state.get("inside", False),
            error=str(failure) if failure else state.get("error"),
            left_out=len(listed) - len(stored) + state.get("left_out", 0),
        )

    async def collect(self) -> int | None:
        """Gives how many entries are new, or None if the feed has not changed."""
        state = await self._store.read(lambda c: feeds.read_state(c, self._key))

        def validators(url: str) -> dict[str, str]:
            return state.get("validators", {}) if state.get("of") == digest(url) else {}

        address = self._url
        response = await self.fetcher.ask(address, validators(address))
        try:
            feed = await _read(response)
        except NotAFeedError:
            if not (address := await in_pool("pages", partial(feed_link_in, response))):
                raise
            response = await self.fetcher.follow(address, response.inside, validators(address))
            feed = await _read(response)
        if feed is None:
            return None
        hits, left_out, error = await self._all_pages(feed, response)
        rows = await in_pool("pages", lambda: {row["entry"]: row for row in map(_row, hits)})
        state = {"entries": list(rows), "left_out": left_out, "inside": response.inside}
        # Pages that were missed are asked for again, whether the first has changed or not.
        state |= (
            {"error": error}
            if error
            else {"of": digest(address), "validators": response.validators}
        )
        return await self._store.write(partial(feeds.put_feed, self._key, state, [*rows.values()]))

    async def _all_pages(self, feed: Feed, first: Response) -> tuple[list[Hit], int, str | None]:
        """The link to the next page may hold a token, so it is never stored."""
        hits, left_out, seen, error = list(feed.hits), feed.left_out, {first.url}, None
        while (following := feed.next_page) and following not in seen and not error:
            if len(seen) >= self._pages:
                error = (
                    f"only its first {len(seen)} pages were read. For more, raise pages_per_round"
                )
                break
            seen.add(following)
            try:
                response = await self.fetcher.follow(following, first.inside)
                feed = await in_pool("pages", partial(read_feed, response))
                hits, left_out = hits + feed.hits, left_out + feed.left_out
            except SourceError as failure:
                error = f"page {len(seen)}: {failure}"
        return hits[:MAX_ENTRIES], left_out + len(hits[MAX_ENTRIES:]), error

    def _stored(self, connection: Connection) -> tuple[dict[str, Any], Sequence[Any]]:
        return feeds.read_state(connection, self._key), feeds.list_entries(connection, self._key)

    def _most_promising(self, listed: Sequence[Any], current: set[str]) -> list[str]:
        earlier = [row for row in listed if row.entry not in current]
        if len(earlier) > MAX_RECALLED:
            earlier.sort(key=lambda row: -self._promise(row.preview, row.published))
        return [row.entry for row in earlier[:MAX_RECALLED]]


async def _read(response: Response) -> Feed | None:
    return None if response.is_unchanged else await in_pool("pages", partial(read_feed, response))


def _row(hit: Hit) -> dict[str, Any]:
    return {
        # Some feeds give all their entries one id.
        "entry": digest(f"{hit.entry_id or hit.title}\n{hit.key}\n{hit.published}"),
        "published": hit.published and hit.published.isoformat(),
        "preview": f"{hit.title}\n{hit.body[:_PREVIEW_CHARS]}",
        "hit": hit.model_dump_json(exclude_defaults=True),
    }
