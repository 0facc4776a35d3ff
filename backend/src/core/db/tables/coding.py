"""Where the coding assistant stands in each project."""

from sqlalchemy import Column, ForeignKey, Index, Table, Text

from . import metadata
from .journal import runs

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
