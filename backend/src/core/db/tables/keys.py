"""API keys and browsers' sign-ins. Only hashes of the secrets are stored."""

from sqlalchemy import Column, Double, Table, Text

from . import metadata

# A revoked key keeps its row: a server that has ever had a key never opens again.
keys = Table(
    "crewyard_keys",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("tenant_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

sign_ins = Table(
    "crewyard_sign_ins",
    metadata,
    Column("hash", Text, primary_key=True),
    Column("key_id", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)
