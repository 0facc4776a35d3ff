"""Creates and restores the engine's runs for coding turns."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..agent.crewai.application import Application
from ..agent.crewai.team import Team
from ..agent.crewai.team_files import read_team
from ..config.settings import Settings
from ..db.coding import Project
from ..db.records import RunRecord
from ..engine.budget import Budget, overlaid
from ..engine.loop import in_pool
from ..engine.runner import Body, NewRun
from ..errors import UsageError
from ..llm.types import ChatModel
from ..util.hashing import canonical_json
from ..util.language import Language
from .context import CodingRequest, TurnConfig
from .project.tree import PLAN, Document, Tree
from .rules import FOLDER, INPUTS, VIEWS, Rules, load_rules, plain_command
from .state import CodingResult
from .turn import run_turn


class CodingRunner(Application[CodingResult]):
    kind, task_inputs = FOLDER, INPUTS
    result_type = CodingResult

    def __init__(
        self, settings: Settings, model: str | ChatModel | None, daily_budget: Budget | None = None
    ) -> None:
        super().__init__(settings, model, daily_budget)
        # The team is built only if a turn needs a model, but errors in its YAML are raised now.
        read_team(settings.config_dir, FOLDER, INPUTS)
        self.rules, _ = load_rules(settings.config_dir), self.template

    def prepare(self, project: Project, request: CodingRequest) -> NewRun[CodingResult]:
        """Build the run for a request. It blocks, as it may import CrewAI."""
        request.budget = overlaid(self.template.workflow.budget, request.budget)
        team = self.team().to_json() if self._may_need_a_model(request) else None
        language = self.settings.language
        config = canonical_json({"team": team, "rules": self.rules.to_json(), "language": language})
        body = self._body(self.rules, language, None)
        return NewRun(*project, request.model_dump(mode="json"), config, body)

    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> Body[CodingResult]:
        require_project(Path(record.request["project"]))
        return self._body(self.rules.restored(stored["rules"]), stored["language"], stored["team"])

    def _body(
        self, rules: Rules, language: Language | None, stored: Mapping[str, Any] | None
    ) -> Body[CodingResult]:
        def team() -> Team:
            return self.team().restored(stored) if stored else self.team()

        return partial(
            run_turn, TurnConfig(rules, self.template, language, partial(in_pool, "team", team))
        )

    def _may_need_a_model(self, request: CodingRequest) -> bool:
        command = plain_command(request.message, self.rules.commands)
        if command in ("proceed", "revise"):
            return bool(Document(Tree(Path(request.project), self.rules.files), PLAN).read().lines)
        return command not in VIEWS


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
