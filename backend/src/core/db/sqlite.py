"""Connections to a SQLite file."""

import contextlib
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from ..errors import StorageError, UsageError

_LOCK_WAIT_SECONDS = 30


def checked_url(url: URL) -> URL:
    if not url.database or url.database == ":memory:":
        raise UsageError("The journal must outlive the process: name a SQLite file, not memory.")
    return url.set(drivername="sqlite", database=str(Path(url.database).expanduser().absolute()))


def open_engine(url: URL) -> Engine:
    engine = create_engine(url, hide_parameters=True, max_overflow=-1)
    _create_private_file(Path(url.database or ""))
    event.listen(engine, "connect", _configure)
    return engine


@contextlib.contextmanager
def transaction(connection: Connection, durable: bool) -> Iterator[None]:
    driver: Any = connection.connection.driver_connection
    if durable:
        driver.execute("PRAGMA synchronous = FULL")
    try:
        with connection.begin():
            # A reader that turns writer would fail at once instead of waiting.
            driver.execute("BEGIN IMMEDIATE")
            yield
    finally:
        if durable and not connection.invalidated:
            driver.execute("PRAGMA synchronous = NORMAL")


def _create_private_file(path: Path) -> None:
    """The journal holds prompts, so only its owner may read a new database."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
    except OSError as error:
        raise StorageError(
            f"Cannot create {path}: {error.strerror}. Set CREWYARD_HOME to a writable folder."
        ) from None


def _configure(driver: sqlite3.Connection, _record: object) -> None:
    driver.isolation_level = None
    driver.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")
    deadline = time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        try:
            driver.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # The switch to WAL ignores the busy timeout when processes race for it.
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    driver.execute("PRAGMA synchronous = NORMAL")
    driver.execute("PRAGMA foreign_keys = ON")
    driver.execute("PRAGMA secure_delete = ON")
