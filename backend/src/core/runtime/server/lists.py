"""A page of runs or conversations, as the API and the web app both ask for it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any, Generic, Literal, TypeVar

from fastapi import Request, Response
from pydantic import AfterValidator, BaseModel, Field, model_validator

from ...agent.crewai.runner import KIND
from ...db import run_lists
from ...db.feedback import Rating
from ...db.keys import Key
from ...db.records import RunStatus, iso_time
from ...db.run_lists import RunQuery
from ...engine.history import RunReport, report_runs
from ...util.text import storable
from .access import user_for
from .errors import public_report
from .registry import Registry
from .routes.bodies import Id

T = TypeVar("T")

MAX_LISTED = 500
MAX_TITLE_CHARS = 200
_MAX_OFFSET = 18 * 60


def _moment(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("must be like 2026-03-31, or 2026-03-31T14:00:00Z") from None
    return text


Moment = Annotated[str, AfterValidator(_moment)]


class ListFilters(BaseModel):
    q: Annotated[str, AfterValidator(storable)] = Field(
        default="",
        max_length=MAX_TITLE_CHARS,
        description="Words of a message, an answer or an id.",
    )
    since: Moment | None = Field(default=None, description="A date or a time, in ISO 8601.")
    until: Moment | None = Field(default=None, description="The same. A date takes in that day.")
    utc_offset: int = Field(
        default=0,
        ge=-_MAX_OFFSET,
        le=_MAX_OFFSET,
        description="In minutes, for those with no zone.",
    )
    scenario: Id | None = None
    user_id: Id | None = None
    cursor: Id | None = Field(default=None, description="The last page's X-Next-Cursor.")
    limit: int = Field(default=50, ge=1, le=MAX_LISTED)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends the fields that were left empty too. An empty id is still an error."""
        given = {n: [v for v in e if v] if isinstance(e, list) else e for n, e in given.items()}
        return {n: value for n, value in given.items() if value != "" or n.endswith("_id")}

    def query(self, key: Key) -> RunQuery:
        """Within what the key reaches."""
        return RunQuery(
            tenant_id=key.tenant_id,
            user_id=user_for(key, self.user_id),
            kind=KIND,
            scenario=self.scenario,
            since=self._seconds(self.since, 0),
            until=self._seconds(self.until, 1),
            words=self.q,
            cursor=self.cursor,
        )

    def _seconds(self, text: str | None, days_after_a_date: int) -> float | None:
        if text is None:
            return None
        moment, zone = datetime.fromisoformat(text), timezone(timedelta(minutes=self.utc_offset))
        seconds = moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
        return seconds + 86_400 * days_after_a_date * (len(text) <= len("2026-03-31"))


class RunFilters(ListFilters):
    session_id: Id | None = None
    status: list[RunStatus] = Field(default=[], description="Repeat it for several.")
    kind: Literal["crew", "search", "coding", "exec"] | None = None
    version: int | None = Field(default=None, ge=1, le=10**9)
    rating: Rating | None = None

    def query(self, key: Key) -> RunQuery:
        own = self.model_dump(include={"session_id", "version", "rating"})
        kind = self.kind if key.has_role("operator") else KIND
        return replace(super().query(key), **own, kind=kind, statuses=self.status or None)


class Conversation(BaseModel):
    session_id: str
    title: str
    """Its first message, unless it has been renamed."""
    scenario: str | None
    user_id: str | None
    last_active: str
    is_paused: bool


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    total: int | None
    """Over all pages."""
    next_cursor: str | None

    def sent(self, request: Request, response: Response) -> Sequence[T]:
        response.headers["X-Total-Count"] = str(self.total)
        if self.next_cursor:
            query = request.url.include_query_params(cursor=self.next_cursor).query
            response.headers["X-Next-Cursor"] = self.next_cursor
            response.headers["Link"] = f'<?{query}>; rel="next"'
        return self.items


def page_of_runs(registry: Registry, query: RunQuery, limit: int) -> Page[RunReport]:
    """Newest first, without their steps. It blocks."""
    found = report_runs(registry.database, limit + 1, **asdict(query))
    if query.cursor is None and len(found) <= limit:
        total = len(found)
    else:
        with registry.database.read() as connection:
            total = run_lists.count_runs(connection, **asdict(query))
    runs = [public_report(report, registry.settings) for report in found[:limit]]
    return Page(runs, total, runs[-1].run_id if found[limit:] else None)


def page_of_conversations(
    registry: Registry, query: RunQuery, limit: int, counted: bool = True
) -> Page[Conversation]:
    """The last active comes first. It blocks."""
    with registry.database.read() as connection:
        found = run_lists.list_conversations(connection, limit + 1, query)
        total = run_lists.count_conversations(connection, query) if counted else None
    items = [
        Conversation(
            session_id=row.latest.session_id or "",
            title=row.title[:MAX_TITLE_CHARS],
            scenario=row.latest.scenario,
            user_id=row.latest.user_id,
            last_active=iso_time(row.latest.created_at),
            is_paused=row.is_paused,
        )
        for row in found[:limit]
    ]
    return Page(items, total, found[limit - 1].latest.id if found[limit:] else None)
