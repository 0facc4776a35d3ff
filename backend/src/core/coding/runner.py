"""Turns as runs of the engine."""

import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ..agent.crewai.loading.team_files import read_team
from ..agent.crewai.team import Team, load_team
from ..agent.crewai.template_loader import load_crewai_template
from ..config.hashing import canonical_json
from ..config.initial.init_data import open_database
from ..config.settings import Language, Settings
from ..db.catalog import read_catalog
from ..db.coding import Project
from ..db.records import RunRecord
from ..db.run_reads import read_config
from ..engine.budget import Budget, overlaid
from ..engine.decisions import Decision
from ..engine.runner import Body, Order
from ..engine.store import Store
from ..engine.threads import in_pool
from ..errors import UsageError
from ..llm.chat import ChatModel
from .commands import VIEWS, plain_command
from .desk import CodingRequest, Setup
from .project.documents import PLAN, Document
from .project.tree import Tree
from .result import CodingResult
from .rules import FOLDER, INPUTS, Rules, load_rules
from .turn import play


class CodingRunner:
    kind = "coding"
    result_type = CodingResult

    def __init__(
        self, settings: Settings, model: str | ChatModel | None, daily_budget: Budget | None = None
    ) -> None:
        self.settings, self.rules = settings, load_rules(settings.config_dir)
        read_team(settings.config_dir, FOLDER, INPUTS)
        self._template = load_crewai_template(settings.config_dir)
        self.database = open_database(settings)
        self._model, self._daily_budget = model, daily_budget
        self._loading, self._team = threading.Lock(), None

    def daily_budget(self, tenant_id: str) -> Budget | None:
        return overlaid(self._template.workflow.daily_budget, self._daily_budget)

    def team(self) -> Team:
        """This imports CrewAI, and blocks."""
        with self._loading:
            if self._team is None:
                catalog = read_catalog(self.database)
                self._team = load_team(self.settings, catalog, FOLDER, INPUTS, self._model)
            return self._team

    def order(self, project: Project, request: CodingRequest) -> Order[CodingResult]:
        """This may block."""
        request.budget = overlaid(self._template.workflow.budget, request.budget)
        team = self.team().to_json() if self._may_need_a_model(request) else None
        language = self.settings.language
        config = canonical_json({"team": team, "rules": self.rules.to_json(), "language": language})
        body = self._body(self.rules, language, None)
        return Order(*project, request.model_dump(mode="json"), config, body)

    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[CodingResult]:
        require_project(Path(record.request["project"]))
        stored = await Store.of(self.database).read(lambda c: read_config(c, record.config_hash))
        return self._body(self.rules.restored(stored["rules"]), stored["language"], stored["team"])

    def _body(
        self, rules: Rules, language: Language | None, stored: Mapping[str, Any] | None
    ) -> Body[CodingResult]:
        def team() -> Team:
            return self.team().restored(stored) if stored else self.team()

        return partial(play, Setup(rules, self._template, language, partial(in_pool, "team", team)))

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
