"""The schema of the first release."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Code = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    _journal()
    _catalogs()
    _knowledge()
    _audit()
    _keys()
    _queue()
    _search()
    _coding()


def _journal() -> None:
    op.create_table(
        "crewyard_configs",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
    )
    op.create_table(
        "crewyard_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("session_id", sa.Text),
        sa.Column("scenario", sa.Text),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("config_hash", sa.Text, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("result", sa.Text),
        sa.Column("steps", sa.Text),
        sa.Column("error_code", sa.Text),
        sa.Column("error", sa.Text),
        sa.Column("epoch", sa.Integer, nullable=False),
        sa.Column("owner", sa.Text),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Index("crewyard_runs_by_session", "tenant_id", "session_id", "created_at"),
        sa.Index("crewyard_runs_by_scenario", "tenant_id", "scenario", "created_at"),
        sa.Index("crewyard_runs_by_time", "created_at"),
    )
    op.create_table(
        "crewyard_entries",
        sa.Column("run_id", sa.Text, primary_key=True),
        sa.Column("request_hash", sa.Text, primary_key=True),
        sa.Column("occurrence", sa.Integer, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("step", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("request", sa.Text, nullable=False),
        sa.Column("result", sa.Text),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("seconds", sa.Double),
    )
    op.create_table(
        "crewyard_spend",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("day", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("model_calls", sa.BigInteger, nullable=False),
        sa.Column("input_tokens", sa.BigInteger, nullable=False),
        sa.Column("cached_input_tokens", sa.BigInteger, nullable=False),
        sa.Column("output_tokens", sa.BigInteger, nullable=False),
        sa.Column("cost_usd", sa.Double, nullable=False),
        sa.Column("unknown_cost_calls", sa.BigInteger, nullable=False),
        sa.Column("estimated_tokens", sa.BigInteger, nullable=False),
        sa.Column("estimated_cost_usd", sa.Double, nullable=False),
    )


def _catalogs() -> None:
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


def _knowledge() -> None:
    op.create_table(
        "crewyard_collections",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("revision", sa.Text, nullable=False),
        sa.Column("next_id", sa.BigInteger, nullable=False),
        sa.Column("embeddings", sa.Text),
        sa.Column("dimensions", sa.Integer),
        sa.Column("unrelated", sa.Double),
        sa.Column("related", sa.Double),
        sa.Index("crewyard_collections_by_name", "tenant_id", "name", unique=True),
    )
    op.create_table(
        "crewyard_shelves",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("collection_id", sa.Integer, nullable=False),
        sa.Column("domain", sa.Text, nullable=False),
        sa.Column("sections", sa.BigInteger, nullable=False),
        sa.Column("passages", sa.BigInteger, nullable=False),
        sa.Column("length", sa.BigInteger, nullable=False),
        sa.Index("crewyard_shelves_by_domain", "collection_id", "domain", unique=True),
    )
    op.create_table(
        "crewyard_files",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("collection_id", sa.Integer, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("path_hash", sa.Text, nullable=False),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("domain", sa.Text, nullable=False),
        sa.Column("hash", sa.Text),
        sa.Index("crewyard_files_by_path", "collection_id", "path_hash", unique=True),
    )
    op.create_table(
        "crewyard_documents",
        sa.Column("file_id", sa.Integer, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("shelf_id", sa.Integer, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("line", sa.Integer),
        sa.Column("first_id", sa.BigInteger, nullable=False),
        sa.Column("passages", sa.Integer, nullable=False),
    )
    op.create_table(
        "crewyard_passages",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("section_id", sa.BigInteger, nullable=False),
        sa.Column("file_id", sa.Integer, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("heading", sa.Text, nullable=False),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.Column("terms", sa.Text, nullable=False),
        sa.Index("crewyard_passages_by_section", "shelf_id", "section_id"),
    )
    op.create_table(
        "crewyard_postings",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("term", Code, primary_key=True),
        sa.Column("section_id", sa.BigInteger, primary_key=True),
        sa.Column("frequency", sa.Integer, nullable=False),
        sa.Column("length", sa.Integer, nullable=False),
        sqlite_with_rowid=False,
    )
    if op.get_bind().dialect.name == "postgresql":
        # A term's rows lie all over the table, and together only in the index.
        op.execute(
            "ALTER TABLE crewyard_postings DROP CONSTRAINT crewyard_postings_pkey,"
            " ADD PRIMARY KEY (shelf_id, term, section_id) INCLUDE (frequency, length)"
        )
    op.create_table(
        "crewyard_entities",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("subject", sa.Boolean, primary_key=True),
        sa.Column("head", Code, primary_key=True),
        sa.Column("name", Code, primary_key=True),
        sa.Column("passage_id", sa.BigInteger, primary_key=True),
        sa.Index("crewyard_entities_by_passage", "shelf_id", "passage_id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "crewyard_vectors",
        sa.Column("shelf_id", sa.Integer, primary_key=True),
        sa.Column("passage_id", sa.BigInteger, primary_key=True),
        sa.Column("text_hash", sa.Text, nullable=False),
        sa.Column("vector", sa.LargeBinary, nullable=False),
    )


def _audit() -> None:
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


def _keys() -> None:
    op.create_table(
        "crewyard_keys",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked_at", sa.Double),
    )
    op.create_table(
        "crewyard_sign_ins",
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("key_id", sa.Text, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
    )


def _queue() -> None:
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


def _search() -> None:
    op.create_table(
        "crewyard_search_policies",
        sa.Column("version", sa.Integer, primary_key=True),
        sa.Column("tenant_id", sa.Text, nullable=False),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
    )
    op.create_table(
        "crewyard_search_accounts",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("searches", sa.Integer, nullable=False),
        sa.Column("articles", sa.Integer, nullable=False),
        sa.Column("relevance", sa.Double, nullable=False),
        sa.Column("first_seen", sa.Text, nullable=False),
        sa.Column("last_seen", sa.Text, nullable=False),
    )
    op.create_table(
        "crewyard_search_finds",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("link", sa.Text, primary_key=True),
        sa.Column("title", sa.Text, nullable=False),
    )
    op.create_index(
        "crewyard_search_finds_by_title",
        "crewyard_search_finds",
        ["tenant_id", "account", "title"],
        unique=True,
    )


def _coding() -> None:
    latest_turn = sa.ForeignKey("crewyard_runs.id", ondelete="CASCADE")
    op.create_table(
        "crewyard_coding_projects",
        sa.Column("tenant_id", sa.Text, primary_key=True),
        sa.Column("session_id", sa.Text, primary_key=True),
        sa.Column("run_id", sa.Text, latest_turn, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
    )
    op.create_index("crewyard_coding_projects_by_run", "crewyard_coding_projects", ["run_id"])
