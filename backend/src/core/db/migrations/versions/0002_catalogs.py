"""Providers, models and user agents, and what they were seeded with."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "crewyard_providers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer),
        sa.Column("protocol", sa.Text),
        sa.Column("base_url", sa.Text),
        sa.Column("base_url_env", sa.Text),
        sa.Column("api_key_env", sa.Text),
        sa.Column("api_key_required", sa.Boolean),
        sa.Column("default_model", sa.Text),
        sa.Column("max_concurrency", sa.Integer),
        sa.Column("capabilities", sa.Text),
        sa.Column("quirks", sa.Text),
    )
    op.create_table(
        "crewyard_models",
        sa.Column("provider", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("position", sa.Integer),
        sa.Column("context_tokens", sa.Integer, nullable=False),
        sa.Column("max_output_tokens", sa.Integer),
        sa.Column("capabilities", sa.Text),
        sa.Column("input_price", sa.Double),
        sa.Column("cached_input_price", sa.Double),
        sa.Column("output_price", sa.Double),
        sa.Column("fallbacks", sa.Text),
    )
    op.create_table(
        "crewyard_user_agents",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("tenant_id", sa.Text, primary_key=True, server_default=""),
        sa.Column("agent", sa.Text),
        sa.Column("role", sa.Text),
        sa.Column("goal", sa.Text),
        sa.Column("backstory", sa.Text),
        sa.Column("model", sa.Text),
        sa.Column("tools", sa.Text),
    )
    op.create_table(
        "crewyard_seeds",
        sa.Column("table_name", sa.Text, primary_key=True),
        sa.Column("file", sa.Text),
        sa.Column("file_hash", sa.Text, nullable=False),
        sa.Column("entries", sa.Text, nullable=False),
    )
