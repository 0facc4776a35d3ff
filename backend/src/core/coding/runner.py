"""Creates and restores the engine's runs for coding turns."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..agent.crewai.application import Application, config_json
from ..agent.crewai.models import ModelArgument
from ..agent.crewai.resolved import ResolvedAgents
from ..agent.crewai.template_loader import load_application_template
from ..config.settings import Settings
from ..db.coding import Project
from ..db.records import RunRecord
from ..engine.budget import Budget, overlaid
from ..engine.loop import in_pool
from ..engine.runner import Body, NewRun
from ..errors import UsageError
from ..util.language import Language
from .context import CodingRequest, TurnConfig
from .project.tree import PLAN, ManagedFile, Tree
from .rules import FOLDER, INPUTS, VIEWS, Rules, load_rules, plain_command
from .state import CodingResult
from .turn import run_turn


class CodingRunner(Application[CodingResult]):
    kind, task_inputs = FOLDER, INPUTS
    result_type = CodingResult

    def __init__(
        self, settings: Settings, model: ModelArgument, daily_budget: Budget | None = None
    ) -> None:
        super().__init__(settings, model, daily_budget)
        # The agents are resolved only if a turn needs a model, but their YAML is checked now.
        load_application_template(settings.config_dir, FOLDER, INPUTS)
        self.rules, _ = load_rules(settings.config_dir), self.template

    def prepare(self, project: Project, request: CodingRequest) -> NewRun[CodingResult]:
        """Build the run for a request. It blocks, as it may import CrewAI."""
        request.budget = overlaid(self.template.workflow.budget, request.budget)
        resolved = self.agents().stored() if self._may_need_a_model(request) else None
        language = self.settings.language
        config = config_json(
            {"team": resolved, "rules": self.rules.to_json(), "language": language}
        )
        body = self._body(self.rules, language, None)
        return NewRun(*project, request.model_dump(mode="json"), config, body)

    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> Body[CodingResult]:
        require_project(Path(record.request["project"]))
        return self._body(self.rules.restored(stored["rules"]), stored["language"], stored["team"])

    def _body(
        self, rules: Rules, language: Language | None, stored: Mapping[str, Any] | None
    ) -> Body[CodingResult]:
        def resolved() -> ResolvedAgents:
            return self.stored_agents(stored) if stored else self.agents()

        agents = partial(in_pool, "team", resolved)
        return partial(run_turn, TurnConfig(rules, self.template, language, agents, self.settings))

    def _may_need_a_model(self, request: CodingRequest) -> bool:
        command = plain_command(request.message, self.rules.commands)
        if command in ("proceed", "revise"):
            return bool(
                ManagedFile(Tree(Path(request.project), self.rules.files), PLAN).read().lines
            )
        return command not in (*VIEWS, "clear_wishes", "pin", "unpin")


def require_project(path: Path) -> Path:
    try:
        root = path.expanduser().resolve()
        if str(root).encode() and root.is_dir():
            return root
    except UnicodeError:
        raise UsageError("The project's path is not UTF-8. Rename it.") from None
    except (OSError, ValueError, RuntimeError):
        pass
    raise UsageError(f'There is no project folder "{path}".')
