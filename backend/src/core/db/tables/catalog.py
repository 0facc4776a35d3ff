"""The catalogs, which operators may edit with SQL.

The columns are the YAML's keys. Lists are JSON text, and NULL stands for a key's default.
"""

from sqlalchemy import Boolean, Column, Double, Integer, Table, Text, text

from . import metadata

providers = Table(
    "crewyard_providers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("position", Integer),
    Column("protocol", Text),
    Column("base_url", Text),
    Column("base_url_env", Text),
    Column("api_key_env", Text),
    Column("api_key_required", Boolean),
    Column("default_model", Text),
    Column("max_concurrency", Integer),
    Column("capabilities", Text),
    Column("quirks", Text),
)

models = Table(
    "crewyard_models",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", Integer),
    Column("context_tokens", Integer, nullable=False),
    Column("max_output_tokens", Integer),
    Column("capabilities", Text),
    Column("input_price", Double),
    Column("cached_input_price", Double),
    Column("output_price", Double),
    Column("fallbacks", Text),
)

user_agents = Table(
    "crewyard_user_agents",
    metadata,
    Column("name", Text, primary_key=True),
    # Empty for every tenant, since a key cannot be NULL.
    Column("tenant_id", Text, primary_key=True, server_default=text("''")),
    Column("agent", Text),
    Column("role", Text),
    Column("goal", Text),
    Column("backstory", Text),
    Column("model", Text),
    Column("tools", Text),
)

# What each table was last seeded with: the base of the three-way merge.
seeds = Table(
    "crewyard_seeds",
    metadata,
    Column("table_name", Text, primary_key=True),
    # The user's file, or NULL for the packaged one.
    Column("file", Text),
    Column("file_hash", Text, nullable=False),
    Column("entries", Text, nullable=False),
)
