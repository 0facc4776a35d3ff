"""Changes to a collection. Each `editing` block is one transaction."""

import contextlib
import json
import time
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Table, bindparam, delete, insert, select, update
from sqlalchemy.dialects import postgresql, sqlite

from ..util.hashing import digest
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

_INSERT_ROWS = 50_000


@dataclass(frozen=True, slots=True)
class NewPassage:
    heading: str
    place: str
    text: str
    terms: Sequence[str]
    starts_section: bool
    entities: Iterable[tuple[bool, str, str]]
    """For each: whether the passage is about it, its head and its name."""
    text_hash: str
    """A hash of the embedded text, so that a vector survives edits elsewhere in its document."""
    table: TablePart | None = None


@dataclass(frozen=True, slots=True)
class NewDocument:
    name: str
    hash: str
    title: str
    line: int | None
    passages: Sequence[NewPassage]


@contextlib.contextmanager
def editing(database: Database, tenant_id: str, name: str) -> Iterator["CollectionEditor"]:
    with database.write(slow=True) as connection:
        key = {"tenant_id": tenant_id, "name": name}
        # The lock on this row also serialises the writers of one collection.
        changed = {"revision": uuid.uuid4().hex}
        editor = CollectionEditor(
            connection, _upsert(connection, collections, key, changed, next_id=1)
        )
        yield editor
    if editor.has_doubled:
        _refresh_statistics(database, (documents, passages, postings, entities, vectors))


class CollectionEditor:
    def __init__(self, connection: Connection, collection: Any) -> None:
        self._connection = connection
        self._execute = connection.execute
        self.collection = collection
        self._sizes: dict[int, tuple[int, int]] = {}
        """For each changed partition, its number of passages before and now."""

    @property
    def has_doubled(self) -> bool:
        """Whether a partition has grown past 256 passages, or 512, and so on."""
        return any(now.bit_length() > max(was.bit_length(), 8) for was, now in self._sizes.values())

    def put_file(self, path: str, label: str, domain: str, hash: str | None = None) -> int:
        key = {"collection_id": self.collection.id, "path_hash": digest(path)}
        values = {"label": label, "domain": domain, "hash": hash, "added_at": time.time()}
        return _upsert(self._connection, files, key, values, path=path).id

    def put_documents(
        self, file_id: int, domain: str, new: Sequence[NewDocument], embedded: Mapping[str, bytes]
    ) -> None:
        """Add the documents, in place of any that have their names. Vectors are by text hash."""
        if not new:
            return
        self.remove_documents(file_id, [document.name for document in new])
        partition = self._partition_id(domain)
        count = sum(len(document.passages) for document in new)
        id = section = self._reserve_ids(count)
        rows: dict[Table, list[tuple[Any, ...]]] = defaultdict(list)
        sections: dict[int, Counter[str]] = defaultdict(Counter)
        for d in new:
            rows[documents].append(
                (file_id, d.name, partition, d.hash, d.title, d.line, id, len(d.passages))
            )
            for p in d.passages:
                section = id if p.starts_section else section
                sections[section].update(p.terms)
                content = (p.heading, p.place, p.text, " ".join(p.terms), _as_json(p.table))
                rows[passages].append((partition, id, section, file_id, d.name, *content))
                rows[entities] += [(partition, *entity, id) for entity in p.entities]
                if p.text_hash in embedded:
                    rows[vectors].append((partition, id, p.text_hash, embedded[p.text_hash]))
                id += 1
        for section, counts in sections.items():
            length = counts.total()
            rows[postings] += [(partition, term, section, n, length) for term, n in counts.items()]
        # In key order, each page of the index is visited once.
        rows[postings].sort(key=lambda row: row[1])
        for table, values in rows.items():
            _insert_rows(self._connection, table, values)
        self._add_to_totals(
            partition, len(sections), count, sum(c.total() for c in sections.values())
        )

    def move_documents(self, file_id: int, lines: dict[str, int | None]) -> None:
        """Record that unchanged documents are now on other lines of their file."""
        if lines:
            named = documents.c.name == bindparam("named")
            moved = update(documents).filter_by(file_id=file_id).where(named)
            self._execute(moved, [{"named": name, "line": line} for name, line in lines.items()])

    def remove_documents(self, file_id: int, names: Sequence[str]) -> int:
        chosen = delete(documents).filter_by(file_id=file_id).where(documents.c.name.in_(names))
        deleted = self._execute(chosen.returning(documents)).all()
        for document in deleted:
            last = document.first_id + document.passages - 1
            self._remove_passages(document.shelf_id, document.first_id, last)
        return len(deleted)

    def remove_file(self, file_id: int) -> None:
        """Forget a file whose documents have been removed, and the model with the last file."""
        present = select(documents.c.name).filter_by(file_id=file_id).exists()
        self._execute(delete(files).filter_by(id=file_id).where(~present))
        others = select(files.c.id).filter_by(collection_id=self.collection.id).exists()
        emptied = update(collections).filter_by(id=self.collection.id).where(~others)
        self._execute(
            emptied.values(embeddings=None, dimensions=None, unrelated=None, related=None)
        )

    def set_model(self, name: str, dimensions: int, unrelated: float, related: float) -> None:
        self._execute(
            update(collections)
            .filter_by(id=self.collection.id)
            .values(embeddings=name, dimensions=dimensions, unrelated=unrelated, related=related)
        )

    def put_vectors(self, new: Mapping[int, tuple[str, bytes]]) -> None:
        """Store a text hash and a vector for each of these passages that still exists."""
        mine = select(partitions.c.id).filter_by(collection_id=self.collection.id)
        there = select(passages.c.shelf_id, passages.c.id).where(
            passages.c.shelf_id.in_(mine), passages.c.id.in_(new)
        )
        for partition, id in self._execute(there).all():
            row = dict(zip(vectors.c.keys(), (partition, id, *new[id]), strict=True))
            _insert_missing(self._connection, vectors, row)

    def _remove_passages(self, partition: int, first: int, last: int) -> None:
        for table in (entities, vectors):
            present = table.c.passage_id.between(first, last)
            self._execute(delete(table).filter_by(shelf_id=partition).where(present))
        chosen = (
            delete(passages).filter_by(shelf_id=partition).where(passages.c.id.between(first, last))
        )
        deleted = self._execute(chosen.returning(passages.c.section_id, passages.c.terms)).all()
        length = 0
        for section, terms in deleted:
            length += len(present := terms.split())
            of_section = delete(postings).filter_by(shelf_id=partition, section_id=section)
            self._execute(of_section.where(postings.c.term.in_(set(present))))
        self._add_to_totals(
            partition, -len({row.section_id for row in deleted}), -len(deleted), -length
        )

    def _partition_id(self, domain: str) -> int:
        key = {"collection_id": self.collection.id, "domain": domain}
        found = self._connection.scalar(select(partitions.c.id).filter_by(**key))
        if found is not None:
            return found
        made = insert(partitions).values(**key, sections=0, passages=0, length=0)
        return self._execute(made.returning(partitions.c.id)).scalar_one()

    def _reserve_ids(self, count: int) -> int:
        next_id = collections.c.next_id
        taken = update(collections).filter_by(id=self.collection.id).values(next_id=next_id + count)
        return self._execute(taken.returning(next_id)).scalar_one() - count

    def _add_to_totals(self, partition: int, sections: int, passages: int, length: int) -> None:
        now = self._execute(
            update(partitions)
            .filter_by(id=partition)
            .values(
                sections=partitions.c.sections + sections,
                passages=partitions.c.passages + passages,
                length=partitions.c.length + length,
            )
            .returning(partitions.c.passages)
        ).scalar_one()
        self._sizes[partition] = (self._sizes.get(partition, (now - passages,))[0], now)


def pack(vector: np.ndarray) -> bytes:
    """A byte for each dimension. Only the direction is kept, which is all that a cosine needs."""
    return np.round(vector * (127 / max(np.abs(vector).max(), 1e-12))).astype(np.int8).tobytes()


def _as_json(part: TablePart | None) -> str | None:
    if part is None:
        return None
    return json.dumps((part.number, part.columns, part.rows), ensure_ascii=False)


def _upsert(
    connection: Connection, table: Table, key: dict[str, Any], values: dict[str, Any], **new: Any
) -> Row:
    """The update comes first, since on PostgreSQL even an insert that is skipped uses up an id."""
    change = update(table).filter_by(**key).values(values).returning(table)
    if row := connection.execute(change).one_or_none():
        return row
    _insert_missing(connection, table, key | values | new)
    return connection.execute(change).one()


def _insert_missing(connection: Connection, table: Table, values: dict[str, Any]) -> None:
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    connection.execute(insert(table).values(values).on_conflict_do_nothing())


def _insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert tuples in column order. They go straight to the driver, as there may be millions."""
    into = f"INSERT INTO {table.name} ({', '.join(table.c.keys())})"
    for start in range(0, len(rows), _INSERT_ROWS):
        part = list(rows[start : start + _INSERT_ROWS])
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"{into} VALUES ({', '.join('?' * len(table.c))})", part)
            continue
        # Not COPY, during which the server would wait for a frozen process for ever.
        kinds = (column.type.compile(connection.dialect).split()[0] for column in table.c)
        arrays = ", ".join(f"%s::{kind}[]" for kind in kinds)
        columns = tuple(map(list, zip(*part, strict=True)))
        connection.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays})", columns)


def _refresh_statistics(database: Database, tables: Sequence[Table]) -> None:
    """PostgreSQL assumes that a partition it has not analysed is empty, and scans all of it for
    each lookup. It analyses by itself only once a tenth of the whole table has changed."""
    if not database.is_sqlite:
        with database.write() as connection:
            names = ", ".join(table.name for table in tables)
            connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {names}")
