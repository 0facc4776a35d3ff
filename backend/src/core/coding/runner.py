"""Turns as runs of the engine."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..agent.crewai.application import Application, config_json
from ..agent.crewai.resolved import ResolvedAgents
from ..agent.crewai.template_loader import load_application_template
from ..config.settings import Settings
from ..db.coding import Project
from ..db.records import RunRecord
from ..engine.budget import Budget, overlaid
from ..engine.loop import in_pool
from ..engine.runner import Body, NewRun
from ..errors import UsageError
from ..llm.types import ChatModel
from ..util.language import Language
from .context import CodingRequest, Setup
from .project.tree import PLAN, Document, Tree
from .rules import FOLDER, INPUTS, VIEWS, Rules, load_rules, plain_command
from .state import CodingResult
from .turn import play


class CodingRunner(Application[CodingResult]):
    kind, task_inputs = FOLDER, INPUTS
    result_type = CodingResult

    def __init__(
        self, settings: Settings, model: str | ChatModel | None, daily_budget: Budget | None = None
    ) -> None:
        super().__init__(settings, model, daily_budget)
        # A turn may need no model, and so no team. Faults in the YAML are named now all the same.
        load_application_template(settings.config_dir, FOLDER, INPUTS)
        self.rules, _ = load_rules(settings.config_dir), self.template

    def order(self, project: Project, request: CodingRequest) -> NewRun[CodingResult]:
        """This may block."""
        request.budget = overlaid(self.template.workflow.budget, request.budget)
        team = self.agents().stored() if self._may_need_a_model(request) else None
        language = self.settings.language
        config = config_json({"team": team, "rules": self.rules.to_json(), "language": language})
        body = self._body(self.rules, language, None)
        return NewRun(*project, request.model_dump(mode="json"), config, body)

    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> Body[CodingResult]:
        require_project(Path(record.request["project"]))
        return self._body(self.rules.restored(stored["rules"]), stored["language"], stored["team"])

    def _body(
        self, rules: Rules, language: Language | None, stored: Mapping[str, Any] | None
    ) -> Body[CodingResult]:
        def team() -> ResolvedAgents:
            return self.stored_agents(stored) if stored else self.agents()

        return partial(play, Setup(rules, self.template, language, partial(in_pool, "team", team)))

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
