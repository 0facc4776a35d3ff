"""Questions to a collection. A `CollectionReader` sees only the shelves that it was opened on."""

import contextlib
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    Row,
    Table,
    and_,
    case,
    func,
    select,
)

from . import pgvector
from .database import Database
from .knowledge_dialect import hold_snapshot, scan
from .tables import collections, documents, entities, files, passages, postings, shelves, vectors


@dataclass(frozen=True, slots=True)
class Passage:
    id: int
    section_id: int
    domain: str
    file: str
    document: str
    line: int | None
    title: str
    heading: str
    place: str
    text: str
    terms: str

    @property
    def document_id(self) -> str:
        return self.document or self.file

    @property
    def source_ref(self) -> str:
        return self.file + (f":{self.line}#{self.document}" if self.document else self.place)


@contextlib.contextmanager
def reading(
    database: Database, tenant_id: str, name: str, domains: Collection[str] | None = None
) -> Iterator["CollectionReader"]:
    with database.read() as connection:
        hold_snapshot(connection)
        yield CollectionReader(connection, tenant_id, name, domains)


class CollectionReader:
    def __init__(
        self, connection: Connection, tenant_id: str, name: str, domains: Collection[str] | None
    ) -> None:
        self._connection = connection
        self._run = connection.execute
        named = select(collections).filter_by(tenant_id=tenant_id, name=name)
        self.collection: Row | None = self._run(named).one_or_none()
        self._id = self.collection.id if self.collection else None
        allowed = select(shelves).filter_by(collection_id=self._id)
        if domains is not None:
            allowed = allowed.where(shelves.c.domain.in_(domains))
        found = self._run(allowed).all()
        self._shelves = [shelf.id for shelf in found]
        self.section_count: int = sum(shelf.sections for shelf in found)
        self.passage_count: int = sum(shelf.passages for shelf in found)
        self.length: int = sum(shelf.length for shelf in found)

    @property
    def can_search_vectors(self) -> bool:
        return self._connection.dialect.name == "sqlite" or self._pgvector is not None

    def files(self) -> Sequence[Row]:
        """Each file of the collection, with its numbers of `documents` and `passages`."""
        counts = (
            func.count(documents.c.name).label("documents"),
            func.coalesce(func.sum(documents.c.passages), 0).label("passages"),
        )
        joined = select(files, *counts).outerjoin(documents, documents.c.file_id == files.c.id)
        mine = joined.where(files.c.collection_id == self._id)
        return sorted(self._run(mine.group_by(files.c.id)), key=lambda file: (file.label, file.id))

    def documents(self, *, file_id: int | None = None, name: str | None = None) -> Sequence[Row]:
        chosen = select(documents).join(files, documents.c.file_id == files.c.id)
        chosen = chosen.where(files.c.collection_id == self._id, self._on(documents))
        if file_id is not None:
            chosen = chosen.where(files.c.id == file_id)
        if name is not None:
            chosen = chosen.where(documents.c.name == name)
        return self._run(chosen).all()

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """How many sections hold each term. Terms that none holds are left out."""
        held = select(postings.c.term, func.count()).where(
            self._on(postings), postings.c.term.in_(terms)
        )
        return self._pairs(held.group_by(postings.c.term))

    def best_sections(
        self, weights: Mapping[str, float], k1: float, b: float, limit: int
    ) -> list[int]:
        """The ids of the sections with the highest BM25."""
        if not weights:
            return []
        p = postings.c
        slope = k1 * b * self.section_count / self.length
        gain = case(weights, value=p.term) * p.frequency
        score = func.sum(gain / (p.frequency + k1 * (1 - b) + p.length * slope))
        held = select(p.section_id).where(self._on(postings), p.term.in_(weights))
        best = held.group_by(p.section_id).order_by(score.desc(), p.section_id).limit(limit)
        return list(self._run(best).scalars())

    def sections(self, passage_ids: Collection[int]) -> list[Passage]:
        """These passages, and all that share a section with one of them."""
        theirs = select(passages.c.section_id).where(
            self._on(passages), passages.c.id.in_(passage_ids)
        )
        return self._passages(passages.c.section_id.in_(self._run(theirs).scalars().all()))

    def opening_of(self, file_id: int, limit: int) -> list[Passage]:
        p = passages.c
        own = select(p.id).where(self._on(passages), p.file_id == file_id).order_by(p.id)
        return self._passages(p.id.in_(self._run(own.limit(limit)).scalars().all()))

    def without_vectors(self, after: int, limit: int) -> list[Passage]:
        p, v = passages.c, vectors.c
        has = select(v.passage_id).where(v.shelf_id == p.shelf_id, v.passage_id == p.id).exists()
        lacking = select(p.id).where(self._on(passages), p.id > after, ~has)
        ids = self._run(lacking.order_by(p.id).limit(limit)).scalars().all()
        return self._passages(p.id.in_(ids))

    def vectors_by_hash(self, file_id: int, names: Collection[str]) -> dict[str, bytes]:
        d, v = documents.c, vectors.c
        within = v.passage_id.between(d.first_id, d.first_id + d.passages - 1)
        held = select(v.text_hash, v.vector).join_from(
            documents, vectors, and_(v.shelf_id == d.shelf_id, within)
        )
        chosen = held.where(self._on(documents), d.file_id == file_id, d.name.in_(names))
        return self._pairs(chosen)

    def nearest(self, vector: np.ndarray, limit: int, deadline: float) -> dict[int, float]:
        """Cosines by passage id. Raises TimeoutError past the deadline, a monotonic time."""
        return self._nearest(vector, limit, deadline)

    def cosines(self, vector: np.ndarray, ids: Collection[int]) -> dict[int, float]:
        return self._nearest(vector, len(ids), math.inf, vectors.c.passage_id.in_(ids))

    def count_entities(self, heads: Collection[str], *, subject: bool) -> dict[str, int]:
        """For each name that begins so, how many passages are about it, or mention it."""
        e = entities.c
        held = select(e.name, func.count()).where(
            self._on(entities), e.subject == subject, e.head.in_(heads)
        )
        return self._pairs(held.group_by(e.name))

    def find_entities(self, heads: Mapping[str, str], *, subject: bool) -> list[tuple[str, int]]:
        """Each name (a key of `heads`) with each passage that is about it, or mentions it."""
        e = entities.c
        held = select(e.name, e.passage_id).where(self._on(entities), e.subject == subject)
        named = held.where(e.head.in_(set(heads.values())), e.name.in_(heads))
        return sorted((name, id) for name, id in self._run(named))

    def entities_of(self, passage_id: int) -> list[str]:
        held = select(entities.c.name).where(self._on(entities)).filter_by(passage_id=passage_id)
        return sorted(set(self._run(held).scalars()))

    def _pairs(self, chosen: Executable) -> dict[Any, Any]:
        return {row[0]: row[1] for row in self._run(chosen)}

    @cached_property
    def _pgvector(self) -> str | None:
        is_sqlite = self._connection.dialect.name == "sqlite"
        return None if is_sqlite else pgvector.schema_in_use(self._connection)

    def _nearest(
        self, vector: np.ndarray, limit: int, deadline: float, *which: ColumnElement[bool]
    ) -> dict[int, float]:
        ids = select(vectors.c.passage_id).where(self._on(vectors), *which)
        if self._pgvector:
            return pgvector.nearest(self._connection, self._pgvector, ids, vector, limit, deadline)
        return scan(self._connection, ids.add_columns(vectors.c.vector), vector, limit, deadline)

    def _passages(self, which: ColumnElement[bool]) -> list[Passage]:
        p, d = passages.c, documents.c
        origin = (files.c.domain, files.c.label, p.document, d.line, d.title)
        chosen = (
            select(p.id, p.section_id, *origin, p.heading, p.place, p.text, p.terms)
            .join_from(passages, documents, and_(d.file_id == p.file_id, d.name == p.document))
            .join(files, files.c.id == p.file_id)
            .where(self._on(passages), which)
        )
        return sorted((Passage(*row) for row in self._run(chosen)), key=lambda found: found.id)

    def _on(self, table: Table) -> ColumnElement[bool]:
        return table.c.shelf_id.in_(self._shelves)
