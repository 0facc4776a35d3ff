"""What the runners of the search and the coding assistant have in common."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic

from ...config.initial.init_data import open_database
from ...config.settings import Settings
from ...db.catalog import read_catalog
from ...db.records import RunRecord
from ...db.runs import read_config
from ...engine.approvals import Decision
from ...engine.budget import Budget, overlaid
from ...engine.loop import in_pool
from ...engine.runner import Body, R
from ...llm.types import ChatModel
from .team import Team, load_team
from .team_files import Inputs
from .template import CrewAITemplate
from .template_loader import load_crewai_template


class Application(ABC, Generic[R]):
    """A kind of run whose team is in the config folder of the same name. Any number of runs may
    share one."""

    kind: ClassVar[str]
    task_inputs: ClassVar[Inputs]

    def __init__(
        self,
        settings: Settings,
        model: str | ChatModel | None = None,
        daily_budget: Budget | None = None,
    ) -> None:
        self.settings, self.database = settings, open_database(settings)
        self._model, self._daily_budget = model, daily_budget
        self._loading, self._team = threading.Lock(), None

    @cached_property
    def template(self) -> CrewAITemplate:
        """The crew's YAML, for tools.yaml and the budgets."""
        return load_crewai_template(self.settings.config_dir)

    def team(self) -> Team:
        """This imports CrewAI, and blocks."""
        with self._loading:
            if self._team is None:
                _ = self.template  # read here, and not on the engine's loop
                catalog = read_catalog(self.database)
                self._team = load_team(
                    self.settings, catalog, self.kind, self.task_inputs, self._model
                )
            return self._team

    def daily_budget(self, tenant_id: str) -> Budget | None:
        """A tenant's day is one sum, whatever kind of run spends it."""
        return overlaid(self.template.workflow.daily_budget, self._daily_budget)

    async def restore(self, record: RunRecord, decision: Decision | None) -> Body[R]:
        def read() -> Body[R]:
            with self.database.read() as connection:
                stored = read_config(connection, record.config_hash)
            return self.restored(record, stored)

        return await in_pool("restore", read)

    @abstractmethod
    def restored(self, record: RunRecord, stored: Mapping[str, Any]) -> Body[R]:
        """The body of a run, from the configuration that was stored with it. It may block."""
