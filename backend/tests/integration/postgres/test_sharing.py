"""Beside a host's tables, under a role with few rights, and between processes."""

import asyncio
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import NoneType

import pytest

from core.db import audit
from core.db.database import Database
from core.db.spending import add_spending, batched_spending, spent_today
from core.db.statement import perform
from core.engine.loop import engine_loop
from core.engine.meter import Meter
from core.engine.store import Store
from core.errors import UsageError
from crewyard import Budget, BudgetExceededError, Knowledge, create_crew, init_data
from support.crews import three_agents
from support.database import current, sql
from support.documents import EMBEDDINGS, embeddings, jsonl

pytestmark = pytest.mark.one_pass

HANDBOOK = {"leave": ("Annual leave", "Staff get twenty days."), "hotel": ("Travel", "A hotel.")}
OBJECTS = (
    "SELECT relnamespace::regnamespace::text, relname FROM pg_class"
    " WHERE relnamespace::regnamespace::text IN ('public', 'crew')"
)


@pytest.fixture
def guest_url(postgres, empty_postgres_url):
    """For a role that owns the schema `crew`, sees only that, and may create nothing outside it."""
    name = empty_postgres_url.rpartition("/")[2]
    postgres.sql(f"CREATE ROLE {name} LOGIN PASSWORD 'p@ss%'")
    postgres.sql(f"CREATE SCHEMA crew AUTHORIZATION {name}", empty_postgres_url)
    return postgres.url(name, name, "p%40ss%25") + "?options=-csearch_path%3Dcrew"


def first(docs, query, mode):
    return docs.search(query, mode).snippets[0].document_id


@pytest.mark.parametrize("schema", ["public", "crew"])
def test_a_hosts_tables_and_history_are_left_alone(
    postgres, empty_postgres_url, guest_url, model_server, schema
):
    as_host = partial(postgres.sql, url=empty_postgres_url)
    as_host("CREATE TABLE runs (id serial PRIMARY KEY)")
    as_host("CREATE TABLE alembic_version AS SELECT 'ae1027a6acf' AS version_num")
    before, url = set(as_host(OBJECTS)), guest_url if schema == "crew" else empty_postgres_url
    init_data(database_url=url)
    model_server.handler = three_agents("chat")
    assert create_crew(database_url=url).run("hi").status == "completed"
    added = set(as_host(OBJECTS)) - before
    assert {(place, name.partition("_")[0]) for place, name in added} == {(schema, "crewyard")}
    assert as_host("SELECT * FROM alembic_version") == [("ae1027a6acf",)]


def test_a_database_that_cannot_hold_chinese_is_refused(postgres):
    url = postgres.create_database(options="ENCODING 'LATIN1'")
    with pytest.raises(UsageError, match="encoding is LATIN1"):
        init_data(database_url=url)


def test_without_pgvector_and_then_with_it(
    postgres, empty_postgres_url, guest_url, model_server, tmp_path, caplog, request
):
    assert "Vector search is off" in init_data(database_url=guest_url).notes[0]
    model_server.handler = embeddings()
    docs = Knowledge("docs", embeddings=EMBEDDINGS, database_url=guest_url)
    docs.add(jsonl(tmp_path / "handbook.jsonl", HANDBOOK))
    assert "Install pgvector" in caplog.text and docs.modes() == ["keyword", "graph"]
    model_server.requests.clear()
    for mode in ("keyword", "graph", "hybrid", "auto"):
        assert first(docs, "twenty days", mode) == "leave"
    with pytest.raises(UsageError, match=r"Install pgvector.*CREATE EXTENSION vector.*init-data"):
        docs.search("holiday", "vector")

    request.getfixturevalue("pgvector")
    postgres.sql("CREATE EXTENSION vector SCHEMA public", empty_postgres_url)
    assert init_data(database_url=guest_url).notes == ["Vector search is now on, with pgvector."]
    assert init_data(database_url=guest_url).notes == model_server.requests == []
    assert (first(docs, "holiday", "vector"), first(docs, "lodging", "auto")) == ("leave", "hotel")


def test_the_last_calls_of_a_day_are_taken_once(on_postgres, postgres_url):
    async def admitted():
        # Each has a writer and a connection of its own, as a process would.
        stores = [Store(Database(postgres_url)) for _ in range(4)]
        meters = [Meter(store, "acme", None, Budget(model_calls=5)) for store in stores * 5]
        calls = (meter.admit(f"model-{n}") for n, meter in enumerate(meters))
        return await asyncio.gather(*calls, return_exceptions=True)

    assert Counter(map(type, engine_loop.wait(admitted()))) == {
        NoneType: 5,
        BudgetExceededError: 15,
    }
    assert sql("SELECT sum(model_calls) FROM crewyard_spend") == [(5,)]


def test_commits_that_charge_tenants_in_opposite_orders_do_not_deadlock(on_postgres):
    half_way = threading.Barrier(2)

    def charge(tenants):
        with current().write_steps() as pipeline, batched_spending(pipeline):
            for tenant in tenants:
                add_spending(tenant, "m", model_calls=1, input_tokens=2**40)
                pipeline.send()
                half_way.wait(10)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(charge, ["ab", "ba"]))
    with current().read() as connection:
        assert [perform(connection, spent_today(t)) for t in "ab"] == [(2, 2**41, 0.0)] * 2


def test_pruning_does_not_wait_for_another_process_that_prunes(on_postgres):
    sql(
        "INSERT INTO crewyard_audit (id, kind, tenant_id, trace_id, clarified, low_confidence,"
        " record) SELECT '000' || n, '', '', '', 0, 0, '' FROM generate_series(1, :rows) AS n",
        rows=audit.PRUNE_BATCH + 3,
    )
    with current().write() as one, current().write() as other:
        assert [c.execute(audit.prune(time.time())).rowcount for c in (one, other)] == [
            audit.PRUNE_BATCH,
            3,
        ]
