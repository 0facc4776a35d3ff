"""Runs and user agents get a user. Runs get files, and users their preferences."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("crewyard_runs", sa.Column("user_id", sa.Text))
    known = sa.text("user_id IS NOT NULL")
    op.create_index(
        "crewyard_runs_by_user",
        "crewyard_runs",
        ["tenant_id", "user_id", "created_at"],
        postgresql_where=known,
        sqlite_where=known,
    )
    _user_agents()
    op.create_table(
        "crewyard_blobs",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("data", sa.LargeBinary, nullable=False),
    )
    run = sa.ForeignKey("crewyard_runs.id", ondelete="CASCADE")
    op.create_table(
        "crewyard_run_blobs",
        sa.Column("run_id", sa.Text, run, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("tenant_id", sa.Text, nullable=False),
    )
    op.create_index("crewyard_run_blobs_by_hash", "crewyard_run_blobs", ["tenant_id", "hash"])
    op.create_table(
        "crewyard_preferences",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("user_id", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )


def _user_agents() -> None:
    table, key = "crewyard_user_agents", ["name", "tenant_id", "user_id"]
    op.add_column(table, sa.Column("user_id", sa.Text, nullable=False, server_default=""))
    if op.get_bind().dialect.name == "postgresql":
        op.drop_constraint(f"{table}_pkey", table)
        op.create_primary_key(f"{table}_pkey", table, key)
        return
    # SQLite cannot change a key. Its rows are copied as they are, however an operator left them.
    texts = ("agent", "role", "goal", "backstory", "model", "tools")
    op.create_table(
        f"{table}_new",
        sa.Column("name", sa.Text, primary_key=True),
        *(sa.Column(name, sa.Text, primary_key=True, server_default="") for name in key[1:]),
        *(sa.Column(name, sa.Text) for name in texts),
    )
    columns = ", ".join((*key, *texts))
    op.execute(f"INSERT INTO {table}_new ({columns}) SELECT {columns} FROM {table}")
    op.drop_table(table)
    op.rename_table(f"{table}_new", table)
