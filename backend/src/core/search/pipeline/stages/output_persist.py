"""The result: what was found, what is missing and why. The engine stores it with the run."""

from collections import Counter

from ...domain.models import Why
from ..context import Context


async def output_persist(context: Context) -> None:
    demand, found = context.demand, len(context.chosen)
    candidates = context.candidates.values()
    dropped = Counter[Why](c.dropped or "unjudged" for c in candidates if not c.is_accepted)
    warnings = list(context.warnings)
    undated = sum(not article["published"] for article in context.chosen)
    if undated and (demand.since or demand.until):
        warnings.append(context.say("some_undated", count=undated))
    titles = (f"{article['rank']}. {article['title']}" for article in context.chosen)
    context.draft = {
        "run_id": context.run.id,
        "response": "\n".join((context.say("found", found=found, wanted=demand.count), *titles)),
        "demand": demand,
        "articles": context.chosen,
        "accounts": context.accounts,
        "missing": _missing(context, dropped),
        "warnings": warnings,
        "dropped": dict(dropped.most_common()),
        "queries": [query.text for query in context.queries],
        "sources": [
            {
                "name": outlet.name,
                "type": outlet.kind,
                "found": len({hit.key for page in outlet.answers.values() for hit in page.hits}),
                "error": outlet.error,
            }
            for outlet in context.outlets.values()
        ],
        "policy_version": context.policy_version,
        "usage": context.run.meter.usage,
    }


def _missing(context: Context, dropped: Counter[Why]) -> list[str]:
    wanted, limits = context.demand.count, context.limits
    if (lacking := wanted - len(context.chosen)) <= 0:
        return [limits[name] for name in ("out_of_time", "out_of_budget") if name in limits]
    lines = [context.say("short", lacking=lacking, wanted=wanted), *limits.values()]
    if counts := [context.say(f"dropped_{why}", count=n) for why, n in dropped.most_common()]:
        comma = "，" if context.demand.language == "zh" else ", "
        lines.append(context.say("left_out", counts=comma.join(counts)))
    return lines
