"""Changes to a collection. Each `editing` block is one transaction."""

import contextlib
import uuid
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, Table, bindparam, delete, insert, select, update

from ..util.hashing import digest
from .database import Database
from .knowledge_dialect import insert_missing, insert_rows, refresh_statistics
from .tables import collections, documents, entities, files, passages, postings, shelves, vectors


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
    """Of what is embedded, so that a vector outlives an edit elsewhere in its document."""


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
        # This row's lock also puts the writers of one collection in a queue.
        changed = {"revision": uuid.uuid4().hex}
        editor = CollectionEditor(
            connection, _put(connection, collections, key, changed, next_id=1)
        )
        yield editor
    if editor.has_doubled:
        refresh_statistics(database, (documents, passages, postings, entities, vectors))


def _put(
    connection: Connection, table: Table, key: dict[str, Any], values: dict[str, Any], **new: Any
) -> Row:
    """The update comes first, since on PostgreSQL even an insert that is skipped uses up an id."""
    change = update(table).filter_by(**key).values(values).returning(table)
    if row := connection.execute(change).one_or_none():
        return row
    insert_missing(connection, table, key | values | new)
    return connection.execute(change).one()


class CollectionEditor:
    def __init__(self, connection: Connection, collection: Any) -> None:
        self._connection = connection
        self._run = connection.execute
        self.collection = collection
        self._sizes: dict[int, tuple[int, int]] = {}
        """For each shelf that has changed, its passages before and now."""

    @property
    def has_doubled(self) -> bool:
        """Whether a shelf has grown past 256 passages, or 512, and so on."""
        return any(now.bit_length() > max(was.bit_length(), 8) for was, now in self._sizes.values())

    def put_file(self, path: str, label: str, domain: str, hash: str | None = None) -> int:
        key = {"collection_id": self.collection.id, "path_hash": digest(path)}
        values = {"label": label, "domain": domain, "hash": hash}
        return _put(self._connection, files, key, values, path=path).id

    def put_documents(
        self, file_id: int, domain: str, new: Sequence[NewDocument], embedded: Mapping[str, bytes]
    ) -> None:
        """Add the documents, in place of any that have their names. Vectors go by text hash."""
        if not new:
            return
        self.remove_documents(file_id, [document.name for document in new])
        shelf = self._shelf(domain)
        count = sum(len(document.passages) for document in new)
        id = section = self._take_ids(count)
        rows: dict[Table, list[tuple[Any, ...]]] = defaultdict(list)
        sections: dict[int, Counter[str]] = defaultdict(Counter)
        for d in new:
            rows[documents].append(
                (file_id, d.name, shelf, d.hash, d.title, d.line, id, len(d.passages))
            )
            for p in d.passages:
                section = id if p.starts_section else section
                sections[section].update(p.terms)
                terms = " ".join(p.terms)
                rows[passages].append(
                    (shelf, id, section, file_id, d.name, p.heading, p.place, p.text, terms)
                )
                rows[entities] += [(shelf, *entity, id) for entity in p.entities]
                if p.text_hash in embedded:
                    rows[vectors].append((shelf, id, p.text_hash, embedded[p.text_hash]))
                id += 1
        for section, counts in sections.items():
            length = counts.total()
            rows[postings] += [(shelf, term, section, n, length) for term, n in counts.items()]
        # In key order, each page of the index is visited once.
        rows[postings].sort(key=lambda row: row[1])
        for table, values in rows.items():
            insert_rows(self._connection, table, values)
        self._count(shelf, len(sections), count, sum(c.total() for c in sections.values()))

    def move_documents(self, file_id: int, lines: dict[str, int | None]) -> None:
        """Record that unchanged documents are now on other lines of their file."""
        if lines:
            named = documents.c.name == bindparam("named")
            moved = update(documents).filter_by(file_id=file_id).where(named)
            self._run(moved, [{"named": name, "line": line} for name, line in lines.items()])

    def remove_documents(self, file_id: int, names: Sequence[str]) -> int:
        chosen = delete(documents).filter_by(file_id=file_id).where(documents.c.name.in_(names))
        gone = self._run(chosen.returning(documents)).all()
        for document in gone:
            last = document.first_id + document.passages - 1
            self._remove_passages(document.shelf_id, document.first_id, last)
        return len(gone)

    def remove_file(self, file_id: int) -> None:
        """Forget a file whose documents have been removed, and the model with the last file."""
        held = select(documents.c.name).filter_by(file_id=file_id).exists()
        self._run(delete(files).filter_by(id=file_id).where(~held))
        others = select(files.c.id).filter_by(collection_id=self.collection.id).exists()
        emptied = update(collections).filter_by(id=self.collection.id).where(~others)
        self._run(emptied.values(embeddings=None, dimensions=None, unrelated=None, related=None))

    def set_model(self, name: str, dimensions: int, unrelated: float, related: float) -> None:
        self._run(
            update(collections)
            .filter_by(id=self.collection.id)
            .values(embeddings=name, dimensions=dimensions, unrelated=unrelated, related=related)
        )

    def put_vectors(self, new: Mapping[int, tuple[str, bytes]]) -> None:
        """A text hash and a vector for each of these passages that is still there."""
        mine = select(shelves.c.id).filter_by(collection_id=self.collection.id)
        there = select(passages.c.shelf_id, passages.c.id).where(
            passages.c.shelf_id.in_(mine), passages.c.id.in_(new)
        )
        for shelf, id in self._run(there).all():
            row = dict(zip(vectors.c.keys(), (shelf, id, *new[id]), strict=True))
            insert_missing(self._connection, vectors, row)

    def _remove_passages(self, shelf: int, first: int, last: int) -> None:
        for table in (entities, vectors):
            held = table.c.passage_id.between(first, last)
            self._run(delete(table).filter_by(shelf_id=shelf).where(held))
        chosen = (
            delete(passages).filter_by(shelf_id=shelf).where(passages.c.id.between(first, last))
        )
        gone = self._run(chosen.returning(passages.c.section_id, passages.c.terms)).all()
        length = 0
        for section, terms in gone:
            length += len(held := terms.split())
            theirs = delete(postings).filter_by(shelf_id=shelf, section_id=section)
            self._run(theirs.where(postings.c.term.in_(set(held))))
        self._count(shelf, -len({row.section_id for row in gone}), -len(gone), -length)

    def _shelf(self, domain: str) -> int:
        key = {"collection_id": self.collection.id, "domain": domain}
        found = self._connection.scalar(select(shelves.c.id).filter_by(**key))
        if found is not None:
            return found
        made = insert(shelves).values(**key, sections=0, passages=0, length=0)
        return self._run(made.returning(shelves.c.id)).scalar_one()

    def _take_ids(self, count: int) -> int:
        next_id = collections.c.next_id
        taken = update(collections).filter_by(id=self.collection.id).values(next_id=next_id + count)
        return self._run(taken.returning(next_id)).scalar_one() - count

    def _count(self, shelf: int, sections: int, passages: int, length: int) -> None:
        now = self._run(
            update(shelves)
            .filter_by(id=shelf)
            .values(
                sections=shelves.c.sections + sections,
                passages=shelves.c.passages + passages,
                length=shelves.c.length + length,
            )
            .returning(shelves.c.passages)
        ).scalar_one()
        self._sizes[shelf] = (self._sizes.get(shelf, (now - passages,))[0], now)
