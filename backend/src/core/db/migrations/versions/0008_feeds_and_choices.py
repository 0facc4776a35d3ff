"""The entries that feeds have given, what a tenant has been shown, and its editors' choices."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "crewyard_search_feeds",
        sa.Column("feed", sa.Text, primary_key=True),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_table(
        "crewyard_search_entries",
        sa.Column("feed", sa.Text, primary_key=True),
        sa.Column("entry", sa.Text, primary_key=True),
        sa.Column("seen_at", sa.Double, nullable=False),
        sa.Column("published", sa.Text),
        sa.Column("preview", sa.Text, nullable=False),
        sa.Column("hit", sa.Text, nullable=False),
    )
    op.create_table(
        "crewyard_search_shown",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("mark", sa.Text, primary_key=True),
    )
    op.execute(
        "INSERT INTO crewyard_search_shown SELECT tenant_id, link FROM crewyard_search_finds"
        " UNION SELECT tenant_id, title FROM crewyard_search_finds"
    )
    op.create_table(
        "crewyard_search_choices",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("mark", sa.Text, primary_key=True),
        sa.Column("choice", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
    )
