"""Audit records, and the alerts' cool-downs."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Code = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "crewyard_audit",
        sa.Column("id", Code, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("trace_id", sa.Text, nullable=False),
        sa.Column("latency_ms", sa.Double),
        sa.Column("clarified", sa.Integer, nullable=False),
        sa.Column("hit", sa.Integer),
        sa.Column("timed_out", sa.Integer),
        sa.Column("low_confidence", sa.Integer, nullable=False),
        sa.Column("record", sa.Text, nullable=False),
    )
    op.create_index("crewyard_audit_by_trace", "crewyard_audit", ["trace_id"])
    op.create_table(
        "crewyard_alerts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("quiet_until", sa.Double, nullable=False),
    )
