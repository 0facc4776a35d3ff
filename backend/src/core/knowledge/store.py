"""`Knowledge`: one tenant's collection of documents."""

import contextlib
import copy
import logging
import os
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

from ..config.folder import PathLike
from ..config.initial.init_data import open_database
from ..config.schema import suggest
from ..config.settings import DEFAULT_TENANT, Settings, load_settings
from ..config.thought_templates import load_thought_templates
from ..db.database import Database
from ..db.knowledge_read import reading
from ..db.pgvector import HOW_TO_INSTALL
from ..db.records import iso_time
from ..engine.checks import check_id
from ..errors import UsageError
from ..util.text import storable
from .audit.auditor import Auditor, searches_are_audited
from .embeddings import Embedder, find_embedder, require_model
from .ingest import Ingestion, Progress
from .query import parse
from .reading import DocumentReader
from .results import AddReport, IndexedFile, SearchResult, Snippet
from .routing import MODES, Mode, Policy, Routing, load_routing
from .search import CollectionSearch
from .synonyms import load_synonyms

MAX_TOP_K = 1000

_MAX_NAME = 200

logger = logging.getLogger("crewyard")


class Knowledge:
    """Every method blocks, and any number of threads may share one object.

    `embeddings` is "local" or a provider/model of the catalog. With None, a new collection gets no
    vectors, and one that has them keeps its model.
    """

    def __init__(
        self,
        collection: str,
        *,
        tenant_id: str | None = None,
        embeddings: str | None = None,
        database_url: str | None = None,
        config_dir: PathLike | None = None,
    ) -> None:
        self.collection = _name(collection, "A collection's name")
        check_id("tenant_id", tenant_id)
        self.tenant_id = tenant_id
        self._settings = load_settings(database_url=database_url, config_dir=config_dir)
        self._policy_tenant: str | None = None
        self._routing = load_routing(self._settings.config_dir)
        self._synonyms = load_synonyms(self._settings.config_dir)
        self._database = open_database(self._settings)
        self._given_embedder = (
            None if embeddings is None else find_embedder(embeddings, self._database)
        )
        self._embeds_when_searched = False
        # It is made at the first search, and the copies for other tenants share it.
        self._auditor = cache(partial(_new_auditor, self._settings, self._database))

    def __repr__(self) -> str:
        return f"Knowledge({self.collection!r}, tenant_id={self.tenant_id!r})"

    def for_tenant(self, tenant_id: str | None) -> Self:
        """The collection of the same name that belongs to another tenant."""
        check_id("tenant_id", tenant_id)
        other = copy.copy(self)
        other.tenant_id = tenant_id
        return other

    def add(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        domain: str | None = None,
        progress: Progress | None = None,
        relative_to: PathLike | None = None,
    ) -> AddReport:
        """Index files and folders, or bring them up to date.

        Without `domain`, a file stays in its data domain, and a new one goes to "default".
        `progress` is called with the share that is done and the current file.
        Citations show paths as they are given, or else from the folder `relative_to`.
        """
        given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
        if "" in given:
            raise UsageError("An empty path names no file or folder.")
        domain = None if domain is None else _name(domain, "A data domain")
        embedder, _, can_search = self._embedder()
        if embedder and not can_search:
            logger.warning("Vectors are stored, but cannot be searched yet. %s", HOW_TO_INSTALL)
        ingestion = Ingestion(self._database, self._tenant, self.collection, embedder, progress)
        roots = [Path(os.path.expanduser(path)) for path in given]  # noqa: PTH111
        return ingestion.add(roots, domain, None if relative_to is None else Path(relative_to))

    def remove(self, target: PathLike) -> int:
        """Remove a file, a folder, or a record by its `_id`. Returns the number of documents."""
        name = _name(os.fspath(target), "What is to be removed", limit=4096)
        return Ingestion(self._database, self._tenant, self.collection).remove(name)

    def files(self) -> list[IndexedFile]:
        """Those that are indexed, each with its data domain and its number of passages."""
        with reading(self._database, self._tenant, self.collection) as reader:
            return [
                IndexedFile(
                    file=f.label,
                    domain=f.domain,
                    documents=f.documents,
                    passages=f.passages,
                    added_at=f.added_at and iso_time(f.added_at),
                    is_sample=self._is_sample(f),
                )
                for f in reader.files()
            ]

    def _is_sample(self, file: Any) -> bool:
        return False

    def modes(self) -> list[Mode]:
        """The modes that this tenant may use and that this collection can answer in."""
        _, has_vectors, can_search = self._embedder()
        return self._routing.policy(self._policy_tenant or self._tenant).usable(
            has_vectors and can_search, self._settings.mix_search
        )

    def search(
        self,
        query: str,
        mode: str = "auto",
        top_k: int = 5,
        *,
        domains: Iterable[str] | None = None,
        threshold: float | None = None,
        max_context_tokens: int | None = None,
    ) -> SearchResult:
        """The best passages first. `domains` and `threshold` can only tighten the policy."""
        if not isinstance(query, str):
            raise UsageError(f"The query must be text, not {type(query).__name__}.")
        if not isinstance(top_k, int) or not 1 <= top_k <= MAX_TOP_K:
            raise UsageError(f"top_k must be a whole number from 1 to {MAX_TOP_K}, not {top_k!r}.")
        policy = self._policy(domains, threshold, max_context_tokens)
        if mode != "auto" and mode not in MODES:
            raise UsageError(f'There is no mode "{mode}".{suggest(str(mode), ("auto", *MODES))}')
        if mode != "auto" and mode not in policy.modes:
            allowed = ", ".join(policy.modes)
            raise UsageError(f"routing.yaml allows this tenant the modes {allowed}, not {mode}.")
        embedder, has_vectors, can_search = self._embedder()
        if self._embeds_when_searched and not has_vectors and self.files():
            self.add([])
            has_vectors = True
        if mode == "vector" and not can_search:
            raise UsageError(f"Vector search on PostgreSQL needs pgvector. {HOW_TO_INSTALL}")
        if mode == "vector" and not has_vectors and self.files():
            raise UsageError(
                f'The collection "{self.collection}" has no vectors. Add its documents again with '
                'embeddings="local" (--embeddings local), or search in another mode.'
            )
        result = CollectionSearch(
            self._database,
            self._tenant,
            self.collection,
            parse(query, self._synonyms),
            None if mode == "auto" else mode,
            top_k,
            policy,
            embedder if has_vectors and can_search and query.strip() else None,
            self._settings.mix_search,
        ).run()
        self._finished(result)
        return result

    def _finished(self, result: SearchResult) -> None:
        """Log and audit a search. It is called once for each search that returns."""
        if result.degraded:
            logger.warning('A search of "%s" was degraded. %s', self.collection, result.reason)
        if searches_are_audited():
            self._auditor().searched(result, self._policy_tenant or self.tenant_id, self.collection)

    @property
    def _tenant(self) -> str:
        return self.tenant_id or DEFAULT_TENANT

    def _embedder(self) -> tuple[Embedder | None, bool, bool]:
        """The model to use, whether the collection has vectors yet, and whether the database can
        search any."""
        with reading(self._database, self._tenant, self.collection) as reader:
            collection, can_search = reader.collection, reader.can_search_vectors
        recorded = collection.embeddings if collection else None
        if self._given_embedder:
            require_model(collection, self._given_embedder.name)
        own = (
            find_embedder(recorded, self._database)
            if recorded and not self._given_embedder
            else None
        )
        return self._given_embedder or own, recorded is not None, can_search

    def _policy(
        self, domains: Iterable[str] | None, threshold: float | None, tokens: int | None
    ) -> Policy:
        policy = self._routing.policy(self._policy_tenant or self._tenant)
        changes: dict[str, Any] = {}
        if domains is not None:
            asked = {
                _name(d, "A data domain")
                for d in ([domains] if isinstance(domains, str) else domains)
            }
            allowed = asked if policy.domains is None else asked.intersection(policy.domains)
            changes["domains"] = tuple(sorted(allowed))
        if threshold is not None:
            if not isinstance(threshold, int | float) or not 0 <= threshold <= 1:
                raise UsageError(f"threshold must be from 0 to 1, not {threshold!r}.")
            changes["threshold"] = max(threshold, policy.threshold)
        if tokens is not None:
            if not isinstance(tokens, int) or tokens < 1:
                raise UsageError(f"max_context_tokens must be 1 or more, not {tokens!r}.")
            changes["max_context_tokens"] = tokens
        return policy.model_copy(update=changes)


def for_run_of(knowledge: Knowledge, tenant_id: str) -> Knowledge:
    """What a run of this tenant may search. A collection that was opened with no tenant serves
    every tenant, each under its own policy. One opened for a tenant is never shown to another,
    who gets their own of that name."""
    if tenant_id == DEFAULT_TENANT:
        return knowledge
    other = knowledge.for_tenant(None if knowledge.tenant_id is None else tenant_id)
    other._policy_tenant = tenant_id
    return other


def policy_of(knowledge: Knowledge, tenant_id: str) -> Policy:
    """The policy that applies to a run of this tenant."""
    return for_run_of(knowledge, tenant_id)._policy(None, None, None)


def synonyms_revision(knowledge: Knowledge) -> str:
    return knowledge._synonyms.revision


@contextlib.contextmanager
def opened(knowledge: Knowledge) -> Iterator[DocumentReader]:
    policy = knowledge._policy(None, None, None)
    with reading(knowledge._database, knowledge._tenant, knowledge.collection, policy.domains) as r:
        yield DocumentReader(r, policy)


def audit_reading(knowledge: Knowledge, snippets: list[Snippet]) -> None:
    """Passages that were read by their place are audited as a search's are."""
    knowledge._finished(SearchResult(snippets=snippets, reason="A tool read them by their place."))


def describe(knowledge: Knowledge, run_database: Database) -> dict[str, Any]:
    """What a run stores about the collection. `run_database` is where the run is stored."""
    return {
        "collection": knowledge.collection,
        "tenant_id": knowledge.tenant_id,
        "routing": knowledge._routing.stored(),
        "synonyms": synonyms_revision(knowledge),
        "elsewhere": knowledge._database.name != run_database.name,
    }


def with_routing(knowledge: Knowledge, routing: Routing) -> Knowledge:
    """A copy with the routing that a run began with, whatever this process's config folder says."""
    other = copy.copy(knowledge)
    other._routing = routing
    return other


def with_embeddings(knowledge: Knowledge, embeddings: str) -> Knowledge:
    """A copy that gives each tenant's collection vectors, if it has none at its first search."""
    other = copy.copy(knowledge)
    other._given_embedder = find_embedder(embeddings, knowledge._database)
    other._embeds_when_searched = True
    other._embedder()  # refuses a collection that has another model
    return other


def _new_auditor(settings: Settings, database: Database) -> Auditor:
    return Auditor(settings, database, load_thought_templates(settings.config_dir))


def _name(name: str, what: str, limit: int = _MAX_NAME) -> str:
    if (
        not (isinstance(name, str) and name.strip() and len(name) <= limit)
        or storable(name) != name
    ):
        raise UsageError(f"{what} must be text of 1 to {limit} characters.")
    return name
