"""The tables, apart from those of documents. Every name starts with `crewyard_`, so that they can
share a host's database."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

# Text that is compared byte by byte, as SQLite does, and not by the slower rules of a language.
Code = Text().with_variant(Text(collation="C"), "postgresql")

# The catalogs, which operators may edit with SQL. The columns are the YAML's keys. Lists are JSON
# text, and NULL stands for a key's default.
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
    Column("cloud", Text),
)

models = Table(
    "crewyard_models",
    metadata,
    Column("provider", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("position", Integer),
    Column("context_tokens", Integer),
    Column("max_output_tokens", Integer),
    Column("capabilities", Text),
    Column("input_price", Double),
    Column("cached_input_price", Double),
    Column("output_price", Double),
    Column("fallbacks", Text),
    Column("temperature", Double),
    Column("reasoning_effort", Text),
    Column("seed", Integer),
    Column("headers", Text),
    Column("extra_body", Text),
    Column("retires", Text),
)

user_agents = Table(
    "crewyard_user_agents",
    metadata,
    Column("name", Text, primary_key=True),
    # Empty for every tenant, or every user, since a key cannot be NULL.
    Column("tenant_id", Text, primary_key=True, server_default=text("''")),
    Column("user_id", Text, primary_key=True, server_default=text("''")),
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

# Runs and what they did. Times are seconds since the epoch; JSON is stored as text.
configs = Table(
    "crewyard_configs",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("body", Text, nullable=False),
)

NOT_COMPLETED = "status != 'completed'"
_FEW: dict[str, Any] = dict.fromkeys(("postgresql_where", "sqlite_where"), text(NOT_COMPLETED))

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
    Column("user_id", Text),
    Column("version", Integer),
    # Its ids, and the start of its message and response, in lower case.
    Column("search_text", Text),
    Index(
        "crewyard_runs_by_version",
        "version",
        "created_at",
        postgresql_where=text("version IS NOT NULL"),
        sqlite_where=text("version IS NOT NULL"),
    ),
    Index(
        "crewyard_runs_by_user",
        "tenant_id",
        "user_id",
        "created_at",
        postgresql_where=text("user_id IS NOT NULL"),
        sqlite_where=text("user_id IS NOT NULL"),
    ),
    Index("crewyard_runs_by_session", "tenant_id", "session_id", "created_at"),
    Index("crewyard_runs_by_scenario", "tenant_id", "scenario", "created_at"),
    Index("crewyard_runs_by_time", "created_at"),
    # On SQLite it also has `search_text` and the usual filters, so that a search reads no row.
    Index("crewyard_runs_by_tenant", "tenant_id", "created_at"),
    Index("crewyard_runs_by_config", "config_hash"),
    Index("crewyard_runs_by_status", "status", "created_at", **_FEW),
    Index("crewyard_runs_by_tenant_and_status", "tenant_id", "status", "created_at", **_FEW),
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

blobs = Table(
    "crewyard_blobs",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("hash", Text, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

run_blobs = Table(
    "crewyard_run_blobs",
    metadata,
    Column("run_id", Text, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("hash", Text, primary_key=True),
    Column("tenant_id", Text, nullable=False),
    Index("crewyard_run_blobs_by_hash", "tenant_id", "hash"),
)

feedback = Table(
    "crewyard_feedback",
    metadata,
    Column("run_id", Text, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("score", Double, nullable=False),
    Column("comment", Text),
    Column("created_at", Double, nullable=False),
)

titles = Table(
    "crewyard_titles",
    metadata,
    Column("run_id", Text, ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    Column("title", Text, nullable=False),
    Column("search_text", Text, nullable=False),
)

versions = Table(
    "crewyard_versions",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    # JSON: each file's text, by its path in a config folder.
    Column("files", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("author", Text, nullable=False),
    # The version that it was edited from in the studio. NULL for one from a folder.
    Column("parent", Integer),
    Column("created_at", Double, nullable=False),
)

rollouts = Table(
    "crewyard_rollouts",
    metadata,
    Column("serial", Integer, primary_key=True, autoincrement=False),
    Column("version", Integer, nullable=False),
    # NULL for a rollback.
    Column("percent", Double),
    Column("author", Text, nullable=False),
    # JSON: which versions runs get from then on.
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

preferences = Table(
    "crewyard_preferences",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("user_id", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("text", Text, nullable=False),
    Column("created_at", Double, nullable=False),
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

# What workers need beside the runs. The queues themselves are in DBOS's own schema.
# A run that has a row here belongs to the workers for all of its life.
tickets = Table(
    "crewyard_tickets",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("tenant_id", Text, nullable=False),
    Column("queue", Text, nullable=False),
    Column("idempotency_key", Text),
    Column("timeout", Double),
    Column("daily_budget", Text),
    Column("streaming", Boolean, nullable=False),
    # How many workers in a row died running it, and its finished calls at the last death.
    Column("deaths", Integer, nullable=False),
    Column("calls_at_death", Integer, nullable=False),
    Column("suspect", Boolean, nullable=False),
    # The worker on which a tool of its last attempt may still be running.
    Column("lingers_on", Text),
    Index("crewyard_tickets_by_key", "tenant_id", "queue", "idempotency_key", unique=True),
)

# Each row is a batch of events, as a JSON list.
progress = Table(
    "crewyard_progress",
    metadata,
    Column("run_id", Text, primary_key=True),
    Column("epoch", Integer, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("events", Text, nullable=False),
)

workers = Table(
    "crewyard_workers",
    metadata,
    Column("id", Text, primary_key=True),
    Column("queue", Text, nullable=False),
    # By the database's clock, so that the machines' clocks need not agree.
    Column("seen_at", Double, nullable=False),
)

# Each process's last commit. After a lost connection, it tells whether that commit went through.
commits = Table(
    "crewyard_commits",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("serial", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
)

# Thoughts and searches, without the user's words, and when each alert may next be sent,
# or the next purge begin.
audit = Table(
    "crewyard_audit",
    metadata,
    # It begins with the time, so the table needs no index on time.
    Column("id", Code, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("tenant_id", Text, nullable=False),
    Column("trace_id", Text, nullable=False),
    # What the metrics count, taken from the record. NULL where it does not apply.
    Column("latency_ms", Double),
    Column("clarified", Integer, nullable=False),
    Column("hit", Integer),
    Column("timed_out", Integer),
    Column("low_confidence", Integer, nullable=False),
    Column("record", Text, nullable=False),
    Index("crewyard_audit_by_trace", "trace_id"),
)

alerts = Table(
    "crewyard_alerts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("quiet_until", Double, nullable=False),
)

# API keys and browsers' sign-ins. Only hashes of the secrets are stored.
# A revoked key keeps its row: a server that has ever had a key always requires one.
keys = Table(
    "crewyard_keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("tenant_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
    Column("role", Text, nullable=False, server_default="operator"),
    Column("user_id", Text),
)

sign_ins = Table(
    "crewyard_sign_ins",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("key_id", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

# The search agent's policy versions, and the accounts that it has found.
policies = Table(
    "crewyard_search_policies",
    metadata,
    Column("version", Integer, primary_key=True),
    # Empty for a version that holds for every tenant.
    Column("tenant_id", Text, nullable=False),
    # JSON: only the keys that it sets.
    Column("settings", Text, nullable=False),
    Column("note", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

accounts = Table(
    "crewyard_search_accounts",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("account", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("searches", Integer, nullable=False),
    Column("articles", Integer, nullable=False),
    # The sum over those articles.
    Column("relevance", Double, nullable=False),
    Column("first_seen", Text, nullable=False),
    Column("last_seen", Text, nullable=False),
)

# The articles that have been counted, as hashes. A repeat has the same link or title.
finds = Table(
    "crewyard_search_finds",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("account", Text, primary_key=True),
    Column("link", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Index("crewyard_search_finds_by_title", "tenant_id", "account", "title", unique=True),
)

# Hashes of the links and titles that a tenant's shortlists have had.
shown = Table(
    "crewyard_search_shown",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("mark", Text, primary_key=True),
)

choices = Table(
    "crewyard_search_choices",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("mark", Text, primary_key=True),
    Column("choice", Text, nullable=False),
    Column("subject", Text, nullable=False),
)

feeds = Table(
    "crewyard_search_feeds",
    metadata,
    Column("feed", Text, primary_key=True),
    # JSON: the entries that it has now, and the headers that ask whether it has changed.
    Column("state", Text, nullable=False),
)

feed_entries = Table(
    "crewyard_search_entries",
    metadata,
    Column("feed", Text, primary_key=True),
    Column("entry", Text, primary_key=True),
    Column("seen_at", Double, nullable=False),
    Column("published", Text),
    Column("preview", Text, nullable=False),
    Column("hit", Text, nullable=False),
)

# The coding assistant's state in each project.
projects = Table(
    "crewyard_coding_projects",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("session_id", Text, primary_key=True),
    # The latest turn, which alone may write the state. The state holds users' text, so it is
    # purged with that turn.
    Column("run_id", Text, ForeignKey(runs.c.id, ondelete="CASCADE"), nullable=False),
    Column("state", Text, nullable=False),
    Index("crewyard_coding_projects_by_run", "run_id"),
)
