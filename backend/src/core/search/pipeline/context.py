"""One search's state. It is rebuilt from the journal on a resume, so whatever is read from the
world comes in through `run.recorded` or a model call."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

from ...agent.crewai.team import Team
from ...agent.crewai.turn.conversation import Conversation
from ...engine.run import Run
from ...errors import BudgetExceededError
from ..domain.models import Candidate, Demand, Query
from ..domain.notices import notice
from ..domain.policy import Policy
from ..domain.shortlist import Account, Gate
from .outlets import Outlet

T = TypeVar("T")


@dataclass(eq=False)
class Context:
    run: Run
    team: Team
    policy: Policy
    policy_version: int | None
    outlets: Mapping[str, Outlet]
    today: date
    demand: Demand
    deadline: float
    """A monotonic time."""
    round: int = 0
    stage: str = ""
    queries: list[Query] = field(default_factory=list)
    """The topic itself comes first."""
    candidates: dict[str, Candidate] = field(default_factory=dict)
    chosen: list[dict[str, Any]] = field(default_factory=list)
    """The shortlist's articles, before `output_schema` has checked them."""
    draft: dict[str, Any] = field(default_factory=dict)
    accounts: list[Account] = field(default_factory=list)
    gates: list[Gate] = field(default_factory=list)
    seconds: dict[str, list[float]] = field(default_factory=dict)
    """For each stage, how long it took each time."""
    degraded: set[str] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    limits: dict[str, str] = field(default_factory=dict)
    """The limits that were reached, with what the user is told. Any makes this round the last."""
    has_new_queries: bool = True

    def say(self, name: str, /, **values: object) -> str:
        return notice(self.demand.language, name, **values)

    def warn(self, name: str, /, **values: object) -> None:
        """The stage did less than it is meant to."""
        self.degraded.add(self.stage)
        if (text := self.say(name, **values)) not in self.warnings:
            self.warnings.append(text)

    def reach(self, limit: str, /, **values: object) -> None:
        self.limits.setdefault(limit, self.say(limit, **values))

    def is_small(self, task: str) -> bool:
        return "small" in self.team.model_of(task).capabilities

    @asynccontextmanager
    async def within(self, share: float) -> AsyncIterator[None]:
        """Give up on the block after this share of the time that is left, so that a slow model or
        source leaves time for the stages after it."""
        limit = asyncio.timeout(share * max(0, self.deadline - time.monotonic()))
        try:
            async with limit:
                yield
        except TimeoutError:
            if not limit.expired():
                raise
            self.degraded.add(self.stage)
            self.reach("out_of_time", seconds=f"{self.policy.timeout_seconds:g}")

    async def ask(
        self, task: str, values: Mapping[str, object], work: Callable[[Conversation], Awaitable[T]]
    ) -> T | None:
        """Have the task's agent do the work. None once the budget is used up."""
        try:
            return await self.team.perform(self.run, self.stage, task, values, work)
        except BudgetExceededError as error:
            self.degraded.add(self.stage)
            self.reach("out_of_budget", why=error)
            return None

    async def each(self, items: Iterable[T], work: Callable[[T], Awaitable[Any]]) -> None:
        """Several at once. If one fails or is cancelled, none is left running."""
        slots = asyncio.Semaphore(self.policy.concurrency)

        async def one(item: T) -> None:
            async with slots:
                await work(item)

        tasks = [asyncio.ensure_future(one(item)) for item in items]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
