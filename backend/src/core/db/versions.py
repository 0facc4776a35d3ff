"""Published versions, which never change, and the log of their rollouts."""

import json
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from sqlalchemy import Connection, func, insert, select

from ..errors import UsageError
from .postgres import advisory_lock
from .tables import rollouts, runs, versions


@dataclass(frozen=True, slots=True)
class Rollout:
    """Which versions runs get."""

    serial: int = 0
    """Each rollout and rollback raises it."""
    history: list[int] = field(default_factory=list)
    """Those that have been live and were not rolled back. The last is live."""
    candidate: int | None = None
    percent: float = 0
    """The share of new sessions that the candidate gets."""
    in_use: list[int] = field(default_factory=list)
    """Those that sessions keep: all that were rolled out, and not rolled back."""

    @property
    def live(self) -> int | None:
        return self.history[-1] if self.history else None


def lock_versions(connection: Connection) -> None:
    advisory_lock(connection, "versions")


def latest_number(connection: Connection) -> int:
    return connection.scalar(select(func.max(versions.c.number))) or 0


def add_version(
    connection: Connection, files: dict[str, str], note: str, author: str, parent: int | None
) -> int:
    row = {"number": latest_number(connection) + 1, "note": note, "author": author}
    stored = json.dumps(files, ensure_ascii=False)
    connection.execute(
        insert(versions).values(**row, files=stored, parent=parent, created_at=time.time())
    )
    return row["number"]


def read_files(connection: Connection, number: int) -> dict[str, str]:
    if not 0 < number <= (latest := latest_number(connection)):
        known = f"The latest is {latest}." if latest else "See: crewyard versions publish"
        raise UsageError(f"There is no version {number}. {known}")
    query = select(versions.c.files).filter_by(number=number)
    return json.loads(connection.execute(query).scalar_one())


def list_versions(connection: Connection) -> list[Any]:
    """Newest first, without their files."""
    columns = (column for column in versions.c if column.name != "files")
    return list(connection.execute(select(*columns).order_by(versions.c.number.desc())))


def read_rollout(connection: Connection) -> Rollout:
    state = connection.scalar(select(rollouts.c.state).order_by(rollouts.c.serial.desc()).limit(1))
    return Rollout(**json.loads(state or "{}"))


def log_rollout(
    connection: Connection, after: Rollout, version: int, percent: float | None, author: str
) -> None:
    """A `percent` of None is a rollback."""
    row = {"serial": after.serial, "version": version, "percent": percent, "author": author}
    state = json.dumps(asdict(after))
    connection.execute(insert(rollouts).values(**row, state=state, created_at=time.time()))


def list_rollouts(connection: Connection) -> list[Any]:
    """Newest first."""
    return list(connection.execute(select(rollouts).order_by(rollouts.c.serial.desc())))


def version_of_session(connection: Connection, tenant_id: str, session_id: str) -> int | None:
    theirs = select(runs.c.version).filter_by(tenant_id=tenant_id, session_id=session_id)
    latest = theirs.order_by(runs.c.created_at.desc()).limit(1)
    # Not as a condition on the column, for which SQLite would take the index by version.
    return connection.scalar(latest.where(func.coalesce(runs.c.version, 0) > 0))
