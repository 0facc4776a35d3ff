"""From candidates to accepted articles: read them, apply the rules, and then judge."""

import json
import re
from collections import Counter
from functools import partial

from ...engine.loop import in_pool
from ...errors import ModelAuthError, ModelError
from ..context import Context
from ..duplicates import find_copies
from ..matching import CHARACTERS_READ, best_sentence, broken_rule, excerpt, match_of
from ..models import Candidate, Verdict
from ..replies import Judgements
from ..text import WECHAT, flat, words

# MERGED from search.pipeline.stages.content_filter: From candidates to accepted articles: read them, apply the rules, and then judge.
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


# MERGED from search.pipeline.judging: A verdict on each candidate: the model's where it gives one, else that of matching words. The model sees numbers and never links, and only a score and a reason are taken from its reply.
TASK = "content_filter"

_EXCERPT_TOKENS = 400
# For an article's other fields, and its verdict.
_OVERHEAD_TOKENS = 200
_LINK = re.compile(r"(?:https?://|www\.)[!-~]+", re.IGNORECASE)


async def judge(context: Context, candidates: list[Candidate]) -> None:
    if context.is_small(TASK):
        context.warn("small_model")
    else:
        await _by_model(context, candidates)
    unjudged = [candidate for candidate in candidates if not candidate.verdict]
    await in_pool("search", partial(_by_rules, context, unjudged))


async def _by_model(context: Context, candidates: list[Candidate]) -> None:
    room = context.team.model_of(TASK).context_tokens * 2 // 3
    size = max(1, min(context.policy.batch_size, room // (_EXCERPT_TOKENS + _OVERHEAD_TOKENS)))
    batches = [candidates[at : at + size] for at in range(0, len(candidates), size)]
    # All before the first call, so that the calls take from the budget in the order of the batches.
    listings = await in_pool("search", lambda: [_listing(context, batch) for batch in batches])
    passed_over, faults = list[Candidate](), set[str]()

    async def ask(number: int) -> None:
        batch, language = batches[number], context.say("language")
        values = {"demand": context.demand.text, "articles": listings[number], "language": language}
        try:
            if said := await context.ask(TASK, values, lambda talk: talk.reply_as(Judgements)):
                for id, (relevance, reason) in said.by_id(len(batch)).items():
                    _take(context, batch[id - 1], relevance, reason)
                passed_over.extend(candidate for candidate in batch if not candidate.verdict)
        except ModelAuthError:
            raise
        except ModelError as error:
            # A provider may refuse one batch for what an article says, on every attempt.
            passed_over.extend(batch)
            faults.add(str(error))

    async with context.within(0.95):
        await context.each(range(len(batches)), ask)
    if passed_over:
        context.warn("no_verdicts", count=len(passed_over), why=min(faults, default=""))


def _listing(context: Context, batch: list[Candidate]) -> str:
    """As JSON, one to a line, so that no article can pass for the next or for the task."""
    shown = (
        {
            "id": id,
            "title": candidate.hit.title,
            "account": candidate.hit.account,
            "words": len(words(candidate.hit.text)) or None,
            "text": flat(excerpt(candidate.hit, context.queries, _EXCERPT_TOKENS), 4000),
        }
        for id, candidate in enumerate(batch, 1)
    )
    return "\n".join(json.dumps(article, ensure_ascii=False) for article in shown)


def _take(context: Context, candidate: Candidate, relevance: float, reason: str) -> None:
    reason = flat(_LINK.sub("", reason), 400)
    reason = reason or context.say("no_reason", percent=round(100 * relevance))
    candidate.verdict = Verdict(relevance, reason, "model")
    if relevance < context.policy.min_relevance:
        candidate.dropped = "irrelevant"


def _by_rules(context: Context, candidates: list[Candidate]) -> None:
    for candidate in candidates:
        hit, reason = candidate.hit, ""
        if candidate.match < context.policy.min_match:
            candidate.dropped = "irrelevant"
        else:
            quote = flat(best_sentence(hit, context.queries), 200)
            name = "matched" if quote else "matched_by_source"
            reason = context.say(name, percent=round(100 * candidate.match), quote=quote)
        candidate.verdict = Verdict(candidate.match, reason, "rules")
