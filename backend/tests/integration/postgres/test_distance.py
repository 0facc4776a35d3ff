"""A database that is far away, slow, or losing its connections."""

import asyncio
import time
from collections import Counter

import pytest

from core.db import writer
from core.db.statement import CompiledSql, execute
from core.engine import store
from core.tools import executor
from crewyard import StorageError, create_crew, run_context, tool
from support.crews import three_agents
from support.database import current, sql
from support.distance import Distance
from support.waiting import until


@pytest.fixture
def far(postgres_url, monkeypatch):
    with Distance(postgres_url, 30) as distance:
        monkeypatch.setenv("CREWYARD_DATABASE_URL", distance.url)
        yield distance


@pytest.fixture
def crew(far, model_server, paid):
    model_server.handler = three_agents(calls=[("pay", {})])
    return create_crew(tools=[tool(lambda: paid.append(run_context().run_id), name="pay")])


async def statuses(crew, count):
    results = await asyncio.gather(*(crew.arun(f"Pay {n}") for n in range(count)))
    return Counter(result.status for result in results)


async def test_runs_share_their_round_trips(far, crew, paid, monkeypatch):
    monkeypatch.setattr(store, "POLL_SECONDS", 60)
    await statuses(crew, 1)
    before = far.round_trips
    assert await statuses(crew, 150) == {"completed": 150}
    # One run alone makes about 20.
    assert far.round_trips - before < 300 and len(paid) == len(set(paid)) == 151


async def test_a_commit_whose_answer_is_lost_counts_once(far, crew, paid):
    for _ in range(3):
        far.lose_commit()
        assert await statuses(crew, 5) == {"completed": 5}
        far.cut()
    assert len(paid) == 15 and sql("SELECT model_calls FROM crewyard_spend") == [(60,)]


async def test_a_read_that_loses_its_connection_logs_no_traceback(far, caplog):
    slow = CompiledSql("SELECT pg_sleep(0.3)")()
    with current().read_briefly() as connection:
        asyncio.get_running_loop().run_in_executor(None, far.cut)
        with pytest.raises(Exception, match="connection"):
            execute(connection, [slow])
    assert not caplog.records and sql("SELECT 1") == [(1,)]


async def test_a_lease_is_renewed_while_writes_are_stuck(crew, model_server, monkeypatch):
    monkeypatch.setattr(store, "_RENEW_SECONDS", 0.2)
    model_server.handler = three_agents(delay=2)
    running = asyncio.create_task(crew.arun("Hello"))
    await until(lambda: model_server.requests)
    with current().write(slow=True) as blocker:
        blocker.exec_driver_sql("LOCK crewyard_commits")
        await until(lambda: sql("SELECT pid FROM pg_locks WHERE NOT granted"))
        stuck_at = time.time()
        await until(lambda: sql("SELECT updated_at FROM crewyard_runs")[0][0] > stuck_at)
    model_server.handler = three_agents()
    assert (await running).status == "completed"


def test_a_tool_whose_start_is_never_stored_in_time_is_given_up_on(crew, paid, monkeypatch):
    with monkeypatch.context() as slow:
        slow.setattr(executor, "_START_WINDOW_SECONDS", 0.001)
        with pytest.raises(StorageError, match="pay was not called") as failure:
            crew.run("Pay")
    assert not paid
    assert (crew.resume(failure.value.run_id).status, len(paid)) == ("completed", 1)


async def test_new_runs_wait_for_a_backlog_and_are_refused_if_it_stands(far, crew, monkeypatch):
    monkeypatch.setattr(writer, "MAX_BACKLOG", 8)
    assert await statuses(crew, 20) == {"completed": 20}
    monkeypatch.setattr(writer, "OUTAGE_SECONDS", 0.5)
    far.stall(3)
    runs = (crew.arun(f"Pay {n}") for n in range(20))
    refused = [
        e for e in await asyncio.gather(*runs, return_exceptions=True) if isinstance(e, Exception)
    ]
    assert 0 < len(refused) < 20 and all("was not started" in str(error) for error in refused)
    assert sql("SELECT status, count(*) FROM crewyard_runs GROUP BY 1") == [
        ("completed", 40 - len(refused))
    ]
