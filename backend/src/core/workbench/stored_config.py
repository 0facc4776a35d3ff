"""A past run's crew, without the host's code: as it was stored, or under edited YAML."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..agent.crewai.assembly import apply_scenario, gather_tools, with_user_memory
from ..agent.crewai.documents import named_knowledge
from ..agent.crewai.models import agent_model, model_finder
from ..agent.crewai.resolved import ResolvedCrew, restore_crew
from ..agent.crewai.snapshot import Snapshot
from ..agent.crewai.template import CrewAITemplate
from ..agent.crewai.template_loader import load_crewai_template
from ..agent.crewai.user_agents import apply_user_agent, find_user_agent
from ..config.catalog import LLMCatalog
from ..config.initial.init_data import open_database
from ..config.settings import Settings
from ..db.catalog import read_catalog
from ..errors import UsageError
from ..knowledge.routing import Routing
from ..llm.model import AgentModel, UnavailableModel
from ..llm.registry import default_model_name
from ..llm.types import ChatModel
from ..scenarios.loader import get_scenario
from ..thought.thinker import Thinker
from ..tools.tool import Tool

if TYPE_CHECKING:
    from ..knowledge.store import Knowledge


class StoredConfigs:
    def __init__(
        self, settings: Settings, edited: Snapshot | None = None, own: Iterable[ChatModel] = ()
    ) -> None:
        """The edited YAML is the snapshot, or else the folder. `own` are the host's models."""
        self.database = open_database(settings)
        self._settings, self._edited = settings, edited
        self._catalog: LLMCatalog = read_catalog(self.database)
        self._thinker = Thinker(settings, self.database)
        if edited:
            self._thinker = self._thinker.with_templates(edited.thought_templates())
        self.model = model_finder(self._catalog, own)

    @cached_property
    def template(self) -> CrewAITemplate:
        """The edited one."""
        files = load_crewai_template(folder := self._settings.config_dir)
        return self._edited.template(files, folder) if self._edited else files

    def restored(self, stored: Mapping[str, Any]) -> ResolvedCrew:
        def knowledge(named: Mapping[str, Any]) -> Any:
            found = named_knowledge(named["collection"], named["tenant_id"], self._settings)
            from ..knowledge.store import with_routing

            return with_routing(found, Routing.model_validate_json(named["routing"]))

        return restore_crew(stored, self.recorded_model, {}, knowledge, self._thinker)

    def edited(
        self,
        old: ResolvedCrew,
        tenant_id: str,
        user_id: str | None,
        model: str | None,
    ) -> ResolvedCrew:
        """The old crew under the edited YAML. It keeps its prompt format, and each agent keeps the
        model that it ran on, unless its `llm` or `model` says otherwise."""
        scenario = get_scenario(old.scenario, self._settings.config_dir) if old.scenario else None
        scenario = self._edited.scenario(scenario) if scenario and self._edited else scenario
        template = apply_scenario(self.template, scenario) if scenario else self.template
        row = old.user_agent and find_user_agent(self.database, old.user_agent, tenant_id, user_id)
        template = apply_user_agent(template, row, old.passed) if row else template
        if old.template.workflow.user_memory:  # it may have been switched on in code
            template = with_user_memory(template)
        models = {
            agent: self.model_for(old, template, agent, model) for agent in template.working_agents
        }
        # A tool is described as it was recorded. Only a built-in one can be described afresh.
        known = {
            name: old.tools.get(name) or Tool(name, "", {"type": "object"}, dict, dict)
            for name in (*old.passed, *template.named_tools)
            if name in old.tools or (name in template.tools and not template.tools[name].builtin)
        }
        tools = gather_tools(template, known)
        new = replace(old, template=template, models=models, tools=tools, thinker=self._thinker)
        knowledge = with_current_routing(old.knowledge, self._settings)
        new = replace(new, knowledge=knowledge, persona_agent=row.agent if row else None)
        return new.with_scenario(scenario) if scenario else new

    def recorded_model(self, name: str) -> ChatModel:
        try:
            return self.model(name)
        except UsageError as error:
            return UnavailableModel(name, f"{error} Give --model.")

    def model_for(
        self, old: ResolvedCrew, template: CrewAITemplate, agent: str, forced: str | None
    ) -> AgentModel:
        own, before = template.agents[agent], old.template.agents.get(agent)
        usual = (m for name, m in old.models.items() if not old.template.agents[name].llm)
        hosts = next(iter(old.models.values())).hosts_settings
        # Release 0.1.0 passed over a CrewAI project's settings, so its recordings have none.
        config = None if template.stock and old.prompt_format.version == 1 else own
        kept = old.models.get(agent) if before and before.llm == own.llm else None
        if not forced and (kept := kept or (None if own.llm else next(usual, None))):
            return agent_model(kept.chat, config, hosts, kept.from_host, kept.context_tokens)
        default = self._settings.model or default_model_name(self._catalog)
        return agent_model(self.model(forced or own.llm or default), config, hosts)


def with_current_routing(knowledge: "Knowledge | None", settings: Settings) -> "Knowledge | None":
    """The same collection, under the routing.yaml of these settings."""
    return knowledge and named_knowledge(knowledge.collection, knowledge.tenant_id, settings)
