"""Writes from an event loop: queued to one thread, which commits whatever has gathered at once."""

import asyncio
import queue
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from .database import Database

T = TypeVar("T")

_MAX_BATCH = 256
_IDLE_SECONDS = 5


@dataclass(slots=True)
class _Write:
    work: Callable[[Connection], Any]
    durable: bool
    done: asyncio.Future[Any]
    value: Any = None
    error: Exception | None = None


class Writer:
    """Belongs to one loop. Writes commit in order, and go ahead even if their caller leaves."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._queue: queue.SimpleQueue[_Write] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._working = False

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

    def _work(self) -> None:
        while batch := self._next_batch():
            self._commit(batch)
            self._loop.call_soon_threadsafe(_settle, batch)

    def _next_batch(self) -> list[_Write]:
        try:
            batch = [self._queue.get(timeout=_IDLE_SECONDS)]
        except queue.Empty:
            self._database.rest()
            with self._lock:
                if self._queue.empty():
                    self._working = False
                    return []
            batch = []
        while len(batch) < _MAX_BATCH and not self._queue.empty():
            batch.append(self._queue.get())
        return batch

    def _commit(self, batch: list[_Write]) -> None:
        try:
            with self._database.write_again(any(w.durable for w in batch)) as connection:
                for write in batch:
                    write.value = write.work(connection)
        except Exception as error:
            self._database.rest()
            outage = self._database.engine.dialect.loaded_dbapi.OperationalError
            shared_fault = isinstance(error.__cause__, (OperationalError, outage))
            for write in batch:
                if len(batch) == 1 or shared_fault:
                    write.error = error
                else:
                    # One run's bad write must not fail the runs that shared its commit.
                    self._commit([write])


def _settle(batch: list[_Write]) -> None:
    for write in batch:
        if write.done.cancelled():
            continue
        if write.error:
            write.done.set_exception(write.error)
        else:
            write.done.set_result(write.value)
