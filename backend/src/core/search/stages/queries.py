"""What is wanted: the topic, how many, from when, and what not."""

import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import Any

from ...errors import ModelAuthError, ModelError, ModelOutputError
from ...knowledge.numbers import known_numbers
from ...knowledge.query import is_chinese
from ...knowledge.terms import terms
from ...knowledge.vocabulary import STOP_WORDS
from ...util.hashing import canonical_json
from ..context import Context
from ..dates import day_of
from ..demands import with_defaults
from ..matching import coverage
from ..models import Demand, Query
from ..policy import MAX_ARTICLES
from ..replies import Analysis, Queries
from ..text import first_held, flat, spelled

# MERGED from search.pipeline.stages.demand_analysis: What is wanted: the topic, how many, from when, and what not.
ANALYSIS_TASK = "demand_analysis"

_TOPIC_IN_DEMAND = 0.6


async def demand_analysis(context: Context) -> None:
    """The context's demand is at first what rules read in it."""
    if not context.is_small(ANALYSIS_TASK):
        values = {"demand": context.demand.text, "today": context.today}
        async with context.within(0.25):
            try:
                if said := await context.ask(
                    ANALYSIS_TASK, values, lambda talk: talk.reply_as(Analysis)
                ):
                    context.demand = _amended(context.demand, said)
            except ModelOutputError as error:
                context.warn("no_analysis", why=error)
    demand = with_defaults(context.demand, context.today, context.policy)
    if demand.count > MAX_ARTICLES:
        context.warn("too_many", limit=MAX_ARTICLES, asked=demand.count)
    context.demand = demand.model_copy(update={"count": min(demand.count, MAX_ARTICLES)})


def _amended(demand: Demand, said: Analysis) -> Demand:
    """Rules are exact where they apply. The model fills their gaps, but only with what the demand
    bears out, as an invented count or date would silently throw articles away."""
    excluded = [flat(phrase, 60) for phrase in said.exclude if first_held([phrase], demand.text)]
    changes: dict[str, Any] = {
        "in_depth": demand.in_depth or bool(said.in_depth),
        "no_adverts": demand.no_adverts or bool(said.no_adverts),
    }
    topic = flat(said.topic, 300)
    if coverage(topic, set(terms(demand.text))) >= _TOPIC_IN_DEMAND:
        changes["topic"] = topic
    off_topic = (p for p in excluded if not first_held([p], changes.get("topic", demand.topic)))
    changes["exclude"] = tuple(dict.fromkeys((*demand.exclude, *off_topic)))
    if not demand.count and said.count and said.count in known_numbers(demand.text):
        changes["count"] = said.count
    since, until = day_of(said.since), day_of(said.until)
    is_quoted = first_held([said.period or ""], demand.text)
    if is_quoted and not (demand.since or demand.until) and not (since and until and since > until):
        changes |= {"since": since, "until": until}
    return demand.model_copy(update=changes)


# MERGED from search.pipeline.stages.query_expansion: This round's queries, in English and Chinese.
EXPANSION_TASK, SMALL_TASK = "query_expansion", "small_query_expansion"

_BACKGROUND_HITS = 5
_MAX_QUERY = 200
_JOINTS = re.compile(
    rf"\b(?:{'|'.join(sorted(STOP_WORDS))})\b(?![-'])|[,;，；、的在与及]|(?<=..)和(?=..)",
    re.IGNORECASE,
)
# Free, a small model goes on until its output limit.
_THREE_SHORT = {
    "title": "Queries",
    "type": "object",
    "properties": {
        "queries": {"type": "array", "items": {"type": "string", "maxLength": 60}, "maxItems": 3}
    },
    "required": ["queries"],
    "additionalProperties": False,
}


async def query_expansion(context: Context) -> None:
    topic, suggested = context.demand.topic, list[Query]()
    async with context.within(0.25):
        try:
            suggested = await (_reword if context.is_small(EXPANSION_TASK) else _expand)(context)
        except ModelAuthError:
            raise
        except ModelError as error:
            context.warn("no_queries", why=error)
    known = {spelled(query.text) for query in context.queries}

    def unasked(*queries: Query) -> Iterator[Query]:
        for query in queries:
            if (spelling := spelled(query.text) or query.text) and spelling not in known:
                known.add(spelling)
                yield query

    new = list(islice(unasked(Query(topic), *suggested), context.policy.queries_per_round))
    new = new or list(islice(unasked(*_broader(topic)), context.policy.queries_per_round))
    context.queries += new
    context.has_new_queries = bool(new)


async def _expand(context: Context) -> list[Query]:
    values = {
        "topic": context.demand.topic,
        "number": max(2, context.policy.queries_per_round),
        "tried": canonical_json([query.text for query in context.queries]),
        "background": canonical_json(await _background(context)),
    }
    if (
        said := await context.ask(EXPANSION_TASK, values, lambda talk: talk.reply_as(Queries))
    ) is None:
        return []
    # The topic stands for the demand's own language, so the other one comes first.
    pair = [said.chinese, said.english][:: 1 if context.demand.language == "en" else -1]
    texts = [flat(text, _MAX_QUERY) for text in chain(*zip_longest(*pair, fillvalue=""))]
    if not (queries := [Query(text) for text in texts if terms(text)]) and context.round == 1:
        context.warn("no_queries", why="")
    return queries


async def _reword(context: Context) -> list[Query]:
    """It would say the same in every round. It also drifts, so its queries find articles but
    are no measure of them."""
    topic = context.demand.topic
    # It knows no Chinese, and is slow to say so.
    if context.round > 1 or is_chinese(topic):
        return []
    said = await context.ask(
        SMALL_TASK, {"topic": topic}, lambda talk: talk.reply_as(Queries, schema=_THREE_SHORT)
    )
    texts = [flat(text, _MAX_QUERY) for text in (said.english if said else ())]
    return [Query(text, faithful=False) for text in texts if coverage(topic, set(terms(text)))]


async def _background(context: Context) -> list[str]:
    """What the tenant's collections hold on the topic. The search stage will not ask again."""
    topic = context.demand.topic
    outlets = [outlet for outlet in context.outlets.values() if outlet.kind == "knowledge"]
    unasked = [outlet for outlet in outlets if (topic, 1) not in outlet.answers]
    await context.each(unasked, lambda outlet: outlet.search(context.stage, topic, 1))
    hits = [hit for outlet in outlets for hit in outlet.answers[topic, 1].hits]
    sure = [hit for hit in hits if (hit.score or 0) >= context.policy.min_match]
    best = sorted(sure, key=lambda hit: -(hit.score or 0))[:_BACKGROUND_HITS]
    return [flat(f"{hit.title}: {hit.summary}", 400) for hit in best]


def _broader(topic: str) -> list[Query]:
    """For a search engine that wants every word: the topic's phrases, together and apart."""
    phrases = [phrase.strip() for phrase in _JOINTS.split(topic) if terms(phrase)]
    return [Query(text, faithful=False) for text in (" ".join(phrases), *phrases)]
