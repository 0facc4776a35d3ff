"""What `create_crew` worked out, for each run to draw on."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...config.catalog import LLMCatalog
from ...config.settings import Settings
from ...db.database import Database
from ...engine.budget import Budget, overlaid
from ...errors import UsageError
from ...knowledge.routing import Routing
from ...llm.chat import ChatModel
from ...llm.models import resolve_model
from ...scenarios.loader import list_scenarios
from ...tools.tool import Tool
from .assembly import listed_tools
from .blueprint import Blueprint
from .sources import named_knowledge, scenario_knowledge


@dataclass(frozen=True)
class Setup:
    settings: Settings
    database: Database
    catalog: LLMCatalog
    blueprints: Mapping[str | None, Blueprint]
    """By tenant; None for every tenant that has none of its own."""
    budget: Budget | None = None
    daily_budget: Budget | Mapping[str, Budget] | None = None

    def blueprint(self, tenant_id: str | None) -> Blueprint:
        return self.blueprints.get(tenant_id) or self.blueprints[None]

    def budgets(self, tenant_id: str) -> tuple[Budget | None, Budget | None]:
        """For one run, and for the tenant's day."""
        workflow, daily = self.blueprint(tenant_id).template.workflow, self.daily_budget
        if isinstance(daily, Mapping):
            daily = daily.get(tenant_id) or daily.get("*")
        return overlaid(workflow.budget, self.budget), overlaid(workflow.daily_budget, daily)

    def restore(self, stored: Mapping[str, Any], tools: Mapping[str, Tool]) -> Blueprint:
        """The blueprint that a past run began with, whatever its scenario or user agent."""
        current = self.blueprint(None)
        tools = {**tools, **listed_tools(current.template, stored["tools"].keys() - tools.keys())}

        def model_named(name: str) -> ChatModel:
            ours = (model for model in current.models.values() if model.name == name)
            return next(ours, None) or resolve_model(name, self.catalog)

        knowledge_named = partial(self._knowledge, stored["scenario"])
        return Blueprint.from_json(stored, model_named, tools, knowledge_named, current.thinker)

    def _knowledge(self, scenario_id: str | None, stored: Mapping[str, Any]) -> Any:
        collection, tenant_id = stored["collection"], stored["tenant_id"]
        found = self.blueprint(None).knowledge
        if not found or (found.collection, found.tenant_id) != (collection, tenant_id):
            if stored["elsewhere"]:
                raise UsageError(
                    f'The run needs the collection "{collection}", which is in another database. '
                    "Name the crew that has it with --app module:crew."
                )
            found = named_knowledge(collection, tenant_id, self.settings)
            for scenario in list_scenarios(self.settings.config_dir) if scenario_id else ():
                if (scenario.id, scenario.collection) == (scenario_id, collection):
                    found = scenario_knowledge(scenario, tenant_id, self.settings, fill=False)
        from ...knowledge.store import under

        return under(found, Routing.model_validate_json(stored["routing"]))
