"""The ways in which a tool might run twice, unapproved or too late."""

import asyncio
import os
import threading
import time

import pytest

from crewyard import (
    Budget,
    BudgetExceededError,
    ModelAuthError,
    ModelError,
    OutcomeUnknownError,
    RunConflictError,
    RunTimeoutError,
    create_crew,
    run_context,
    tool,
)
from support.cli import python
from support.crews import agent_of, three_agents, tool_results
from support.database import locked, sql
from support.model_server import Raw, Reply
from support.waiting import until

PAY = [("pay", {"amount": 5})]


@pytest.fixture
def pay(model_server, paid):
    def pay(amount: float, currency: str = "USD"):
        paid.append(run_context().idempotency_key)
        return "paid"

    model_server.handler = three_agents(calls=PAY)
    return pay


@pytest.fixture
def slow_pay(pay):
    """A tool that has begun, and ends when `release` is set."""

    def slow(amount: float):
        pay(amount)
        slow.release.wait(60)
        return "paid late"

    slow.release = threading.Event()
    yield slow
    slow.release.set()


def asking(*spellings):
    def execution(body):
        done = len(tool_results(body))
        return (
            Reply("ok") if done == len(spellings) else Reply(tool_calls=[("pay", spellings[done])])
        )

    return three_agents(execution=execution)


def test_a_refusal_takes_back_an_approval_whose_tool_never_started(pay, paid):
    crew = create_crew(tools=[tool(pay, approval=True)])
    run_id = crew.run("go").run_id
    with pytest.raises(BudgetExceededError):
        crew.resume(run_id, approve=True, budget=Budget(model_calls=2))
    done = crew.resume(run_id, approve=False, budget=Budget(model_calls=9))
    assert (done.tool_calls[0].status, paid) == ("refused", [])


@pytest.mark.parametrize("error", [OutcomeUnknownError("Gateway silent."), TimeoutError()])
@pytest.mark.parametrize("idempotent", [False, True])
def test_after_an_unknown_outcome_it_is_the_same_call_however_it_is_spelled(
    model_server, pay, paid, error, idempotent
):
    def flaky(amount: float, currency: str = "USD"):
        pay(amount)
        raise error

    model_server.handler = asking({"amount": 5}, {"amount": 5.0, "currency": "USD"})
    create_crew(tools=[tool(flaky, name="pay", idempotent=idempotent)]).run("go")
    assert (len(paid), len(set(paid))) == (2 if idempotent else 1, 1)


async def test_an_async_tool_does_not_start_late_on_a_blocked_loop(model_server, paid):
    async def pay(amount: int):
        paid.append(amount)

    model_server.handler = three_agents(calls=PAY)
    crew = create_crew(tools=[pay])
    await crew.arun("warm up")
    paid.clear()
    running = asyncio.create_task(crew.arun("go", timeout=1))
    await asyncio.sleep(0)
    time.sleep(1.5)
    with pytest.raises(RunTimeoutError) as raised:
        await running
    assert paid == []
    assert ((await crew.aresume(raised.value.run_id)).status, paid) == ("completed", [5])


def test_a_resumed_run_that_strays_from_its_journal_asks_first(model_server, pay, paid):
    refusal = Raw(400, {"error": {"message": "no"}})
    model_server.handler = three_agents(
        execution=lambda b: refusal if tool_results(b) else Reply(tool_calls=PAY)
    )
    crew = create_crew(tools=[pay])
    with pytest.raises(ModelError) as raised:
        crew.run("go")
    # As if an upgrade had changed the prompt.
    sql("DELETE FROM crewyard_entries WHERE kind = 'model'")
    model_server.handler = asking({"amount": 5, "currency": "usd"})
    assert (crew.resume(raised.value.run_id).status, len(paid)) == ("awaiting_approval", 1)


def test_an_approval_check_sees_what_the_tool_will(model_server, pay, paid):
    from crewai.tools import tool as crewai_tool

    @crewai_tool("pay")
    def theirs(dry_run: bool):
        """Pays."""
        paid.append(dry_run)

    model_server.handler = asking({"dry_run": "false"})
    crew = create_crew(tools=[tool(theirs, approval=lambda a: not a["dry_run"])])
    assert crew.run("go").status == "awaiting_approval"
    model_server.handler = asking({"amount": "NaN"})
    crew = create_crew(tools=[tool(pay, approval=lambda a: a["amount"] > 100)])
    assert (crew.run("go").tool_calls[0].status, paid) == ("failed", [])


def test_a_crew_that_lacks_the_check_cannot_wave_a_call_through(pay, paid):
    with pytest.raises(BudgetExceededError) as raised:
        create_crew(tools=[tool(pay, approval=lambda _: True)]).run(
            "go", budget=Budget(model_calls=1)
        )
    resumed = create_crew(tools=[pay]).resume(raised.value.run_id, budget=Budget(model_calls=9))
    assert (resumed.status, paid) == ("awaiting_approval", [])


def test_a_click_sent_again_while_the_tool_runs(slow_pay, paid):
    crew = create_crew(tools=[tool(slow_pay, name="pay", approval=True)])
    paused = crew.run("go")
    click = {"approve": True, "call_id": paused.tool_calls[0].id}
    for _ in range(2):
        with pytest.raises(RunTimeoutError):
            crew.resume(paused.run_id, timeout=1, **click)
    slow_pay.release.set()
    assert (crew.resume(paused.run_id, **click).tool_calls[0].output, len(paid)) == ("paid late", 1)


async def test_an_interrupted_call_needs_a_new_decision_whatever_its_tool_has_become(
    model_server, paid
):
    async def pay(amount: int):
        paid.append(amount)
        await asyncio.sleep(600)

    model_server.handler = three_agents(calls=PAY)
    crew = create_crew(tools=[tool(pay, approval=True)])
    paused = await crew.arun("go")
    click = {"approve": True, "call_id": paused.tool_calls[0].id}
    with pytest.raises(RunTimeoutError):
        await crew.aresume(paused.run_id, timeout=1, **click)
    changed = create_crew(tools=[tool(lambda amount, reason: paid.append(0), name="pay")])
    assert (await changed.aresume(paused.run_id, **click)).tool_calls[0].status == "interrupted"
    with pytest.raises(RunConflictError):
        await crew.aresume(paused.run_id, **click)
    assert paid == [5]


def test_the_deadline_covers_a_locked_database(pay, paid):
    crew = create_crew(tools=[tool(pay, approval=True)])
    run_id = crew.run("go").run_id
    with locked():
        with pytest.raises(RunTimeoutError):
            crew.resume(run_id, approve=True, timeout=0.3)
        with pytest.raises(RunTimeoutError):
            crew.run("go", timeout=0.3)
    assert (crew.resume(run_id).status, paid) == ("awaiting_approval", [])


async def test_leaving_a_stream_that_is_still_held(model_server, pay, paid):
    model_server.handler = three_agents(calls=PAY, delay=600)
    stream = create_crew(tools=[pay]).stream("go")
    async for _ in stream:
        await until(lambda: model_server.requests)
        break
    await until(lambda: model_server.aborted)
    assert paid == []


def test_a_generator_runs_in_the_tools_own_thread(model_server):
    def pay(amount: int):
        yield threading.current_thread().name

    model_server.handler = three_agents(calls=PAY)
    assert create_crew(tools=[pay]).run("go").tool_calls[0].output == '["crewyard-tool"]'


class TestBudgets:
    def test_an_aborted_call_counts(self, model_server):
        model_server.handler = three_agents("chat")
        crew = create_crew(budget=Budget(model_calls=2))
        crew.run("warm up")
        slow = three_agents("chat", delay=600)
        model_server.handler = lambda b: (
            slow if agent_of(b) == "organization" else three_agents("chat")
        )(b)
        with pytest.raises(RunTimeoutError) as raised:
            crew.run("hi", timeout=1, budget=Budget(tokens=10**6))
        with pytest.raises(BudgetExceededError, match="model_calls is 2"):
            create_crew().resume(raised.value.run_id)

    def test_a_refused_request_does_not(self, model_server):
        model_server.handler = lambda _: Raw(401, {"error": {"message": "no"}})
        crew = create_crew(daily_budget=Budget(model_calls=2))
        for _ in range(3):
            with pytest.raises(ModelAuthError):
                crew.run("hi")


DAEMON = """
import os, sys, threading, time
from crewyard import create_crew, tool

crew = create_crew(tools=[tool(lambda amount: "paid", name="pay", approval=True)])
crew.run("before the fork", session_id="s")
parent, (reading, writing) = os.getpid(), os.pipe()
if os.fork():
    os.read(reading, 1)
    sys.exit()
run_id = crew.run("go").run_id
os.write(writing, b"x")
while os.getppid() == parent:
    time.sleep(0.05)

def after_main():
    threading.main_thread().join()
    print(run_id, crew.resume(run_id, approve=True).status)

threading.Thread(target=after_main).start()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_childs_commits_outlive_its_parent_and_its_main_thread(pay, cli):
    run_id, status = python("-c", DAEMON).out.split()
    assert status == cli("runs", "show", run_id, "--json").json["status"] == "completed"
