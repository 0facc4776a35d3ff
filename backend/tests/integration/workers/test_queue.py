"""Submitting, following, approving and cancelling runs that real workers do.

A worker takes seconds to start, so most of these share one, and a database and model with it.
"""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from core.config.initial.init_data import init_data
from crewyard import (
    Budget,
    BudgetExceededError,
    Knowledge,
    ModelAuthError,
    RunCancelledError,
    RunConflictError,
    RunNotFoundError,
    RunTimeoutError,
    UsageError,
    create_app,
    create_crew,
    search,
)
from support import worker_app
from support.cli import python
from support.crews import MODEL, agent_of, config_folder, edit, text_of, three_agents
from support.database import is_stored, sql
from support.model_server import ModelServer, Raw
from support.serving import bearer, events_of, new_key, served
from support.waiting import until, wait_until
from support.workers import Fleet

pytestmark = pytest.mark.one_pass

CONCURRENCY, TENANT_LIMIT = 6, 4


@pytest.fixture(scope="module")
def shared(postgres, tmp_path_factory):
    url, folder = postgres.create_database(), tmp_path_factory.mktemp("workers")
    init_data(database_url=url)
    with ModelServer() as server:
        env = {
            "CREWYARD_DATABASE_URL": url,
            "CREWYARD_HOME": str(folder),
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "sk-test-0123456789abcdef",
        }
        with Fleet(folder, **env) as fleet:
            fleet.start(1, "--concurrency", CONCURRENCY, "--tenant-limit", TENANT_LIMIT)
            yield fleet, server, env


@pytest.fixture
def model_server(shared):
    server = shared[1]
    server.handler = worker_app.obedient()
    server.requests.clear()
    return server


@pytest.fixture
def fleet(home, shared, model_server, monkeypatch):
    for name, value in shared[2].items():
        monkeypatch.setenv(name, value)
    return shared[0]


def test_a_worker_does_a_submitted_run_with_the_hosts_tools(crew, fleet):
    result = crew.wait(crew.submit("Please pay A1", tenant_id="acme", session_id="s"))
    assert (result.response, result.usage.model_calls) == ("paid A1", 4)
    assert [e["pid"] for e in fleet.effects() if e["what"] == "A1"] == [fleet.workers[0].pid]
    assert crew.wait(result.run_id, tenant_id="acme") == result
    with pytest.raises(RunNotFoundError):
        crew.wait(result.run_id, tenant_id="other")
    assert "Please" not in fleet.workers[0].log


def test_the_host_neither_launches_dbos_nor_is_changed_by_it(fleet):
    script = """
import logging, signal, threading
from support.worker_app import crew
crew, state = crew(), lambda: (logging.root.handlers[:], signal.getsignal(signal.SIGTERM))
before = state()
print(crew.wait(crew.submit("Please pay B1")).response)
from dbos import _dbos
assert _dbos._dbos_global_instance is None and state() == before
"""
    done = python("-c", script)
    assert (done.out, done.err) == ("paid B1\n", "")


def test_an_idempotency_key_gives_one_run_however_many_submit_at_once(crew, fleet):
    def submit(tenant):
        return crew.submit("Please pay C1", tenant_id=tenant, idempotency_key="order-1")

    with ThreadPoolExecutor(8) as pool:
        (run_id,) = set(pool.map(submit, ["acme"] * 8))
    crew.wait(run_id)
    assert (submit("acme"), fleet.done().count("C1")) == (run_id, 1)
    assert crew.wait(submit("other")).run_id != run_id
    with pytest.raises(RunConflictError, match=run_id):
        crew.submit("Please pay C2", tenant_id="acme", idempotency_key="order-1")


def test_a_process_without_the_tool_or_a_key_approves_it(crew, fleet, cli, monkeypatch):
    paused = crew.wait(crew.submit("Please refund D1"))
    assert paused.status == "awaiting_approval"
    assert crew.resume(paused.run_id) == paused
    monkeypatch.delenv("OPENAI_API_KEY")
    for _ in range(2):
        done = cli("runs", "resume", paused.run_id, "--approve", "--json").json
        assert (done["response"], fleet.done().count("D1")) == ("refunded D1", 1)
    assert "already approved" in cli("runs", "resume", paused.run_id, "--refuse", expect=1).err


def test_a_refusal_reaches_the_model(crew, fleet, model_server):
    paused = crew.wait(crew.submit("Please refund E1"))
    result = crew.resume(paused.run_id, approve=False, reason="Too late for that")
    assert (result.tool_calls[0].status, fleet.done().count("E1")) == ("refused", 0)
    assert "Too late for that" in text_of(model_server.requests[-1])


async def test_progress_arrives_while_the_run_goes_on(crew, fleet):
    run_id, seen = await crew.asubmit("Please hold F1"), []
    async for event in crew.follow(run_id):
        seen.append((event.type, event.name, event.status))
        if seen[-1] == ("tool", "hold", "started"):
            fleet.release("F1")
    assert seen[0] == ("step", "intent", "started")
    assert (seen[-1][0], event.result.response) == ("result", "held F1")
    assert [(e.type, e.name, e.status) async for e in crew.follow(run_id)] == seen


async def test_leaving_a_wait_leaves_the_run_alone(crew, fleet):
    run_id = await crew.asubmit("Please hold G1")
    with pytest.raises(RunTimeoutError, match="goes on"):
        await crew.await_result(run_id, timeout=0.3)
    waiting = asyncio.create_task(crew.await_result(run_id))
    await until(lambda: "G1" in fleet.done())
    waiting.cancel()
    fleet.release("G1")
    assert (await crew.await_result(run_id)).response == "held G1"


def test_a_tenant_at_its_limit_leaves_room_for_others_and_can_cancel(crew, fleet):
    ids = [crew.submit("Please hold H1", tenant_id="greedy") for _ in range(2 * CONCURRENCY)]
    wait_until(lambda: fleet.done().count("H1") == TENANT_LIMIT)
    assert crew.wait(crew.submit("Please pay H2", tenant_id="modest")).response == "paid H2"
    assert all(crew.cancel(run_id) for run_id in reversed(ids[1:]))
    for run_id in (ids[1], ids[-1]):  # one running, and one still queued
        with pytest.raises(RunCancelledError):
            crew.wait(run_id)
    fleet.release("H1")
    assert crew.wait(ids[0]).status == "completed"
    crew.wait(crew.submit("Please pay H3", tenant_id="greedy"))
    assert fleet.done().count("H1") == TENANT_LIMIT


def test_a_failure_is_raised_as_itself_and_a_resume_repeats_nothing(crew, fleet, model_server):
    working = model_server.handler
    refusal = Raw(401, {"error": {"message": "no"}})
    model_server.handler = lambda b: refusal if agent_of(b) == "organization" else working(b)
    run_id = crew.submit("Please pay I1")
    with pytest.raises(ModelAuthError, match="OPENAI_API_KEY") as raised:
        crew.wait(run_id)
    model_server.handler = working
    assert (raised.value.run_id, crew.resume(run_id).response) == (run_id, "paid I1")
    assert (fleet.done().count("I1"), len(model_server.requests)) == (1, 5)


def test_the_submitters_timeout_and_budgets_bind_the_worker(fleet, model_server):
    crew = worker_app.crew(daily_budget={"poor": Budget(model_calls=1)})
    for limits in ({"tenant_id": "poor"}, {"budget": Budget(model_calls=1)}):
        with pytest.raises(BudgetExceededError) as raised:
            crew.wait(crew.submit("Please pay J0", **limits))
        more = Budget(model_calls=999)
        richer = worker_app.crew(daily_budget=more)
        assert richer.resume(raised.value.run_id, budget=more).response == "paid J0"
    model_server.handler = worker_app.obedient(delay=60)
    with pytest.raises(RunTimeoutError, match=r"deadline of 0\.3"):
        crew.wait(crew.submit("Please pay J1", timeout=0.3))
    assert "J1" not in fleet.done()


def test_a_run_keeps_the_configuration_that_it_was_submitted_with(fleet, model_server, tmp_path):
    folder = config_folder(tmp_path)
    edit(folder / "crewai/agents.yaml", "role: Execution Agent", "role: Execution Agent of old")
    crew = worker_app.crew(config_dir=folder)
    paused = crew.wait(crew.submit("Please refund K1"))
    assert worker_app.crew().resume(paused.run_id, approve=True).response == "refunded K1"
    asked = [text_of(body) for body in model_server.requests if agent_of(body) == "execution"]
    assert len(asked) == 2
    assert all("Agent of old" in text for text in asked)


def test_the_submitters_policies_hold_on_a_worker_without_its_folder(fleet, model_server, tmp_path):
    folder = config_folder(tmp_path)
    (folder / "knowledge/routing.yaml").write_text("tenants: {guest: {domains: [public]}}")
    (folder / "react/thought_templates.yaml").write_text("risk_profiles: {ours: {}}")
    (tmp_path / "pay.md").write_text("The director's salary is 123456 euros a year.")
    docs = Knowledge("salaries", config_dir=folder)
    docs.add(tmp_path / "pay.md", domain="hr")
    Knowledge("salaries", tenant_id="guest").add(tmp_path / "pay.md", domain="hr")
    model_server.handler = three_agents("question")
    crew = create_crew(model=MODEL, config_dir=folder, knowledge=docs)

    def is_shown_to(tenant):
        ask = {"tenant_id": tenant, "risk_profile": "ours"}
        crew.wait(crew.submit("What is the director's salary?", **ask))
        return "123456" in str(model_server.requests)

    found = search(
        "salary of the director", model=MODEL, config_dir=folder, tenant_id="guest", queue=True
    )
    assert (found.articles, is_shown_to("guest"), is_shown_to("staff")) == ([], False, True)


def test_documents_in_another_database_are_not_passed_over(fleet, tmp_path):
    docs = Knowledge("far", database_url=f"sqlite:///{tmp_path / 'far.db'}")
    crew = create_crew(model=MODEL, knowledge=docs)
    with pytest.raises(UsageError, match="in another database"):
        crew.wait(crew.submit("What is there?"))


def test_a_resume_waits_for_a_tool_that_outlived_the_deadline(crew, fleet):
    run_id = crew.submit("Please hold R1", timeout=3)
    with pytest.raises(RunTimeoutError, match="deadline"):
        crew.wait(run_id)
    with pytest.raises(RunTimeoutError, match="goes on"):
        crew.resume(run_id, timeout=1)
    fleet.release("R1")
    assert (crew.wait(run_id).response, fleet.done().count("R1")) == ("held R1", 1)


def test_a_worker_refuses_two_tools_of_one_name(fleet, cli, tmp_path):
    (tmp_path / "twins.py").write_text(
        "from crewyard import create_crew, tool\n"
        "eu, us = (create_crew(tools=[tool(lambda: 1, name='charge')]) for _ in 'ab')\n"
    )
    refused = cli("worker", "--app", "twins:eu", "--app", "twins:us", expect=2)
    assert 'different tools named "charge"' in refused.err
    assert "module:name" in cli("worker", "--app", "twins", expect=2).err
    assert "neither a crew" in cli("worker", "--app", "support.worker_app:pay", expect=2).err


def test_a_run_is_not_lost_while_the_database_refuses_its_writes(crew, fleet):
    run_id = crew.submit("Please hold Q1")
    wait_until(lambda: "Q1" in fleet.done())
    refusal = f"CHECK (id != '{run_id}' OR status = 'running') NOT VALID"
    sql(f"ALTER TABLE crewyard_runs ADD CONSTRAINT full_disk {refusal}")
    fleet.release("Q1")
    wait_until(lambda: "Will try again" in fleet.workers[0].log)
    sql("ALTER TABLE crewyard_runs DROP CONSTRAINT full_disk")
    assert (crew.wait(run_id).response, fleet.done().count("Q1")) == ("held Q1", 1)


def test_a_tool_that_the_worker_lacks_is_named(fleet):
    def ship(order: str) -> str:
        """Ship it."""
        return "shipped"

    crew = create_crew(model=MODEL, tools=[ship])
    with pytest.raises(UsageError, match=r'"ship".*--app'):
        crew.wait(crew.submit("Please ship L1"))


def test_another_queues_runs_are_left_to_its_own_workers(fleet, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CREWYARD_QUEUE_NAME", "billing")
        queued = cli("run", "Please pay M1", "--model", MODEL, "--queue", "--no-wait", "--json")
    assert 'No worker serves the queue "billing"' in queued.err
    app = ("--app", "support.worker_app:crew")
    later = cli("run", "Please pay M2", *app, "--queue")
    assert (later.out.splitlines()[0], "[execution]" in later.err) == ("paid M2", True)
    run_id = queued.json["run_id"]
    assert cli("runs", "show", run_id, "--json").json["status"] == "queued"
    assert "goes on" in cli("runs", "wait", run_id, "--timeout", 0.2, expect=1).err
    assert cli("runs", "cancel", run_id).out == "Cancelled.\n"


def test_a_purge_leaves_no_text_or_key_of_a_queued_run(crew, cli):
    run_id = crew.submit("Please pay N1secret", tenant_id="gone", idempotency_key="N1secret")
    crew.wait(run_id)
    assert is_stored("N1secret")
    cli("runs", "purge", "--tenant", "gone")
    assert not is_stored("N1secret")


def test_http_clients_queue_follow_and_approve(crew, fleet):
    with served(create_app(crew=crew)) as url:
        client = httpx.Client(
            base_url=f"{url}/api/runs", headers=bearer(new_key("web")), timeout=60
        )
        order = {"json": {"message": "Please refund O1", "queue": True}}
        first, again = (
            client.post(f"{url}/api/runs", headers={"Idempotency-Key": "o"}, **order)
            for _ in range(2)
        )
        run_id = first.json()["run_id"]
        assert (first.status_code, again.json()["run_id"]) == (202, run_id)
        assert client.get(f"{run_id}/result").json()["status"] == "awaiting_approval"
        stranger = client.get(f"{run_id}/result", headers=bearer(new_key("stranger")))
        assert stranger.status_code == 404
        approval = client.post(f"{run_id}/resume", json={"approve": True, "stream": True})
        events = events_of(approval.text)
        assert "".join(data["text"] for name, data in events if name == "text") == "refunded O1"
        assert events[-1][1]["result"]["status"] == "completed"


def test_a_server_can_leave_every_run_to_workers_and_limit_the_backlog(fleet, monkeypatch):
    monkeypatch.setenv("CREWYARD_MAX_QUEUED_RUNS", "1")
    with served(create_app(crew=worker_app.crew(), queue=True)) as url:
        client = httpx.Client(base_url=url, headers=bearer(new_key("relay")), timeout=60)
        chat = {"model": "crewyard", "messages": [{"role": "user", "content": "Please pay P1"}]}
        reply = client.post("/v1/chat/completions", json=chat).json()
        assert reply["choices"][0]["message"]["content"].startswith("paid P1")
        assert fleet.effects()[-1]["pid"] == fleet.workers[0].pid

        with client.stream("POST", "/api/runs", json={"message": "Please hold P2", "stream": True}):
            wait_until(lambda: "P2" in fleet.done())
        status = "SELECT status FROM crewyard_runs WHERE id = :id"
        wait_until(lambda: sql(status, id=fleet.effects()[-1]["run"]) == [("cancelled",)])

        order, deadline = {"message": "Please hold P2", "queue": True}, time.monotonic() + 30
        while (refused := client.post("/api/runs", json=order)).status_code == 202:
            assert time.monotonic() < deadline
        fleet.release("P2")
        assert (refused.status_code, refused.json()["error"]["code"]) == (429, "rate_limited")


@pytest.mark.parametrize("command", [("worker",), ("run", "hi", "--queue"), ("serve", "--queue")])
def test_sqlite_says_that_workers_need_postgresql(cli, command, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
    assert "Workers need PostgreSQL" in cli(*command, expect=2).err
