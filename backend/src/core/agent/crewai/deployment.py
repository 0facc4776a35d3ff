"""What the host's code and its deployed files decide, whichever version of the crew runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...config.catalog import LLMCatalog
from ...config.settings import Settings
from ...errors import ConfigError
from ...scenarios.loader import ScenarioConfig
from ...thought.thinker import Thinker
from ...tools.tool import Tool
from .assembly import apply_scenario, gather_tools, match_project_tools, with_user_memory
from .models import ModelChoice, choose_models
from .snapshot import Snapshot
from .template import CrewAITemplate
from .users import memory_tools


@dataclass(frozen=True)
class Deployment:
    settings: Settings
    template: CrewAITemplate
    scenario: ScenarioConfig | None
    thinker: Thinker
    catalog: LLMCatalog
    model: ModelChoice | None
    passed: Mapping[str, Tool]
    user_memory: bool

    def resolve(self, snapshot: Snapshot | None) -> tuple[dict[str, Any], ScenarioConfig | None]:
        """The fields of a `ResolvedCrew` that follow from the snapshot, or else from the deployed
        files, and the scenario. It may import and start tools, so it blocks."""
        template, scenario, thinker = self.template, self.scenario, self.thinker
        if snapshot:
            template = snapshot.template(self.template, self.settings.config_dir)
            scenario = scenario and snapshot.scenario(scenario)
            thinker = thinker.with_templates(snapshot.thought_templates())
        template = apply_scenario(template, scenario) if scenario else template
        passed = match_project_tools(dict(self.passed), template)
        if self.user_memory or template.workflow.user_memory:
            template, passed = with_user_memory(template), passed | memory_tools()
        self._require_granted(template, passed)
        models = choose_models(template, self.catalog, self.model, self.settings.model)
        tools = {"tools": gather_tools(template, passed), "passed": tuple(passed)}
        return {"template": template, "models": models, "thinker": thinker, **tools}, scenario

    def _require_granted(self, template: CrewAITemplate, passed: Mapping[str, Tool]) -> None:
        message = (
            'the tool "{}" is neither in the deployed tools.yaml nor passed in code. '
            "A version cannot add a tool: deploy it first."
        )
        if problems := [
            named_at.problem(message.format(name))
            for name, named_at in template.named_tools.items()
            if name in template.tools and name not in self.template.tools and name not in passed
        ]:
            raise ConfigError(problems)
