"""The three gates. The first two may send the run back for another round of queries."""

import math

from pydantic import ValidationError

from ..config.schema import describe_faults
from ..engine.run import GateStatus
from ..errors import BudgetExceededError, CrewyardError
from .context import Context
from .models import Gate, Shortlist, Stage


def search_completeness(context: Context) -> GateStatus:
    """Whether there are enough candidates for the filter to be worth running."""
    found = sum(candidate.dropped is None for candidate in context.candidates.values())
    needed = math.ceil(context.demand.count * context.policy.candidate_ratio)
    has_round = context.round < context.policy.max_rounds
    again = found < needed and has_round and _has_leads(context) and _has_means(context)
    return _decide(context, "search_completeness", found, needed, again)


def filter_sufficiency(context: Context) -> GateStatus:
    candidates, needed = context.candidates.values(), context.demand.count
    found, again = sum(candidate.is_accepted for candidate in candidates), False
    if found < needed and not context.limits:
        if not (_has_leads(context) or any(candidate.is_waiting for candidate in candidates)):
            context.reach("out_of_leads")
        elif context.round >= context.policy.max_rounds:
            context.reach("out_of_rounds", rounds=context.policy.max_rounds)
        else:
            again = _has_means(context)
    return _decide(context, "filter_sufficiency", found, needed, again)


def output_schema(context: Context) -> Shortlist:
    """Nothing leaves, or is stored as the result, that does not have the documented shape."""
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


def _has_leads(context: Context) -> bool:
    outlets = [outlet for outlet in context.outlets.values() if outlet.is_open]
    pages = (outlet.next_page(query.text) for outlet in outlets for query in context.queries)
    return bool(outlets) and (context.has_new_queries or any(pages))


def _has_means(context: Context) -> bool:
    try:
        context.run.meter.require_room()
    except BudgetExceededError as error:
        context.reach("out_of_budget", why=error)
    return not context.limits


def _decide(context: Context, name: str, found: int, needed: int, again: bool) -> GateStatus:
    verdict = "passed" if found >= needed else "retry" if again else "degraded"
    gate = Gate(name=name, round=context.round, verdict=verdict, found=found, needed=needed)
    context.gates.append(gate)
    context.run.gate(name, verdict)
    return verdict
