"""From a policy, a team and sources to the body of a run. Nothing is loaded here."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ...agent.crewai.team import Team
from ...config.settings import Language, Settings
from ...db.database import Database
from ...engine.run import Run
from ...knowledge.routing import Routing
from ..domain.demands import read_demand
from ..domain.policy import Policy
from ..domain.shortlist import Shortlist
from ..pipeline.context import Context
from ..pipeline.orchestrator import play
from ..pipeline.outlets import Outlet
from ..sources.addresses import Allowed
from ..sources.base import Source, SourceError
from ..sources.feed import FeedSource
from ..sources.fetching import Fetcher
from ..sources.host import HostSource
from ..sources.knowledge import KnowledgeSource
from ..sources.searxng import SearxngSource
from ..sources.weixin import WeixinSource
from .origins import Origin

# Kept clear of an attempt's own deadline, at which the engine fails the run with nothing to show.
_MARGIN_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Search:
    demand: str
    language: Language
    policy: Policy
    policy_version: int | None
    team: Team
    origins: Sequence[Origin]
    routing: Routing
    allowed: Allowed
    settings: Settings
    database: Database

    async def __call__(self, run: Run) -> Shortlist:
        policy, left = self.policy, run.attempt.time_left
        if left is not None:
            seconds = round(left - min(_MARGIN_SECONDS, left / 3), 1)
            policy = policy.model_copy(
                update={"timeout_seconds": min(seconds, policy.timeout_seconds)}
            )
        deadline = time.monotonic() + policy.timeout_seconds
        today = date.fromisoformat(
            await run.recorded("clock", "demand_analysis", "today", {}, _today)
        )
        outlets = {o.name: Outlet(run, o.name, o.type, self._open(o, run)) for o in self.origins}
        demand = read_demand(self.demand, today, self.language)
        return await play(
            Context(run, self.team, policy, self.policy_version, outlets, today, demand, deadline)
        )

    def _open(self, origin: Origin, run: Run) -> Source:
        policy, tenant_id = self.policy, run.record.tenant_id
        if origin.collection:
            return KnowledgeSource(
                origin.collection, tenant_id, self.routing, self.settings, self.database
            )
        fetcher = Fetcher(origin.url, policy, self.allowed)
        if not origin.url:
            function, seconds = origin.function or _absent, policy.fetch_timeout_seconds
            return HostSource(function, fetcher, tenant_id, seconds, run.attempt.caller_loop)
        if origin.type == "searxng":
            return SearxngSource(origin.url, fetcher)
        reader = FeedSource if origin.type == "feed" else WeixinSource
        # A feed is read once, so it gets the pages of all the rounds.
        return reader(origin.url, fetcher, policy.pages_per_round * policy.max_rounds)


async def _today() -> str:
    return date.today().isoformat()


def _absent(query: str) -> None:
    raise SourceError("it was given in code, to the process that began this search")
