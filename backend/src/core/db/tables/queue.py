"""What workers need beside the runs. The queues themselves are in DBOS's own schema."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from . import metadata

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
    # The workers that died with it in a row, and how many calls it had finished at the last.
    Column("deaths", Integer, nullable=False),
    Column("calls_at_death", Integer, nullable=False),
    Column("suspect", Boolean, nullable=False),
    # The worker on which a tool of its last attempt may still be running.
    Column("lingers_on", Text),
    Index("crewyard_tickets_by_key", "tenant_id", "queue", "idempotency_key", unique=True),
)

# Each row is a JSON list of the events of a moment.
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

# Each process's last commit, which settles whether one that went unanswered was made.
commits = Table(
    "crewyard_commits",
    metadata,
    Column("writer", Text, primary_key=True),
    Column("serial", BigInteger, nullable=False),
    Column("at", Double, nullable=False),
)
