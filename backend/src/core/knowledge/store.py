"""`Knowledge`: one tenant's collection of documents."""

import copy
import os
from collections.abc import Iterable
from pathlib import Path

from ..config.initial.init_data import open_database
from ..config.settings import DEFAULT_TENANT, load_settings
from ..db.knowledge_read import reading
from .confidence import confidence
from .ingest import ingest
from .keyword import Keywords
from .query import parse
from .results import AddReport, SearchResult, Snippet

PathLike = str | os.PathLike[str]


class Knowledge:
    """Every method blocks, and any number of threads may share one object."""

    def __init__(
        self,
        collection: str,
        *,
        tenant_id: str | None = None,
        embeddings: str | None = None,
        database_url: str | None = None,
        config_dir: PathLike | None = None,
    ) -> None:
        self.collection = collection
        self.tenant_id = tenant_id
        self._embeddings = embeddings
        self._settings = load_settings(database_url=database_url, config_dir=config_dir)
        self._database = open_database(self._settings)

    def for_tenant(self, tenant_id: str | None) -> "Knowledge":
        """The collection of the same name that belongs to another tenant."""
        other = copy.copy(self)
        other.tenant_id = tenant_id
        return other

    def add(self, paths: PathLike | Iterable[PathLike]) -> AddReport:
        given = [paths] if isinstance(paths, str | os.PathLike) else paths
        tenant = self.tenant_id or DEFAULT_TENANT
        return ingest(self._database, tenant, self.collection, [Path(path) for path in given])

    def search(self, query: str, mode: str = "auto", top_k: int = 5) -> SearchResult:
        parsed = parse(query)
        snippets = []
        with reading(self._database, self.tenant_id or DEFAULT_TENANT, self.collection) as reader:
            keywords = Keywords(reader, parsed)
            for p, _ in keywords.search(max(top_k, 30))[:top_k]:
                score = confidence(parsed, p.terms, keywords.frequencies, reader.section_count)
                place = f":{p.line}#{p.document}" if p.document else p.place
                snippets.append(
                    Snippet(
                        document_id=p.document or p.file,
                        text=p.text,
                        score=round(score, 4),
                        source_ref=p.file + place,
                        low_confidence=score < 0.6,
                        title=p.title,
                        heading=p.heading,
                        domain=p.domain,
                    )
                )
        return SearchResult(snippets=snippets)
