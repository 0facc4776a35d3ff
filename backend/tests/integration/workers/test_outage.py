"""The journal's writer, when PostgreSQL's connection fails under it."""

import contextlib

import psycopg
import pytest
from sqlalchemy import text

from core.db.database import Database
from core.tools import executor
from crewyard import RunConflictError, create_crew
from support.crews import MODEL, three_agents
from support.database import sql

pytestmark = pytest.mark.one_pass


@pytest.fixture
def crew(postgres_url, model_server, monkeypatch, paid):
    def pay(amount: int) -> str:
        """Pay."""
        paid.append(amount)
        return "paid"

    monkeypatch.setenv("CREWYARD_DATABASE_URL", postgres_url)
    model_server.handler = three_agents(calls=[("pay", {"amount": 5})])
    return create_crew(model=MODEL, tools=[pay])


@pytest.mark.parametrize("committed", [False, True])
def test_every_other_commit_fails_and_nothing_counts_twice(crew, monkeypatch, paid, committed):
    real, tries = Database.write_on_kept_connection, []

    @contextlib.contextmanager
    def flaky(self, durable):
        tries.append(fails := len(tries) % 2 == 0)
        with real(self, durable) as pipeline:
            yield pipeline
            if fails and not committed:
                pipeline.send([text("SELECT pg_terminate_backend(pg_backend_pid())")])
        if fails:
            with self._storage_errors():
                raise psycopg.OperationalError("the answer to COMMIT was lost")

    monkeypatch.setattr(Database, "write_on_kept_connection", flaky)
    result = crew.run("Pay")
    assert (result.status, paid, len(tries) > 10) == ("completed", [5], True)
    assert sql("SELECT model_calls, input_tokens FROM crewyard_spend") == [(4, 400)]


def test_a_process_that_stalls_before_a_tool_asks_again_whether_the_run_is_its_own(
    crew, monkeypatch, paid
):
    class Stalling(executor.Invocation):
        async def run(self, *arguments):
            sql("UPDATE crewyard_runs SET epoch = 1")
            return await super().run(*arguments)

    monkeypatch.setattr(executor, "Invocation", Stalling)
    monkeypatch.setattr(executor, "_START_WINDOW_SECONDS", 0)
    with pytest.raises(RunConflictError, match="taken over"):
        crew.run("Pay")
    assert paid == []
