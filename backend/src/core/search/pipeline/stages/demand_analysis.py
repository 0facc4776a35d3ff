"""What is wanted: the topic, how many, from when, and what not."""

from typing import Any

from ....errors import ModelOutputError
from ....knowledge.numbers import known_numbers
from ....knowledge.terms import terms
from ...domain.dates import day_of
from ...domain.demands import with_defaults
from ...domain.matching import coverage
from ...domain.models import Demand
from ...domain.policy import MAX_ARTICLES
from ...domain.text import first_held, flat
from ..context import Context
from ..replies import Analysis

TASK = "demand_analysis"

_TOPIC_IN_DEMAND = 0.6


async def demand_analysis(context: Context) -> None:
    """The context's demand is at first what rules read in it."""
    if not context.is_small(TASK):
        values = {"demand": context.demand.text, "today": context.today}
        async with context.within(0.25):
            try:
                if said := await context.ask(TASK, values, lambda talk: talk.reply_as(Analysis)):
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
