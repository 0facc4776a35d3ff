"""The schema's version. Alembic is slow to import, so only an upgrade loads it."""

import threading
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from ..errors import StorageError

VERSION_TABLE = "crewyard_alembic_version"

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
        upgrade(connection, pending[-1])
    return pending


def upgrade(connection: Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": VERSION_TABLE})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    with _upgrading:
        command.upgrade(config, revision)
