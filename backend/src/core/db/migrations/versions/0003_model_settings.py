"""Providers may be clouds. Models get settings and an end date, and may leave out their size."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("crewyard_providers", sa.Column("cloud", sa.Text))
    table = "crewyard_models"
    if op.get_bind().dialect.name == "postgresql":
        op.alter_column(table, "context_tokens", nullable=True)
    else:  # SQLite cannot change a column, so a new one takes its values and its name
        op.add_column(table, sa.Column("size", sa.Integer))
        op.execute(f"UPDATE {table} SET size = context_tokens")
        op.execute(f"ALTER TABLE {table} DROP COLUMN context_tokens")
        op.execute(f"ALTER TABLE {table} RENAME COLUMN size TO context_tokens")
    kinds = {"temperature": sa.Double, "seed": sa.Integer}
    for name in ("temperature", "reasoning_effort", "seed", "headers", "extra_body", "retires"):
        op.add_column(table, sa.Column(name, kinds.get(name, sa.Text)))
