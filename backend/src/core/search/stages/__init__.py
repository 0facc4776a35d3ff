"""The order of the stages and gates. Tracing, progress and storage are the engine's hooks."""

import time
from collections.abc import Awaitable, Callable

from ..context import Context
from ..gates import filter_sufficiency, output_schema, search_completeness
from ..models import Shortlist
from .content_filter import content_filter
from .content_search import content_search
from .output import account_precipitate, output_persist
from .queries import demand_analysis, query_expansion


async def play(context: Context) -> Shortlist:
    async def do(stage: Callable[[Context], Awaitable[None]]) -> None:
        context.stage, began = stage.__name__, time.monotonic()
        with context.run.step(context.stage):
            await stage(context)
        context.seconds.setdefault(context.stage, []).append(time.monotonic() - began)

    await do(demand_analysis)
    while True:
        context.round += 1
        await do(query_expansion)
        await do(content_search)
        if search_completeness(context) == "retry":
            continue
        await do(content_filter)
        if filter_sufficiency(context) != "retry":
            break
    await do(account_precipitate)
    await do(output_persist)
    return output_schema(context)
