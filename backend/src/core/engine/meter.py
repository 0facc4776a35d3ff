"""Count what a run's model calls use, and hold them to their budgets."""

from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection

from ..db.postgres import advisory_lock
from ..db.spending import add_spending, spent_today
from .budget import Budget, SharedBudget, Spent, Usage, reached, require_room
from .store import Store

_NO_LIMIT = Budget()


class Meter:
    def __init__(
        self,
        store: Store,
        tenant_id: str,
        budget: Budget | None,
        daily_budget: Budget | None,
        shared: SharedBudget | None = None,
    ) -> None:
        self._store, self._tenant_id = store, tenant_id
        self._budget, self._daily = budget, daily_budget
        self._spent, self._shared = Spent(), shared or SharedBudget(_NO_LIMIT, Spent())
        self.usage = Usage()

    @property
    def limits_cost(self) -> bool:
        budgets = (self._budget, self._daily, self._shared.budget)
        return any(b is not None and b.cost_usd is not None for b in budgets)

    def require_room(self) -> None:
        require_room(self._budget, self._spent, "The run's")
        require_room(self._shared.budget, self._shared.spent, "The batch's")

    async def admit(self, model: str) -> None:
        """Count a call before it is made, so that concurrent calls cannot all take the last one."""
        self.require_room()
        self._spent.model_calls += 1
        self._shared.spent.model_calls += 1
        if self._daily is not None:
            spent = await self._store.write(partial(self._reserve, model))
            require_room(self._daily, spent, f'For today, tenant "{self._tenant_id}"\'s')

    def replay(self, usage: Usage, estimate: Spent) -> None:
        """Count a call that an earlier attempt made, and has charged to the tenant already."""
        self._spent.model_calls += 1
        self._add(usage, estimate)

    def release(self, model: str) -> Callable[[Connection], None] | None:
        """The write that takes back an admitted call which the provider never answered."""
        if self._daily is None:
            return None
        return lambda c: add_spending(c, self._tenant_id, model, model_calls=-1)

    def take_back(self) -> None:
        """An admitted call was refused for its form, and another takes its place."""
        self._spent.model_calls -= 1
        self._shared.spent.model_calls -= 1

    def charge(
        self, asked: str, answered: str, usage: Usage, estimate: Spent
    ) -> Callable[[Connection], None]:
        """Count an admitted call. The result adds it to the tenant's totals in a transaction."""
        self._add(usage, estimate)
        self._shared.spent.add(usage, estimate)

        def work(connection: Connection) -> None:
            if release := self.release(asked):
                release(connection)
            add_spending(
                connection,
                self._tenant_id,
                answered,
                model_calls=1,
                input_tokens=usage.input_tokens or 0,
                cached_input_tokens=usage.cached_input_tokens or 0,
                output_tokens=usage.output_tokens or 0,
                cost_usd=usage.cost_usd or 0,
                unknown_cost_calls=int(usage.cost_usd is None or not usage.model_calls),
                estimated_tokens=estimate.tokens,
                estimated_cost_usd=estimate.cost_usd,
            )

        return work

    def _add(self, usage: Usage, estimate: Spent) -> None:
        self.usage += usage
        self._spent.add(usage, estimate)

    def _reserve(self, model: str, connection: Connection) -> Spent:
        if self._daily is not None and self._daily.model_calls is not None:
            # One lock for all tenants: a commit holds several tenants' calls in any order, so
            # a lock for each could deadlock.
            advisory_lock(connection, "daily budgets")
        spent = Spent(*spent_today(connection, self._tenant_id))
        if self._daily is not None and not reached(self._daily, spent):
            add_spending(connection, self._tenant_id, model, model_calls=1)
        return spent
