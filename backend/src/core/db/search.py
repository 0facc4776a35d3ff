"""The accounts whose articles a tenant's searches have shortlisted."""

from collections.abc import Collection, Sequence
from itertools import groupby
from typing import Any, TypedDict

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects import postgresql, sqlite

from .tables import accounts, collections, finds, partitions


class FoundArticle(TypedDict):
    """`account`, `link` and `title` are hashes."""

    account: str
    name: str
    site: str
    link: str
    title: str
    relevance: float


def add_articles(
    connection: Connection, tenant_id: str, day: str, found: Sequence[FoundArticle]
) -> None:
    """Count one search's shortlist. An article that an earlier search had is not counted again."""
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    # Each account's row is locked before its articles, and in one order, so none deadlocks.
    for account, group in groupby(sorted(found, key=_account), _account):
        theirs, key = list(group), {"tenant_id": tenant_id, "account": account}
        latest = {"name": theirs[0]["name"], "site": theirs[0]["site"], "last_seen": day}
        first = {**key, **latest, "first_seen": day, "searches": 1, "articles": 0, "relevance": 0}
        again = {**latest, "searches": accounts.c.searches + 1}
        connection.execute(
            insert(accounts)
            .values(first)
            .on_conflict_do_update(index_elements=list(key), set_=again)
        )
        for find in theirs:
            noted = insert(finds).values(**key, link=find["link"], title=find["title"])
            if connection.execute(noted.on_conflict_do_nothing().returning(finds.c.link)).all():
                counted = update(accounts).filter_by(**key)
                total = accounts.c.relevance + find["relevance"]
                connection.execute(
                    counted.values(articles=accounts.c.articles + 1, relevance=total)
                )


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
