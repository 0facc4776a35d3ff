"""Limits on what a run, or a tenant in a day, may spend."""

from dataclasses import dataclass

from pydantic import NonNegativeFloat, NonNegativeInt

from ..config.schema import Section
from ..errors import BudgetExceededError


@dataclass(slots=True)
class Spent:
    """Where a provider reports no usage, an estimate counts, so that a budget still binds."""

    model_calls: int = 0
    tokens: int = 0
    cost_usd: float = 0.0


class Budget(Section):
    """No model call starts once a limit is reached. Calls in flight may take tokens and cost
    past it."""

    model_calls: NonNegativeInt | None = None
    tokens: NonNegativeInt | None = None
    """Input and output together."""
    cost_usd: NonNegativeFloat | None = None


def reached(budget: Budget, spent: Spent) -> str | None:
    """The name of a limit that has been reached."""
    limits = ((name, limit) for name, limit in vars(budget).items() if limit is not None)
    return next((name for name, limit in limits if getattr(spent, name) >= limit), None)


def overlaid(base: Budget | None, own: Budget | None) -> Budget | None:
    """Limit by limit, so that setting one does not lift the others."""
    if base is None or own is None:
        return own or base
    return base.model_copy(update=own.model_dump(exclude_none=True))


def require_room(budget: Budget | None, spent: Spent, whose: str) -> None:
    if budget is not None and (name := reached(budget, spent)):
        used, limit = round(getattr(spent, name), 6), getattr(budget, name)
        raise BudgetExceededError(
            f"{whose} budget is used up: {name} is {used}, and the limit is {limit}."
        )
