"""A scenario's collection, which each tenant finds filled with the scenario's sample documents."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...config.settings import DEFAULT_TENANT, Settings
from ...db.knowledge_read import reading
from ...knowledge.ingest import content_hash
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

    def samples_among(self, source_refs: Iterable[str]) -> set[str]:
        files = {ref: re.split("[:#]", ref)[0] for ref in source_refs}
        if not any(map(self._sample_named, files.values())):
            return set()
        samples = {file.file for file in self.files() if file.is_sample}
        return {ref for ref, name in files.items() if name in samples}

    def _is_sample(self, file: Any) -> bool:
        """By its content, since an upload may have taken a sample's name."""
        if not (file.hash and (path := self._sample_named(file.label))):
            return False
        return file.hash.endswith(content_hash(path.read_bytes()).partition(":")[2])

    def _sample_named(self, label: str) -> Path | None:
        if self._samples is None or Path(label).anchor or ".." in Path(label).parts:
            return None
        path = (self._samples if self._samples.is_dir() else self._samples.parent) / label
        with suppress(OSError):  # an upload's name may be too long for a file's
            return path if path.is_file() and path.is_relative_to(self._samples) else None

    def _is_new(self) -> bool:
        with reading(self._database, self._tenant, self.collection) as reader:
            return reader.collection is None
