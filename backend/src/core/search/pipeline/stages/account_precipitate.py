"""Rank with what is known of the accounts, and add this shortlist to what is known."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

from sqlalchemy import Connection

from ....config.hashing import digest
from ....db.search import Find, add_finds, read_accounts
from ....engine.threads import in_pool
from ...domain.models import Candidate
from ...domain.ranking import ranked
from ...domain.shortlist import Account
from ...domain.text import flat, spelled, words
from ..context import Context

_OTHER_ACCOUNTS = 20


async def account_precipitate(context: Context) -> None:
    run, tenant_id = context.run, context.run.record.tenant_id

    def count(chosen: dict[str, Any]) -> Callable[[Connection], None]:
        return lambda c: add_finds(c, tenant_id, context.today.isoformat(), chosen["finds"])

    # The request is the same on every attempt, so the shortlist is fixed and counted once.
    chosen = await run.recorded(
        "accounts", context.stage, "shortlist", {}, partial(_choose, context), also=count
    )
    own = Counter(find["account"] for find in chosen["finds"])

    def totals(connection: Connection) -> list[dict[str, Any]]:
        others = read_accounts(connection, tenant_id, _OTHER_ACCOUNTS)
        theirs = read_accounts(connection, tenant_id, len(own), own)
        return theirs + [row for row in others if row["account"] not in own]

    rows = await run.recorded(
        "accounts", context.stage, "totals", {}, lambda: run.store.read(totals)
    )
    context.chosen = chosen["articles"]
    context.accounts = [Account(**row, shortlisted=own[row["account"]]) for row in rows]


async def _choose(context: Context) -> dict[str, Any]:
    accepted = [candidate for candidate in context.candidates.values() if candidate.is_accepted]
    keys = {digest(key): key for c in accepted if (key := c.hit.account_key)}
    tenant_id = context.run.record.tenant_id
    rows = await context.run.store.read(lambda c: read_accounts(c, tenant_id, len(keys), keys))
    standing = {keys[row["account"]]: row["articles"] for row in rows}

    def choose() -> dict[str, Any]:
        best = ranked(accepted, context.demand, context.policy, standing, context.today)
        return {
            "articles": [_article(context, rank, *each) for rank, each in enumerate(best, 1)],
            "finds": [_find(candidate) for candidate, _ in best if candidate.hit.account],
        }

    return await in_pool("search", choose)


def _article(context: Context, rank: int, candidate: Candidate, score: float) -> dict[str, Any]:
    hit, verdict = candidate.hit, candidate.verdict
    assert verdict
    return {
        "rank": rank,
        "title": hit.title,
        "url": hit.url or None,
        "source_ref": hit.source_ref or hit.url,
        "source": candidate.source,
        "account": hit.account or None,
        "published": hit.published and hit.published.isoformat(),
        "summary": flat(hit.summary or hit.text, 300),
        "words": len(words(hit.text)) if hit.text else None,
        "score": score,
        "relevance": verdict.relevance,
        "reason": verdict.reason if hit.text else f"{verdict.reason} {context.say('summary_only')}",
        "judged_by": verdict.judged_by,
    }


def _find(candidate: Candidate) -> Find:
    hit = candidate.hit
    return Find(
        account=digest(hit.account_key),
        name=hit.account,
        site=hit.site,
        link=digest(candidate.key),
        # With the date, since a column has the same title every week.
        title=digest(f"{spelled(hit.title)}\n{hit.published}"),
        relevance=candidate.verdict.relevance if candidate.verdict else 0,
    )
