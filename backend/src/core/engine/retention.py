"""Purge old runs: when asked to, and unattended where a retention is set."""

import logging
import time
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection

from ..config.settings import load_settings
from ..db.audit import claim_alert
from ..db.database import Database
from ..db.owners import interrupted
from ..db.purge import delete_runs
from ..db.records import ANSWERED, IN_PROGRESS, PAUSED
from ..db.run_lists import count_runs
from ..db.tables import runs
from ..errors import CrewyardError

PASS_SECONDS = 3600.0
_TURN = "retention"
_ENDED = (*ANSWERED, "failed", "cancelled")


def purge(
    database: Database, older_than_days: float, tenant_id: str | None, session_id: str | None
) -> Iterator[int]:
    """Delete runs that have ended or were interrupted, with their prompts and history. Yield the
    size of each batch. Totals of spending stay."""
    whose = {"tenant_id": tenant_id, "session_id": session_id}
    given = (runs.c[column] == value for column, value in whose.items() if value is not None)
    return _purge(database, time.time() - older_than_days * 86_400, *given)


def count_unfinished(database: Database, tenant_id: str | None, session_id: str | None) -> int:
    with database.read() as connection:
        return sum(
            count_runs(connection, statuses=[status], tenant_id=tenant_id, session_id=session_id)
            for status in (*IN_PROGRESS, *PAUSED, "parked")
        )


def apply_retention(database: Database) -> None:
    """Of all the processes that call this, one in an hour does the work. It blocks."""
    try:
        if not (days := load_settings().retention_days):
            return
        with database.write() as connection:
            if not claim_alert(connection, _TURN, 0.9 * PASS_SECONDS):
                return
        before = time.time() - days * 86_400
        if count := sum(_purge(database, before, runs.c.created_at < before)):
            logging.getLogger("crewyard").info("Purged %d runs older than %g days.", count, days)
    except CrewyardError as error:
        logging.getLogger("crewyard").warning("Could not purge old runs. %s", error)


def _purge(database: Database, before: float, *more: ColumnElement[bool]) -> Iterator[int]:
    def is_over(connection: Connection, found: Sequence[Any]) -> list[Any]:
        gone = interrupted(connection, found)
        return [run for run in found if run.status in _ENDED or run.id in gone]

    old = (runs.c.status.in_((*_ENDED, "running")), runs.c.updated_at < before)
    return delete_runs(database, *old, *more, choose=is_over)
