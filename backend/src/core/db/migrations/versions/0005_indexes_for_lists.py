"""Indexes that keep lists and purges fast, however many runs there are."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    table, not_completed = "crewyard_runs", sa.text("status != 'completed'")
    partial: dict[str, Any] = {"postgresql_where": not_completed, "sqlite_where": not_completed}
    op.create_index(f"{table}_by_tenant", table, ["tenant_id", "created_at"])
    op.create_index(f"{table}_by_config", table, ["config_hash"])
    op.create_index(f"{table}_by_status", table, ["status", "created_at"], **partial)
    columns = ["tenant_id", "status", "created_at"]
    op.create_index(f"{table}_by_tenant_and_status", table, columns, **partial)
    op.drop_index(f"{table}_unfinished", table)
