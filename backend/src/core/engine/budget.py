"""What model calls use, and the limits on what a run, or a tenant in a day, may spend."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt

from ..config.schema import Section
from ..errors import BudgetExceededError

# Rounded far below any price, so that sums show no binary noise.
Dollars = Annotated[float, AfterValidator(lambda usd: round(usd, 12))]


class Usage(BaseModel):
    """What model calls used. None means that some call's figure is unknown; it never means 0."""

    model_config = ConfigDict(frozen=True)

    model_calls: int = 0
    input_tokens: int | None = 0
    """Cached tokens included."""
    cached_input_tokens: int | None = 0
    cache_write_tokens: int | None = 0
    """Input tokens that were written to the provider's cache, which may cost more."""
    output_tokens: int | None = 0
    """Reasoning tokens included."""
    cost_usd: Dollars | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        pairs = ((name, value, getattr(other, name)) for name, value in vars(self).items())
        return Usage.model_validate(
            {name: None if a is None or b is None else a + b for name, a, b in pairs}
        )


@dataclass(slots=True)
class Spent:
    """What counts against a budget. It includes estimates where a provider reported no usage."""

    model_calls: int = 0
    tokens: int = 0
    cost_usd: float = 0.0

    def add(self, charge: "Charge") -> None:
        usage, estimate = charge.usage, charge.estimate
        self.model_calls += 1
        self.tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0) + estimate.tokens
        self.cost_usd += (usage.cost_usd or 0) + estimate.cost_usd


@dataclass(frozen=True, slots=True)
class Charge:
    """One request that a provider bills."""

    model: str
    usage: Usage
    estimate: Spent
    """Of what the provider did not report."""

    def as_json(self) -> dict[str, Any]:
        estimate = {"tokens": self.estimate.tokens, "cost_usd": self.estimate.cost_usd}
        return {"usage": vars(self.usage), "estimate": estimate}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Charge":
        return cls("", Usage(**stored["usage"]), Spent(**stored["estimate"]))


class Budget(Section):
    """No model call starts once a limit is reached. Calls in flight may take tokens and cost
    past it."""

    model_calls: NonNegativeInt | None = None
    tokens: NonNegativeInt | None = None
    """Input and output together."""
    cost_usd: NonNegativeFloat | None = None


@dataclass(frozen=True, slots=True)
class SharedBudget:
    """One limit over several runs of this process, and what they have spent of it."""

    budget: Budget
    spent: Spent


def reached(budget: Budget, spent: Spent) -> str | None:
    """The name of a limit that has been reached."""
    limits = ((name, limit) for name, limit in vars(budget).items() if limit is not None)
    return next((name for name, limit in limits if getattr(spent, name) >= limit), None)


def overlaid(base: Budget | None, own: Budget | None) -> Budget | None:
    """`base` with the limits that `own` sets. Its other limits still hold."""
    if base is None or own is None:
        return own or base
    return base.model_copy(update=own.model_dump(exclude_none=True))


def tighter(one: Budget | None, other: Budget | None) -> Budget | None:
    """The lower of each limit."""
    if one is None or other is None:
        return one or other
    theirs = other.model_dump(exclude_none=True)
    ours = theirs | one.model_dump(exclude_none=True)
    return Budget(**{name: min(limit, theirs.get(name, limit)) for name, limit in ours.items()})


def require_room(budget: Budget | None, spent: Spent, whose: str) -> None:
    if budget is not None and (name := reached(budget, spent)):
        used, limit = round(getattr(spent, name), 6), getattr(budget, name)
        raise BudgetExceededError(
            f"{whose} budget is used up: {name} is {used}, and the limit is {limit}."
        )
