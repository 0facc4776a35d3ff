"""Connections to one database, shared by everything in the process that names its URL."""

import contextlib
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError

from ..errors import StorageError, UsageError
from .fork_gate import ForkGate

LOCK_WAIT_SECONDS = 30

_open: dict[str, "Database"] = {}
_every: "weakref.WeakSet[Database]" = weakref.WeakSet()
_opening = threading.Lock()


class Database:
    """Blocking access. Code on the engine's loop goes through `db.writer` instead."""

    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        self.name = parsed.render_as_string(hide_password=True)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        try:
            self.engine = create_engine(parsed, hide_parameters=True, max_overflow=-1)
        except (ImportError, NoSuchModuleError) as error:
            raise UsageError(f"No driver for {self.name} is installed: {error}") from None
        self._kept: Connection | None = None
        # SQLite makes a waiting writer poll; threads of one process queue here instead.
        self._writing = threading.RLock() if self.is_sqlite else contextlib.nullcontext()
        if self.is_sqlite:
            _create_private_file(Path(parsed.database or ""))
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        with _gate.passing(), self._translated(), self.engine.connect() as connection:
            yield connection

    @contextlib.contextmanager
    def write(self, *, durable: bool = False) -> Iterator[Connection]:
        """One transaction, DDL included. Any survives `kill -9`; a durable one a power cut too."""
        with self.read() as connection, self.transaction(connection, durable):
            yield connection

    @contextlib.contextmanager
    def write_again(self, durable: bool) -> Iterator[Connection]:
        """`write`, for the one thread that writes all the time. Its connection is kept, as taking
        one from the pool costs as much as a commit."""
        with _gate.passing():
            with self._translated():
                connection = self._kept = self._kept or self.engine.connect()
            with self.transaction(connection, durable):
                yield connection

    def rest(self) -> None:
        """Close the connections that are not in use. They are opened again when needed."""
        with _gate.passing():
            self._close()

    def _close(self) -> None:
        kept, self._kept = self._kept, None
        with contextlib.suppress(StorageError), self._translated():
            if kept:
                kept.close()
            self.engine.dispose()

    @contextlib.contextmanager
    def transaction(self, connection: Connection, durable: bool) -> Iterator[None]:
        with self._translated(), self._writing:
            driver: Any = connection.connection.driver_connection
            synced = durable and self.is_sqlite
            if synced:
                driver.execute("PRAGMA synchronous = FULL")
            try:
                with connection.begin():
                    if self.is_sqlite:
                        # A reader that turns writer would fail at once instead of waiting.
                        driver.execute("BEGIN IMMEDIATE")
                    yield
            finally:
                if synced and not connection.invalidated:
                    driver.execute("PRAGMA synchronous = NORMAL")

    def scrub(self) -> None:
        """After a purge: SQLite's write-ahead log still holds the text that was deleted."""
        if self.is_sqlite:
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            raise StorageError(f"The database {self.name} failed: {cause}") from error


def connect(url: str) -> Database:
    """The shared handle for this URL, whatever the state of its schema."""
    parsed = _parse(url)
    key = parsed.render_as_string(hide_password=False)
    with _opening:
        deleted = parsed.get_backend_name() == "sqlite" and not Path(parsed.database or "").exists()
        if deleted or key not in _open:
            _open[key] = Database(key)
            _every.add(_open[key])
        return _open[key]


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (ArgumentError, ValueError):
        raise UsageError(
            "The database URL cannot be read. It looks like sqlite:///path/to/crewyard.db"
        ) from None
    if parsed.get_backend_name() != "sqlite":
        return parsed
    if not parsed.database or parsed.database == ":memory:":
        raise UsageError("The journal must outlive the process: name a SQLite file, not memory.")
    return parsed.set(database=str(Path(parsed.database).expanduser().absolute()))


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


def _configure_sqlite(driver: sqlite3.Connection, _record: object) -> None:
    driver.isolation_level = None
    driver.execute(f"PRAGMA busy_timeout = {LOCK_WAIT_SECONDS * 1000}")
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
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


def _close_all() -> None:
    for database in list(_every):
        database._close()


def _start_child() -> None:
    global _opening
    _opening = threading.Lock()
    for database in _every:
        if database.is_sqlite:
            database._writing = threading.RLock()


_gate = ForkGate(_close_all, _start_child)
