"""Documents and their indexes."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Code = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "crewyard_collections",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("revision", sa.Text, nullable=False),
        sa.Column("next_id", sa.BigInteger, nullable=False),
        sa.Column("embeddings", sa.Text),
        sa.Column("dimensions", sa.Integer),
        sa.Column("unrelated", sa.Double),
        sa.Column("related", sa.Double),
        sa.Index("crewyard_collections_by_name", "tenant_id", "name", unique=True),
    )
    op.create_table(
        "crewyard_shelves",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("collection_id", sa.Integer, nullable=False),
        sa.Column("domain", sa.Text, nullable=False),
        sa.Column("sections", sa.BigInteger, nullable=False),
        sa.Column("passages", sa.BigInteger, nullable=False),
        sa.Column("length", sa.BigInteger, nullable=False),
        sa.Index("crewyard_shelves_by_domain", "collection_id", "domain", unique=True),
    )
    op.create_table(
        "crewyard_files",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("collection_id", sa.Integer, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("path_hash", sa.Text, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("domain", sa.Text, nullable=False),
        sa.Column("hash", sa.Text),
        sa.Index("crewyard_files_by_path", "collection_id", "path_hash", unique=True),
    )
    op.create_table(
        "crewyard_documents",
        sa.Column("file_id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("shelf_id", sa.Integer, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("line", sa.Integer),
        sa.Column("first_id", sa.BigInteger, nullable=False),
        sa.Column("passages", sa.Integer, nullable=False),
    )
    op.create_table(
        "crewyard_passages",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("section_id", sa.BigInteger, nullable=False),
        sa.Column("file_id", sa.Integer, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("heading", sa.Text, nullable=False),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
        sa.Index("crewyard_passages_by_section", "shelf_id", "section_id"),
    )
    op.create_table(
        "crewyard_postings",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("term", Code, primary_key=True),
        sa.Column("section_id", sa.BigInteger, primary_key=True),
        sa.Column("frequency", sa.Integer, nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    if op.get_bind().dialect.name == "postgresql":
        # A term's rows lie all over the table, and together only in the index.
        op.execute(
            "ALTER TABLE crewyard_postings DROP CONSTRAINT crewyard_postings_pkey,"
            " ADD PRIMARY KEY (shelf_id, term, section_id) INCLUDE (frequency, length)"
        )
    op.create_table(
        "crewyard_entities",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("subject", sa.Boolean, primary_key=True),
        sa.Column("head", Code, primary_key=True),
        sa.Column("name", Code, primary_key=True),
        sa.Column("passage_id", sa.BigInteger, primary_key=True),
        sa.Index("crewyard_entities_by_passage", "shelf_id", "passage_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "crewyard_vectors",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("passage_id", sa.BigInteger, primary_key=True),
        sa.Column("text_hash", sa.Text, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )
