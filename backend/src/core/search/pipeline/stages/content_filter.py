"""From candidates to accepted articles: read them, apply the rules, and then judge."""

from collections import Counter
from functools import partial

from ....engine.threads import in_pool
from ...domain.duplicates import find_copies
from ...domain.matching import CHARACTERS_READ, match_of
from ...domain.models import Candidate
from ...domain.rules import broken_rule
from ...domain.text import flat
from ...domain.urls import WECHAT
from ..context import Context
from ..judging import judge

# Feeds may bring thousands of whole articles, so the first choice goes by their openings.
_GLANCE = 1500


async def content_filter(context: Context) -> None:
    waiting = [candidate for candidate in context.candidates.values() if candidate.is_waiting]
    chosen = await in_pool("search", partial(_best_first, context, waiting, _GLANCE))
    del chosen[context.policy.candidates_per_round :]
    await _read(context, chosen)
    await judge(context, await in_pool("search", partial(_sift, context, chosen)))


def _best_first(context: Context, candidates: list[Candidate], characters: int) -> list[Candidate]:
    for candidate in candidates:
        candidate.match = match_of(candidate, context.queries, characters)
    return sorted(candidates, key=lambda candidate: -candidate.match)


async def _read(context: Context, candidates: list[Candidate]) -> None:
    """An article whose page cannot be had is judged by what its source said of it."""
    failures = Counter[str]()

    async def read(candidate: Candidate) -> None:
        outlet = context.outlets[candidate.source]
        if not outlet.source.lacks(candidate.hit):
            return
        reading = await outlet.read(context.stage, candidate.hit)
        if reading.hit:
            candidate.hit = reading.hit
            candidate.key = reading.key or (reading.hit.key if reading.hit.url else candidate.key)
        elif reading.gone:
            candidate.dropped = "gone"
        else:
            failures[reading.error or ""] += 1

    async with context.within(0.5):
        await context.each(candidates, read)
    for error, count in sorted(failures.items()):
        context.warn("unread", count=count, error=error)


def _sift(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    """Those that break no rule and are no copy, with the best match first."""
    for candidate in candidates:
        hit = candidate.hit
        # WeChat hosts every account, and is none itself.
        account = hit.account or (hit.site if hit.site != WECHAT else "")
        title = hit.title or flat(hit.body, 80) or flat(hit.url or hit.source_ref, 300)
        candidate.hit = hit.model_copy(update={"account": account, "title": title})
        candidate.dropped = candidate.dropped or broken_rule(
            candidate.hit, context.demand, context.policy, final=True
        )
    judged = [candidate for candidate in context.candidates.values() if candidate.verdict]
    left = [candidate for candidate in candidates if candidate.is_waiting]
    for copy, original in find_copies(judged, left, context.policy.duplicate_similarity):
        copy.dropped = "duplicate"
        original.places = copy.places | original.places
    return _best_first(context, [c for c in left if c.is_waiting], CHARACTERS_READ)
