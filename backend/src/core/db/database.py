"""Connections to a database, shared by everything in the process that names its URL."""

import contextlib
import os
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from ..errors import StorageError, UsageError
from . import postgres, sqlite
from .statement import Pipeline

_FORK_WAIT_SECONDS = 35
_BACK_ENDS = {"sqlite": sqlite, "postgresql": postgres, "postgres": postgres}

_by_url: dict[str, "Database"] = {}
_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_opening = threading.Lock()


class Database:
    """Blocking access. Code on the engine's loop goes through `db.writer` instead.

    PostgreSQL's connections are few, so never wait for a second one while holding the first.
    """

    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        shown = parsed.difference_update_query(["password", "sslpassword"])
        self.name = shown.render_as_string(hide_password=True)
        self.is_sqlite = parsed.drivername == "sqlite"
        self.engine = _BACK_ENDS[parsed.drivername].open_engine(parsed)
        self._reserved = self.engine if self.is_sqlite else postgres.open_engine(parsed, 1)
        self._kept: Connection | None = None
        # SQLite makes a waiting writer poll; threads of one process queue here instead.
        self._writing = threading.RLock()

    @contextlib.contextmanager
    def read(self) -> Iterator[Connection]:
        with _fork_guard.in_use(), self._storage_errors(), self.engine.connect() as connection:
            yield connection

    @contextlib.contextmanager
    def read_briefly(self, *, reserved: bool = False) -> Iterator[Connection]:
        """`read` with no transaction, which saves two round trips.

        The `reserved` connection is for leases, which must not wait for one that runs are using.
        """
        with (
            _fork_guard.in_use(),
            self._storage_errors(),
            self._in_autocommit(self._reserved if reserved else self.engine) as connection,
        ):
            yield connection

    @contextlib.contextmanager
    def write(self, *, durable: bool = False, slow: bool = False) -> Iterator[Connection]:
        """One transaction, DDL included. Any survives `kill -9`; a durable one a power cut too.

        PostgreSQL ends one that pauses for a few seconds between statements, unless it is `slow`.
        """
        with self.read() as connection:
            if self.is_sqlite:
                with self._writing, sqlite.transaction(connection, durable):
                    yield connection
            else:
                with postgres.transaction(connection, slow):
                    yield connection

    @contextlib.contextmanager
    def write_steps(self, *, durable: bool = False, reserved: bool = False) -> Iterator[Pipeline]:
        """`write`, in one round trip for each step and one to commit."""
        with (
            self.read_briefly(reserved=reserved) as connection,
            self._pipeline(connection, durable) as pipeline,
        ):
            yield pipeline

    @contextlib.contextmanager
    def write_on_kept_connection(self, durable: bool) -> Iterator[Pipeline]:
        """`write_steps`, for the one thread that writes all the time. Its connection is kept, as
        taking one from the pool costs as much as a commit."""
        with _fork_guard.in_use(), self._storage_errors():
            self._kept = self._kept or self._in_autocommit(self.engine)
            with self._pipeline(self._kept, durable) as pipeline:
                yield pipeline

    def release_connections(self) -> None:
        """Give up the kept connection, and SQLite's idle ones. They are opened again when needed.

        PostgreSQL's pool stays, as a new one would not count the connections that are in use.
        """
        with _fork_guard.in_use():
            self._close(pool=self.is_sqlite)

    def truncate_wal(self) -> None:
        """After a purge: SQLite's write-ahead log still holds the text that was deleted."""
        if self.is_sqlite:
            with self.read() as connection:
                sqlite.truncate_wal(connection)

    def _close(self, pool: bool) -> None:
        kept, self._kept = self._kept, None
        with contextlib.suppress(StorageError), self._storage_errors():
            if kept:
                kept.close()
            if pool:
                self.engine.dispose()
                self._reserved.dispose()

    def _in_autocommit(self, engine: Engine) -> Connection:
        connection = engine.connect()
        if self.is_sqlite:
            return connection
        return connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextlib.contextmanager
    def _pipeline(self, connection: Connection, durable: bool) -> Iterator[Pipeline]:
        if self.is_sqlite:
            with self._writing, sqlite.transaction(connection, durable):
                yield (pipeline := Pipeline(connection))
                pipeline.send()
        else:
            with postgres.pipeline(connection) as pipeline:
                yield pipeline

    @contextlib.contextmanager
    def _storage_errors(self) -> Iterator[None]:
        try:
            yield
        except (DBAPIError, self.engine.dialect.loaded_dbapi.Error) as error:
            original = error.orig if isinstance(error, DBAPIError) else error
            # PostgreSQL's further lines quote the statement and the row.
            cause = str(original).partition("\n")[0].removeprefix("connection failed: ")
            cause += sqlite.advice(original)
            raise StorageError(f"The database {self.name} failed: {cause}") from error
        except PoolTimeoutError as error:
            raise StorageError(
                f"The database {self.name} is too busy: all {postgres.MAX_CONNECTIONS} connections "
                f"of this process were in use for {postgres.POOL_WAIT_SECONDS} s."
            ) from error


def connect(url: str) -> Database:
    """The shared handle for this URL, whatever the state of its schema."""
    key = _parse(url).render_as_string(hide_password=False)
    with _opening:
        if key not in _by_url or is_missing_file(url):
            _by_url[key] = Database(key)
            _databases.add(_by_url[key])
        return _by_url[key]


def is_missing_file(url: str) -> bool:
    """Whether it names a SQLite file that connecting would create."""
    parsed = _parse(url)
    return parsed.drivername == "sqlite" and not Path(parsed.database or "").exists()


class _ForkGuard:
    """Closes every connection before a fork.

    A child would inherit SQLite's record of file locks that it does not hold, and lose its commits
    when the parent exits. On PostgreSQL, two processes would share one socket.
    """

    def __init__(self, close_all: Callable[[], None], in_child: Callable[[], None]) -> None:
        self._close_all, self._in_child = close_all, in_child
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._before_fork,
                after_in_parent=self._after_fork,
                after_in_child=self._start_child,
            )

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Wrap each use of a connection in this. A fork waits until no thread is inside."""
        thread = threading.get_ident()
        with self._changed:
            while self._forks and thread not in self._inside:
                self._changed.wait()
            self._inside[thread] += 1
        try:
            yield
        finally:
            with self._changed:
                self._inside[thread] -= 1
                if self._inside[thread] <= 0:
                    del self._inside[thread]
                if self._forks:
                    self._changed.notify_all()

    def _before_fork(self) -> None:
        ours = {threading.get_ident()}
        with self._changed:
            self._forks += 1
            if self._changed.wait_for(lambda: self._inside.keys() <= ours, _FORK_WAIT_SECONDS):
                self._close_all()

    def _after_fork(self) -> None:
        with self._changed:
            self._forks -= 1
            self._changed.notify_all()

    def _start_child(self) -> None:
        self._reset()
        self._in_child()

    def _reset(self) -> None:
        self._changed = threading.Condition()
        self._inside: Counter[int] = Counter()
        self._forks = 0


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
        back_end = _BACK_ENDS[parsed.get_backend_name()]
    except (ArgumentError, ValueError, KeyError):
        raise UsageError(
            "The database URL cannot be read. It looks like sqlite:///path/to/crewyard.db "
            "or postgresql://user:password@host/database"
        ) from None
    return back_end.checked_url(parsed)


def _close_all() -> None:
    for database in list(_databases):
        database._close(pool=True)


def _start_child() -> None:
    global _opening
    _opening = threading.Lock()
    for database in _databases:
        database._writing = threading.RLock()


_fork_guard = _ForkGuard(_close_all, _start_child)
