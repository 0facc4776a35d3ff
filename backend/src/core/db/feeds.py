"""The entries that feeds have given. A feed is known by a hash, as its address may hold a token."""

import json
import time
from collections.abc import Collection, Sequence
from typing import Any

from sqlalchemy import Connection, delete, func, select

from .statement import CompiledSql, Steps
from .tables import feed_entries, feeds

MAX_KEPT = 5000

_PUT_FEED = CompiledSql(
    f"INSERT INTO {feeds.name} (feed, state) VALUES (:feed, :state)"
    " ON CONFLICT (feed) DO UPDATE SET state = excluded.state"
)
_PUT_ENTRY = CompiledSql(
    f"INSERT INTO {feed_entries.name} (feed, entry, seen_at, published, preview, hit)"
    " VALUES (:feed, :entry, :now, :published, :preview, :hit) ON CONFLICT (feed, entry) DO UPDATE"
    " SET seen_at = excluded.seen_at, published = excluded.published, preview = excluded.preview,"
    " hit = excluded.hit"
)


def read_state(connection: Connection, feed: str) -> dict[str, Any]:
    return json.loads(connection.scalar(select(feeds.c.state).filter_by(feed=feed)) or "{}")


def put_feed(feed: str, state: dict[str, Any], entries: Sequence[dict[str, Any]]) -> Steps[int]:
    """Gives how many of the entries are new. Those that left the feed longest ago make room."""
    ours, now = feed_entries.c.feed == feed, time.time()
    count = select(func.count().label("entries")).select_from(feed_entries).where(ours)
    oldest = select(feed_entries.c.entry).where(ours).order_by(feed_entries.c.seen_at.desc())
    _, before, *_, after, _ = yield [
        _PUT_FEED(feed=feed, state=json.dumps(state)),  # it locks the feed too
        count,
        *(_PUT_ENTRY(entry, feed=feed, now=now) for entry in entries),
        count,
        delete(feed_entries).where(ours, feed_entries.c.entry.in_(oldest.offset(MAX_KEPT))),
    ]
    return after.rows[0].entries - before.rows[0].entries


def list_entries(connection: Connection, feed: str) -> Sequence[Any]:
    """Without their hits. Those that were in the feed last come first."""
    c = feed_entries.c
    query = select(c.entry, c.published, c.preview).where(c.feed == feed)
    return connection.execute(query.order_by(c.seen_at.desc(), c.entry)).all()


def read_hits(connection: Connection, feed: str, entries: Collection[str]) -> dict[str, str]:
    c = feed_entries.c
    found = connection.execute(select(c.entry, c.hit).where(c.feed == feed, c.entry.in_(entries)))
    return {row.entry: row.hit for row in found}
