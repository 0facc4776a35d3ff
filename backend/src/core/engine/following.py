"""Follow runs that workers execute: their events go through the database to whoever waits.

One query serves all who wait in a process.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection

from ..db import queue, runs
from ..db.database import Database
from ..db.owners import is_abandoned
from ..db.queue import add_progress
from ..db.records import IN_PROGRESS, RunRecord
from ..errors import (
    CrewyardError,
    RunCancelledError,
    RunConflictError,
    RunTimeoutError,
    error_of,
)
from ..util.hashing import canonical_json
from . import lifecycle
from .events import Event, Listener, notify
from .loop import engine_loop
from .run import AttemptOptions
from .store import Store

_POLL_SECONDS = 0.1
_AT_ONCE = 500
_GATHER_SECONDS = 0.1


@dataclass(eq=False)
class _Follower:
    run_id: str
    listeners: Sequence[Listener]
    ended: asyncio.Future[None] = field(default_factory=asyncio.Future)
    place: queue.ProgressPosition = (-1, 0)
    shown_in: int | None = None
    """The epoch whose text the follower has. Text from a later attempt replaces it."""

    def show(self, place: queue.ProgressPosition, events: Sequence[Event]) -> None:
        if place <= self.place:
            return
        self.place = place
        for event in events:
            if event.type == "text":
                again, self.shown_in = self.shown_in not in (None, place[0]), place[0]
                event = replace(event, replace=event.replace or again)
            notify(self.listeners, event)


class _Followers:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._all: list[_Follower] = []
        self._polling: asyncio.Task[None] | None = None

    async def until_end(self, follower: _Follower) -> None:
        self._all.append(follower)
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        await follower.ended

    async def _poll(self) -> None:
        while self._all:
            for start in range(0, len(self._all), _AT_ONCE):
                batch = self._all[start : start + _AT_ONCE]
                try:
                    await self._check(batch)
                except Exception as error:
                    for follower in (each for each in batch if not each.ended.done()):
                        follower.ended.set_exception(error)
            await asyncio.sleep(_POLL_SECONDS)
            self._all = [follower for follower in self._all if not follower.ended.done()]

    async def _check(self, batch: list[_Follower]) -> None:
        by_run: dict[str, list[_Follower]] = {}
        for follower in batch:
            by_run.setdefault(follower.run_id, []).append(follower)
        listening = ((run, [f.place for f in each if f.listeners]) for run, each in by_run.items())
        places = {run_id: min(found) for run_id, found in listening if found}

        def read(connection: Connection) -> tuple[dict[str, tuple[str, int]], list[Any]]:
            # In this order, so that a run that has ended has no events left to come.
            statuses = runs.read_statuses(connection, by_run.keys())
            return statuses, queue.read_progress(connection, places)

        statuses, rows = await self._store.read(read)
        for run_id, place, events in rows:
            for follower in by_run[run_id]:
                follower.show(place, [Event(run_id=run_id, **event) for event in events])
        for follower in batch:
            status, _ = statuses.get(follower.run_id, (None, 0))
            if status not in IN_PROGRESS and not follower.ended.done():
                follower.ended.set_result(None)


async def wait_for_result(
    database: Database, run_id: str, tenant_id: str | None, attempt: AttemptOptions
) -> RunRecord:
    """Wait until the run has an answer or is paused, and raise its error if it fails. Neither a
    cancelled wait nor the attempt's timeout affects the run."""
    store = Store.of(database)
    followers = engine_loop.shared((_Followers, database), lambda: _Followers(store))
    follower = _Follower(run_id, attempt.listeners)
    try:
        async with asyncio.timeout(attempt.time_left):
            record = await lifecycle.find(database, run_id, tenant_id)
            queued = await lifecycle.is_queued(database, run_id)
            while record.status in IN_PROGRESS or (
                queued and attempt.listeners and not follower.ended.done()
            ):
                if queued:
                    follower.ended = asyncio.Future()
                    await followers.until_end(follower)
                elif run_id not in store.leases and is_abandoned(record):
                    raise RunConflictError(f"The process of run {run_id} has died. Resume the run.")
                else:
                    await asyncio.sleep(_POLL_SECONDS)
                record = await lifecycle.find(database, run_id, tenant_id)
    except TimeoutError:
        message = f"Run {run_id} has not ended after {attempt.timeout:g} s. It goes on."
        raise _with_run_id(run_id, RunTimeoutError(message)) from None
    if record.status == "cancelled":
        raise _with_run_id(run_id, RunCancelledError(f"Run {run_id} was cancelled."))
    if record.status in ("failed", "parked"):
        raise _with_run_id(run_id, error_of(record.error_code or "error", record.error or ""))
    return record


def _with_run_id(run_id: str, error: CrewyardError) -> CrewyardError:
    error.run_id = run_id
    return error


class ProgressWriter:
    """The listener of a worker's run. It writes events in batches, and never holds up the run."""

    def __init__(self, store: Store, record: RunRecord) -> None:
        self._store, self._record = store, record
        self._events: list[Event] = []
        self._written = 0

    def __call__(self, event: Event) -> None:
        events = self._events
        if not events:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.flush)
        if events and events[-1].type == event.type == "text" and not event.replace:
            events[-1] = replace(events[-1], text=events[-1].text + event.text)
        else:
            events.append(event)

    def flush(self) -> None:
        """Writes commit in order, so what is flushed before the run ends is seen before its end."""
        events, self._events = self._events, []
        if events:
            fields = ("type", "name", "status", "text", "replace", "call")
            body = canonical_json([{f: v for f in fields if (v := getattr(e, f))} for e in events])
            self._written = number = self._written + 1
            written = self._store.write(partial(add_progress, self._record, number, body))
            written.add_done_callback(asyncio.Future.exception)
