"""The database for code on the engine's loop, and this process's leases on its running runs."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Hashable
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from sqlalchemy import Connection

from ..db import runs
from ..db.database import Database
from ..db.owners import new_owner
from ..db.queue_schema import Queues, queues_of
from ..db.records import RunRecord
from ..db.statement import steps
from ..db.writer import RETRY_SECONDS, OutageRetry, Work, Writer
from ..errors import CrewyardError, RunCancelledError, RunConflictError, StorageError
from .loop import engine_loop, in_own_thread, in_pool
from .retention import PASS_SECONDS, apply_retention

T = TypeVar("T")

POLL_SECONDS = 0.25
_RENEW_SECONDS = 2.0
_EXIT_WAIT_SECONDS = 5.0
_SLOW_COMMIT_SECONDS = 0.5
_IDS_PER_QUERY = 5000

_log = logging.getLogger("crewyard")


@dataclass(slots=True)
class Lease:
    record: RunRecord
    stop: Callable[[CrewyardError], None]
    since: float
    renewed: float = 0.0
    inserted: asyncio.Future[int] | None = None
    """The write of a new run's row. Once that is done, no row means that the run was erased."""


class Store:
    def __init__(self, database: Database) -> None:
        self._database, self.is_sqlite = database, database.is_sqlite
        self.outage_retry = OutageRetry()
        self._writer = Writer(database, self.outage_retry)
        self._queues: Queues | None = None
        self.owner = new_owner()
        self.leases: dict[str, Lease] = {}
        self._background: dict[str, set[asyncio.Task[None]]] = {}
        self._watcher: asyncio.Task[None] | None = None
        self._retention: asyncio.Task[None] | None = None

    @classmethod
    def of(cls, database: Database) -> "Store":
        return engine_loop.shared(database, lambda: cls(database), cls._close)

    def write(
        self, work: Work[T], *, durable: bool = False, key: Hashable = None
    ) -> asyncio.Future[T]:
        """Writes that read something and then change it name it in `key`. See `Writer`."""
        return self._writer.write(work, durable=durable, key=key)

    async def admit(self) -> None:
        """Before a run starts: wait while the database is behind with the writes of others."""
        if not self._writer.has_room:
            await self._writer.wait_for_room()

    def apply_retention(self) -> None:
        """From now on, for as long as this process lives."""

        async def forever() -> None:
            while True:
                work = partial(apply_retention, self._database)
                await asyncio.wrap_future(in_own_thread(work, "crewyard-retention"))
                await asyncio.sleep(PASS_SECONDS)

        self._retention = self._retention or asyncio.create_task(forever(), context=Context())

    @property
    def is_slow(self) -> bool:
        return self._writer.seconds_in_commit > _SLOW_COMMIT_SECONDS

    async def read(self, work: Callable[[Connection], T]) -> T:
        """Each statement sees what is committed by then."""

        def connected() -> T:
            with self._database.read_briefly() as connection:
                return work(connection)

        return await self.with_retries("read", connected)

    async def queues(self) -> Queues:
        self._queues = self._queues or await self.with_retries(
            "dbos", partial(queues_of, self._database)
        )
        return self._queues

    async def with_retries(self, pool: str, work: Callable[[], T]) -> T:
        """Do work that only reads on a thread, and again while the database is away."""
        while True:
            try:
                return await in_pool(pool, work)
            except StorageError as error:
                if not self.outage_retry.should_retry(error):
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    def hold_lease(self, record: RunRecord, stop: Callable[[CrewyardError], None]) -> None:
        """Renew the run's lease, and stop it if another process cancels or takes it."""
        self.leases[record.id] = Lease(record, stop, time.monotonic())
        if self._watcher is None or self._watcher.done():
            self._watcher = asyncio.create_task(self._watch())

    def expect_row(self, run_id: str, inserted: asyncio.Future[int]) -> None:
        if lease := self.leases.get(run_id):
            lease.inserted = inserted

    def release_lease(self, record: RunRecord) -> None:
        if (lease := self.leases.get(record.id)) and lease.record is record:
            del self.leases[record.id]

    def in_background(self, run_id: str, work: Awaitable[object]) -> asyncio.Task[None]:
        """Finish work for a run that has stopped, such as storing the outcome of a tool."""

        async def finish() -> None:
            try:
                with contextlib.suppress(CrewyardError):
                    await work
            finally:
                tasks.discard(task)
                if not tasks:
                    del self._background[run_id]

        tasks = self._background.setdefault(run_id, set())
        tasks.add(task := asyncio.create_task(finish()))
        return task

    def is_settling(self, run_id: str) -> bool:
        return run_id in self._background

    async def settle(self, run_id: str) -> None:
        """Wait until this process has written all that it has to write about the run."""
        while tasks := self._background.get(run_id):
            await asyncio.wait(tasks)
        await self.flush()

    async def flush(self) -> None:
        if self._writer.is_working:
            await self.write(steps)

    async def why_lost(self, record: RunRecord) -> CrewyardError:
        statuses = await self.read(lambda c: runs.read_statuses(c, [record.id]))
        return _why_lost(record, statuses) or RunConflictError(f"Run {record.id} has ended.")

    async def _watch(self) -> None:
        renewed = time.monotonic()
        while self.leases:
            await asyncio.sleep(POLL_SECONDS)
            now = time.monotonic()
            renewed = now if now - renewed > _RENEW_SECONDS else renewed
            settled = [lease for lease in self.leases.values() if now - lease.since > POLL_SECONDS]
            for start in range(0, len(settled), _IDS_PER_QUERY):
                try:
                    await self._check(settled[start : start + _IDS_PER_QUERY], renewed == now)
                except StorageError as error:
                    _log.warning("Could not check on running runs. %s", error)

    async def _check(self, batch: list[Lease], renew: bool) -> None:
        """On a thread and a connection of its own, so that no lease waits behind runs' work."""
        batch = [lease for lease in batch if lease.inserted is None or lease.inserted.done()]
        ids, at = [lease.record.id for lease in batch], time.monotonic()

        def check() -> tuple[dict[str, tuple[str, int]], set[tuple[str, int]]]:
            with self._database.read_briefly(reserved=True) as connection:
                statuses = runs.read_statuses(connection, ids)
            if not renew:
                return statuses, set()
            with self._database.write_steps(reserved=True) as pipeline:
                renewed = pipeline.perform(runs.renew_leases(ids, self.owner))
            return statuses, set(renewed)

        statuses, renewed = await self.with_retries("leases", check)
        for lease in batch:
            if (lease.record.id, lease.record.epoch) in renewed:
                lease.renewed = at
            if error := _why_lost(lease.record, statuses):
                lease.stop(error)

    async def _close(self) -> None:
        """At exit, let cancelled runs write how they ended, and tools in flight finish."""
        if self._retention:
            self._retention.cancel()
        await asyncio.sleep(0.05 if self.leases else 0)
        if unfinished_work := [task for tasks in self._background.values() for task in tasks]:
            _, unfinished = await asyncio.wait(unfinished_work, timeout=_EXIT_WAIT_SECONDS)
            if unfinished:
                _log.warning("Exiting before %d tool calls or writes have ended.", len(unfinished))
        with contextlib.suppress(StorageError):
            await self.flush()


def _why_lost(record: RunRecord, statuses: dict[str, tuple[str, int]]) -> CrewyardError | None:
    status, epoch = statuses.get(record.id, ("cancelled", record.epoch))
    if status == "cancelled":
        return RunCancelledError(f"Run {record.id} was cancelled.")
    if epoch > record.epoch:
        return RunConflictError(f"Run {record.id} was taken over by another process.")
    return None
