"""Workers that die, freeze and drain, and a database that goes away."""

import signal

import pytest

from crewyard import RunParkedError
from support import worker_app
from support.crews import agent_of
from support.database import sql
from support.faults import run_with_faults
from support.model_server import Reply
from support.postgres import PostgresServer
from support.waiting import wait_until

pytestmark = pytest.mark.one_pass


def test_no_run_is_lost_or_pays_twice(postgres_binaries, model_server, tmp_path, monkeypatch):
    size = {"runs": 48, "kills": 1, "concurrency": 3, "delay": 0.5, "outage": 1}
    with PostgresServer() as server:
        report = run_with_faults(server, model_server, tmp_path, monkeypatch.setenv, **size)
    assert report.completed + report.asked == report.runs
    assert (report.paid_twice, report.completed_unpaid, report.calls_after_thaw) == (0, 0, 0)
    assert report.asked and report.unfinished_at_crash
    assert all(runs for _, runs, _ in report.takeovers)


def test_a_thawed_worker_calls_and_writes_nothing_for_the_runs_it_lost(crew, fleet, model_server):
    working, slow = model_server.handler, [True]

    def handler(body):
        if slow and agent_of(body) == "execution" and "Please pay" in str(body):
            return Reply(tool_calls=[("pay", {"order": "A1"})], delay=3)
        return working(body)

    model_server.handler = handler
    frozen, other = fleet.spawn(forked=True), fleet.spawn(forked=True)
    other.ready().signal(signal.SIGSTOP)
    frozen.ready()
    in_tool = crew.submit("Please hold B1")
    wait_until(lambda: fleet.done() == ["B1"])
    # The model's wish to pay reaches the worker while it is frozen.
    in_model = crew.submit("Please pay A1")
    wait_until(lambda: len(model_server.requests) == 4)
    frozen.signal(signal.SIGSTOP)
    slow.clear()
    other.signal(signal.SIGCONT)
    assert crew.wait(in_model).response == "paid A1"
    assert crew.wait(in_tool).tool_calls[0].status == "interrupted"

    tables = ("crewyard_runs", "crewyard_entries", "crewyard_progress")
    before = [sorted(sql(f"SELECT * FROM {table}")) for table in tables]
    fleet.release("B1")
    other.kill()
    frozen.signal(signal.SIGCONT)
    wait_until(lambda: frozen.log.count("lost to another worker") == 2)
    assert [sorted(sql(f"SELECT * FROM {table}")) for table in tables] == before
    assert fleet.done() == ["B1", "A1"]
    assert crew.wait(crew.submit("Please pay C1")).response == "paid C1"


def test_sigterm_finishes_what_it_can_and_hands_back_the_rest(crew, fleet, model_server):
    working, stuck = model_server.handler, [True]

    def handler(body):
        waits = stuck and agent_of(body) == "organization" and "paid" in str(body)
        return Reply("never", delay=600) if waits else working(body)

    model_server.handler = handler
    (worker,) = fleet.start(1, "--drain", 600)
    asked = ("hold A1", "pay B1", "hold C1")
    quick, in_model, in_tool = (crew.submit(f"Please {each}") for each in asked)
    wait_until(lambda: len(fleet.done()) == 3)
    worker.signal(signal.SIGTERM)
    wait_until(lambda: "Draining" in worker.log)
    fleet.release("A1")
    assert crew.wait(quick).response == "held A1"
    late = crew.submit("Please pay D1")
    worker.signal(signal.SIGTERM)
    wait_until(lambda: f"{in_model} (crew): handed back" in worker.log)
    fleet.release("C1")
    assert worker.process.wait(30) == 0
    assert "Traceback" not in worker.log
    assert sql("SELECT status, count(*) FROM crewyard_runs GROUP BY 1 ORDER BY 1") == [
        ("completed", 1),
        ("queued", 3),
    ]

    stuck.clear()
    fleet.start(1, forked=True)
    answers = [crew.wait(run_id).response for run_id in (in_model, in_tool, late)]
    assert answers == ["paid B1", "held C1", "paid D1"]
    assert sorted(fleet.done()) == ["A1", "B1", "C1", "D1"]


def test_a_run_that_kills_workers_is_parked_and_its_neighbour_is_not(crew, fleet, model_server):
    working, stuck = model_server.handler, [True]
    model_server.handler = lambda b: (
        Reply(delay=600) if stuck and "Please pay" in str(b["messages"]) else working(b)
    )
    (worker,) = fleet.start(1, forked=True)
    neighbour = crew.submit("Please pay A1")
    wait_until(lambda: model_server.requests)
    killer = crew.submit("Please crash B1")
    for deaths in (1, 2, 3):
        wait_until(lambda worker=worker: not worker.is_alive)
        if deaths == 2:
            stuck.clear()
        (worker,) = fleet.start(1, forked=True)
    with pytest.raises(RunParkedError, match="3 workers in a row died in its tool crash"):
        crew.wait(killer)
    assert crew.wait(neighbour).response == "paid A1"
    fleet.release("B1")
    assert crew.resume(killer).response == "survived B1"
    assert worker_app.crew().wait(killer).status == "completed"
