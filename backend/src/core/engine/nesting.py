"""A run that another run's tool or code starts is bound by that run."""

from dataclasses import replace

from ..config.settings import DEFAULT_TENANT
from ..errors import UsageError
from .budget import tighter
from .run import AttemptOptions, Run, current_run

MAX_DEPTH = 16


def outer_run() -> Run | None:
    """A thread or task that a tool began keeps its context for ever, and may go on to serve
    others. So a run binds only while it, or one of its tools, is at work."""
    run = current_run.get()
    return run if run and (run.is_executing or run.store.is_settling(run.id)) else None


def whose(tenant_id: str | None, user_id: str | None = None) -> tuple[str, str | None]:
    """The tenant and the user of a new run: as given, or else those of the outer run."""
    outer = outer_run()
    if outer is None or tenant_id not in (None, outer.record.tenant_id):
        return tenant_id or DEFAULT_TENANT, user_id
    return outer.record.tenant_id, outer.record.user_id if user_id is None else user_id


def check_depth() -> None:
    depth, run = 0, outer_run()
    while run:
        depth, run = depth + 1, run.attempt.outer
    if depth >= MAX_DEPTH:
        raise UsageError(f"Runs are nested more than {MAX_DEPTH} deep. Does a crew call itself?")


def bound(attempt: AttemptOptions, tenant_id: str) -> AttemptOptions:
    if (outer := outer_run()) is None:
        return attempt
    theirs, timeout, daily = outer.attempt, attempt.timeout, attempt.daily_budget
    if theirs.timeout is not None:
        until_theirs = max(round(theirs.began + theirs.timeout - attempt.began, 3), 0)
        timeout = until_theirs if timeout is None else min(timeout, until_theirs)
    if tenant_id == outer.record.tenant_id:
        daily = tighter(daily, theirs.daily_budget)
    return replace(attempt, outer=outer, timeout=timeout, daily_budget=daily)
