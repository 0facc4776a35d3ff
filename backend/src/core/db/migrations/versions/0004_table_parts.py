"""A passage that is part of a table keeps its columns and rows."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("crewyard_passages", sa.Column("table_part", sa.Text))
