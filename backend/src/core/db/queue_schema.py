"""DBOS's tables, and putting a run in one of its queues. DBOS is not launched here."""

import json
import logging
from functools import cache
from importlib.util import find_spec
from typing import Literal

from sqlalchemy import Connection, text

from ..errors import MissingExtraError, StorageError, UsageError
from .database import Database
from .statement import CompiledSql, Statement

APPLICATION = "crewyard"
WORKFLOW = "crewyard.run"
# DBOS gives a workflow only to workers of its version. Ours has no steps, so it never changes.
VERSION = "1"

Lane = Literal["runs", "orphans", "suspects"]
"""Each queue is three DBOS queues. Runs of dead workers have their own, so that they need not wait
for long runs to end. Runs that are suspected of killing workers are taken one at a time."""

_SCHEMA = "crewyard_dbos"
_HIGH_PRIORITY, _NORMAL_PRIORITY = 1, 2


def require_workers(database: Database) -> None:
    if database.is_sqlite:
        raise UsageError(
            "Workers need PostgreSQL. Set CREWYARD_DATABASE_URL to postgresql://..., "
            "and run: crewyard init-data"
        )
    if not find_spec("dbos"):
        raise MissingExtraError("A queue", "workers")


def migrate_queue(database: Database) -> None:
    """Call it outside any transaction: DBOS takes a lock of its own, and builds indexes that wait
    for every open transaction. Without the `workers` extra there is nothing to do."""
    if database.is_sqlite or not find_spec("dbos"):
        return
    from dbos import DBOS

    schema, log = schema_of(database), logging.getLogger("dbos")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        DBOS.migrate(database.engine.url.render_as_string(hide_password=False), schema=schema)
    except Exception as error:
        cause = getattr(error, "orig", error)
        if getattr(cause, "sqlstate", None) != "42501":
            raise StorageError(f"Could not set up the queues in {schema}: {cause}") from error
        logging.getLogger("crewyard").warning(
            "Workers will not start, as this role may not create a schema. %s",
            _how_to_grant(schema),
        )
    finally:
        log.setLevel(level)


def _how_to_grant(schema: str) -> str:
    return f"Have its owner run CREATE SCHEMA {schema} AUTHORIZATION role, and then init-data."


def schema_of(database: Database) -> str:
    """Two installations in one database, each in its schema, share no queue."""
    with database.read_briefly() as connection:
        ours = connection.scalar(text("SELECT current_schema()"))
    return _SCHEMA if ours == "public" else f"{_SCHEMA}_{ours}"[:63]


def lane_name(queue: str, lane: Lane) -> str:
    return f"{queue}.{lane}"


class Queues:
    def __init__(self, database: Database) -> None:
        require_workers(database)
        self.schema = schema_of(database)
        quoted = database.engine.dialect.identifier_preparer.quote(self.schema)
        self._workflows = f"{quoted}.workflow_status"
        with database.read() as connection:
            if not connection.scalar(text("SELECT to_regclass(:t)"), {"t": self._workflows}):
                raise UsageError(
                    f"{database.name} has no queues yet. Run: crewyard init-data. "
                    f"If its role may not create a schema: {_how_to_grant(self.schema)}"
                )
        # DBOS's function for clients that have only SQL. Its Python client takes a round trip for
        # each run, and could not share one with the statements that store the run.
        self._enqueue = CompiledSql(
            f"SELECT {quoted}.enqueue_workflow('{WORKFLOW}', :queue,"
            " CAST(ARRAY[:run_id, :epoch, :trace] AS JSON[]), workflow_id => :id,"
            f" app_version => '{VERSION}', priority => :priority, queue_partition_key => :tenant,"
            f" application_name => '{APPLICATION}')"
        )

    def enqueue(
        self,
        queue: str,
        run_id: str,
        tenant_id: str,
        epoch: int,
        *,
        lane: Lane = "runs",
        trace: dict[str, str] | None = None,
    ) -> Statement:
        """Send it in the transaction that marks the run as queued, so that both or neither happen.
        A run that has been begun before goes ahead of its tenant's new ones."""
        arguments = {"run_id": run_id, "epoch": epoch, "trace": trace or {}}
        return self._enqueue(
            {name: json.dumps(value) for name, value in arguments.items()},
            id=f"{run_id}.{epoch}",
            queue=lane_name(queue, lane),
            priority=_HIGH_PRIORITY if epoch else _NORMAL_PRIORITY,
            tenant=tenant_id if lane == "runs" else None,
        )

    def executors(self, connection: Connection) -> set[str]:
        """The workers that have a pending workflow. DBOS's API would list every such workflow."""
        query = f"SELECT DISTINCT executor_id FROM {self._workflows} WHERE status = 'PENDING'"
        return set(connection.scalars(text(query)))


@cache
def queues_of(database: Database) -> Queues:
    """It blocks the first time."""
    return Queues(database)
