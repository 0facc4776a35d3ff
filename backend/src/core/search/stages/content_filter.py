"""The stage that reads the candidates, applies the rules, and judges the relevance of the rest. The
model sees numbers and never links, and only a score and a reason are taken from its reply."""

import json
import re
from collections import Counter
from functools import partial

from ...engine.loop import in_pool
from ...errors import ModelAuthError, ModelError
from ..context import SearchContext
from ..matching import CHARACTERS_READ, best_sentence, broken_rule, excerpt, find_copies, match_of
from ..models import Assessment, Candidate
from ..replies import Judgements
from ..text import WECHAT, one_line, words
from .output import favour, spread

# Feeds may bring thousands of full articles, so the first cut reads only this many characters.
_PREVIEW_CHARS = 1500
_TASK = "content_filter"

_EXCERPT_TOKENS = 400
# For an article's other fields, and its verdict.
_OVERHEAD_TOKENS = 200
_LINK = re.compile(r"(?:https?://|www\.)[!-~]+", re.IGNORECASE)


async def content_filter(context: SearchContext) -> None:
    waiting = [candidate for candidate in context.candidates.values() if candidate.is_waiting]
    chosen = await in_pool("search", partial(_best_first, context, waiting, _PREVIEW_CHARS))
    chosen = spread(chosen, context.policy.candidates_per_round, context.policy.max_account_share)
    await _read(context, chosen)
    await _judge(context, await in_pool("search", partial(_apply_rules, context, chosen)))


def _best_first(
    context: SearchContext, candidates: list[Candidate], characters: int
) -> list[Candidate]:
    for candidate in candidates:
        candidate.match = match_of(candidate, context.queries, characters)
    return sorted(candidates, key=lambda each: -each.match - favour(context, each))


async def _read(context: SearchContext, candidates: list[Candidate]) -> None:
    """Fetch the full texts. An article whose page fails is judged by its source's summary."""
    failures = Counter[str]()

    async def read(candidate: Candidate) -> None:
        source = context.sources[candidate.source]
        if not source.client.needs_reading(candidate.hit):
            return
        reading = await source.read(context.stage, candidate.hit)
        if reading.hit:
            candidate.hit = reading.hit
            candidate.key = reading.key or (reading.hit.key if reading.hit.url else candidate.key)
        elif reading.gone:
            candidate.dropped = "gone"
        else:
            failures[reading.error or ""] += 1

    async with context.time_share(0.5):
        await context.for_each(candidates, read)
    for error, count in sorted(failures.items()):
        context.warn("unread", count=count, error=error)


def _apply_rules(context: SearchContext, candidates: list[Candidate]) -> list[Candidate]:
    """Drop copies and rule breakers, and return the rest with the best match first."""
    for candidate in candidates:
        hit = candidate.hit
        # The site's name stands in for a missing account, but not on WeChat, which hosts many.
        account = hit.account or (hit.site if hit.site != WECHAT else "")
        title = hit.title or one_line(hit.body, 80) or one_line(hit.url or hit.source_ref, 300)
        candidate.hit = hit.model_copy(update={"account": account, "title": title})
        candidate.dropped = (
            candidate.dropped
            or context.memory.drops(candidate)
            or broken_rule(candidate.hit, context.demand, context.policy, final=True)
        )
    judged = [candidate for candidate in context.candidates.values() if candidate.assessment]
    left = [candidate for candidate in candidates if candidate.is_waiting]
    for copy, original in find_copies(judged, left, context.policy.duplicate_similarity):
        copy.dropped = "duplicate"
        original.positions = copy.positions | original.positions
    return _best_first(context, [c for c in left if c.is_waiting], CHARACTERS_READ)


async def _judge(context: SearchContext, candidates: list[Candidate]) -> None:
    if context.is_small(_TASK):
        context.warn("small_model")
    else:
        await _judge_by_model(context, candidates)
    unjudged = [candidate for candidate in candidates if not candidate.assessment]
    await in_pool("search", partial(_judge_by_matching, context, unjudged))


async def _judge_by_model(context: SearchContext, candidates: list[Candidate]) -> None:
    room = context.resolved.model_of(_TASK).context_tokens * 2 // 3
    size = max(1, min(context.policy.batch_size, room // (_EXCERPT_TOKENS + _OVERHEAD_TOKENS)))
    batches = [candidates[at : at + size] for at in range(0, len(candidates), size)]
    # Built in advance, so that the calls draw on the budget in the order of the batches.
    listings = await in_pool("search", lambda: [_listing(context, batch) for batch in batches])
    skipped, faults = list[Candidate](), set[str]()

    async def ask(number: int) -> None:
        batch, language = batches[number], context.notice("language")
        values = {"demand": context.demand.text, "articles": listings[number], "language": language}
        try:
            if reply := await context.ask(_TASK, values, lambda loop: loop.reply_as(Judgements)):
                for id, (relevance, reason) in reply.by_id(len(batch)).items():
                    _set_assessment(context, batch[id - 1], relevance, reason)
                skipped.extend(candidate for candidate in batch if not candidate.assessment)
        except ModelAuthError:
            raise
        except ModelError as error:
            # A provider may refuse one batch for what an article says, on every attempt.
            skipped.extend(batch)
            faults.add(str(error))

    async with context.time_share(0.95):
        await context.for_each(range(len(batches)), ask)
    if skipped:
        context.warn("no_verdicts", count=len(skipped), why=min(faults, default=""))


def _listing(context: SearchContext, batch: list[Candidate]) -> str:
    """One JSON line for each article, so that its text cannot pose as another or as the task."""
    shown = (
        {
            "id": id,
            "title": candidate.hit.title,
            "account": candidate.hit.account,
            "words": len(words(candidate.hit.text)) or None,
            "text": one_line(excerpt(candidate.hit, context.queries, _EXCERPT_TOKENS), 4000),
        }
        for id, candidate in enumerate(batch, 1)
    )
    return "\n".join(json.dumps(article, ensure_ascii=False) for article in shown)


def _set_assessment(
    context: SearchContext, candidate: Candidate, relevance: float, reason: str
) -> None:
    reason = one_line(_LINK.sub("", reason), 400)
    reason = reason or context.notice("no_reason", percent=round(100 * relevance))
    candidate.assessment = Assessment(relevance, reason, "model")
    if relevance < context.policy.min_relevance:
        candidate.dropped = "irrelevant"


def _judge_by_matching(context: SearchContext, candidates: list[Candidate]) -> None:
    for candidate in candidates:
        hit, reason = candidate.hit, ""
        if candidate.match < context.policy.min_match:
            candidate.dropped = "irrelevant"
        else:
            quote = one_line(best_sentence(hit, context.queries), 200)
            name = "matched" if quote else "matched_by_source"
            reason = context.notice(name, percent=round(100 * candidate.match), quote=quote)
        candidate.assessment = Assessment(candidate.match, reason, "rules")
