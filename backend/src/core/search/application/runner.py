"""The search as a kind of run. This is the one place that loads its policy."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...agent.crewai.application import Application
from ...agent.crewai.team import Team
from ...config.folder import PathLike
from ...config.hashing import canonical_json
from ...config.languages import language_of
from ...config.settings import DEFAULT_TENANT, Language
from ...db import search_policies
from ...db.records import RunRecord
from ...db.search_policies import Version
from ...engine.budget import Budget
from ...engine.checks import check_id, check_timeout, checked_message
from ...engine.runner import Order
from ...errors import UsageError
from ...knowledge.routing import Routing, load_routing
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
    ) -> Order[Shortlist]:
        """Check everything, before anything is stored or spent. It blocks."""
        text, tenant = _checked(demand), tenant_id or DEFAULT_TENANT
        if not isinstance(sources, Mapping | None):
            raise UsageError('sources maps names to functions, as in {"archive": search_archive}.')
        loaded = self.policy(tenant_id, strategy_file, timeout)
        origins = origins_for(self.settings.config_dir, self.database, tenant, sources or {})
        language = self.settings.language or language_of(text)
        routing = load_routing(self.settings.config_dir)
        body = self._search(
            text, language, loaded.policy, loaded.version, self.team(), origins, routing
        )
        request = {"message": text, "language": language, "budget": _budget(loaded.policy)}
        config = {
            "policy": loaded.policy.model_dump(mode="json"),
            "policy_version": loaded.version,
            "sources": [origin.stored() for origin in origins],
            "routing": routing.stored(),
            "team": self.team().to_json(),
        }
        return Order(tenant, None, request, canonical_json(config), body)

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

    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> Search:
        return self._search(
            record.request["message"],
            record.request["language"],
            with_defaults(stored["policy"]),
            stored["policy_version"],
            self.team().restored(stored["team"]),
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
        here = allowed_by_operator(), self.settings, self.database
        return Search(demand, language, policy, version, team, origins, routing, *here)


def _checked(demand: str) -> str:
    if not words(text := tidy(checked_message(demand, "demand", MAX_DEMAND), MAX_DEMAND)):
        raise UsageError('Say what you need, as in "five articles on heat pumps from this year".')
    return text


def _budget(policy: Policy) -> dict[str, Any]:
    calls, tokens, cost = policy.max_model_calls, policy.max_tokens, policy.max_cost_usd
    return Budget(model_calls=calls, tokens=tokens, cost_usd=cost).model_dump()
