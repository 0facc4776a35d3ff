"""A journal that grows for years: what it stores, how it is listed, and how it is purged."""

import asyncio
import logging
import time

import pytest
from sqlalchemy import event

from core.db import migrate, purge
from core.db.run_lists import list_runs
from core.db.runs import read_entries
from core.engine.loop import engine_loop
from core.engine.retention import apply_retention
from core.engine.store import Store
from core.util.hashing import digest
from crewyard import RunTimeoutError, create_crew, init_data, tool
from support.crews import three_agents
from support.database import current, dump, is_stored, locked, sql
from support.journals import add_runs, rounds_crew, stored_bytes
from support.waiting import until


def test_rounds_of_tools_store_in_proportion_and_read_back_whole(model_server, tmp_path):
    sizes = []
    for rounds in (10, 40):
        before = stored_bytes()
        run_id = rounds_crew(model_server, tmp_path, rounds).run("Read them all").run_id
        sizes.append(stored_bytes() - before)
    assert sizes[1] < 4.2 * sizes[0]
    with current().read() as connection:
        calls = read_entries(connection, run_id, "model")
    assert len(calls) == 43
    for call in calls:
        assert digest(f"model\0{call.step}\0{call.name}\0{call.request}") == call.request_hash


def test_a_session_does_not_store_its_turns_again_with_each_new_one(model_server):
    model_server.handler = three_agents("chat")
    crew, copies = create_crew(), []
    crew.run("A long tale of the heron. " * 40, session_id="s")
    for number in range(6):
        crew.run(f"And then, {number}?", session_id="s")
        copies.append(repr(dump()).count("A long tale of the heron. " * 40))
    assert copies[0] == copies[-1]


def test_a_purge_keeps_what_other_runs_share(model_server, cli):
    model_server.handler = three_agents(calls=[("pay", {})])
    crew = create_crew(tools=[tool(lambda: "paid", name="pay", approval=True)])
    paused, done = (crew.run("Pay for the marmalade. " * 20) for _ in range(2))
    crew.resume(done.run_id, approve=True)
    purge = cli("runs", "purge", "--all", "--json")
    assert purge.json == {"purged": 1} and "Kept 1 unfinished run" in purge.err
    model_server.requests.clear()
    assert crew.resume(paused.run_id, approve=True).status == "completed"
    assert len(model_server.requests) == 2
    cli("runs", "purge", "--all")
    tables = dump()
    assert not any(tables[f"crewyard_{t}"] for t in ("blobs", "run_blobs", "configs", "entries"))
    assert not is_stored("marmalade")


async def test_a_purge_goes_in_batches_beside_live_runs(model_server, cli, monkeypatch):
    monkeypatch.setattr(purge, "_LARGEST_BATCH", 50)
    model_server.handler = three_agents()
    crew = create_crew()
    add_runs((await crew.arun("The first")).run_id, 600)
    purging = asyncio.create_task(asyncio.to_thread(cli, "runs", "purge", "--older-than", "1"))
    seen = set()
    while not purging.done():
        assert (await crew.arun("The first")).status == "completed"
        seen.add(sql("SELECT count(*) FROM crewyard_runs WHERE id LIKE 'old%'")[0][0])
    assert "Purged 600 runs" in (await purging).out and len(seen - {0, 600}) > 1
    for (run_id,) in sql("SELECT id FROM crewyard_runs"):
        assert cli("runs", "show", run_id, "--json").json["usage"]["model_calls"] == 3


async def as_in_a_new_process():
    Store.of(current())._retention = None


async def test_a_retention_purges_unattended_and_one_process_does_it(model_server, monkeypatch):
    model_server.handler = three_agents()
    add_runs((await create_crew().arun("Kept")).run_id, 30)
    apply_retention(current())
    assert len(sql("SELECT id FROM crewyard_runs")) == 31
    monkeypatch.setenv("CREWYARD_RETENTION_DAYS", "1")
    engine_loop.wait(as_in_a_new_process())
    await create_crew().arun("New")
    await until(lambda: not sql("SELECT id FROM crewyard_runs WHERE id LIKE 'old%'"))
    assert len(sql("SELECT id FROM crewyard_runs")) == 2
    add_runs(sql("SELECT id FROM crewyard_runs")[0][0], 5)
    apply_retention(current())
    assert len(sql("SELECT id FROM crewyard_runs")) == 7


def test_a_run_whose_process_has_died_is_shown_resumed_and_purged_as_interrupted(model_server, cli):
    model_server.handler = three_agents()
    crew = create_crew()
    dead, alive, other = (crew.run("Hello", tenant_id="acme").run_id for _ in range(3))
    running = "UPDATE crewyard_runs SET status = 'running', owner = 'x:1:far', updated_at = :at"
    sql(running, at=time.time() - 60)
    sql(f"{running} WHERE id = :id", at=time.time() + 60, id=alive)

    def listed(*more):
        return {run["run_id"]: run["status"] for run in cli("runs", "list", "--json", *more).json}

    everything = {dead: "interrupted", alive: "running", other: "interrupted"}
    assert listed() == listed("--status", "running") == everything
    assert listed("--status", "interrupted", "--last", "2").keys() == {dead, other}
    assert f"crewyard runs resume {dead}" in cli("runs", "show", dead).out
    assert crew.resume(other).status == "completed"
    said = cli("runs", "purge", "--tenant", "acme")
    assert "Purged 2 runs" in said.out and "Kept 1 unfinished run" in said.err
    assert listed() == {alive: "running"}


def test_lists_page_through_runs_that_began_at_the_same_moment(model_server):
    model_server.handler = three_agents()
    add_runs(create_crew().run("Hello").run_id, 50)
    sql("UPDATE crewyard_runs SET created_at = 1")
    with current().read() as connection:
        found = list_runs(connection, 5, keep=lambda run: run.id.endswith("7"))
    assert len({run.id for run in found}) == 5


@pytest.mark.parametrize("filters", [{}, {"tenant_id": "t1"}])
@pytest.mark.parametrize("statuses", [None, ["awaiting_approval"], ["interrupted"]])
def test_lists_are_read_from_an_index_in_order(model_server, filters, statuses):
    model_server.handler = three_agents()
    add_runs(create_crew().run("Hello").run_id, 3000, calls=False)
    sql("ANALYZE crewyard_runs" if not current().is_sqlite else "SELECT 1")
    with current().read() as connection:
        sent = []
        event.listen(connection, "before_cursor_execute", lambda *given: sent.append(given[2:4]))
        list_runs(connection, 2, statuses=statuses, **filters)
        explain = "EXPLAIN QUERY PLAN" if current().is_sqlite else "EXPLAIN"
        plan = str(connection.exec_driver_sql(f"{explain} {sent[0][0]}", sent[0][1]).all())
    assert "crewyard_runs_by_" in plan and "B-TREE FOR ORDER BY" not in plan
    assert "status" in plan or not statuses


def test_the_deadline_holds_while_the_last_write_waits(model_server):
    model_server.handler = three_agents()
    create_crew().run("So that all is loaded")
    lock = locked()
    crew = create_crew(output_guardrails=[lambda text: (lock.__enter__(), text)[1]])
    try:
        with pytest.raises(RunTimeoutError, match="database was locked") as failure:
            crew.run("Hello", timeout=2)
    finally:
        lock.__exit__(None, None, None)
    assert create_crew(output_guardrails=[str]).resume(failure.value.run_id).status == "completed"


def test_a_long_migration_shows_its_steps_and_an_interrupted_one_changes_nothing(
    empty_database, monkeypatch, caplog
):
    with current().write(slow=True) as connection:
        migrate.upgrade(connection, "0001")
    columns = "id, kind, tenant_id, status, config_hash, request, epoch, created_at, updated_at"
    values = "'a', 'crew', 't', 'failed', '', '{}', 0, 1, 1"
    sql(f"INSERT INTO crewyard_runs ({columns}) VALUES ({values})")
    monkeypatch.setattr(migrate, "_MANY_RUNS", 1)
    before = dump()

    def interrupt(record):
        if "by_status" in record.getMessage():
            raise KeyboardInterrupt
        return True

    (log := logging.getLogger("crewyard.progress")).addFilter(interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            init_data()
    finally:
        log.removeFilter(interrupt)
    assert dump() == before
    assert init_data().migrations[0] == "0002" and "Step 2 of" in caplog.text
    assert sql("SELECT id, status FROM crewyard_runs") == [("a", "failed")]
