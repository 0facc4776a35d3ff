"""Runs the stages in order, with the gates that can send a search back for another round."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import ValidationError

from ..config.schema import describe_faults
from ..engine.loop import in_pool
from ..engine.run import GateStatus
from ..errors import BudgetExceededError, CrewyardError, ProjectError
from .context import HostGate, HostStage, SearchContext
from .models import Gate, Shortlist, Stage
from .stages.content_filter import content_filter
from .stages.discovery import content_search, demand_analysis, query_expansion
from .stages.output import account_precipitate, output_persist, so_far

T = TypeVar("T")


async def run_pipeline(context: SearchContext) -> Shortlist:
    async def run_stage(stage: Callable[[SearchContext], Awaitable[None]]) -> None:
        context.stage, began = stage.__name__, time.monotonic()
        with context.run.step(context.stage):
            await stage(context)
        context.seconds.setdefault(context.stage, []).append(time.monotonic() - began)

    await run_stage(demand_analysis)
    while True:
        context.round += 1
        await run_stage(query_expansion)
        await run_stage(content_search)
        if _search_completeness(context) == "retry":
            continue
        await run_stage(content_filter)
        for stage in context.hosts_stages:
            await run_stage(_as_stage(stage))
        verdicts = [_filter_sufficiency(context)]
        verdicts += [await _hosts_gate(context, gate) for gate in context.hosts_gates]
        if "retry" not in verdicts:
            break
    await run_stage(account_precipitate)
    await run_stage(output_persist)
    return _output_schema(context)


def _search_completeness(context: SearchContext) -> GateStatus:
    """Whether there are enough candidates for the filter to be worth running."""
    found = sum(candidate.dropped is None for candidate in context.candidates.values())
    needed = math.ceil(context.demand.count * context.policy.candidate_ratio)
    has_round = context.round < context.policy.max_rounds
    again = found < needed and has_round and _can_find_more(context) and _within_limits(context)
    return _decide(context, "search_completeness", found, needed, again)


def _filter_sufficiency(context: SearchContext) -> GateStatus:
    candidates, needed = context.candidates.values(), context.demand.count
    found, again = sum(candidate.is_accepted for candidate in candidates), False
    if found < needed and not context.limits:
        if not (_can_find_more(context) or any(candidate.is_waiting for candidate in candidates)):
            context.note_limit("out_of_leads")
        elif context.round >= context.policy.max_rounds:
            context.note_limit("out_of_rounds", rounds=context.policy.max_rounds)
        else:
            again = _within_limits(context)
    return _decide(context, "filter_sufficiency", found, needed, again)


def _as_stage(own: HostStage) -> Callable[[SearchContext], Awaitable[None]]:
    async def stage(context: SearchContext) -> None:
        articles = await so_far(context)
        kept = await _ask_host(own, lambda: [each.rank for each in own([*articles.values()])])
        for candidate in (c for c, article in articles.items() if article.rank not in kept):
            candidate.dropped = "stage"

    stage.__name__ = own.__name__
    return stage


async def _hosts_gate(context: SearchContext, own: HostGate) -> GateStatus:
    articles = [*(await so_far(context)).values()]
    passes = await _ask_host(own, lambda: bool(own(articles)))
    has_more = _can_find_more(context) or any(c.is_waiting for c in context.candidates.values())
    again = has_more and context.round < context.policy.max_rounds and _within_limits(context)
    return _decide(context, own.__name__, int(passes), 1, again)


async def _ask_host(own: Callable[..., object], call: Callable[[], T]) -> T:
    try:
        return await in_pool("search", call)
    except Exception as error:
        raise ProjectError(f"{own.__name__} raised {type(error).__name__}: {error}") from error


def _output_schema(context: SearchContext) -> Shortlist:
    """Validate the shortlist, so that nothing is returned or stored with another shape."""
    count = len(context.chosen)
    stages = [
        Stage(
            name=name,
            status="degraded" if name in context.degraded else "completed",
            runs=len(seconds),
            seconds=round(sum(seconds), 3),
        )
        for name, seconds in context.seconds.items()
    ]
    try:
        shortlist = Shortlist.model_validate(context.draft | {"stages": stages, "gates": []})
    except ValidationError as error:
        context.run.gate("output_schema", "failed")
        raise CrewyardError(f"The shortlist is not valid: {describe_faults(error)}") from None
    _decide(context, "output_schema", count, count, False)
    return shortlist.model_copy(update={"gates": context.gates})


def _can_find_more(context: SearchContext) -> bool:
    sources = [source for source in context.sources.values() if source.may_have_more]
    pages = (source.next_page(query.text) for source in sources for query in context.queries)
    return bool(sources) and (context.has_new_queries or any(pages))


def _within_limits(context: SearchContext) -> bool:
    try:
        context.run.meter.require_room()
    except BudgetExceededError as error:
        context.note_limit("out_of_budget", why=error)
    return not context.limits


def _decide(context: SearchContext, name: str, found: int, needed: int, again: bool) -> GateStatus:
    verdict = "passed" if found >= needed else "retry" if again else "degraded"
    gate = Gate(name=name, round=context.round, verdict=verdict, found=found, needed=needed)
    context.gates.append(gate)
    context.run.gate(name, verdict)
    return verdict
