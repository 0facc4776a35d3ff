"""Every query to every source, page by page."""

from collections import Counter
from functools import partial

from ...engine.loop import in_pool
from ..context import Context, Outlet
from ..matching import broken_rule
from ..models import Candidate, Hit, Query


async def content_search(context: Context) -> None:
    async with context.within(0.5):
        await context.each(context.outlets.values(), partial(_search, context))
    await in_pool("search", partial(_gather, context))
    for outlet in context.outlets.values():
        if outlet.error:
            context.warn("source_failed", name=outlet.name, error=outlet.error)


async def _search(context: Context, outlet: Outlet) -> None:
    """A query of an earlier round goes on from the page where it stopped."""
    pages = context.policy.pages_per_round
    # The topic's first page may have been read already, as background.
    read = Counter(text for text, _ in outlet.answers if context.round > 1)

    async def turn_pages(query: Query, last: int) -> None:
        while outlet.is_open and (page := outlet.next_page(query.text)) and page <= last:
            await outlet.search(context.stage, query.text, page)

    # One at a time until it has answered: a dead source is spared the rest, and a feed has no
    # more to give.
    for query in context.queries:
        if not outlet.has_answered:
            await turn_pages(query, 1)
    await context.each(context.queries, lambda query: turn_pages(query, read[query.text] + pages))


def _gather(context: Context) -> None:
    """In the order of queries, sources and pages, and not of arrival, which a resume would not
    repeat."""
    for query in context.queries:
        for outlet in context.outlets.values():
            pages = [r for (text, _), r in sorted(outlet.answers.items()) if text == query.text]
            placed = ((results, hit) for results in pages for hit in results.hits)
            for place, (results, hit) in enumerate(placed):
                candidate = _candidate(context, outlet, hit)
                if not results.whole:
                    candidate.places.setdefault(query, place)
                if hit.score is not None:
                    candidate.scores.setdefault(query, hit.score)
    for candidate in context.candidates.values():
        if candidate.is_waiting:
            candidate.dropped = broken_rule(
                candidate.hit, context.demand, context.policy, final=False
            )


def _candidate(context: Context, outlet: Outlet, hit: Hit) -> Candidate:
    key = hit.key if hit.url else f"{outlet.name}\n{hit.source_ref}"
    candidate = context.candidates.setdefault(key, Candidate(hit, outlet.name, key))
    if candidate.is_waiting:
        gaps = {name: value for name, value in hit if value and not getattr(candidate.hit, name)}
        candidate.hit = candidate.hit.model_copy(update=gaps)
    return candidate
