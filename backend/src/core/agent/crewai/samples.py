"""A scenario's collection, which each tenant finds filled with the scenario's sample documents."""

from pathlib import Path
from typing import Any

from ...config.settings import DEFAULT_TENANT, Settings
from ...db.knowledge_read import reading
from ...knowledge.results import SearchResult
from ...knowledge.store import Knowledge
from ...scenarios.loader import ScenarioConfig
from ...util.threads import lock_per_process

_filling = lock_per_process()


class ScenarioKnowledge(Knowledge):
    def __init__(self, scenario: ScenarioConfig, tenant_id: str | None, settings: Settings) -> None:
        super().__init__(
            scenario.collection,
            tenant_id=tenant_id or DEFAULT_TENANT,
            database_url=settings.resolved_database_url,
            config_dir=settings.config_dir,
        )
        self._samples: Path | None = scenario.samples_path

    def search(self, *args: Any, **kwargs: Any) -> SearchResult:
        self.fill_if_new()
        return super().search(*args, **kwargs)

    def fill_if_new(self) -> None:
        """Only a collection that has never existed, so that a removed sample stays removed."""
        if self._samples and self._is_new() and self._samples.exists():
            with _filling():
                if self._is_new():
                    folder = self._samples if self._samples.is_dir() else self._samples.parent
                    self.add(self._samples, relative_to=folder)

    def _is_new(self) -> bool:
        with reading(self._database, self._tenant, self.collection) as reader:
            return reader.collection is None
