"""The schema's version. Alembic is slow to import, so only an upgrade loads it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, event, inspect, text

from ..errors import StorageError

VERSION_TABLE = "crewyard_alembic_version"

_MANY_RUNS = 10_000
_SCRIPTS = Path(__file__).parent / "migrations"
# Alembic's `op` and `context` are process-wide.
_upgrading = threading.Lock()


def pending_revisions(connection: Connection) -> list[str]:
    """The migrations that this database lacks. A file's name starts with its revision."""
    revisions = sorted(path.name[:4] for path in _SCRIPTS.glob("versions/[0-9]*.py"))
    if not inspect(connection).has_table(VERSION_TABLE):
        return revisions
    current = connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))
    if current is not None and current not in revisions:
        raise StorageError(
            f"The database is at schema {current}, from a newer Crewyard. Upgrade Crewyard."
        )
    return [revision for revision in revisions if revision > (current or "")]


def migrate(connection: Connection) -> list[str]:
    """Upgrade inside the caller's transaction, and return the revisions applied."""
    if pending := pending_revisions(connection):
        with _progress_shown(connection, pending) as begin:
            for revision in pending:
                begin(revision)
                upgrade(connection, revision)
    return pending


@contextmanager
def _progress_shown(connection: Connection, pending: list[str]) -> Iterator[Callable[[str], None]]:
    """As warnings, since Python shows those in a program that has not set up logging."""
    has_runs = inspect(connection).has_table("crewyard_runs")
    count = connection.scalar(text("SELECT count(*) FROM crewyard_runs")) if has_runs else 0
    if count < _MANY_RUNS:
        yield lambda _: None
        return
    say, began = logging.getLogger("crewyard.progress").warning, time.monotonic()

    def begin(revision: str) -> None:
        say("Step %d of %d: schema %s", pending.index(revision) + 1, len(pending), revision)

    def note_index(_connection: object, _cursor: object, sql: str, *_: object) -> None:
        if sql.startswith("CREATE INDEX"):
            say("  building %s", sql.split()[2])

    say(f"Upgrading a database of {count:,} runs. If this is interrupted, it stays as it was.")
    event.listen(connection, "before_cursor_execute", note_index)
    try:
        yield begin
    finally:
        event.remove(connection, "before_cursor_execute", note_index)
    say("All steps took %.1f s.", time.monotonic() - began)


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    with _upgrading:
        command.upgrade(config, revision)
