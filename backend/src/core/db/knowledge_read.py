"""Questions to a collection. A `Reader` sees only the shelves that it was opened on."""

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, case, func, select

from .database import Database
from .knowledge_dialect import hold_snapshot
from .tables.knowledge import collections, documents, files, passages, postings, shelves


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


@contextlib.contextmanager
def reading(
    database: Database, tenant_id: str, name: str, domains: Collection[str] | None = None
) -> Iterator["Reader"]:
    with database.read() as connection:
        hold_snapshot(connection)
        yield Reader(connection, tenant_id, name, domains)


class Reader:
    def __init__(
        self, connection: Connection, tenant_id: str, name: str, domains: Collection[str] | None
    ) -> None:
        self._run = connection.execute
        named = select(collections).filter_by(tenant_id=tenant_id, name=name)
        self.collection: Row[Any] | None = self._run(named).one_or_none()
        self._id = self.collection.id if self.collection else None
        allowed = select(shelves).filter_by(collection_id=self._id)
        if domains is not None:
            allowed = allowed.where(shelves.c.domain.in_(domains))
        found = self._run(allowed).all()
        self._shelves = [shelf.id for shelf in found]
        self.section_count: int = sum(shelf.sections for shelf in found)
        self.passage_count: int = sum(shelf.passages for shelf in found)
        self.length: int = sum(shelf.length for shelf in found)

    def files(self) -> Sequence[Row[Any]]:
        """Each file of the collection, with its numbers of `documents` and `passages`."""
        counts = (
            func.count(documents.c.name).label("documents"),
            func.coalesce(func.sum(documents.c.passages), 0).label("passages"),
        )
        joined = select(files, *counts).outerjoin(documents, documents.c.file_id == files.c.id)
        mine = joined.where(files.c.collection_id == self._id)
        return self._run(mine.group_by(files.c.id).order_by(files.c.label)).all()

    def documents(
        self, *, file_id: int | None = None, name: str | None = None
    ) -> Sequence[Row[Any]]:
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
        return dict(self._run(held.group_by(postings.c.term)).tuples().all())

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

    def passages(self, ids: Collection[int]) -> list[Passage]:
        return self._passages(passages.c.id.in_(ids))

    def sections(self, ids: Collection[int]) -> list[Passage]:
        return self._passages(passages.c.section_id.in_(ids))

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
