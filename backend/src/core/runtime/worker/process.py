"""The worker process: it takes runs from DBOS's queues, sends heartbeats, requeues the runs of dead
workers, and drains on a signal."""

import asyncio
import contextlib
import contextvars
import logging
import math
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer
from dbos import error as dbos_error
from opentelemetry import context
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from ...db import queue, queue_schema
from ...db.database import Database
from ...db.postgres import SILENCE_SECONDS, libpq_defaults
from ...db.queue_schema import Queues
from ...db.statement import together
from ...engine.lifecycle import take_over
from ...engine.loop import engine_loop, in_own_thread, in_pool
from ...engine.store import Store
from ...errors import StorageError, UsageError
from .attempts import TOOL_WAIT_SECONDS, Attempts, FindRunner

_BEAT_SECONDS = 1.0
# After a database outage every heartbeat is stale. So a worker declares others dead only once its
# own heartbeat has been steady for long enough that theirs would be back too.
_GAP_SECONDS, _STEADY_SECONDS = 6.0, 3.0
_CLEAN_UP_SECONDS = 60.0
_WORKFLOWS_KEPT = timedelta(hours=1)
_CLEAN_UP_BATCH = 5000

_log = logging.getLogger("crewyard.worker")
_POLL_SECONDS, _REFILL_SECONDS = 0.2, 0.03
_DBOS_CONNECTIONS = 4


@dataclass(frozen=True)
class WorkerLimits:
    concurrency: int
    """On each worker."""
    per_tenant: int
    """On all workers together."""
    drain_seconds: float


def work(
    database: Database, queue_name: str, find_runner: FindRunner, limits: WorkerLimits
) -> None:
    """Run the worker until SIGTERM or SIGINT. Call it on the main thread."""
    queues = queue_schema.queues_of(database)

    async def set_up() -> tuple[Store, Attempts]:
        store = Store.of(database)
        store.outage_retry.seconds = math.inf
        store.apply_retention()
        return store, Attempts(store, find_runner)

    store, attempts = engine_loop.wait(set_up())
    monitor, signals = _Monitor(database, queues, store.owner, queue_name), list[int]()
    for number in (signal.SIGTERM, signal.SIGINT):
        usual = signal.signal(number, lambda number, _frame: signals.append(number))
        if hasattr(os, "register_at_fork"):  # a tool's child must still end when it is told to
            os.register_at_fork(after_in_child=partial(signal.signal, number, usual))
    monitor.beat()
    monitoring = engine_loop.submit(monitor.run_forever())
    try:
        _launch(database, queues.schema, store.owner, attempts, queue_name, limits)
        _log.info(
            'Worker %s is ready: queue "%s", %d runs at once.',
            *(store.owner, queue_name, limits.concurrency),
        )
        _wait_until(lambda: bool(signals), math.inf)
        _drain(attempts, limits.drain_seconds, lambda: len(signals) > 1)
    finally:
        monitoring.cancel()
        with contextlib.suppress(StorageError):
            monitor.leave()
    _log.info("Stopped.")


class _Monitor:
    def __init__(self, database: Database, queues: Queues, worker_id: str, queue_name: str) -> None:
        self._database, self._queues = database, queues
        self._id, self._queue_name = worker_id, queue_name
        self._last_beat = self._steady_since = 0.0

    async def run_forever(self) -> None:
        """Run this on the engine's loop, so that a worker whose loop is stuck counts as dead."""
        await asyncio.gather(
            _every(_BEAT_SECONDS, "show that this worker lives", self.beat),
            _every(_BEAT_SECONDS, "look for dead workers", self._requeue_orphans),
            _every(_CLEAN_UP_SECONDS, "tidy the queues", self._clean_up),
        )

    def beat(self) -> None:
        with self._database.write_steps(reserved=True) as pipeline:
            pipeline.later(queue.heartbeat(self._id, self._queue_name))
        now = time.monotonic()
        if now - self._last_beat > _GAP_SECONDS:
            self._steady_since = now
        self._last_beat = now

    def leave(self) -> None:
        with self._database.write() as connection:
            queue.remove_worker(connection, self._id)

    def _is_steady(self) -> bool:
        fresh = time.monotonic() - self._last_beat < 2 * _BEAT_SECONDS
        return fresh and self._last_beat - self._steady_since >= _STEADY_SECONDS

    def _requeue_orphans(self) -> None:
        if not self._is_steady():
            return
        with self._database.write_steps() as pipeline:
            orphans = pipeline.perform(queue.lock_orphans())
            orphans = orphans if self._is_steady() else []
            queued = pipeline.perform(together(take_over(self._queues, run) for run in orphans))
        for run, is_queued in zip(orphans, queued, strict=True):
            outcome = "queued again" if is_queued else "parked"
            _log.warning(
                "Run %s is %s, as its worker %s has gone silent.", run.id, outcome, run.owner
            )
        with self._database.read_briefly() as connection:
            gone = self._queues.executors(connection) - queue.live_workers(connection)
        if gone and self._is_steady():
            # This frees their slots, and redelivers the runs that they had taken but not claimed.
            DBOS.recover_workflows(sorted(gone))

    def _clean_up(self) -> None:
        """DBOS keeps a row for each delivery, which nothing reads again."""
        with self._database.write() as connection:
            queue.forget_dead(connection)
        while found := DBOS.list_workflows(
            status=["SUCCESS", "ERROR"],
            end_time=(datetime.now(UTC) - _WORKFLOWS_KEPT).isoformat(),
            limit=_CLEAN_UP_BATCH,
            load_input=False,
            load_output=False,
        ):
            DBOS.delete_workflows([each.workflow_id for each in found])


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


async def _every(seconds: float, purpose: str, work: Callable[[], None]) -> None:
    failing = False
    while True:
        await asyncio.sleep(seconds)
        try:
            await in_pool("watch", work)
            failing = False
        except Exception as error:
            if not failing:
                _log.warning("Could not %s, and will keep trying. %s", purpose, _first_line(error))
            failing = True


def _launch(
    database: Database,
    schema: str,
    worker_id: str,
    attempts: Attempts,
    queue_name: str,
    limits: WorkerLimits,
) -> None:
    async def traced(run_id: str, epoch: int, trace: dict[str, str]) -> None:
        context.attach(TraceContextTextMapPropagator().extract(trace))
        await attempts.work_on(run_id, epoch)

    def refill() -> None:
        with contextlib.suppress(dbos_error.DBOSException):  # it has been stopped
            DBOS.wake_queue(queue_schema.lane_name(queue_name, "runs"))

    # One workflow with no steps: DBOS numbers steps by arrival, which parallel calls would upset.
    # The run's own journal, epoch and count of deaths do that work.
    @DBOS.workflow(name=queue_schema.WORKFLOW, max_recovery_attempts=None)
    async def deliver(run_id: str, epoch: int, trace: dict[str, str]) -> None:
        # In a context of its own, so that the host's tools do not find themselves in a workflow.
        running = contextvars.Context().run(engine_loop.submit, traced(run_id, epoch, trace))
        await asyncio.wrap_future(running)
        # DBOS frees the slot only after it has stored this function's return, so wait a moment.
        asyncio.get_running_loop().call_later(_REFILL_SECONDS, refill)

    timeouts = {name: str(value) for name, value in libpq_defaults(database.engine.url).items()}
    url = database.engine.url.update_query_dict(timeouts).render_as_string(hide_password=False)
    DBOS(
        config={
            "name": queue_schema.APPLICATION,
            "application_version": queue_schema.VERSION,
            "executor_id": worker_id,
            "system_database_url": url,
            "dbos_system_schema": schema,
            "sys_db_pool_size": _DBOS_CONNECTIONS,
            "sys_db_idle_transaction_timeout_sec": SILENCE_SECONDS,
            "serializer": DBOSPortableJSONSerializer(),
            "run_migrations": False,
            "use_listen_notify": False,
            "log_level": "ERROR",
        }
    )
    # DBOS is a singleton, and silently ignores a second configuration.
    if DBOS.executor_id != worker_id:
        raise UsageError("The --app module sets up DBOS as it is imported. A worker needs its own.")
    lanes: dict[queue_schema.Lane, dict[str, Any]] = {
        "runs": {
            "worker_concurrency": limits.concurrency,
            "partition_concurrency": limits.per_tenant,
            "polling_interval_sec": _POLL_SECONDS,
        },
        "orphans": {"worker_concurrency": limits.concurrency},
        "suspects": {"worker_concurrency": 1},
    }
    named = {queue_schema.lane_name(queue_name, lane): rules for lane, rules in lanes.items()}
    DBOS.listen_queues(list(named))
    try:
        DBOS.launch()
    except dbos_error.DBOSException as error:
        raise StorageError(f"The queues cannot be used: {error} Run: crewyard init-data") from None
    for name, rules in named.items():
        DBOS.register_queue(name, on_conflict="always_update", **rules)


def _drain(attempts: Attempts, seconds: float, hurried: Callable[[], bool]) -> None:
    _log.info("Draining: runs have %g s to finish. A second signal hands them back now.", seconds)
    longest = math.ceil(seconds + TOOL_WAIT_SECONDS + 2)
    # It stops taking runs at once, and then waits for those that it has.
    stopped = in_own_thread(lambda: DBOS.destroy(workflow_completion_timeout_sec=longest), "drain")
    _wait_until(lambda: stopped.done() or hurried(), seconds)
    try:
        engine_loop.submit(attempts.requeue_all()).result(TOOL_WAIT_SECONDS + 1)
        stopped.result(4)
    except TimeoutError:
        _log.warning("The database does not answer. Other workers will take over what is left.")
        os._exit(1)  # DBOS's threads would wait for it, and hold up any other exit


def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
