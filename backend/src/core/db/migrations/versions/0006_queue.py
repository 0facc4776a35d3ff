"""Queued runs, their progress, and workers."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "crewyard_tickets",
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("timeout", sa.Double),
        sa.Column("daily_budget", sa.Text),
        sa.Column("streaming", sa.Boolean, nullable=False),
        sa.Column("deaths", sa.Integer, nullable=False),
        sa.Column("calls_at_death", sa.Integer, nullable=False),
        sa.Column("suspect", sa.Boolean, nullable=False),
        sa.Column("lingers_on", sa.Text),
    )
    op.create_index(
        "crewyard_tickets_by_key",
        "crewyard_tickets",
        ["tenant_id", "queue", "idempotency_key"],
        unique=True,
    )
    op.create_table(
        "crewyard_progress",
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("epoch", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("events", sa.Text, nullable=False),
    )
    op.create_table(
        "crewyard_workers",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("queue", sa.Text, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
    op.create_table(
        "crewyard_commits",
        sa.Column("writer", sa.Text, primary_key=True),
        sa.Column("serial", sa.BigInteger, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
    )
    op.create_index(
        "crewyard_runs_unfinished",
        "crewyard_runs",
        ["status", "tenant_id"],
        postgresql_where=sa.text("status IN ('queued', 'running')"),
        sqlite_where=sa.text("status = 'queued'"),
    )
