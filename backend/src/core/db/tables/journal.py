"""Runs and what they did. Times are seconds since the epoch; JSON is stored as text."""

from sqlalchemy import BigInteger, Column, Double, Index, Integer, Table, Text, text

from . import metadata

configs = Table(
    "crewyard_configs",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

runs = Table(
    "crewyard_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("tenant_id", Text, nullable=False),
    Column("session_id", Text),
    Column("scenario", Text),
    Column("status", Text, nullable=False),
    Column("config_hash", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("result", Text),
    Column("steps", Text),
    Column("error_code", Text),
    Column("error", Text),
    # Each resume raises the epoch, and a write that carries an older one is refused.
    Column("epoch", Integer, nullable=False),
    Column("owner", Text),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Index("crewyard_runs_by_session", "tenant_id", "session_id", "created_at"),
    Index("crewyard_runs_by_scenario", "tenant_id", "scenario", "created_at"),
    Index("crewyard_runs_by_time", "created_at"),
    # SQLite has no workers, so there it stays empty.
    Index(
        "crewyard_runs_unfinished",
        "status",
        "tenant_id",
        postgresql_where=text("status IN ('queued', 'running')"),
        sqlite_where=text("status = 'queued'"),
    ),
)

entries = Table(
    "crewyard_entries",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("request_hash", Text, primary_key=True),
    Column("occurrence", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("step", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("request", Text, nullable=False),
    Column("result", Text),
    Column("started_at", Double, nullable=False),
    Column("seconds", Double),
)

# Totals hold no user text, and outlive a purge of the runs.
spend = Table(
    "crewyard_spend",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("model_calls", BigInteger, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("cached_input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
    Column("cost_usd", Double, nullable=False),
    Column("unknown_cost_calls", BigInteger, nullable=False),
    Column("estimated_tokens", BigInteger, nullable=False),
    Column("estimated_cost_usd", Double, nullable=False),
)
