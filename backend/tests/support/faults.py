"""Runs that each pay once, on three workers, while workers die, one freezes and PostgreSQL
crashes. A test runs it small, and `benchmarks/worker_faults.py` in full."""

import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from crewyard import StorageError, init_data
from support import worker_app
from support.database import sql
from support.distance import Distance
from support.workers import Fleet

TENANTS = 4
PATIENCE = 120


@dataclass
class Report:
    runs: int
    completed: int = 0
    asked: int = 0
    """Stopped to ask about a tool that was in flight."""
    paid_twice: int = 0
    completed_unpaid: int = 0
    calls_after_thaw: int = 0
    """By the frozen worker, for the runs that it had lost."""
    takeovers: list[tuple[str, int, float]] = field(default_factory=list)
    """The fault, the runs that it hit, and the seconds until the last of them ran elsewhere."""
    unfinished_at_crash: int = 0
    moved_by_crash: int = 0
    """Runs that were taken from a live worker because the database had been away."""


def run_with_faults(
    server, model, folder, set_variable, *, runs, kills, concurrency, delay, outage, milliseconds=5
):
    """`server` is a PostgreSQL that this may crash, and `model` the provider's server."""
    url = server.create_database()
    init_data(database_url=url)
    model.handler = worker_app.obedient(delay)
    report, options = Report(runs), ("--concurrency", concurrency)
    with Distance(url, milliseconds) as far, Fleet(folder, PAY_SECONDS=str(delay)) as fleet:
        set_variable("CREWYARD_DATABASE_URL", far.url)
        live, crew = fleet.start(3, *options), worker_app.crew()
        ids = [crew.submit(f"Please pay o{n}", tenant_id=f"t{n % TENANTS}") for n in range(runs)]
        with ThreadPoolExecutor(1) as pool:
            # A client waits through all of it.
            results = pool.submit(lambda: [crew.wait(run_id, timeout=900) for run_id in ids])
            for _ in range(kills):
                victim = live.pop(0)
                _strike(
                    fleet,
                    victim,
                    signal.SIGKILL,
                    report,
                    lambda: live.append(fleet.spawn(*options)),
                )
            lost, frozen_at = _strike(fleet, live[0], signal.SIGSTOP, report), time.time()
            live[0].signal(signal.SIGCONT)
            _crash(server, outage, report)
            _count(report, results.result(), fleet)
        report.calls_after_thaw = sum(
            effect["pid"] == live[0].pid and effect["run"] in lost and effect["at"] > frozen_at
            and not _claimed_again(live[0], effect["run"])
            for effect in fleet.effects()
        )  # fmt: skip
        # One that was still starting when PostgreSQL crashed has exited, for its supervisor to see.
        assert not [w.log[-2000:] for w in live if not w.is_alive and "is ready" in w.log]
    return report


def _strike(fleet, worker, number, report, supervise=lambda: None):
    """Just as the worker has begun a payment. Returns once its runs have gone on elsewhere."""

    def payments():
        return sum(effect["pid"] == worker.pid for effect in fleet.effects())

    before = payments()
    _wait(lambda: payments() > before)
    worker.signal(number)
    began = time.monotonic()
    supervise()
    time.sleep(0.2)  # for a commit that it had already sent
    owned = "SELECT id FROM crewyard_runs WHERE status = 'running' AND owner LIKE :owner"
    hit = {run_id for (run_id,) in sql(owned, owner=f"%:{worker.pid}:%")}
    waiting = "SELECT id FROM crewyard_runs WHERE status = 'queued' OR owner LIKE :owner"
    _wait(lambda: hit.isdisjoint(row[0] for row in sql(waiting, owner=f"%:{worker.pid}:%")))
    report.takeovers.append((signal.Signals(number).name, len(hit), time.monotonic() - began))
    return hit


def _crash(server, outage, report):
    epochs = "SELECT id, epoch FROM crewyard_runs WHERE status IN ('queued', 'running')"
    before = dict(sql(epochs))
    server.stop("immediate")
    time.sleep(outage)
    server.start()
    report.unfinished_at_crash = len(before)
    _wait(lambda: not sql(epochs), patience=900)
    after = dict(sql("SELECT id, epoch FROM crewyard_runs"))
    report.moved_by_crash = sum(after[run_id] != epoch for run_id, epoch in before.items())


def _count(report, results, fleet):
    paid = Counter(effect["run"] for effect in fleet.effects())
    report.paid_twice = sum(times > 1 for times in paid.values())
    for number, result in enumerate(results):
        if result.status == "completed" and result.response == f"paid o{number}":
            report.completed += 1
            report.completed_unpaid += not paid[result.run_id]
        elif [call.status for call in result.tool_calls] == ["interrupted"]:
            report.asked += 1


def _claimed_again(worker, run_id):
    """A run may come back to the thawed worker through the queue, in a new epoch."""
    return worker.log.count(f"Run {run_id} (crew)") > 1


def _wait(condition, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while True:
        try:
            if condition():
                return
        except StorageError:
            pass
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.05)
