"""Read a collection. A `CollectionReader` sees only the data domains that it was opened on."""

import contextlib
import json
import math
import time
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
from .knowledge_tables import (
    TablePart,
    collections,
    documents,
    entities,
    files,
    partitions,
    passages,
    postings,
    vectors,
)

_SCAN_ROWS = 2048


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
    table: TablePart | None = None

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
        _hold_snapshot(connection)
        yield CollectionReader(connection, tenant_id, name, domains)


class CollectionReader:
    def __init__(
        self, connection: Connection, tenant_id: str, name: str, domains: Collection[str] | None
    ) -> None:
        self._connection = connection
        self._execute = connection.execute
        named = select(collections).filter_by(tenant_id=tenant_id, name=name)
        self.collection: Row | None = self._execute(named).one_or_none()
        self._id = self.collection.id if self.collection else None
        allowed = select(partitions).filter_by(collection_id=self._id)
        if domains is not None:
            allowed = allowed.where(partitions.c.domain.in_(domains))
        found = self._execute(allowed).all()
        self._partitions = [partition.id for partition in found]
        self.section_count: int = sum(partition.sections for partition in found)
        self.passage_count: int = sum(partition.passages for partition in found)
        self.length: int = sum(partition.length for partition in found)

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
        return sorted(
            self._execute(mine.group_by(files.c.id)), key=lambda file: (file.label, file.id)
        )

    def documents(self, *, file_id: int | None = None, name: str | None = None) -> Sequence[Row]:
        query = select(documents).join(files, documents.c.file_id == files.c.id)
        query = query.where(files.c.collection_id == self._id, self._in_partitions(documents))
        if file_id is not None:
            query = query.where(files.c.id == file_id)
        if name is not None:
            query = query.where(documents.c.name == name)
        return self._execute(query).all()

    def frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """How many sections hold each term. Terms that none holds are left out."""
        query = select(postings.c.term, func.count()).where(
            self._in_partitions(postings), postings.c.term.in_(terms)
        )
        return self._pairs(query.group_by(postings.c.term))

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
        query = select(p.section_id).where(self._in_partitions(postings), p.term.in_(weights))
        best = query.group_by(p.section_id).order_by(score.desc(), p.section_id).limit(limit)
        return list(self._execute(best).scalars())

    def sections(self, passage_ids: Collection[int]) -> list[Passage]:
        """These passages, and all that share a section with one of them."""
        section_ids = select(passages.c.section_id).where(
            self._in_partitions(passages), passages.c.id.in_(passage_ids)
        )
        return self._passages(passages.c.section_id.in_(self._execute(section_ids).scalars().all()))

    def passages_after(
        self, file_id: int, record: str | None, after: int, limit: int
    ) -> list[Passage]:
        """In their order in the file, or in one of its records."""
        p = passages.c
        own = select(p.id).where(self._in_partitions(passages), p.file_id == file_id, p.id > after)
        own = own if record is None else own.where(p.document == record)
        ids = self._execute(own.order_by(p.id).limit(limit)).scalars().all()
        return self._passages(p.id.in_(ids))

    def containing(self, pattern: str, limit: int) -> list[Passage]:
        """By a scan with SQL's LIKE, in any case."""
        p = passages.c
        holding = select(p.id).where(self._in_partitions(passages), p.text.ilike(pattern))
        return self._passages(p.id.in_(self._execute(holding.limit(limit)).scalars().all()))

    def without_vectors(self, after: int, limit: int) -> list[Passage]:
        p, v = passages.c, vectors.c
        has = select(v.passage_id).where(v.shelf_id == p.shelf_id, v.passage_id == p.id).exists()
        lacking = select(p.id).where(self._in_partitions(passages), p.id > after, ~has)
        ids = self._execute(lacking.order_by(p.id).limit(limit)).scalars().all()
        return self._passages(p.id.in_(ids))

    def vectors_by_hash(self, file_id: int, names: Collection[str]) -> dict[str, bytes]:
        d, v = documents.c, vectors.c
        within = v.passage_id.between(d.first_id, d.first_id + d.passages - 1)
        query = select(v.text_hash, v.vector).join_from(
            documents, vectors, and_(v.shelf_id == d.shelf_id, within)
        )
        query = query.where(self._in_partitions(documents), d.file_id == file_id, d.name.in_(names))
        return self._pairs(query)

    def nearest(self, vector: np.ndarray, limit: int, deadline: float) -> dict[int, float]:
        """Cosines by passage id. Raises TimeoutError past the deadline, a monotonic time."""
        return self._nearest(vector, limit, deadline)

    def cosines(self, vector: np.ndarray, ids: Collection[int]) -> dict[int, float]:
        return self._nearest(vector, len(ids), math.inf, vectors.c.passage_id.in_(ids))

    def count_entities(self, heads: Collection[str], *, subject: bool) -> dict[str, int]:
        """For each name with one of these heads, how many passages are about it, or mention it."""
        e = entities.c
        query = select(e.name, func.count()).where(
            self._in_partitions(entities), e.subject == subject, e.head.in_(heads)
        )
        return self._pairs(query.group_by(e.name))

    def find_entities(self, heads: Mapping[str, str], *, subject: bool) -> list[tuple[str, int]]:
        """Each name (a key of `heads`) with each passage that is about it, or mentions it."""
        e = entities.c
        query = select(e.name, e.passage_id).where(
            self._in_partitions(entities), e.subject == subject
        )
        named = query.where(e.head.in_(set(heads.values())), e.name.in_(heads))
        return sorted((name, id) for name, id in self._execute(named))

    def entities_of(self, passage_id: int) -> list[str]:
        query = (
            select(entities.c.name)
            .where(self._in_partitions(entities))
            .filter_by(passage_id=passage_id)
        )
        return sorted(set(self._execute(query).scalars()))

    def _pairs(self, query: Executable) -> dict[Any, Any]:
        return {row[0]: row[1] for row in self._execute(query)}

    @cached_property
    def _pgvector(self) -> str | None:
        is_sqlite = self._connection.dialect.name == "sqlite"
        return None if is_sqlite else pgvector.schema_in_use(self._connection)

    def _nearest(
        self, vector: np.ndarray, limit: int, deadline: float, *which: ColumnElement[bool]
    ) -> dict[int, float]:
        ids = select(vectors.c.passage_id).where(self._in_partitions(vectors), *which)
        if self._pgvector:
            return pgvector.nearest(self._connection, self._pgvector, ids, vector, limit, deadline)
        return _scan(self._connection, ids.add_columns(vectors.c.vector), vector, limit, deadline)

    def _passages(self, which: ColumnElement[bool]) -> list[Passage]:
        p, d = passages.c, documents.c
        origin = (files.c.domain, files.c.label, p.document, d.line, d.title)
        query = (
            select(p.id, p.section_id, *origin, p.heading, p.place, p.text, p.terms, p.table_part)
            .join_from(passages, documents, and_(d.file_id == p.file_id, d.name == p.document))
            .join(files, files.c.id == p.file_id)
            .where(self._in_partitions(passages), which)
        )
        found = (Passage(*row[:-1], table=_table(row.table_part)) for row in self._execute(query))
        return sorted(found, key=lambda passage: passage.id)

    def _in_partitions(self, table: Table) -> ColumnElement[bool]:
        return table.c.shelf_id.in_(self._partitions)


def _table(stored: str | None) -> TablePart | None:
    if stored is None:
        return None
    number, columns, rows = json.loads(stored)
    return TablePart(number, tuple(columns), tuple(map(tuple, rows)))


def _hold_snapshot(connection: Connection) -> None:
    """Read from one snapshot, so that a search never sees half of an edit."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.execution_options(isolation_level="REPEATABLE READ")


def _scan(
    connection: Connection, rows: Executable, vector: np.ndarray, limit: int, deadline: float
) -> dict[int, float]:
    """The cosines of the closest of `rows` (an id and a packed vector), by an exact scan."""
    ids, cosines = np.empty(0, np.int64), np.empty(0, np.float32)
    with connection.execute(rows) as result:
        for part in result.partitions(_SCAN_ROWS):
            if time.monotonic() > deadline:
                raise TimeoutError
            matrix = np.frombuffer(b"".join([row[1] for row in part]), np.int8)
            matrix = matrix.reshape(len(part), -1).astype(np.float32)
            # Unlike `@`, einsum starts no threads and gives a row the same sum wherever it is.
            lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(1)
            cosines = np.append(cosines, np.einsum("ij,j->i", matrix, vector) / lengths)
            ids = np.append(ids, [row[0] for row in part])
            best = np.lexsort((ids, -cosines))[:limit]
            ids, cosines = ids[best], cosines[best]
    return dict(zip(ids.tolist(), cosines.tolist(), strict=True))
