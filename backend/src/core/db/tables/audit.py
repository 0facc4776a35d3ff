"""Thoughts and searches, without the user's words, and when each alert may next be sent."""

from sqlalchemy import Column, Double, Index, Integer, Table, Text

from . import metadata
from .types import Code

audit = Table(
    "crewyard_audit",
    metadata,
    # It begins with the time, so that every run keeps up one index fewer.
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
