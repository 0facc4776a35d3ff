"""The layers that a policy is made of. Only the runner uses this."""

import json
import logging
import os
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from rapidfuzz.fuzz import ratio

from ..agent.crewai.application import Application, config_json
from ..agent.crewai.resolved import ResolvedAgents
from ..config.folder import STATIC_ROOT, PathLike, config_file
from ..config.settings import DEFAULT_TENANT, Settings
from ..db import search_policies
from ..db.database import Database
from ..db.records import RunRecord
from ..db.search_policies import Version
from ..engine.budget import Budget
from ..engine.checks import check_id, check_timeout, checked_message
from ..engine.run import Run
from ..engine.runner import NewRun
from ..errors import UsageError
from ..knowledge.routing import Routing, load_routing
from ..util.language import Language, language_of
from .context import Context, Outlet
from .demands import read_demand
from .models import Shortlist
from .policy import (
    FOLDER,
    POLICY_FILE,
    TASK_INPUTS,
    SearchPolicy,
    defaults,
    read_settings,
    with_defaults,
)
from .sources.base import Source, SourceError
from .sources.configured import ConfiguredSource, origins_for, restored_origins
from .sources.feed import FeedSource
from .sources.fetching import Allowed, Fetcher, allowed_by_operator
from .sources.host import HostSource, SourceFunction
from .sources.knowledge import KnowledgeSource
from .sources.searxng import SearxngSource, WeixinSource
from .stages import play
from .text import flat, tidy, words

# MERGED from search.application.policies: The layers that a policy is made of. Only the runner uses this.
# The later wins.
_PREFIXES = ("PIPELINE_", "SEARCH_AGENT_")
_NEAR_MISS = 85

_log = logging.getLogger("crewyard")


class LoadedPolicy(BaseModel):
    version: int | None
    """The latest saved version that went into it."""
    policy: SearchPolicy
    origins: dict[str, str]
    """For each key that is not at its default, what set it."""


def layered(
    config_dir: Path | None,
    versions: Sequence[Version],
    strategy_file: Path | None,
    timeout: float | None,
) -> LoadedPolicy:
    """Defaults, the config folder, saved versions, the strategy file, variables, the argument."""
    own = config_file(config_dir, POLICY_FILE)
    layers = [] if own == STATIC_ROOT / POLICY_FILE else [(str(own), read_settings(own))]
    layers += [(f"version {each.version}", each.settings) for each in versions]
    layers += [(str(strategy_file), read_settings(strategy_file))] if strategy_file else []
    layers += _from_environment()
    layers += [("timeout", {"timeout_seconds": timeout})] if timeout else []
    values, origins = dict[str, Any](), dict[str, str]()
    for origin, settings in layers:
        _checked(settings, origin)
        values |= settings
        origins |= dict.fromkeys(settings, origin)
    version = max((each.version for each in versions), default=None)
    return LoadedPolicy(version=version, policy=with_defaults(values), origins=origins)


def _checked(settings: dict[str, Any], origin: str) -> None:
    try:
        with_defaults(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{origin}: {fault['loc'][0]}: {fault['msg']}.") from None


def _from_environment() -> list[tuple[str, dict[str, Any]]]:
    """Other programs use these prefixes too, so an unknown name is no error."""
    layers = []
    for prefix in _PREFIXES:
        for name, text in sorted(os.environ.items()):
            if not name.startswith(prefix) or not text.strip():
                continue
            if (key := name.removeprefix(prefix).lower()) in SearchPolicy.model_fields:
                layers.append((name, {key: _value(name, key, text.strip())}))
            elif meant := _nearest(key):
                _log.warning("%s is ignored. Did you mean %s%s?", name, prefix, meant.upper())
    return layers


def _nearest(key: str) -> str | None:
    alike = (
        k
        for k in SearchPolicy.model_fields
        if k.startswith(f"{key}_") or ratio(k, key) > _NEAR_MISS
    )
    return next(alike, None)


def _value(name: str, key: str, text: str) -> Any:
    if not isinstance(defaults()[key], list):
        return None if text.lower() in ("null", "none") else text
    if not text.startswith("["):
        return [word for word in re.split("[,，]", text) if word.strip()]
    try:
        return json.loads(text)
    except ValueError:
        raise UsageError(f"{name} takes a JSON list, or words with commas between them.") from None


# MERGED from search.application.builder: From a policy, a team and sources to the body of a run. Nothing is loaded here.
# Kept clear of an attempt's own deadline, at which the engine fails the run with nothing to show.
_MARGIN_SECONDS = 3


@dataclass(frozen=True, slots=True)
class Search:
    demand: str
    language: Language
    policy: SearchPolicy
    policy_version: int | None
    team: ResolvedAgents
    origins: Sequence[ConfiguredSource]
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

    def _open(self, origin: ConfiguredSource, run: Run) -> Source:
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


# MERGED from search.application.runner: The search as a kind of run. This is the one place that loads its policy.
MAX_DEMAND = 4000


class SearchRunner(Application[Shortlist]):
    """The policy and the sources file are read for each run."""

    kind, task_inputs = FOLDER, TASK_INPUTS
    result_type = Shortlist

    def order(
        self,
        demand: str,
        tenant_id: str | None = None,
        strategy_file: PathLike | None = None,
        timeout: float | None = None,
        sources: Mapping[str, SourceFunction] | None = None,
    ) -> NewRun[Shortlist]:
        """Check everything, before anything is stored or spent. It blocks."""
        text, tenant = _checked_demand(demand), tenant_id or DEFAULT_TENANT
        if not isinstance(sources, Mapping | None):
            raise UsageError('sources maps names to functions, as in {"archive": search_archive}.')
        loaded = self.policy(tenant_id, strategy_file, timeout)
        origins = origins_for(self.settings.config_dir, self.database, tenant, sources or {})
        language = self.settings.language or language_of(text)
        routing = load_routing(self.settings.config_dir)
        body = self._search(
            text, language, loaded.policy, loaded.version, self.agents(), origins, routing
        )
        request = {"message": text, "language": language, "budget": _budget(loaded.policy)}
        config = {
            "policy": loaded.policy.model_dump(mode="json"),
            "policy_version": loaded.version,
            "sources": [origin.stored() for origin in origins],
            "routing": routing.stored(),
            "team": self.agents().stored(),
        }
        return NewRun(tenant, None, request, config_json(config), body)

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
        return layered(self.settings.config_dir, saved, file, timeout)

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
            return search_policies.add_version(connection, tenant_id, settings, flat(note, 500))

    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> Search:
        return self._search(
            record.request["message"],
            record.request["language"],
            with_defaults(stored["policy"]),
            stored["policy_version"],
            self.stored_agents(stored["team"]),
            restored_origins(self.settings.config_dir, stored["sources"]),
            Routing.model_validate_json(stored["routing"]),
        )

    def _search(
        self,
        demand: str,
        language: Language,
        policy: SearchPolicy,
        version: int | None,
        team: ResolvedAgents,
        origins: list[ConfiguredSource],
        routing: Routing,
    ) -> Search:
        here = allowed_by_operator(), self.settings, self.database
        return Search(demand, language, policy, version, team, origins, routing, *here)


def _checked_demand(demand: str) -> str:
    if not words(text := tidy(checked_message(demand, "demand", MAX_DEMAND), MAX_DEMAND)):
        raise UsageError('Say what you need, as in "five articles on heat pumps from this year".')
    return text


def _budget(policy: SearchPolicy) -> dict[str, Any]:
    calls, tokens, cost = policy.max_model_calls, policy.max_tokens, policy.max_cost_usd
    return Budget(model_calls=calls, tokens=tokens, cost_usd=cost).model_dump()
