"""A verdict on each candidate: the model's where it gives one, else that of matching words.

The model sees numbers and never links, and only a score and a reason are taken from its reply.
"""

import json
import re
from functools import partial

from ...engine.threads import in_pool
from ...errors import ModelAuthError, ModelError
from ..domain.matching import best_sentence, excerpt
from ..domain.models import Candidate, Verdict
from ..domain.text import flat, words
from .context import Context
from .replies import Judgements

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
