"""Hand a run of any kind to the workers, and wait for it. Awaited on the engine's loop."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from pydantic import BaseModel

from ..db import queue, runs
from ..db.blobs import add_blobs
from ..db.queue import Ticket
from ..db.records import RunRecord
from ..db.statement import Steps
from ..errors import RunConflictError
from ..util.hashing import canonical_json, digest
from . import lifecycle
from .checks import check_id, check_timeout
from .following import wait_for_result
from .run import AttemptOptions
from .runner import NewRun, Runner, before_the_run, find
from .store import Store

R = TypeVar("R", bound=BaseModel)

_IDENTITY = ("scenario", "user_id", "files", "output_schema")
_CANCEL_WAIT_SECONDS = 0.5


async def submit(
    runner: Runner[R],
    new: NewRun[R],
    queue_name: str,
    *,
    timeout: float | None = None,
    idempotency_key: str | None = None,
    streaming: bool = False,
) -> str:
    """Return the run's id once it is stored. The timeout counts from when a worker takes the
    run. With `streaming`, followers get the text as it is written."""
    check_timeout(timeout)
    check_id("idempotency_key", idempotency_key)
    store = Store.of(runner.database)
    queues = await store.queues()
    await store.admit()
    record = replace(new.record(store, runner.kind), status="queued", owner=None)
    daily = runner.daily_budget(new.tenant_id)
    terms = (idempotency_key, timeout, daily and daily.model_dump_json(), streaming)
    ticket, row = Ticket(record.id, new.tenant_id, queue_name, *terms), runs.row_of(record)
    trace: dict[str, str] = {}
    TraceContextTextMapPropagator().inject(trace)

    def insert() -> Steps[RunRecord]:
        if earlier := (yield from queue.insert_ticket(ticket)):
            return earlier
        yield [
            *runs.insert_run(row, new.config),
            *add_blobs(record.id, new.files),
            queues.enqueue(queue_name, record.id, new.tenant_id, 0, trace=trace),
        ]
        return record

    stored = await store.write(insert, durable=True)
    if _identity(stored) != _identity(record):
        raise RunConflictError(
            f'The idempotency key "{idempotency_key}" belongs to run {stored.id}, '
            "which was asked for something else."
        )
    return stored.id


async def follow(
    runner: Runner[R], run_id: str, tenant_id: str | None, attempt: AttemptOptions
) -> R:
    """The result, with the run's events for the attempt's listeners. Leaving does not cancel it."""
    check_timeout(attempt.timeout)
    async with before_the_run(run_id, attempt):
        await find(runner, run_id, tenant_id)
    record = await wait_for_result(runner.database, run_id, tenant_id, attempt)
    return runner.result_of(record, attempt)


async def start_on_workers(
    runner: Runner[R], new: NewRun[R], queue_name: str, attempt: AttemptOptions
) -> R:
    """Like `runner.start`, but a worker executes the run. Cancelling this, or passing the
    deadline, cancels the run.
    """
    enqueue = partial(submit, timeout=attempt.timeout, streaming=attempt.streaming)
    submitting = asyncio.ensure_future(enqueue(runner, new, queue_name))

    async def cancel_run() -> None:
        await lifecycle.cancel(runner.database, await submitting, None)

    store = Store.of(runner.database)
    try:
        async with before_the_run(None, attempt):
            run_id = await asyncio.shield(submitting)
        return await follow(runner, run_id, None, attempt)
    except asyncio.CancelledError:
        store.in_background("", cancel_run())
        raise
    except TimeoutError as error:
        if (left := attempt.time_left) is None or left > 0:
            raise
        await asyncio.wait([store.in_background("", cancel_run())], timeout=_CANCEL_WAIT_SECONDS)
        timed_out = attempt.timed_out()
        timed_out.run_id = getattr(error, "run_id", None)
        raise timed_out from error


def hash_of_asked(request: Mapping[str, Any]) -> str:
    """A run whose guardrails rewrite its stored message keeps this as `asked_hash`."""
    return digest(canonical_json([request.get("message"), request.get("inputs")]))


def _identity(record: RunRecord) -> object:
    request = record.request
    asked = request.get("asked_hash") or hash_of_asked(request)
    return record.kind, record.session_id, asked, [request.get(name) or None for name in _IDENTITY]
