"""Count what a run's model calls use, and hold them to their budgets."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ..db.postgres import lock
from ..db.spending import add_spending, spent_today
from ..db.statement import Steps, steps
from .budget import Budget, Charge, SharedBudget, Spent, Usage, reached, require_room
from .store import Store


class Meter:
    def __init__(
        self,
        store: Store,
        tenant_id: str,
        budget: Budget | None,
        daily_budget: Budget | None,
        shared: SharedBudget | None = None,
        outer: "Meter | None" = None,
    ) -> None:
        """`outer` is that of the run that started this one, whose limits hold here too."""
        self._store, self._tenant_id, self._daily = store, tenant_id, daily_budget
        self._spent = Spent()
        self._limits = [("The run's", budget, self._spent)]
        if shared:
            self._limits.append(("The batch's", shared.budget, shared.spent))
        if outer:
            self._limits += [("An outer run's", limit, spent) for _, limit, spent in outer._limits]
        self.usage = Usage()
        self.spent_here = Spent()
        """By this attempt, and by the runs that it started."""
        self._limits.append(("", None, self.spent_here))

    @property
    def limits_cost(self) -> bool:
        budgets = (self._daily, *(budget for _, budget, _ in self._limits))
        return any(b is not None and b.cost_usd is not None for b in budgets)

    def require_room(self) -> None:
        for whose, budget, spent in self._limits:
            require_room(budget, spent, whose)

    async def admit(self, model: str) -> None:
        """Count a call before it is made, so that concurrent calls cannot all take the last one.
        Unless this raises, `settle` must follow."""
        self.require_room()
        self._count(1)
        try:
            if self._daily is not None:
                await self._reserve(model, self._daily)
        except BaseException:
            self._count(-1)
            raise

    def settle(self, asked: str, charges: Sequence[Charge]) -> Callable[[], None]:
        """Put what an admitted call has cost in its place, which is nothing if it was never sent.
        The result does the same for the tenant's totals, in a write."""
        self._count(-1)
        for charge in charges:
            self.usage += charge.usage
            for _, _, spent in self._limits:
                spent.add(charge)

        def bill() -> None:
            if self._daily is not None:
                add_spending(self._tenant_id, asked, model_calls=-1)
            for charge in charges:
                add_spending(self._tenant_id, charge.model, **_amounts(charge))

        return bill

    def replay(self, stored: Iterable[Mapping[str, Any]]) -> None:
        """Count calls that an earlier attempt made, and has charged to the tenant already."""
        for charge in map(Charge.from_json, stored):
            self.usage += charge.usage
            self._spent.add(charge)

    def replay_nested(self, spent: Spent) -> None:
        """Count what a run that an earlier attempt started has spent."""
        for name in Spent.__slots__:
            setattr(self._spent, name, getattr(self._spent, name) + getattr(spent, name))

    def _count(self, calls: int) -> None:
        for _, _, spent in self._limits:
            spent.model_calls += calls

    async def _reserve(self, model: str, daily: Budget) -> None:
        tenant_id, is_reserved, key = self._tenant_id, False, object()
        # One lock for all tenants: a commit holds several tenants' calls in any order, so a lock
        # for each could deadlock.
        needs_lock = daily.model_calls is not None and not self._store.is_sqlite

        def reserve() -> Steps[Spent]:
            nonlocal is_reserved
            today = yield from spent_today(tenant_id, *[lock("daily budgets")] * needs_lock)
            if is_reserved := not reached(daily, spent := Spent(*today)):
                add_spending(tenant_id, model, model_calls=1)
            return spent

        def release() -> Steps[int]:
            add_spending(tenant_id, model, model_calls=-is_reserved)
            return steps()

        try:
            spent = await self._store.write(reserve, key=key)
        except asyncio.CancelledError:
            self._store.in_background("", self._store.write(release, key=key))
            raise
        require_room(daily, spent, f'For today, tenant "{tenant_id}"\'s')


def _amounts(charge: Charge) -> dict[str, float]:
    usage = charge.usage
    return {
        "model_calls": 1,
        "input_tokens": usage.input_tokens or 0,
        "cached_input_tokens": usage.cached_input_tokens or 0,
        "output_tokens": usage.output_tokens or 0,
        "cost_usd": usage.cost_usd or 0,
        "unknown_cost_calls": int(usage.cost_usd is None or not usage.model_calls),
        "estimated_tokens": charge.estimate.tokens,
        "estimated_cost_usd": charge.estimate.cost_usd,
    }
