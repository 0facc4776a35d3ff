"""A worker's attempts at runs: claim one, execute it, and requeue it if it cannot finish here."""

import asyncio
import contextlib
import logging
import time
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from ...db import queue, runs
from ...db.queue import Ticket, clear_running_tool, has_running_tool, mark_running_tool
from ...db.records import Entry, RunRecord
from ...db.statement import Steps, together
from ...db.writer import Work, is_transient
from ...engine.budget import Budget
from ...engine.following import ProgressWriter
from ...engine.lifecycle import queue_again
from ...engine.run import AttemptOptions, Run
from ...engine.runner import Runner, prepare_attempt
from ...engine.store import POLL_SECONDS, Store
from ...errors import CrewyardError, StorageError

T = TypeVar("T")

FindRunner = Callable[[RunRecord], Awaitable[Runner[Any]]]

TOOL_WAIT_SECONDS = 8.0
"""How long a worker that is stopping waits for the tools in flight."""
_RETRY_SECONDS = 5.0

_log = logging.getLogger("crewyard.worker")


class _Stopping(CrewyardError):
    """The worker is stopping, and the run is to go on elsewhere."""


class Attempts:
    """The attempts that this worker has in progress. Use it only on the engine's loop."""

    def __init__(self, store: Store, find_runner: FindRunner) -> None:
        self._store, self._find_runner = store, find_runner
        self._stopping = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._runs: set[Run] = set()

    async def work_on(self, run_id: str, epoch: int) -> None:
        """Claim and execute a run. Returns only when this worker no longer owns it."""
        task = asyncio.current_task()
        assert task
        self._tasks.add(task)
        try:
            if epoch:
                await self._await_earlier_tools(run_id)
            if claimed := await self._write(run_id, partial(self._claim, run_id, epoch)):
                await self._run_claimed(*claimed)
        finally:
            self._tasks.discard(task)

    async def requeue_all(self) -> None:
        """Stop every run, and wait until each is in its queue again."""
        self._stopping.set()
        for run in self._runs:
            run.stop(_Stopping())
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def _await_earlier_tools(self, run_id: str) -> None:
        """Wait for an earlier attempt's tools, or the user would be asked about a running call."""
        has_running_tools = partial(has_running_tool, run_id)
        while not self._stopping.is_set() and await self._write(run_id, has_running_tools):
            await asyncio.sleep(POLL_SECONDS)

    async def _write(self, run_id: str, work: Work[T]) -> T:
        """Retry until the write succeeds. Giving up would leave the run with no queue or worker."""
        while True:
            try:
                return await self._store.write(work, key=run_id)
            except StorageError as error:
                _log.warning("Will try again. %s", error)
            await asyncio.sleep(_RETRY_SECONDS)

    def _claim(
        self, run_id: str, epoch: int
    ) -> Steps[tuple[RunRecord, Ticket, list[Entry]] | None]:
        claim = queue.claim_queued(run_id, epoch, self._store.owner)
        reads: list[Steps[Any]] = [claim, queue.ticket_of(run_id), runs.entries_of(run_id)]
        record, ticket, past = yield from together(reads)
        return record and (record, ticket, past)

    async def _run_claimed(self, record: RunRecord, ticket: Ticket, past: list[Entry]) -> None:
        claimed, began = replace(record), time.monotonic()
        try:
            outcome = (await self._execute(record, ticket, past)).model_dump()["status"]
        except Exception as error:
            outcome = "handed back" if _is_interruption(error) else _outcome(error)
            await self._await_running_tools(record.id)
            await self._write(record.id, partial(clear_running_tool, record.id, self._store.owner))
            # This covers a failure that could not be stored too. For a stored one it does nothing.
            queues = await self._store.queues()
            await self._write(record.id, partial(queue_again, queues, claimed))
        seconds = time.monotonic() - began
        _log.info("Run %s (%s): %s after %.1f s", record.id, record.kind, outcome, seconds)

    async def _execute(self, record: RunRecord, ticket: Ticket, past: list[Entry]) -> BaseModel:
        progress, daily = ProgressWriter(self._store, record), ticket.daily_budget
        attempt = AttemptOptions(
            ticket.timeout,
            listeners=[progress],
            streaming=ticket.streaming,
            is_interruption=_is_interruption,
        )
        try:
            runner = await self._find_runner(record)
            body = await runner.restore(record, None, attempt)
            limit = Budget.model_validate_json(daily) if daily else None
            run = prepare_attempt(
                runner, self._store, record, replace(attempt, daily_budget=limit), past
            )
        except Exception as error:
            # Store it as the run's failure, so that clients who are waiting see it.
            return await Run(self._store, record, attempt).execute(partial(_raise, error))

        async def tracked_body() -> BaseModel:
            if self._stopping.is_set():
                raise _Stopping
            self._runs.add(run)
            try:
                return await body(run)
            except BaseException:
                # Start this write now, so that it is committed before the run's failure is.
                mark = partial(mark_running_tool, record, self._store.owner)
                self._store.in_background(run.id, self._store.write(mark))
                raise
            finally:
                self._runs.discard(run)
                progress.flush()

        return await run.execute(tracked_body)

    async def _await_running_tools(self, run_id: str) -> None:
        """Wait for running tools to store their outcomes, so that the next attempt knows them."""
        waits = [
            asyncio.create_task(w) for w in (self._store.settle(run_id), self._stopping.wait())
        ]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(waits[0], TOOL_WAIT_SECONDS)
        waits[1].cancel()


def _is_interruption(error: BaseException) -> bool:
    return isinstance(error, _Stopping) or is_transient(error)


def _outcome(error: Exception) -> str:
    """The outcome, for the log. An error's message is left out, as it may quote a user."""
    if isinstance(error, CrewyardError):
        return {"run_conflict": "lost to another worker", "cancelled": "cancelled"}.get(
            error.code, f"failed ({error.code})"
        )
    return (
        f"failed with {type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}"
    )


async def _raise(error: Exception) -> BaseModel:
    raise error
