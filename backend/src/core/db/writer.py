"""Writes from an event loop. One thread commits them in batches, and retries through outages."""

import asyncio
import queue
import threading
import time
import uuid
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from ..errors import StorageError
from ..util.threads import start_thread
from . import postgres
from .database import Database
from .spending import batched_spending
from .statement import CompiledSql, Pipeline, Steps, together

OUTAGE_SECONDS = 30.0
RETRY_SECONDS = 0.25

# A lost connection, a deadlock, a shutdown or start-up, too many connections, a session that was
# ended for idling in a transaction, and a standby that has not been promoted yet.
_TRANSIENT = ("08", "40", "57P", "53300", "25P03", "25006")

T = TypeVar("T")

Work = Callable[[], Steps[T]]
"""It is called again if its transaction has to be tried again."""

PURGE_LOCK = "purge"
"""Writers share it. A run that is not committed yet may rely on a blob that looks unused."""

MAX_BACKLOG = 2048
_MAX_BATCH = 1024
_ROOM_POLL_SECONDS = 0.01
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
    work: Work[Any]
    durable: bool
    key: Hashable
    done: asyncio.Future[Any]
    value: Any = None
    error: Exception | None = None


class Writer:
    """Belongs to one loop. Writes commit in order, and go ahead even if their caller leaves.

    The writes of a batch take each step together. So a write sees the first step of those before
    it, and their later steps only if they have the same `key`.
    """

    def __init__(self, database: Database, outage_retry: OutageRetry) -> None:
        self._database, self._outage_retry = database, outage_retry
        self._id, self._serial = uuid.uuid4().hex, 0
        self._loop = asyncio.get_running_loop()
        self._queue: queue.SimpleQueue[_Write] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._working = False
        self._committing_since: float | None = None
        self._backlog, self._moved_at, self._turn = 0, 0.0, asyncio.Lock()

    def write(
        self, work: Work[T], *, durable: bool = False, key: Hashable = None
    ) -> asyncio.Future[T]:
        write = _Write(work, durable, key, self._loop.create_future())
        if not self._backlog:
            self._moved_at = time.monotonic()
        self._backlog += 1
        with self._lock:
            self._queue.put(write)
            if not self._working:
                start_thread(self._work, "crewyard-writer")
                self._working = True
        return write.done

    @property
    def has_room(self) -> bool:
        return self._backlog < MAX_BACKLOG and not self._turn.locked()

    async def wait_for_room(self) -> None:
        """New runs wait here in turn, so that those under way can finish."""
        async with self._turn:
            while self._backlog >= MAX_BACKLOG:
                if time.monotonic() - self._moved_at > OUTAGE_SECONDS:
                    raise StorageError(
                        f"The database {self._database.name} is overloaded or away: it has taken "
                        f"none of {self._backlog:,} writes for {OUTAGE_SECONDS:g} s. "
                        "The run was not started."
                    )
                await asyncio.sleep(_ROOM_POLL_SECONDS)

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
            self._loop.call_soon_threadsafe(self._settle, batch)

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
            if len(batch) == 1 or shared_fault:
                for write in batch:
                    write.error = error
            else:
                # One run's bad write must not fail the runs that shared its commit.
                self._commit(batch[: len(batch) // 2])
                self._commit(batch[len(batch) // 2 :])

    def _commit_once(self, batch: list[_Write]) -> None:
        """Commit exactly once, retrying after a restart of the server or a deadlock."""
        durable, is_retry = any(write.durable for write in batch), False
        while True:
            try:
                with self._database.write_on_kept_connection(durable) as pipeline:
                    if self._database.is_sqlite or self._is_uncommitted(pipeline, is_retry):
                        with batched_spending(pipeline):
                            pipeline.perform(_steps_of(batch))
                return self._outage_retry.reset()
            except Exception as error:
                self._database.release_connections()
                if not self._outage_retry.should_retry(error):
                    raise
            is_retry = True
            time.sleep(RETRY_SECONDS)

    def _is_uncommitted(self, pipeline: Pipeline, is_retry: bool) -> bool:
        """The last try may have committed, and only its answer been lost."""
        now = time.time()
        pipeline.later(postgres.lock(PURGE_LOCK, shared=True))
        if self._serial == 1:
            pipeline.later(_DROP_OLD_MARKS(before=now - _MARK_SECONDS))
        mark = _MARK(writer=self._id, serial=self._serial, at=now)
        if is_retry:
            return pipeline.send([mark])[0].changed == 1
        pipeline.later(mark)
        return True

    def _settle(self, batch: list[_Write]) -> None:
        self._backlog -= len(batch)
        for write in batch:
            if write.error is None:
                self._moved_at = time.monotonic()
            if write.done.cancelled():
                continue
            if write.error:
                write.done.set_exception(write.error)
            else:
                write.done.set_result(write.value)


def _steps_of(batch: list[_Write]) -> Steps[Any]:
    if len(batch) == 1:
        return _in_turn(batch)
    by_key = dict[Hashable, list[_Write]]()
    for write in batch:
        by_key.setdefault(write.done if write.key is None else write.key, []).append(write)
    return together(map(_in_turn, by_key.values()))


def _in_turn(writes: Iterable[_Write]) -> Steps[None]:
    for write in writes:
        write.value = yield from write.work()
