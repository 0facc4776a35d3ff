"""Writes from an event loop. One thread commits them in batches, and retries through outages."""

import asyncio
import queue
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from ..errors import StorageError
from .database import Database
from .statement import CompiledSql

OUTAGE_SECONDS = 30.0
RETRY_SECONDS = 0.25

# A lost connection, a deadlock, a shutdown or start-up, too many connections, a session that was
# ended for idling in a transaction, and a standby that has not been promoted yet.
_TRANSIENT = ("08", "40", "57P", "53300", "25P03", "25006")

T = TypeVar("T")

_MAX_BATCH = 256
_IDLE_SECONDS = 5
_MARK_SECONDS = 7 * 86_400

_MARK = CompiledSql(
    "INSERT INTO crewyard_commits (writer, serial, at) VALUES (:writer, :serial, :at)"
    " ON CONFLICT (writer) DO UPDATE SET serial = excluded.serial, at = excluded.at"
    " WHERE crewyard_commits.serial < excluded.serial"
)
_DROP_OLD_MARKS = CompiledSql(
    "DELETE FROM crewyard_commits WHERE writer IN"
    " (SELECT writer FROM crewyard_commits WHERE at < :before FOR UPDATE SKIP LOCKED)"
)


def is_transient(error: BaseException) -> bool:
    """Whether this failure of PostgreSQL is of a kind that ends by itself."""
    if not isinstance(error, StorageError):
        return False
    if isinstance(error.__cause__, PoolTimeoutError):
        return True
    cause = getattr(error.__cause__, "orig", error.__cause__)
    if not hasattr(cause, "sqlstate"):
        return False
    if state := getattr(cause, "sqlstate", None):
        return state.startswith(_TRANSIENT)
    return any(kind.__name__ == "OperationalError" for kind in type(cause).__mro__)


class OutageRetry:
    """Decides whether to retry. All reads and writes share one time limit for an outage."""

    def __init__(self) -> None:
        self.seconds = OUTAGE_SECONDS
        self._since: float | None = None
        self._last = 0.0

    def should_retry(self, error: BaseException) -> bool:
        if not is_transient(error):
            return False
        now = time.monotonic()
        if self._since is None or now - self._last > self.seconds:
            self._since = now
        self._last = now
        return now - self._since < self.seconds

    def reset(self) -> None:
        self._since = None


@dataclass(slots=True)
class _Write:
    work: Callable[[Connection], Any]
    durable: bool
    done: asyncio.Future[Any]
    value: Any = None
    error: Exception | None = None


class Writer:
    """Belongs to one loop. Writes commit in order, and go ahead even if their caller leaves."""

    def __init__(self, database: Database, outage_retry: OutageRetry) -> None:
        self._database, self._outage_retry = database, outage_retry
        self._id, self._serial = uuid.uuid4().hex, 0
        self._loop = asyncio.get_running_loop()
        self._queue: queue.SimpleQueue[_Write] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._working = False
        self._committing_since: float | None = None

    def write(self, work: Callable[[Connection], T], *, durable: bool = False) -> asyncio.Future[T]:
        write = _Write(work, durable, self._loop.create_future())
        with self._lock:
            self._queue.put(write)
            if not self._working:
                threading.Thread(target=self._work, name="crewyard-writer", daemon=True).start()
                self._working = True
        return write.done

    @property
    def is_working(self) -> bool:
        return self._working

    @property
    def seconds_in_commit(self) -> float:
        since = self._committing_since
        return 0 if since is None else time.monotonic() - since

    def _work(self) -> None:
        while batch := self._next_batch():
            self._committing_since = time.monotonic()
            self._commit(batch)
            self._committing_since = None
            self._loop.call_soon_threadsafe(_settle, batch)

    def _next_batch(self) -> list[_Write]:
        try:
            batch = [self._queue.get(timeout=_IDLE_SECONDS)]
        except queue.Empty:
            self._database.release_connections()
            with self._lock:
                if self._queue.empty():
                    self._working = False
                    return []
            batch = []
        while len(batch) < _MAX_BATCH and not self._queue.empty():
            batch.append(self._queue.get())
        return batch

    def _commit(self, batch: list[_Write]) -> None:
        self._serial += 1
        try:
            self._commit_once(batch)
        except Exception as error:
            outage = self._database.engine.dialect.loaded_dbapi.OperationalError
            shared_fault = isinstance(error.__cause__, (OperationalError, outage))
            for write in batch:
                if len(batch) == 1 or shared_fault:
                    write.error = error
                else:
                    # One run's bad write must not fail the runs that shared its commit.
                    self._commit([write])

    def _commit_once(self, batch: list[_Write]) -> None:
        """Commit exactly once, retrying after a restart of the server or a deadlock."""
        while True:
            try:
                with self._database.write_on_kept_connection(
                    any(w.durable for w in batch)
                ) as connection:
                    for write in batch if self._is_uncommitted(connection) else ():
                        write.value = write.work(connection)
                return self._outage_retry.reset()
            except Exception as error:
                self._database.release_connections()
                if not self._outage_retry.should_retry(error):
                    raise
            time.sleep(RETRY_SECONDS)

    def _is_uncommitted(self, connection: Connection) -> bool:
        """The last try may have committed, and only its answer been lost."""
        if self._database.is_sqlite:
            return True
        now = time.time()
        if self._serial == 1:
            _DROP_OLD_MARKS.run(connection, {"before": now - _MARK_SECONDS})
        return _MARK.run(connection, {"writer": self._id, "serial": self._serial, "at": now}) == 1


def _settle(batch: list[_Write]) -> None:
    for write in batch:
        if write.done.cancelled():
            continue
        if write.error:
            write.done.set_exception(write.error)
        else:
            write.done.set_result(write.value)
