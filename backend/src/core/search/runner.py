"""Creates and restores the engine's runs for searches. Only this module loads the policy."""

import asyncio
import inspect
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from ..agent.crewai.application import Application, config_json
from ..agent.crewai.resolved import ResolvedAgents
from ..config.folder import PathLike
from ..config.settings import DEFAULT_TENANT, Settings
from ..db import search_policies
from ..db.database import Database
from ..db.records import RunRecord
from ..db.search_policies import Version
from ..engine.budget import Budget
from ..engine.checks import check_id, check_timeout, checked_message
from ..engine.loop import in_pool
from ..engine.nesting import whose
from ..engine.run import Run
from ..engine.runner import NewRun
from ..errors import UsageError
from ..knowledge.routing import Routing, load_routing
from ..knowledge.terms import terms
from ..util.language import Language, language_of
from .context import HostGate, HostStage, RecordedSource, SearchContext
from .demands import read_demand
from .matching import coverage
from .models import Shortlist
from .pipeline import run_pipeline
from .policy import (
    FOLDER,
    TASK_INPUTS,
    LoadedPolicy,
    SearchPolicy,
    load_policy,
    read_settings,
    with_defaults,
)
from .sources.archive import Collected, FeedSource
from .sources.base import Source, SourceError
from .sources.configured import ConfiguredSource, configured_sources, restored_sources
from .sources.fetching import Fetcher, PrivateAllowlist, private_allowlist
from .sources.host import HostSource, SourceFunction
from .sources.knowledge import KnowledgeSource
from .sources.listing import read_sources
from .sources.searxng import SearxngSource, WeixinSource, is_searxngs_address
from .text import clean_text, one_line, words

# Finish this long before the attempt's deadline, at which the engine would fail the run.
_MARGIN_SECONDS = 3
MAX_DEMAND = 4000


@dataclass(frozen=True, slots=True)
class _SearchBody:
    demand: str
    language: Language
    policy: SearchPolicy
    policy_version: int | None
    resolved: ResolvedAgents
    configured: Sequence[ConfiguredSource]
    routing: Routing
    allowed: PrivateAllowlist
    settings: Settings
    database: Database
    stages: Sequence[HostStage] = ()
    gates: Sequence[HostGate] = ()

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
        demand = read_demand(self.demand, today, self.language)
        if run.record.request.get("only_new"):
            demand = demand.model_copy(update={"only_new": True})
        given = (self.resolved, policy, self.policy_version, {}, today, demand, deadline)
        context = SearchContext(run, *given, self.stages, self.gates)
        for s in self.configured:
            context.sources[s.name] = RecordedSource(run, s.name, s.type, self._open(s, context))
        return await run_pipeline(context)

    def _open(self, source: ConfiguredSource, context: SearchContext) -> Source:
        policy, run, tenant_id = self.policy, context.run, context.run.record.tenant_id
        if source.collection:
            return KnowledgeSource(
                source.collection, tenant_id, self.routing, self.settings, self.database
            )
        fetcher = Fetcher(source.url, policy, self.allowed)
        if not source.url:
            function, seconds = source.function or _missing_function, policy.fetch_timeout_seconds
            return HostSource(function, fetcher, tenant_id, seconds, run.attempt.caller_loop)
        if source.type == "searxng":
            return SearxngSource(source.url, fetcher)
        feed = FeedSource(
            source.url, fetcher, _pages(policy), self.database, partial(_promise, context)
        )
        return feed if source.type == "feed" else WeixinSource(source.url, fetcher, feed)


class SearchRunner(Application[Shortlist]):
    """The policy and the sources file are read for each run."""

    kind, task_inputs = FOLDER, TASK_INPUTS
    result_type = Shortlist

    def prepare(
        self,
        demand: str,
        tenant_id: str | None = None,
        strategy_file: PathLike | None = None,
        timeout: float | None = None,
        sources: Mapping[str, SourceFunction] | None = None,
        *,
        only_new: bool = False,
        stages: Sequence[HostStage] = (),
        gates: Sequence[HostGate] = (),
    ) -> NewRun[Shortlist]:
        """Validate the request and build its run, before anything is stored or spent. It blocks."""
        text, tenant = _checked_demand(demand), whose(tenant_id)[0]
        if not isinstance(sources, Mapping | None):
            raise UsageError('sources maps names to functions, as in {"archive": search_archive}.')
        loaded = self.policy(tenant_id, strategy_file, timeout)
        configured = configured_sources(
            self.settings.config_dir, self.database, tenant, sources or {}
        )
        language = self.settings.language or language_of(text)
        routing = load_routing(self.settings.config_dir)
        body = self._body(
            text, language, loaded.policy, loaded.version, self.agents(), configured, routing
        )
        request = {"message": text, "language": language, "budget": _budget(loaded.policy)}
        request |= {"only_new": True} if only_new else {}
        if names := _names_of([*stages, *gates]):
            request, body = request | {"own": names}, replace(body, stages=stages, gates=gates)
        config = {
            "policy": loaded.policy.model_dump(mode="json"),
            "policy_version": loaded.version,
            "sources": [source.stored() for source in configured],
            "routing": routing.stored(),
            "team": self.agents().stored(),
        }
        return NewRun(tenant, None, request, config_json(config), body)

    async def collect(self) -> list[Collected]:
        """Fetch every feed, and keep its entries. Await it on the engine's loop."""
        policy = (await in_pool("search", self.policy)).policy
        entries, _ = await in_pool("search", partial(read_sources, self.settings.config_dir))
        slots, allowed = asyncio.Semaphore(policy.concurrency), private_allowlist()

        async def one(name: str, url: str) -> Collected:
            fetcher = Fetcher(url, policy, allowed)
            feed = FeedSource(url, fetcher, _pages(policy), self.database, lambda *_: 0)
            try:
                async with slots:
                    new = await feed.collect()
            except SourceError as error:
                return Collected(name, 0, error=str(error))
            return Collected(name, new or 0, new is None)

        bridges = (
            e for e in entries if e.type == "weixin" and not is_searxngs_address(e.url or "")
        )
        feeds = [*(entry for entry in entries if entry.type == "feed"), *bridges]
        return await asyncio.gather(*(one(entry.name, entry.url or "") for entry in feeds))

    def policy(
        self,
        tenant_id: str | None = None,
        strategy_file: PathLike | None = None,
        timeout: float | None = None,
    ) -> LoadedPolicy:
        check_id("tenant_id", tenant_id)
        check_timeout(timeout)
        with self.database.read() as connection:
            saved = search_policies.versions_in_force(connection, tenant_id or DEFAULT_TENANT)
        file = None if strategy_file is None else Path(strategy_file).expanduser()
        versions = {each.version: each.settings for each in saved}
        return load_policy(self.settings.config_dir, versions, file, timeout)

    def policy_versions(self, tenant_id: str | None = None) -> list[Version]:
        check_id("tenant_id", tenant_id)
        with self.database.read() as connection:
            return search_policies.list_versions(connection, tenant_id)

    def save_policy(
        self, what: Path | int, tenant_id: str | None = None, note: str = ""
    ) -> Version:
        """A new version, from a file or from an earlier version. With no tenant, it is for all."""
        check_id("tenant_id", tenant_id)
        if isinstance(what, Path):
            settings = read_settings(what)
        elif earlier := next((v for v in self.policy_versions() if v.version == what), None):
            settings, tenant_id = earlier.settings, tenant_id or earlier.tenant_id
        else:
            raise UsageError(f"There is no version {what}. See: crewyard search-policy list")
        with self.database.write() as connection:
            return search_policies.add_version(connection, tenant_id, settings, one_line(note, 500))

    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> _SearchBody:
        if (own := record.request.get("own")) and record.status != "completed":
            raise UsageError(f"This search had {', '.join(own)} from its program. Search again.")
        return self._body(
            record.request["message"],
            record.request["language"],
            with_defaults({"max_account_share": 1} | stored["policy"]),
            stored["policy_version"],
            self.stored_agents(stored["team"]),
            restored_sources(self.settings.config_dir, stored["sources"]),
            Routing.model_validate_json(stored["routing"]),
        )

    def _body(
        self,
        demand: str,
        language: Language,
        policy: SearchPolicy,
        version: int | None,
        resolved: ResolvedAgents,
        configured: list[ConfiguredSource],
        routing: Routing,
    ) -> _SearchBody:
        here = private_allowlist(), self.settings, self.database
        return _SearchBody(demand, language, policy, version, resolved, configured, routing, *here)


def _pages(policy: SearchPolicy) -> int:
    """A feed is read once, so it gets the pages of all the rounds."""
    return policy.pages_per_round * policy.max_rounds


def _promise(context: SearchContext, preview: str, published: str | None) -> float:
    since, until = context.demand.since or date.min, context.demand.until or date.max
    if published and not since <= date.fromisoformat(published) <= until:
        return -1
    held = set(terms(preview))
    return max((coverage(query.text, held) for query in context.queries), default=0)


def _names_of(functions: Sequence[Any]) -> list[str]:
    for each in functions:
        if not inspect.isroutine(each) or inspect.iscoroutinefunction(each):
            raise UsageError(f"A stage or a gate must be a plain function, and {each!r} is not.")
    return [each.__name__ for each in functions]


async def _today() -> str:
    return date.today().isoformat()


def _missing_function(query: str) -> None:
    raise SourceError("it was given in code, to the process that began this search")


def _checked_demand(demand: str) -> str:
    if not words(text := clean_text(checked_message(demand, "demand", MAX_DEMAND), MAX_DEMAND)):
        raise UsageError('Say what you need, as in "five articles on heat pumps from this year".')
    return text


def _budget(policy: SearchPolicy) -> dict[str, Any]:
    calls, tokens, cost = policy.max_model_calls, policy.max_tokens, policy.max_cost_usd
    return Budget(model_calls=calls, tokens=tokens, cost_usd=cost).model_dump()
