"""The documents that a crew answers from."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...config.hashing import digest
from ...config.settings import DEFAULT_TENANT, Settings
from ...errors import UsageError

if TYPE_CHECKING:
    from ...knowledge.results import Snippet
    from ...knowledge.store import Knowledge

PathLike = str | os.PathLike[str]

_TOP_K = 5


@dataclass(frozen=True)
class Shelf:
    knowledge: "Knowledge"

    def search(self, tenant_id: str, queries: Sequence[str]) -> list["Snippet"]:
        """The confident passages for the first query that has any.

        A collection opened with no tenant is the host's gift to every tenant. One opened for a
        tenant is never shown to another, who gets their own collection of that name.
        """
        knowledge = self.knowledge
        if knowledge.tenant_id is not None and tenant_id != DEFAULT_TENANT:
            knowledge = knowledge.for_tenant(tenant_id)
        for query in queries:
            found = knowledge.search(query, top_k=_TOP_K).snippets
            if confident := [snippet for snippet in found if not snippet.low_confidence]:
                return confident
        return []

    def to_json(self) -> dict[str, Any]:
        return {"collection": self.knowledge.collection, "tenant_id": self.knowledge.tenant_id}


def open_shelf(source: "Knowledge | PathLike | Iterable[PathLike]", settings: Settings) -> Shelf:
    """Paths are indexed now, into a collection of their own."""
    from ...knowledge.store import Knowledge

    if isinstance(source, Knowledge):
        return Shelf(source)
    paths = [Path(p) for p in ([source] if isinstance(source, str | os.PathLike) else source)]
    places = "\0".join(sorted(str(path.expanduser().resolve()) for path in paths))
    shelf = stored_shelf({"collection": f"docs-{digest(places)[:12]}", "tenant_id": None}, settings)
    report = shelf.knowledge.add(paths)
    for skipped in report.skipped:
        logging.getLogger("crewyard").warning("Skipped %s: %s", skipped.file, skipped.reason)
    if not (report.added or report.updated or report.unchanged):
        raise UsageError(f"There is no document to read in {', '.join(map(str, paths))}.")
    return shelf


def stored_shelf(stored: Mapping[str, Any], settings: Settings) -> Shelf:
    from ...knowledge.store import Knowledge

    return Shelf(
        Knowledge(
            stored["collection"],
            tenant_id=stored["tenant_id"],
            database_url=settings.resolved_database_url,
            config_dir=settings.config_dir,
        )
    )
