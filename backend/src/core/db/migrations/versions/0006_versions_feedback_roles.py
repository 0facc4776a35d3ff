"""Versions of the configuration, feedback on runs, and roles on keys."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("crewyard_runs", sa.Column("version", sa.Integer))
    known = sa.text("version IS NOT NULL")
    partial: dict[str, Any] = {"postgresql_where": known, "sqlite_where": known}
    columns = ["version", "created_at"]
    op.create_index("crewyard_runs_by_version", "crewyard_runs", columns, **partial)
    role = sa.Column("role", sa.Text, nullable=False, server_default="operator")
    op.add_column("crewyard_keys", role)
    op.add_column("crewyard_keys", sa.Column("user_id", sa.Text))
    op.create_table(
        "crewyard_versions",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("files", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("parent", sa.Integer),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "crewyard_rollouts",
        sa.Column("serial", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("percent", sa.Double),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    run = sa.ForeignKey("crewyard_runs.id", ondelete="CASCADE")
    op.create_table(
        "crewyard_feedback",
        sa.Column("run_id", sa.Text, run, primary_key=True),
        sa.Column("score", sa.Double, nullable=False),
        sa.Column("comment", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
    )
