"""Every worker shows that it lives, and gives dead workers' runs back to the queues."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dbos import DBOS
from sqlalchemy import Connection

from ...db import postgres, queue, run_reads, workers
from ...db.database import Database
from ...db.queue_schema import Queues
from ...engine.handover import take_over
from ...engine.threads import in_pool

_BEAT_SECONDS = 1.0
# After an outage every heartbeat is stale. So a worker judges others only once its own has been
# steady for long enough that theirs would be back too.
_GAP_SECONDS, _STEADY_SECONDS = 6.0, 3.0
_TIDY_SECONDS = 60.0
_KEPT = timedelta(hours=1)
_TIDIED_AT_ONCE = 5000

_log = logging.getLogger("crewyard.worker")


class Watch:
    def __init__(self, database: Database, queues: Queues, worker_id: str, queue_name: str) -> None:
        self._database, self._queues = database, queues
        # The heartbeat must not queue for a connection behind the runs and their tools.
        self._own = postgres.open_engine(database.engine.url)
        self._id, self._queue_name = worker_id, queue_name
        self._beaten = self._steady_since = 0.0

    async def keep(self) -> None:
        """From the engine's loop, so that a worker whose loop is stuck counts as dead."""
        await asyncio.gather(
            _every(_BEAT_SECONDS, "show that this worker lives", self.beat),
            _every(_BEAT_SECONDS, "look for dead workers", self._sweep),
            _every(_TIDY_SECONDS, "tidy the queues", self._tidy),
        )

    def beat(self) -> None:
        with self._own.connect() as connection, postgres.transaction(connection, slow=False):
            workers.beat(connection, self._id, self._queue_name)
        now = time.monotonic()
        if now - self._beaten > _GAP_SECONDS:
            self._steady_since = now
        self._beaten = now

    def leave(self) -> None:
        with self._database.write() as connection:
            workers.leave(connection, self._id)

    def _is_steady(self) -> bool:
        fresh = time.monotonic() - self._beaten < 2 * _BEAT_SECONDS
        return fresh and self._beaten - self._steady_since >= _STEADY_SECONDS

    def _sweep(self) -> None:
        if not self._is_steady():
            return
        with self._database.write() as connection:
            orphans = workers.lock_orphans(connection)
            notes = [self._take_over(connection, run_id) for run_id in orphans if self._is_steady()]
            gone = self._queues.executors(connection) - workers.live_workers(connection)
        for note in notes:
            _log.warning("%s", note)
        if gone and self._is_steady():
            # This frees their places, and delivers again what they had taken but not yet claimed.
            DBOS.recover_workflows(sorted(gone))

    def _take_over(self, connection: Connection, run_id: str) -> str:
        run, ticket = (
            run_reads.find_run(connection, run_id, None),
            queue.find_ticket(connection, run_id),
        )
        assert run and ticket
        fate = "queued again" if take_over(connection, self._queues, run, ticket) else "parked"
        return f"Run {run_id} is {fate}, as its worker {run.owner} has gone silent."

    def _tidy(self) -> None:
        """DBOS keeps a row for each delivery, which nothing reads again."""
        with self._database.write() as connection:
            workers.forget_dead(connection)
        while found := DBOS.list_workflows(
            status=["SUCCESS", "ERROR"],
            end_time=(datetime.now(UTC) - _KEPT).isoformat(),
            limit=_TIDIED_AT_ONCE,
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
