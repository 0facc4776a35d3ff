"""The last stages: rank the accepted articles, update the accounts, and build the result."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial
from typing import Any

from sqlalchemy import Connection

from ...db.search import FoundArticle, accounts_of_known, add_articles, read_accounts
from ...db.statement import Steps
from ...engine.loop import in_pool
from ...util.hashing import digest
from ..choices import marks_of, title_mark
from ..context import SearchContext
from ..models import Account, Article, Candidate, Demand, DropReason
from ..policy import SearchPolicy
from ..text import one_line, words

# An account with this many earlier shortlisted articles gets half of the largest bonus.
_HALF_STANDING = 3
_HALF_FRESH_DAYS = 180
_DEEP_WORDS = 1500
_FRESHNESS, _DEPTH, _PLACE = 0.03, 0.1, 0.05
_UNCONFIRMED, _FAVOUR = 0.85, 0.15
_OTHER_ACCOUNTS = 20


def favour(context: SearchContext, candidate: Candidate) -> float:
    return _FAVOUR * (context.memory.choice_for(candidate.hit) == "favoured")


def spread(best_first: Sequence[Candidate], count: int, share: float) -> list[Candidate]:
    """The best so many, in their order. An account exceeds its share only if others lack."""
    most, seen = math.ceil(count * share), Counter[str]()

    def turn(candidate: Candidate) -> int:
        seen[account := candidate.hit.account_key] += 1
        return max(seen[account] - most, 0) if account else 0

    taken = set(sorted(best_first, key=turn)[:count])
    return [candidate for candidate in best_first if candidate in taken]


def ranked(
    accepted: Sequence[Candidate],
    demand: Demand,
    policy: SearchPolicy,
    standing: Mapping[str, int],
    today: date,
    bonus: Callable[[Candidate], float] = lambda _: 0,
) -> list[tuple[Candidate, float]]:
    """The best articles first, with scores. `standing` counts each account's other articles."""

    def score(candidate: Candidate) -> float:
        hit, assessment = candidate.hit, candidate.assessment
        earlier = standing.get(hit.account_key, 0)
        age = max(0, (today - hit.published).days) if hit.published else None
        positions = (place for query, place in candidate.positions.items() if query.faithful)
        parts = [
            (_FRESHNESS, 0 if age is None else _HALF_FRESH_DAYS / (_HALF_FRESH_DAYS + age)),
            (_DEPTH * demand.in_depth, min(1, len(words(hit.text)) / _DEEP_WORDS)),
            (_PLACE, max((1 / (1 + place) for place in positions), default=0)),
        ]
        parts.append(
            (1 - sum(weight for weight, _ in parts), assessment.relevance if assessment else 0)
        )
        own = sum(weight * value for weight, value in parts)
        if not hit.text or (age is None and (demand.since or demand.until)):
            own *= _UNCONFIRMED
        known = earlier / (earlier + _HALF_STANDING)
        return (1 - policy.account_weight) * own + policy.account_weight * known

    scores = {candidate: round(score(candidate) + bonus(candidate), 4) for candidate in accepted}
    best = spread(sorted(scores, key=lambda c: -scores[c]), demand.count, policy.max_account_share)
    return [(candidate, min(scores[candidate], 1)) for candidate in best]


async def so_far(context: SearchContext) -> dict[Candidate, Article]:
    """Every accepted article, for a host's stages and gates."""
    accepted = [candidate for candidate in context.candidates.values() if candidate.is_accepted]
    demand = context.demand.model_copy(update={"count": len(accepted)})
    best = await in_pool(
        "search", partial(ranked, accepted, demand, context.policy, {}, context.today)
    )
    return {
        c: Article(**_article(context, rank, c, score)) for rank, (c, score) in enumerate(best, 1)
    }


async def account_precipitate(context: SearchContext) -> None:
    run, tenant_id = context.run, context.run.record.tenant_id

    def count(chosen: dict[str, Any]) -> Callable[[], Steps[None]]:
        day = context.today.isoformat()
        return partial(add_articles, tenant_id, day, chosen["finds"], chosen["shown"])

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


async def output_persist(context: SearchContext) -> None:
    demand, found = context.demand, len(context.chosen)
    candidates = context.candidates.values()
    dropped = Counter[DropReason](c.dropped or "unjudged" for c in candidates if not c.is_accepted)
    pages = (page for source in context.sources.values() for page in source.answers.values())
    if left_out := sum(page.left_out for page in pages):
        dropped["unjudged"] += left_out
    warnings = list(context.warnings)
    if unexamined := dropped["unjudged"]:
        total = dropped.total() + sum(candidate.is_accepted for candidate in candidates)
        warnings.append(context.notice("unexamined", count=unexamined, total=total))
    undated = sum(not article["published"] for article in context.chosen)
    if undated and (demand.since or demand.until):
        warnings.append(context.notice("some_undated", count=undated))
    titles = (f"{article['rank']}. {article['title']}" for article in context.chosen)
    context.draft = {
        "run_id": context.run.id,
        "response": "\n".join((context.notice("found", found=found, wanted=demand.count), *titles)),
        "demand": demand,
        "articles": context.chosen,
        "accounts": context.accounts,
        "missing": _missing(context, dropped),
        "warnings": warnings,
        "dropped": dict(dropped.most_common()),
        "queries": [query.text for query in context.queries],
        "sources": [
            {
                "name": source.name,
                "type": source.kind,
                "found": len({hit.key for page in source.answers.values() for hit in page.hits}),
                "error": source.error,
            }
            for source in context.sources.values()
        ],
        "policy_version": context.policy_version,
        "usage": context.run.meter.usage,
    }


async def _choose(context: SearchContext) -> dict[str, Any]:
    accepted = [candidate for candidate in context.candidates.values() if candidate.is_accepted]
    keys = {digest(key): key for c in accepted if (key := c.hit.account_key)}
    tenant_id = context.run.record.tenant_id
    found = [_find(candidate) for candidate in accepted if candidate.hit.account]

    def read_standing(connection: Connection) -> dict[str, int]:
        """Without the articles that are being ranked, or else each showing would raise them."""
        own = Counter(accounts_of_known(connection, tenant_id, found))
        rows = read_accounts(connection, tenant_id, len(keys), keys)
        return {keys[row["account"]]: row["articles"] - own[row["account"]] for row in rows}

    standing, bonus = await context.run.store.read(read_standing), partial(favour, context)
    first_keys = {candidate: key for key, candidate in context.candidates.items()}

    def choose() -> dict[str, Any]:
        best = ranked(accepted, context.demand, context.policy, standing, context.today, bonus)
        return {
            "articles": [_article(context, rank, *each) for rank, each in enumerate(best, 1)],
            "finds": [_find(candidate) for candidate, _ in best if candidate.hit.account],
            "shown": [mark for c, _ in best for mark in {*marks_of(c), digest(first_keys[c])}],
        }

    return await in_pool("search", choose)


def _article(
    context: SearchContext, rank: int, candidate: Candidate, score: float
) -> dict[str, Any]:
    hit, assessment = candidate.hit, candidate.assessment
    assert assessment
    return {
        "rank": rank,
        "title": hit.title,
        "url": hit.url or None,
        "source_ref": hit.source_ref or hit.url,
        "source": candidate.source,
        "account": hit.account or None,
        "published": hit.published and hit.published.isoformat(),
        "summary": one_line(hit.summary or hit.text, 300),
        "words": len(words(hit.text)) if hit.text else None,
        "score": score,
        "relevance": assessment.relevance,
        "reason": assessment.reason
        if hit.text
        else f"{assessment.reason} {context.notice('summary_only')}",
        "judged_by": assessment.judged_by,
    }


def _find(candidate: Candidate) -> FoundArticle:
    hit = candidate.hit
    return FoundArticle(
        account=digest(hit.account_key),
        name=hit.account,
        site=hit.site,
        link=digest(candidate.key),
        title=title_mark(hit),
        relevance=candidate.assessment.relevance if candidate.assessment else 0,
    )


def _missing(context: SearchContext, dropped: Counter[DropReason]) -> list[str]:
    wanted, limits = context.demand.count, dict(context.limits)
    last = {gate.name: gate.verdict for gate in context.gates}
    names = (gate.__name__ for gate in context.hosts_gates)
    unmet = [context.notice("gate_unmet", name=name) for name in names if last[name] != "passed"]
    if (lacking := wanted - len(context.chosen)) <= 0:
        return [*unmet, *(limits[n] for n in ("out_of_time", "out_of_budget") if n in limits)]
    failed = [source.name for source in context.sources.values() if source.error]
    if failed and "out_of_time" not in limits:
        limits["out_of_leads"] = context.notice(
            "sources_failed", names=one_line(", ".join(failed), 500)
        )
    lines = [context.notice("short", lacking=lacking, wanted=wanted), *unmet, *limits.values()]
    if counts := [context.notice(f"dropped_{why}", count=n) for why, n in dropped.most_common()]:
        comma = "，" if context.demand.language == "zh" else ", "
        lines.append(context.notice("left_out", counts=comma.join(counts)))
    return lines
