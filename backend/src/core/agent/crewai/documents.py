"""The documents that a crew answers from."""

import logging
import os
import shlex
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...config.folder import PathLike
from ...config.settings import DEFAULT_TENANT, Settings
from ...errors import UsageError
from ...scenarios.loader import ScenarioConfig
from ...util.hashing import digest
from ...util.imports import quiet_imports

if TYPE_CHECKING:
    from ...knowledge.store import Knowledge

DOCUMENT_TOOLS = ("search_documents", "read_document", "query_table")


def open_knowledge(
    source: "Knowledge | PathLike | Iterable[PathLike]",
    settings: Settings,
    embeddings: str | None = None,
) -> "Knowledge":
    """Paths are indexed now, into a collection of their own."""
    if isinstance(source, _knowledge_class()):
        return with_vectors(source, embeddings)
    given = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(given, Iterable):
        raise UsageError("knowledge must be a Knowledge collection, a path or a list of paths.")
    paths = [Path(path) for path in given]
    places = "\0".join(sorted(str(path.expanduser().resolve()) for path in paths))
    # Each model has its own, so that leaving `embeddings` out switches vectors off again.
    places += f"\0\0{embeddings}" if embeddings else ""
    knowledge = named_knowledge(f"docs-{digest(places)[:12]}", None, settings)
    knowledge = with_vectors(knowledge, embeddings)
    report = knowledge.add(paths)
    for skipped in report.skipped:
        logging.getLogger("crewyard").warning("Skipped %s", skipped)
    if not (report.added or report.updated or report.unchanged):
        raise UsageError(f"There is no document to read in {', '.join(map(str, paths))}.")
    return knowledge


def chosen_knowledge(
    docs: Sequence[Path] | None,
    collection: str | None,
    settings: Settings,
    tenants: Iterable[str | None] = (),
    embeddings: str | None = None,
) -> "Knowledge | None":
    """What `--docs` or `--collection` names. Each tenant searches its own collection of that name,
    and those in `tenants` must have something in it."""
    if collection is None:
        return open_knowledge(docs, settings, embeddings) if docs else None
    if docs:
        raise UsageError("Give either --docs or --collection, not both.")
    knowledge = named_knowledge(collection, DEFAULT_TENANT, settings)
    for tenant in tenants:
        if not knowledge.for_tenant(tenant).files():
            flags = ["--collection", collection, *(["--tenant", tenant] if tenant else [])]
            raise UsageError(
                f'The collection "{collection}" is empty. '
                f"Fill it with: crewyard knowledge add PATH {shlex.join(flags)}"
            )
    return with_vectors(knowledge, embeddings)


def with_vectors(knowledge: "Knowledge", embeddings: str | None) -> "Knowledge":
    from ...knowledge.store import with_embeddings

    return knowledge if embeddings is None else with_embeddings(knowledge, embeddings)


def named_knowledge(collection: str, tenant_id: str | None, settings: Settings) -> "Knowledge":
    return _knowledge_class()(
        collection,
        tenant_id=tenant_id,
        database_url=settings.resolved_database_url,
        config_dir=settings.config_dir,
    )


def scenario_knowledge(
    scenario: ScenarioConfig, tenant_id: str | None, settings: Settings, *, fill: bool = True
) -> "Knowledge":
    """That tenant's collection for the scenario, with its samples in if it is new."""
    _knowledge_class()
    from .samples import ScenarioKnowledge

    knowledge = ScenarioKnowledge(scenario, tenant_id, settings)
    if fill:
        knowledge.fill_if_new()
    return knowledge


@cache
def _knowledge_class() -> "type[Knowledge]":
    # It imports numpy, which adds warning filters.
    with quiet_imports():
        from ...knowledge.store import Knowledge

    return Knowledge
