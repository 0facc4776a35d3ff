"""The tables of documents and their indexes."""

from dataclasses import dataclass

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
)

from .tables import Code, metadata

# A partition (`shelf` in the stored names) is one data domain of one
# tenant's collection. Every passage, posting, entity and vector is keyed by its partition first, so
# a query must name the partitions that it may read.
collections = Table(
    "crewyard_collections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("tenant_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    # A new random value at every write: what was cached under another one is out of date.
    Column("revision", Text, nullable=False),
    Column("next_id", BigInteger, nullable=False),
    Column("embeddings", Text),
    Column("dimensions", Integer),
    # The model's usual cosine for a question and an unrelated text, and for one and its answer.
    Column("unrelated", Double),
    Column("related", Double),
    Index("crewyard_collections_by_name", "tenant_id", "name", unique=True),
)

partitions = Table(
    "crewyard_shelves",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("collection_id", Integer, nullable=False),
    Column("domain", Text, nullable=False),
    Column("sections", BigInteger, nullable=False),
    Column("passages", BigInteger, nullable=False),
    Column("length", BigInteger, nullable=False),
    Index("crewyard_shelves_by_domain", "collection_id", "domain", unique=True),
)

files = Table(
    "crewyard_files",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("collection_id", Integer, nullable=False),
    Column("path", Text, nullable=False),
    # A path can be longer than PostgreSQL lets a key be.
    Column("path_hash", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("domain", Text, nullable=False),
    # Set last, once every document of the file is in.
    Column("hash", Text),
    Column("added_at", Double),
    Index("crewyard_files_by_path", "collection_id", "path_hash", unique=True),
)

documents = Table(
    "crewyard_documents",
    metadata,
    Column("file_id", Integer, primary_key=True),
    # A JSONL record's `_id`; empty where the file is one document.
    Column("name", Text, primary_key=True),
    Column("shelf_id", Integer, nullable=False),
    Column("hash", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("line", Integer),
    # Its passages have consecutive ids.
    Column("first_id", BigInteger, nullable=False),
    Column("passages", Integer, nullable=False),
)

passages = Table(
    "crewyard_passages",
    metadata,
    Column("shelf_id", Integer, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    # Neighbours under one heading form a section, which has the id of the first of them.
    Column("section_id", BigInteger, nullable=False),
    Column("file_id", Integer, nullable=False),
    Column("document", Text, nullable=False),
    Column("heading", Text, nullable=False),
    Column("place", Text, nullable=False),
    Column("text", Text, nullable=False),
    # As indexed, so that removal is exact even after the stemmer has changed.
    Column("terms", Text, nullable=False),
    # For rows of a table, JSON: the table's number, its columns and these rows.
    Column("table_part", Text),
    Index("crewyard_passages_by_section", "shelf_id", "section_id"),
)

postings = Table(
    "crewyard_postings",
    metadata,
    Column("shelf_id", Integer, primary_key=True),
    Column("term", Code, primary_key=True),
    Column("section_id", BigInteger, primary_key=True),
    Column("frequency", Integer, nullable=False),
    Column("length", Integer, nullable=False),
    sqlite_with_rowid=False,
)

entities = Table(
    "crewyard_entities",
    metadata,
    Column("shelf_id", Integer, primary_key=True),
    # Whether the passage is about the entity, or only mentions it.
    Column("subject", Boolean, primary_key=True),
    # The name's first two words.
    Column("head", Code, primary_key=True),
    Column("name", Code, primary_key=True),
    Column("passage_id", BigInteger, primary_key=True),
    Index("crewyard_entities_by_passage", "shelf_id", "passage_id"),
    sqlite_with_rowid=False,
)

# On PostgreSQL, `db.pgvector` adds a column.
vectors = Table(
    "crewyard_vectors",
    metadata,
    Column("shelf_id", Integer, primary_key=True),
    Column("passage_id", BigInteger, primary_key=True),
    Column("text_hash", Text, nullable=False),
    Column("vector", LargeBinary, nullable=False),
)


@dataclass(frozen=True, slots=True)
class TablePart:
    """The rows of a table that one passage holds."""

    number: int
    """Which table of its document, from 1. A table that runs over pages is one table."""
    columns: tuple[str, ...]
    """Their names, which are empty where there is no header."""
    rows: tuple[tuple[str, ...], ...]
    """Each is as long as `columns`."""
