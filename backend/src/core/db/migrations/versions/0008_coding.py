"""Where the coding assistant stands in each project."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    latest_turn = sa.ForeignKey("crewyard_runs.id", ondelete="CASCADE")
    op.create_table(
        "crewyard_coding_projects",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("session_id", sa.Text, primary_key=True),
        sa.Column("run_id", sa.Text, latest_turn, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_index("crewyard_coding_projects_by_run", "crewyard_coding_projects", ["run_id"])
