"""The search agent's policy versions, and the accounts that it has found."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from . import metadata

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

# The articles that have been counted, as hashes. One is known again by its link or by its title.
finds = Table(
    "crewyard_search_finds",
    metadata,
    Column("tenant_id", Text, primary_key=True),
    Column("account", Text, primary_key=True),
    Column("link", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Index("crewyard_search_finds_by_title", "tenant_id", "account", "title", unique=True),
)
