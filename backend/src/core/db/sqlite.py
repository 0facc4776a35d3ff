"""Connections to a SQLite file."""

import contextlib
import logging
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event

from ..errors import StorageError, UsageError

_LOCK_WAIT_SECONDS = 30
_WARN_AFTER_SECONDS = 3
_SLICE_MS = 200
_TRUNCATE_TRIES = 25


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
            # With a plain BEGIN, a write after a read would fail instead of waiting.
            _execute_when_unlocked(driver, "BEGIN IMMEDIATE")
            yield
    finally:
        if durable and not connection.invalidated:
            driver.execute("PRAGMA synchronous = NORMAL")


def truncate_wal(connection: Connection) -> None:
    """Writers wait while it waits for readers, so it tries briefly, several times."""
    driver: Any = connection.connection.driver_connection
    driver.execute(f"PRAGMA busy_timeout = {_SLICE_MS}")
    try:
        for _ in range(_TRUNCATE_TRIES):
            is_busy, *_ = driver.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if not is_busy:
                return
            time.sleep(_SLICE_MS / 1000)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")


def advice(error: BaseException | None) -> str:
    name = getattr(error, "sqlite_errorname", "")
    if name.startswith("SQLITE_BUSY"):
        return (
            f". Another connection has held it for {_LOCK_WAIT_SECONDS} s. If that is your own, "
            "commit before you start a run, or give Crewyard a file to itself."
        )
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return ". Check that its disk has room. What was stored before is intact."
    return ""


def _execute_when_unlocked(driver: sqlite3.Connection, statement: str) -> None:
    """SQLite's own wait ignores Ctrl-C, so wait in short slices. The switch to WAL does not
    wait at all when processes race for it."""
    began, is_quiet = time.monotonic(), True
    driver.execute(f"PRAGMA busy_timeout = {_SLICE_MS}")
    try:
        while True:
            try:
                driver.execute(statement)
                return
            except sqlite3.OperationalError as error:
                waited = time.monotonic() - began
                if "locked" not in str(error) or waited > _LOCK_WAIT_SECONDS:
                    raise
            if is_quiet and waited > _WARN_AFTER_SECONDS:
                is_quiet = False
                logging.getLogger("crewyard").warning("The database is locked. Waiting for it.")
            time.sleep(0.002)
    finally:
        driver.execute(f"PRAGMA busy_timeout = {_LOCK_WAIT_SECONDS * 1000}")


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
    _execute_when_unlocked(driver, "PRAGMA journal_mode = WAL")
    driver.execute("PRAGMA synchronous = NORMAL")
    driver.execute("PRAGMA foreign_keys = ON")
    driver.execute("PRAGMA secure_delete = ON")
