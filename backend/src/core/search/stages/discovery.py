"""The stages that find candidates: analyse the demand, write queries, and search the sources."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice, zip_longest
from typing import Any

from sqlalchemy import Connection

from ...db.search import read_choices, read_shown
from ...engine.loop import in_pool
from ...errors import ModelAuthError, ModelError, ModelOutputError
from ...knowledge.figures import known_numbers
from ...knowledge.query import is_chinese
from ...knowledge.terms import terms
from ...knowledge.vocabulary import STOP_WORDS
from ...util.hashing import canonical_json
from ..choices import Memory
from ..context import RecordedSource, SearchContext
from ..dates import day_of
from ..demands import with_defaults
from ..matching import broken_rule, coverage
from ..models import Candidate, Demand, Hit, Query
from ..policy import MAX_ARTICLES
from ..replies import Analysis, AnalysisWithUnseen, Queries
from ..text import first_contained, normalized, one_line

_ANALYSIS_TASK = "demand_analysis"

_TOPIC_IN_DEMAND = 0.6
_EXPANSION_TASK, _SMALL_TASK = "query_expansion", "small_query_expansion"

_BACKGROUND_HITS = 5
_MAX_QUERY = 200
_PHRASE_BREAKS = re.compile(
    rf"\b(?:{'|'.join(sorted(STOP_WORDS))})\b(?![-'])|[,;，；、的在与及]|(?<=..)和(?=..)",
    re.IGNORECASE,
)
# Without these bounds, a small model writes until it reaches its output limit.
_THREE_SHORT = {
    "title": "Queries",
    "type": "object",
    "properties": {
        "queries": {"type": "array", "items": {"type": "string", "maxLength": 60}, "maxItems": 3}
    },
    "required": ["queries"],
    "additionalProperties": False,
}


async def demand_analysis(context: SearchContext) -> None:
    """Let the model add to what the rules read in the demand, then apply the policy's defaults."""
    if not context.is_small(_ANALYSIS_TASK):
        values = {"demand": context.demand.text, "today": context.today}
        shape = AnalysisWithUnseen if context.resolved.prompt_format.version > 1 else Analysis
        async with context.time_share(0.25):
            try:
                if reply := await context.ask(
                    _ANALYSIS_TASK, values, lambda loop: loop.reply_as(shape)
                ):
                    context.demand = _with_analysis(context.demand, reply)
            except ModelOutputError as error:
                context.warn("no_analysis", why=error)
    demand = with_defaults(context.demand, context.today, context.policy)
    if demand.count > MAX_ARTICLES:
        context.warn("too_many", limit=MAX_ARTICLES, asked=demand.count)
    context.demand = demand.model_copy(update={"count": min(demand.count, MAX_ARTICLES)})
    context.memory = await _recall(context)


async def _recall(context: SearchContext) -> Memory:
    run, tenant_id = context.run, context.run.record.tenant_id

    def read(connection: Connection) -> dict[str, Any]:
        chosen = {row.mark: row.choice for row in read_choices(connection, tenant_id)}
        shown = read_shown(connection, tenant_id) if context.demand.only_new else []
        return {"choices": chosen, "shown": shown}

    found = await run.recorded(
        "accounts", context.stage, "memory", {}, lambda: run.store.read(read)
    )
    return Memory(found["choices"], frozenset(found["shown"]))


async def query_expansion(context: SearchContext) -> None:
    topic, suggested = context.demand.topic, list[Query]()
    async with context.time_share(0.25):
        try:
            suggested = await (_expand_small if context.is_small(_EXPANSION_TASK) else _expand)(
                context
            )
        except ModelAuthError:
            raise
        except ModelError as error:
            context.warn("no_queries", why=error)
    known = {normalized(query.text) for query in context.queries}

    def unasked(*queries: Query) -> Iterator[Query]:
        for query in queries:
            if (spelling := normalized(query.text) or query.text) and spelling not in known:
                known.add(spelling)
                yield query

    new = list(islice(unasked(Query(topic), *suggested), context.policy.queries_per_round))
    new = new or list(islice(unasked(*_broader(topic)), context.policy.queries_per_round))
    context.queries += new
    context.has_new_queries = bool(new)


async def content_search(context: SearchContext) -> None:
    async with context.time_share(0.5):
        await context.for_each(context.sources.values(), partial(_search, context))
    await in_pool("search", partial(_collect_candidates, context))
    for source in context.sources.values():
        if source.error:
            context.warn("source_failed", name=source.name, error=source.error)


def _with_analysis(demand: Demand, reply: Analysis) -> Demand:
    """Fill the rules' gaps from the model's analysis, but only with what the demand's text
    supports: an invented count or date would silently drop articles."""
    excluded = [
        one_line(phrase, 60) for phrase in reply.exclude if first_contained([phrase], demand.text)
    ]
    changes: dict[str, Any] = {
        "in_depth": demand.in_depth or bool(reply.in_depth),
        "no_adverts": demand.no_adverts or bool(reply.no_adverts),
        "only_new": demand.only_new
        or bool(first_contained([getattr(reply, "unseen", None) or ""], demand.text)),
    }
    topic = one_line(reply.topic, 300)
    if coverage(topic, set(terms(demand.text))) >= _TOPIC_IN_DEMAND:
        changes["topic"] = topic
    off_topic = (
        p for p in excluded if not first_contained([p], changes.get("topic", demand.topic))
    )
    changes["exclude"] = tuple(dict.fromkeys((*demand.exclude, *off_topic)))
    if not demand.count and reply.count and reply.count in known_numbers(demand.text):
        changes["count"] = reply.count
    since, until = day_of(reply.since), day_of(reply.until)
    is_quoted = first_contained([reply.period or ""], demand.text)
    if is_quoted and not (demand.since or demand.until) and not (since and until and since > until):
        changes |= {"since": since, "until": until}
    return demand.model_copy(update=changes)


async def _expand(context: SearchContext) -> list[Query]:
    values = {
        "topic": context.demand.topic,
        "number": max(2, context.policy.queries_per_round),
        "tried": canonical_json([query.text for query in context.queries]),
        "background": canonical_json(await _background(context)),
    }
    if (
        reply := await context.ask(_EXPANSION_TASK, values, lambda loop: loop.reply_as(Queries))
    ) is None:
        return []
    # The topic is already a query in the demand's language, so the other language comes first.
    pair = [reply.chinese, reply.english][:: 1 if context.demand.language == "en" else -1]
    texts = [one_line(text, _MAX_QUERY) for text in chain(*zip_longest(*pair, fillvalue=""))]
    if not (queries := [Query(text) for text in texts if terms(text)]) and context.round == 1:
        context.warn("no_queries", why="")
    return queries


async def _expand_small(context: SearchContext) -> list[Query]:
    """A small model's queries. It is asked only once, since it would repeat itself. They may drift
    from the topic, so they find articles but do not score them."""
    topic = context.demand.topic
    # The small model cannot write Chinese, and asking it would only waste time.
    if context.round > 1 or is_chinese(topic):
        return []
    reply = await context.ask(
        _SMALL_TASK, {"topic": topic}, lambda loop: loop.reply_as(Queries, schema=_THREE_SHORT)
    )
    texts = [one_line(text, _MAX_QUERY) for text in (reply.english if reply else ())]
    return [Query(text, faithful=False) for text in texts if coverage(topic, set(terms(text)))]


async def _background(context: SearchContext) -> list[str]:
    """What the tenant's collections hold on the topic. The search stage will not ask again."""
    topic = context.demand.topic
    sources = [source for source in context.sources.values() if source.kind == "knowledge"]
    unasked = [source for source in sources if (topic, 1) not in source.answers]
    await context.for_each(unasked, lambda source: source.search(context.stage, topic, 1))
    hits = [hit for source in sources for hit in source.answers[topic, 1].hits]
    sure = [hit for hit in hits if (hit.score or 0) >= context.policy.min_match]
    best = sorted(sure, key=lambda hit: -(hit.score or 0))[:_BACKGROUND_HITS]
    return [one_line(f"{hit.title}: {hit.summary}", 400) for hit in best]


def _broader(topic: str) -> list[Query]:
    """For a search engine that wants every word: the topic's phrases, together and apart."""
    phrases = [phrase.strip() for phrase in _PHRASE_BREAKS.split(topic) if terms(phrase)]
    return [Query(text, faithful=False) for text in (" ".join(phrases), *phrases)]


async def _search(context: SearchContext, source: RecordedSource) -> None:
    """Send every query to one source. A query of an earlier round continues where it stopped."""
    pages = context.policy.pages_per_round
    # The topic's first page may have been read already, as background.
    read = Counter(text for text, _ in source.answers if context.round > 1)

    async def read_pages(query: Query, last: int) -> None:
        while source.may_have_more and (page := source.next_page(query.text)) and page <= last:
            await source.search(context.stage, query.text, page)

    # Send one query at a time until the source answers, as it may be down, or be a feed that
    # returns everything at once.
    for query in context.queries:
        if not source.has_answered:
            await read_pages(query, 1)
    await context.for_each(
        context.queries, lambda query: read_pages(query, read[query.text] + pages)
    )


def _collect_candidates(context: SearchContext) -> None:
    """Collect the hits as candidates, in a fixed order. The order of arrival would differ after a
    resume."""
    for query in context.queries:
        for source in context.sources.values():
            pages = [r for (text, _), r in sorted(source.answers.items()) if text == query.text]
            placed = ((results, hit) for results in pages for hit in results.hits)
            for place, (results, hit) in enumerate(placed):
                candidate = _candidate(context, source, hit)
                if not results.whole:
                    candidate.positions.setdefault(query, place)
                if hit.score is not None:
                    candidate.scores.setdefault(query, hit.score)
    for candidate in context.candidates.values():
        if candidate.is_waiting:
            candidate.dropped = context.memory.drops(candidate) or broken_rule(
                candidate.hit, context.demand, context.policy, final=False
            )


def _candidate(context: SearchContext, source: RecordedSource, hit: Hit) -> Candidate:
    key = hit.key if hit.url else f"{source.name}\n{hit.source_ref}"
    candidate = context.candidates.setdefault(key, Candidate(hit, source.name, key))
    if candidate.is_waiting:
        gaps = {name: value for name, value in hit if value and not getattr(candidate.hit, name)}
        candidate.hit = candidate.hit.model_copy(update=gaps)
    return candidate
