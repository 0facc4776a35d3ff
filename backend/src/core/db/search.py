"""What a tenant's searches have shortlisted, and what its editors have chosen."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import Any, TypedDict

from sqlalchemy import Connection, delete, insert, select

from .knowledge_tables import collections, partitions
from .statement import CompiledSql, Steps
from .tables import accounts, choices, finds, shown

_SEE_ACCOUNT = CompiledSql(
    f"INSERT INTO {accounts.name} (tenant_id, account, name, site, searches, articles, relevance,"
    " first_seen, last_seen) VALUES (:tenant_id, :account, :name, :site, 1, 0, 0, :day, :day)"
    " ON CONFLICT (tenant_id, account) DO UPDATE SET name = excluded.name, site = excluded.site,"
    f" last_seen = excluded.last_seen, searches = {accounts.name}.searches + 1"
)
_NOTE_FIND = CompiledSql(
    f"INSERT INTO {finds.name} (tenant_id, account, link, title)"
    " VALUES (:tenant_id, :account, :link, :title) ON CONFLICT DO NOTHING"
)
_NOTE_SHOWN = CompiledSql(
    f"INSERT INTO {shown.name} (tenant_id, mark) VALUES (:tenant_id, :mark) ON CONFLICT DO NOTHING"
)
_COUNT = CompiledSql(
    f"UPDATE {accounts.name} SET articles = articles + 1, relevance = relevance + :relevance"
    " WHERE tenant_id = :tenant_id AND account = :account"
)


class FoundArticle(TypedDict):
    """`account`, `link` and `title` are hashes."""

    account: str
    name: str
    site: str
    link: str
    title: str
    relevance: float


def add_articles(
    tenant_id: str, day: str, found: Sequence[FoundArticle], marks: Collection[str]
) -> Steps[None]:
    """Count one search's shortlist. An article that an earlier search had is not counted again."""
    # Each account's row is locked before its articles, and in one order, so none deadlocks.
    found, ours = sorted(found, key=_account), {"tenant_id": tenant_id, "day": day}
    seen = [_SEE_ACCOUNT(next(theirs), **ours) for _, theirs in groupby(found, _account)]
    noted = (yield [*seen, *(_NOTE_FIND(find, **ours) for find in found)])[len(seen) :]
    counted = [_COUNT(find, **ours) for find, new in zip(found, noted, strict=True) if new.changed]
    yield [*counted, *(_NOTE_SHOWN(mark=mark, **ours) for mark in sorted(marks))]


def accounts_of_known(
    connection: Connection, tenant_id: str, found: Sequence[FoundArticle]
) -> list[str]:
    """The account of each of these articles that has been counted."""
    links, titles = ({(f["account"], f[name]) for f in found} for name in ("link", "title"))
    theirs = finds.c.account.in_({account for account, _ in links})
    rows = connection.execute(select(finds).where(finds.c.tenant_id == tenant_id, theirs))
    return [
        r.account for r in rows if (r.account, r.link) in links or (r.account, r.title) in titles
    ]


def read_shown(connection: Connection, tenant_id: str) -> list[str]:
    return list(connection.scalars(select(shown.c.mark).filter_by(tenant_id=tenant_id)))


def read_choices(connection: Connection, tenant_id: str) -> Sequence[Any]:
    return connection.execute(select(choices).filter_by(tenant_id=tenant_id)).all()


def add_choices(
    connection: Connection, tenant_id: str, subjects: Mapping[str, str], choice: str
) -> None:
    """The subjects are by their marks."""
    rows = [{"mark": mark, "subject": subject} for mark, subject in subjects.items()]
    connection.execute(insert(choices).values(tenant_id=tenant_id, choice=choice), rows)


def delete_choices(
    connection: Connection, tenant_id: str, marks: Collection[str], subject: str
) -> int:
    named = choices.c.mark.in_(marks) | (choices.c.subject == subject)
    return connection.execute(delete(choices).filter_by(tenant_id=tenant_id).where(named)).rowcount


def read_accounts(
    connection: Connection, tenant_id: str, limit: int, only: Collection[str] | None = None
) -> list[dict[str, Any]]:
    """The tenant's accounts, those with the most articles first."""
    c = accounts.c
    query = select(accounts).filter_by(tenant_id=tenant_id)
    if only is not None:
        query = query.where(c.account.in_(only))
    best = query.order_by(c.articles.desc(), c.relevance.desc(), c.account).limit(limit)
    return [
        row._asdict() | {"relevance": round(row.relevance / row.articles, 4)}
        for row in connection.execute(best)
    ]


def filled_collections(connection: Connection, tenant_id: str) -> list[str]:
    filled = select(partitions.c.collection_id).where(partitions.c.passages > 0)
    names = select(collections.c.name).filter_by(tenant_id=tenant_id)
    return sorted(connection.scalars(names.where(collections.c.id.in_(filled))))


def _account(find: FoundArticle) -> str:
    return find["account"]
