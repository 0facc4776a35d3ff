"""Find runs and conversations among many: filters, search, totals and pages."""

import heapq
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, text, tuple_

from ..errors import UsageError
from .feedback import Rating, is_rated
from .records import PAUSED, RunRecord
from .runs import as_shown, record_of, searchable
from .tables import NOT_COMPLETED, runs, titles

_LARGEST_PAGE = 2000
_EQUAL = ("tenant_id", "session_id", "kind", "scenario", "user_id", "version")
_ORDER = (runs.c.created_at, runs.c.id)


@dataclass(frozen=True, kw_only=True)
class RunQuery:
    """All that is given must hold."""

    tenant_id: str | None = None
    session_id: str | None = None
    user_id: str | None = None
    kind: str | None = None
    scenario: str | None = None
    """An empty one stands for the runs that had none."""
    statuses: Collection[str] | None = None
    """`running` takes in the interrupted ones, as that is how programs have found them."""
    version: int | None = None
    rating: Rating | None = None
    since: float | None = None
    until: float | None = None
    words: str = ""
    """Each must be in the message, the response or an id, in any letter case."""
    cursor: str | None = None
    """The id of the last run of the page before."""

    def conditions(self, of: Any = runs) -> Iterator[ColumnElement[bool]]:
        """Apart from the statuses and the cursor."""
        for name in (name for name in _EQUAL if getattr(self, name) is not None):
            value, column = getattr(self, name), of.c[name]
            # In this form SQLite takes no index of the column's, where the session's is better.
            has_better = self.session_id is not None and name in ("scenario", "user_id")
            if has_better or (name, value) == ("scenario", ""):
                column = func.coalesce(column, "")
            yield column == value
        if self.rating:
            yield is_rated(self.rating)
        # With no condition on the time, SQLite sorts every run.
        yield of.c.created_at >= (self.since or 0)
        if self.until is not None:
            yield of.c.created_at < self.until
        yield from _has_words(of, self.words)


@dataclass(frozen=True, slots=True)
class ConversationRow:
    latest: RunRecord
    title: str
    is_paused: bool


def list_runs(
    connection: Connection,
    limit: int,
    keep: Callable[[RunRecord], bool] | None = None,
    **filters: Any,
) -> list[RunRecord]:
    """Newest first, and as they are shown. The filters are `RunQuery`'s."""
    query = RunQuery(**filters)
    chosen = select(runs).where(*query.conditions(), *_after_cursor(connection, query))
    lists = (_newest_first(connection, each, limit) for each in _by_status(chosen, query))
    merged = heapq.merge(*lists, key=lambda run: (run.created_at, run.id), reverse=True)
    is_wanted = query.statuses is None or "running" in query.statuses
    found = (run for run in merged if is_wanted or run.status != "running")
    return list(islice(filter(keep, found), limit))


def count_runs(connection: Connection, **filters: Any) -> int:
    """Over all pages."""
    query, count = RunQuery(**filters), 0
    if (statuses := query.statuses) and "interrupted" in statuses and "running" not in statuses:
        # Only a look at each running run tells.
        only = filters | {"statuses": ["interrupted"], "cursor": None}
        count = len(list_runs(connection, 10**9, **only))
        query = replace(query, statuses={*statuses} - {"interrupted"})
    counting = select(func.count()).select_from(runs).where(*query.conditions())
    return count + sum(connection.scalar(each) or 0 for each in _by_status(counting, query))


def list_conversations(
    connection: Connection, limit: int, query: RunQuery
) -> list[ConversationRow]:
    """Those with a turn that fits, or a title that has the words. The last active comes first."""
    later, whose = runs.alias("later"), _scope(query)
    is_later = tuple_(later.c.created_at, later.c.id) > tuple_(*_ORDER)
    session: Any = runs.c.session_id
    same = (*replace(whose, session_id=session).conditions(later), is_later)
    is_narrow = replace(query, cursor=None) != whose
    fits = runs.c.session_id.in_(_sessions(query)) if is_narrow else runs.c.session_id.is_not(None)
    chosen = select(runs).where(*whose.conditions(), fits, *_after_cursor(connection, query))
    chosen = chosen.where(~select(later.c.id).where(*same).exists())
    found = islice(_newest_first(connection, chosen, limit), limit)
    return [_conversation(connection, run, whose) for run in found]


def count_conversations(connection: Connection, query: RunQuery) -> int:
    return connection.scalar(select(func.count(_sessions(query).subquery().c[0]))) or 0


def set_title(connection: Connection, query: RunQuery, title: str) -> bool:
    """It is stored with the conversation's latest run, and so is erased with that."""
    theirs = select(runs.c.id).where(*query.conditions())
    latest = connection.scalar(theirs.order_by(runs.c.created_at.desc()).limit(1))
    connection.execute(delete(titles).where(titles.c.run_id.in_(theirs)))
    if latest and title:
        row = {"run_id": latest, "title": title, "search_text": searchable(title)}
        connection.execute(insert(titles).values(row))
    return latest is not None


def _scope(query: RunQuery) -> RunQuery:
    names = ("tenant_id", "user_id", "kind", "scenario")
    return RunQuery(**{name: getattr(query, name) for name in names})


def _sessions(query: RunQuery) -> Any:
    sessions = select(runs.c.session_id).where(runs.c.session_id.is_not(None)).correlate(None)
    fitting = sessions.where(*query.conditions())
    if not query.words.strip():
        return fitting.distinct()
    its_run = (runs.c.id == titles.c.run_id, *replace(query, words="").conditions())
    titled = select(runs.c.session_id).where(*its_run).correlate(titles).scalar_subquery()
    return fitting.union(select(titled).select_from(titles).where(*_has_words(titles, query.words)))


def _conversation(connection: Connection, latest: RunRecord, whose: RunQuery) -> ConversationRow:
    theirs = [*replace(whose, session_id=latest.session_id).conditions()]
    given = select(titles.c.title).join(runs).where(*theirs).order_by(runs.c.created_at.desc())
    if (title := connection.scalar(given.limit(1))) is None:
        first = select(runs).where(*theirs).order_by(runs.c.created_at).limit(1)
        asked = next((record_of(row) for row in connection.execute(first)), latest).request
        title = asked["message"] or ", ".join(file["name"] for file in asked.get("files", ()))
    paused = select(runs.c.id).where(*theirs, runs.c.status.in_(PAUSED)).limit(1)
    return ConversationRow(latest, title, connection.scalar(paused) is not None)


def _has_words(table: Any, words: str) -> Iterator[ColumnElement[bool]]:
    for word in dict.fromkeys(searchable(words).split()):
        yield table.c.search_text.contains(word, autoescape=True)


def _after_cursor(connection: Connection, query: RunQuery) -> list[ColumnElement[bool]]:
    if query.cursor is None:
        return []
    last = select(*_ORDER).filter_by(id=query.cursor, tenant_id=query.tenant_id)
    if (place := connection.execute(last).first()) is None:
        raise UsageError("The cursor names no run. If that was deleted, start from the first page.")
    return [tuple_(*_ORDER) < tuple(place)]


def _by_status(chosen: Select[Any], query: RunQuery) -> Iterator[Select[Any]]:
    """One query for each status, which an index then gives in order."""
    if query.statuses is None:
        yield chosen
    for status in {"running" if each == "interrupted" else each for each in query.statuses or ()}:
        # SQLite uses a partial index only for a query that repeats its condition.
        few = () if status == "completed" else [text(NOT_COMPLETED)]
        yield chosen.where(*few, runs.c.status == status)


def _newest_first(connection: Connection, chosen: Select[Any], size: int) -> Iterator[RunRecord]:
    page = chosen = chosen.order_by(*(column.desc() for column in _ORDER))
    while True:
        size = min(size, _LARGEST_PAGE)
        found = [record_of(row) for row in connection.execute(page.limit(size))]
        yield from as_shown(connection, found)
        if not found or len(found) < size:
            return
        last, size = found[-1], 2 * size
        page = chosen.where(tuple_(*_ORDER) < (last.created_at, last.id))
