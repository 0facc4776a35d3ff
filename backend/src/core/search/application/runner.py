"""The search as a kind of run. This is the one place that loads its policy."""

from collections.abc import Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from ...agent.crewai.team import Team, load_team
from ...agent.crewai.template_loader import load_crewai_template
from ...config.folder import PathLike
from ...config.hashing import canonical_json
from ...config.initial.init_data import open_database
from ...config.settings import DEFAULT_TENANT, Language, Settings
from ...db import search_policies
from ...db.catalog import read_catalog
from ...db.records import RunRecord
from ...db.run_reads import read_config
from ...db.search_policies import Version
from ...engine.budget import Budget
from ...engine.checks import check_id, check_timeout
from ...engine.decisions import Decision
from ...engine.runner import Body, Order
from ...engine.threads import in_pool
from ...errors import UsageError
from ...knowledge.query import is_chinese
from ...knowledge.routing import Routing, load_routing
from ...llm.chat import ChatModel
from ..domain.policy import Policy
from ..domain.shortlist import Shortlist
from ..domain.text import flat, tidy, words
from ..sources.addresses import allowed_by_operator
from ..sources.host import SourceFunction
from . import policies
from .builder import Search
from .files import FOLDER, TASK_INPUTS, read_settings, with_defaults
from .origins import Origin, origins_for, restored_origins
from .policies import LoadedPolicy

MAX_DEMAND = 4000


class SearchRunner:
    """Shared by any number of runs. The policy and the sources file are read for each."""

    kind = "search"
    result_type = Shortlist

    def __init__(self, settings: Settings, model: str | ChatModel | None = None) -> None:
        self.settings, self._model = settings, model
        self.database = open_database(settings)

    @cached_property
    def team(self) -> Team:
        """It imports CrewAI, and blocks."""
        catalog = read_catalog(self.database)
        return load_team(self.settings, catalog, FOLDER, TASK_INPUTS, self._model)

    def order(
        self,
        demand: str,
        tenant_id: str | None = None,
        strategy_file: PathLike | None = None,
        timeout: float | None = None,
        sources: Mapping[str, SourceFunction] | None = None,
    ) -> Order[Shortlist]:
        """Check everything, before anything is stored or spent. It blocks."""
        text, tenant = _checked(demand), tenant_id or DEFAULT_TENANT
        if not isinstance(sources, Mapping | None):
            raise UsageError('sources maps names to functions, as in {"archive": search_archive}.')
        loaded = self.policy(tenant_id, strategy_file, timeout)
        origins = origins_for(self.settings.config_dir, self.database, tenant, sources or {})
        language = self.settings.language or ("zh" if is_chinese(text) else "en")
        routing = load_routing(self.settings.config_dir)
        body = self._search(
            text, language, loaded.policy, loaded.version, self.team, origins, routing
        )
        request = {"message": text, "language": language, "budget": _budget(loaded.policy)}
        config = {
            "policy": loaded.policy.model_dump(mode="json"),
            "policy_version": loaded.version,
            "sources": [origin.stored() for origin in origins],
            "routing": routing.stored(),
            "team": self.team.to_json(),
        }
        return Order(tenant, None, request, canonical_json(config), body)

    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[Shortlist]:
        return await in_pool("search", partial(self._restore, record))

    def daily_budget(self, tenant_id: str) -> Budget | None:
        return self._daily_budget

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
        return policies.layered(self.settings.config_dir, saved, file, timeout)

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

    @cached_property
    def _daily_budget(self) -> Budget | None:
        """A tenant's day is one sum, whatever kind of run spends it."""
        return load_crewai_template(self.settings.config_dir).workflow.daily_budget

    def _restore(self, record: RunRecord) -> Search:
        with self.database.read() as connection:
            stored = read_config(connection, record.config_hash)
        return self._search(
            record.request["message"],
            record.request["language"],
            with_defaults(stored["policy"]),
            stored["policy_version"],
            self.team.restored(stored["team"]),
            restored_origins(self.settings.config_dir, stored["sources"]),
            Routing.model_validate_json(stored["routing"]),
        )

    def _search(
        self,
        demand: str,
        language: Language,
        policy: Policy,
        version: int | None,
        team: Team,
        origins: list[Origin],
        routing: Routing,
    ) -> Search:
        _ = self._daily_budget  # read here, and not on the engine's loop
        here = allowed_by_operator(), self.settings, self.database
        return Search(demand, language, policy, version, team, origins, routing, *here)


def _checked(demand: str) -> str:
    if not isinstance(demand, str):
        raise UsageError(f"The demand must be text, not {type(demand).__name__}.")
    if len(demand) > MAX_DEMAND:
        raise UsageError(f"The demand is longer than the limit of {MAX_DEMAND:,} characters.")
    if not words(text := tidy(demand, MAX_DEMAND)):
        raise UsageError('Say what you need, as in "five articles on heat pumps from this year".')
    return text


def _budget(policy: Policy) -> dict[str, Any]:
    calls, tokens, cost = policy.max_model_calls, policy.max_tokens, policy.max_cost_usd
    return Budget(model_calls=calls, tokens=tokens, cost_usd=cost).model_dump()
