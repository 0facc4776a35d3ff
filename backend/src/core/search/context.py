"""One search's state, and its sources. A resume rebuilds the state from the journal, so all outside
input must come through `run.recorded` or a model call."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import date
from typing import Any, TypeVar

from pydantic import BaseModel

from ..agent.agent_loop import AgentLoop
from ..agent.crewai.application import run_task
from ..agent.crewai.resolved import ResolvedAgents
from ..engine.run import Run
from ..errors import BudgetExceededError, StorageError
from .choices import Memory
from .models import Account, Article, Candidate, Demand, Gate, Hit, Query, notice
from .policy import SearchPolicy
from .sources.base import ReadResult, ResultPage, Source, SourceError
from .text import one_line

HostStage = Callable[[list[Article]], Iterable[Article]]
HostGate = Callable[[list[Article]], bool]
A = TypeVar("A", bound=BaseModel)

# A source that has never answered is skipped after this many failed queries.
_MAX_FAILED_QUERIES = 2

_log = logging.getLogger("crewyard")
T = TypeVar("T")


@dataclass(eq=False)
class RecordedSource:
    """A source as one run uses it: every reply is journalled, and so is every failure."""

    run: Run
    name: str
    kind: str
    client: Source
    answers: dict[tuple[str, int], ResultPage] = field(default_factory=dict)
    """The results so far, by query and page number."""

    @property
    def has_answered(self) -> bool:
        return any(results.hits or not results.error for results in self.answers.values())

    @property
    def may_have_more(self) -> bool:
        """Whether another query could bring anything."""
        if any(results.whole for results in self.answers.values()):
            return False
        return self.has_answered or len(self.answers) < _MAX_FAILED_QUERIES

    @property
    def error(self) -> str | None:
        if not self.answers:
            return "it had not answered when the time for searching was up"
        answers = [results for _, results in sorted(self.answers.items())]
        return next((r.error for r in [r for r in answers if r.whole] or answers if r.error), None)

    def next_page(self, query: str) -> int | None:
        """The next page to read, or None. Some servers repeat their last page for any later one."""
        seen, page = set[str](), 1
        while results := self.answers.get((query, page)):
            keys = {hit.key for hit in results.hits}
            if not results.more or keys <= seen:
                return None
            seen, page = seen | keys, page + 1
        return page

    async def search(self, step: str, query: str, page: int) -> ResultPage:
        request = {"query": query, "page": page}
        self.answers[query, page] = results = await self._recorded(
            ResultPage, "search", step, request, lambda: self.client.search(query, page)
        )
        return results

    async def read(self, step: str, hit: Hit) -> ReadResult:
        inside = all(results.inside for results in self.answers.values() if results.hits)
        request = {"article": hit.url or hit.source_ref}
        return await self._recorded(
            ReadResult, "fetch", step, request, lambda: self.client.read(hit, inside)
        )

    async def _recorded(
        self, shape: type[A], kind: str, step: str, request: Any, ask: Callable[[], Awaitable[A]]
    ) -> A:
        async def fetch() -> Any:
            try:
                return (await ask()).model_dump(mode="json", exclude_defaults=True)
            except SourceError as error:
                return {"error": one_line(str(error), 300), "gone": error.status in (404, 410)}
            except StorageError:
                raise
            except Exception as error:
                # A parser may fail on any web page, and one page must not end the search.
                _log.warning("A source of run %s raised %s", self.run.id, type(error).__name__)
                return {"error": f"its answer could not be read ({type(error).__name__})"}

        return shape.model_validate(await self.run.recorded(kind, step, self.name, request, fetch))


@dataclass(eq=False)
class SearchContext:
    run: Run
    resolved: ResolvedAgents
    policy: SearchPolicy
    policy_version: int | None
    sources: dict[str, RecordedSource]
    today: date
    demand: Demand
    deadline: float
    """In `time.monotonic()` seconds."""
    hosts_stages: Sequence[HostStage] = ()
    hosts_gates: Sequence[HostGate] = ()
    memory: Memory = field(default_factory=Memory)
    round: int = 0
    stage: str = ""
    queries: list[Query] = field(default_factory=list)
    """The topic itself comes first."""
    candidates: dict[str, Candidate] = field(default_factory=dict)
    chosen: list[dict[str, Any]] = field(default_factory=list)
    """The shortlist's articles, before the last gate has checked them."""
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

    def notice(self, name: str, /, **values: object) -> str:
        return notice(self.demand.language, name, **values)

    def warn(self, name: str, /, **values: object) -> None:
        """Add a warning, and mark the current stage as degraded."""
        self.degraded.add(self.stage)
        if (text := self.notice(name, **values)) not in self.warnings:
            self.warnings.append(text)

    def note_limit(self, limit: str, /, **values: object) -> None:
        self.limits.setdefault(limit, self.notice(limit, **values))

    def is_small(self, task: str) -> bool:
        return "small" in self.resolved.model_of(task).capabilities

    @asynccontextmanager
    async def time_share(self, share: float) -> AsyncIterator[None]:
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
            self.note_limit("out_of_time", seconds=f"{self.policy.timeout_seconds:g}")

    async def ask(
        self, task: str, values: Mapping[str, object], work: Callable[[AgentLoop], Awaitable[T]]
    ) -> T | None:
        """Have the task's agent do the work. None once the budget is used up."""
        try:
            return await run_task(self.run, self.resolved, self.stage, task, values, work)
        except BudgetExceededError as error:
            self.degraded.add(self.stage)
            self.note_limit("out_of_budget", why=error)
            return None

    async def for_each(self, items: Iterable[T], work: Callable[[T], Awaitable[Any]]) -> None:
        """Do the work on several items at once. If one fails or is cancelled, all are cancelled."""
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
