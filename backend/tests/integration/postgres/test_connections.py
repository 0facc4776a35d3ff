"""Reaching a server, losing it, and sharing it."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from core.db import postgres as back_end
from core.db.database import connect
from core.errors import MissingExtraError, StorageError, UsageError
from crewyard import Knowledge, create_crew, init_data
from support.crews import three_agents
from support.database import current, sql
from support.postgres import PostgresServer
from support.waiting import wait_until

pytestmark = pytest.mark.one_pass

OURS = "datname = current_database() AND application_name = 'crewyard'"


@pytest.mark.parametrize("scheme", ["postgres", "postgresql+psycopg2", "postgresql+asyncpg"])
def test_every_spelling_is_one_pool_on_psycopg_3(postgres_url, scheme):
    database = connect(postgres_url.replace("postgresql", scheme, 1))
    assert database is connect(postgres_url) and database.engine.driver == "psycopg"


def test_without_the_driver_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg.adapt", None)
    with pytest.raises(MissingExtraError, match=r'pip install "path/to/clone\[postgres\]"'):
        create_crew(database_url="postgresql://me:hunter2@127.0.0.1:1/none")


@pytest.mark.parametrize(
    "url", ["mysql://me:hunter2@127.0.0.1/a", "postgres://me:a@hunter2@127.0.0.1/a", "hunter2"]
)
def test_a_url_that_cannot_be_used_is_not_quoted(url):
    with pytest.raises(UsageError, match="The database URL") as raised:
        connect(url)
    assert "hunter2" not in str(raised.value)


def test_a_failure_to_connect_is_one_line_without_the_password(postgres, cli, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        dead = f"postgresql://me:hunter2@127.0.0.1:{unheard.getsockname()[1]}/a"
        in_query = f"postgresql://crewyard@127.0.0.1:{postgres.port}/postgres?password=hunter2"
        for url, cause in (
            (dead, "Connection refused"),
            (postgres.url("postgres", password="hunter2"), "password authentication failed"),
            (in_query, "password authentication failed"),
            (postgres.url("absent"), 'database "absent" does not exist'),
        ):
            monkeypatch.setenv("CREWYARD_DATABASE_URL", url)
            said = " ".join(cli("init-data", expect=1).err.split())
            assert cause in said and len(said) < 250
            assert "hunter2" not in said and postgres.password not in said


def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://me@127.0.0.1:{mute.getsockname()[1]}/a?connect_timeout=2"
        with pytest.raises(StorageError, match="timeout"):
            init_data(database_url=url)


def test_connections_outlive_restarts_and_what_was_committed_a_crash(postgres_binaries):
    def add_through(transaction):
        with transaction as pipeline:
            pipeline.later(text("INSERT INTO notes VALUES (1)"))

    with PostgresServer(in_memory=True) as server:
        database = connect(server.create_database())
        with database.write() as connection:
            connection.execute(text("CREATE TABLE notes (n integer)"))
        for mode in ("fast", "immediate"):
            add_through(database.write_on_kept_connection(durable=False))
            add_through(database.write_steps())
            server.restart(mode)
            database.release_connections()
        server.stop()
        for transaction in (
            database.write_on_kept_connection(durable=False),
            database.write_steps(),
        ):
            with pytest.raises(StorageError, match="refused"):
                add_through(transaction)
        server.start()
        add_through(database.write_on_kept_connection(durable=False))
        with database.read() as connection:
            assert connection.scalar(text("SELECT count(*) FROM notes")) == 5


def test_a_process_keeps_to_its_share_of_connections(on_postgres):
    def count(_):
        current().release_connections()
        sql("SELECT pg_sleep(0.05)")
        return sql(f"SELECT count(*) FROM pg_stat_activity WHERE {OURS}")[0][0]

    with ThreadPoolExecutor(40) as pool:
        assert 1 < max(pool.map(count, range(80))) <= back_end.MAX_CONNECTIONS


def test_waiting_too_long_for_a_connection_is_a_clear_error(postgres_url, monkeypatch):
    monkeypatch.setattr(back_end, "POOL_WAIT_SECONDS", 0.1)
    database = connect(f"{postgres_url}?application_name=busy")
    with pytest.raises(StorageError, match="too busy"), contextlib.ExitStack() as stack:
        for _ in range(back_end.MAX_CONNECTIONS + 1):
            stack.enter_context(database.read())


@pytest.mark.skipif(not hasattr(signal, "SIGSTOP"), reason="needs SIGSTOP")
def test_a_frozen_process_loses_its_locks_and_its_write(on_postgres):
    code = (
        "import os, signal; from core.db import database\n"
        "from sqlalchemy import text\n"
        "connected = database.connect(os.environ['CREWYARD_DATABASE_URL'])\n"
        "with connected.write_on_kept_connection(False) as c:\n"
        "    c.send([text(\"UPDATE crewyard_providers SET quirks = 'frozen'\")])\n"
        "    os.kill(os.getpid(), signal.SIGSTOP)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as frozen:
        os.waitpid(frozen.pid, os.WUNTRACED)
        try:
            sql("UPDATE crewyard_providers SET position = 7")
        finally:
            frozen.send_signal(signal.SIGCONT)
        assert b"StorageError" in frozen.stderr.read()
    assert sql("SELECT DISTINCT position FROM crewyard_providers") == [(7,)]
    assert sql("SELECT name FROM crewyard_providers WHERE quirks = 'frozen'") == []


def test_nul_in_a_message_an_answer_and_an_id(on_postgres, model_server):
    model_server.handler = three_agents("chat", answer="a\x00b")
    crew = create_crew()
    result = crew.run("hello \x00 there")
    assert crew.resume(result.run_id).response == result.response
    assert sql("SELECT id FROM crewyard_runs WHERE id = :id", id=f"{result.run_id}\x00") == []
    assert sql("SELECT CAST(:said AS text)", said="a\x00b") == [("a\ufffdb",)]


def test_a_failed_statement_does_not_quote_its_row(on_postgres):
    with pytest.raises(StorageError, match="not-null") as raised:
        sql("INSERT INTO crewyard_configs VALUES (:words, NULL)", words="private words")
    assert "private" not in str(raised.value)


def test_writers_queue_even_where_the_server_would_fail_them(postgres_url, postgres, tmp_path):
    url = f"{postgres_url}?options=-cdefault_transaction_isolation%3Dserializable"
    docs, waiting = Knowledge("docs", database_url=url), "wait_event_type = 'Lock'"
    (tmp_path / "a.md").write_text("walrus")
    docs.add(tmp_path / "a.md")
    (tmp_path / "a.md").write_text("otter")
    adding = threading.Thread(target=docs.add, args=[tmp_path / "a.md"])
    with connect(url).write() as connection:
        connection.execute(text("UPDATE crewyard_collections SET revision = 'other'"))
        adding.start()
        wait_until(lambda: postgres.sql(f"SELECT pid FROM pg_stat_activity WHERE {waiting}"))
    adding.join()
    assert docs.search("otter").snippets
