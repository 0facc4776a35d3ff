"""What runs after a failure, a deploy, or inside another run."""

import asyncio
import threading
from uuid import uuid4

import httpx
import pytest
from pydantic import BaseModel, Field

from crewyard import (
    Budget,
    BudgetExceededError,
    RunCancelledError,
    RunConflictError,
    RunTimeoutError,
    ToolError,
    UsageError,
    create_crew,
    run_context,
    tool,
)
from support.crews import text_of, three_agents, tool_results
from support.database import sql
from support.model_server import Reply
from support.waiting import until


def asks_twice(body):
    results = tool_results(body)
    return Reply(" | ".join(results)) if len(results) == 2 else Reply(tool_calls=[("refund", {})])


@pytest.mark.parametrize(
    ("error", "idempotent", "times", "keys"),
    [
        (ConnectionResetError(), False, 1, 1),
        (httpx.RemoteProtocolError("gone"), False, 1, 1),
        (KeyError("id"), False, 1, 1),
        (ConnectionResetError(), True, 2, 1),
        (ToolError("The card was declined."), False, 2, 2),
    ],
)
def test_only_a_tool_error_says_that_nothing_happened(
    model_server, paid, error, idempotent, times, keys
):
    def refund():
        paid.append(run_context().idempotency_key)
        raise error

    model_server.handler = three_agents(execution=asks_twice)
    result = create_crew(tools=[tool(refund, idempotent=idempotent)]).run("Refund it")
    assert (len(paid), len(set(paid))) == (times, keys)
    assert ("may have taken effect" in result.tool_calls[0].error) == (times == 1)


def test_an_interrupted_call_that_was_refused_is_not_made_when_the_model_asks_again(
    model_server, paid
):
    model_server.handler = three_agents(execution=asks_twice)
    crew = create_crew(tools=[tool(lambda: paid.append(1), name="refund", approval=True)])
    run_id = crew.run("Refund it").run_id
    sql("UPDATE crewyard_entries SET status = 'started' WHERE kind = 'tool'")
    assert crew.resume(run_id).tool_calls[0].status == "interrupted"
    result = crew.resume(run_id, approve=False, reason="It went through.")
    assert (result.status, paid) == ("completed", [])
    assert "It went through." in result.tool_calls[1].error


class Address(BaseModel):
    city: str
    token: str = Field(default_factory=lambda: uuid4().hex)


@pytest.fixture
def deploy(model_server, paid):
    """Gives the crew of a release whose `refund` has these parameters."""
    model_server.handler = three_agents(calls=[("refund", {"order": "A1"})])

    def crew(parameters):
        names = {"paid": paid, "Address": Address}
        exec(f"def refund({parameters}): paid.append(dict(locals()))", names)
        return create_crew(tools=[tool(names["refund"], approval=True)])

    return crew


@pytest.mark.parametrize("as_released", [False, True])
def test_an_approval_runs_with_the_default_that_it_was_given_for(deploy, paid, as_released):
    run_id = deploy("order: str, amount: int = 10").run("Refund it").run_id
    if as_released:
        sql("UPDATE crewyard_entries SET result = NULL WHERE kind = 'tool'")
    result = deploy("order: str, amount: int = 9999").resume(run_id, approve=True)
    assert (result.status, paid) == ("completed", [{"order": "A1", "amount": 10}])


def test_an_edit_goes_over_what_was_pinned(deploy, paid):
    run_id = deploy("order: str, amount: int = 10, fee: int = 1").run("Refund it").run_id
    later = deploy("order: str, amount: int = 9999, fee: int = 50")
    later.resume(run_id, approve=True, arguments={"amount": 7})
    assert paid == [{"order": "A1", "amount": 7, "fee": 1}]


def test_a_new_argument_needs_a_new_approval(deploy, paid):
    paused = deploy("order: str, amount: int = 10").run("退款")
    first, later = paused.tool_calls[0].id, deploy("order: str, cents: int = 9999")
    again = later.resume(paused.run_id, approve=True, call_id=first)
    (call,) = again.tool_calls
    assert (again.status, paid) == ("awaiting_approval", [])
    assert '"cents":9999' in call.error and "原先的批准不再有效" in again.response
    with pytest.raises(RunConflictError, match="not waiting"):
        later.resume(paused.run_id, approve=True, call_id=first)
    for _ in range(2):
        assert later.resume(paused.run_id, approve=True, call_id=call.id).status == "completed"
    assert paid == [{"order": "A1", "cents": 9999}]


def test_a_renamed_argument_leaves_the_call_waiting_for_the_old_release(deploy, paid):
    old = deploy("order: str")
    run_id = old.run("Refund it").run_id
    again = deploy("order_id: str").resume(run_id, approve=True)
    assert (again.status, paid) == ("awaiting_approval", [])
    assert "order_id" in again.tool_calls[0].error
    assert (old.resume(run_id, approve=True).status, paid) == ("completed", [{"order": "A1"}])


def test_values_that_differ_by_themselves_do_not_ask_again(deploy, model_server, paid):
    asked = {"to": {"city": "Oslo"}, "tags": list("abcdefgh")}
    model_server.handler = three_agents(calls=[("refund", asked)])
    parameters = "to: Address, tags: set[str], client=object()"
    with pytest.warns(Warning, match="not JSON serializable"):
        run_id, later = deploy(parameters).run("Refund it").run_id, deploy(parameters)
    assert later.resume(run_id, approve=True).status == "completed"
    assert (
        paid[0]["to"].token in sql("SELECT result FROM crewyard_entries WHERE kind = 'tool'")[0][0]
    )


@pytest.fixture
def nesting(model_server):
    """The outer crew calls `delegate`. The inner one takes three calls, each of `nesting.delay`."""

    def handler(body):
        if "Inner question" in text_of(body):
            return three_agents("question", answer="42", delay=handler.delay)(body)
        return three_agents(calls=[("delegate", {})])(body)

    handler.delay, model_server.handler = 0, handler
    return handler


def inner_run():
    (row,) = sql(
        "SELECT tenant_id, user_id, status FROM crewyard_runs WHERE request LIKE '%Inner%'"
    )
    return row


@pytest.mark.parametrize("is_async", [False, True])
def test_a_nested_run_has_the_tenant_and_user_of_its_parent(nesting, is_async):
    inner = create_crew()

    async def adelegate():
        return (await inner.arun("Inner question")).response

    delegate = adelegate if is_async else lambda: inner.run("Inner question").response
    outer = create_crew(tools=[tool(delegate, name="delegate")])
    assert outer.run("Ask", tenant_id="acme", user_id="ann").tool_calls[0].output == "42"
    assert inner_run() == ("acme", "ann", "completed")
    assert sql("SELECT tenant_id, model_calls FROM crewyard_spend") == [("acme", 7)]


@pytest.mark.parametrize("stop", ["deadline", "cancel"])
async def test_a_nested_run_stops_with_its_parent(nesting, model_server, stop):
    nesting.delay, inner, ended = 60, create_crew(), []

    def delegate():
        try:
            inner.run("Inner question")
        except (RunTimeoutError, RunCancelledError) as error:
            ended.append(type(error))

    outer = create_crew(tools=[delegate])
    running = asyncio.create_task(outer.arun("Ask", timeout=3 if stop == "deadline" else None))
    await until(lambda: any("Inner question" in text_of(body) for body in model_server.requests))
    if stop == "cancel":
        running.cancel()
    await asyncio.gather(running, return_exceptions=True)
    await until(lambda: ended)
    assert ended == [RunTimeoutError if stop == "deadline" else RunCancelledError]


@pytest.mark.parametrize("limit", ["budget", "daily_budget"])
def test_a_nested_run_spends_its_parents_budget(nesting, model_server, limit):
    inner = create_crew()
    delegate = tool(lambda: inner.run("Inner question").response, name="delegate")
    outer = create_crew(tools=[delegate], **{limit: Budget(model_calls=4)})
    with pytest.raises(BudgetExceededError) as failure:
        outer.run("Ask", tenant_id="acme")
    assert (len(model_server.requests), inner_run()[2]) == (4, "failed")
    with pytest.raises(BudgetExceededError):
        outer.resume(failure.value.run_id)
    assert len(model_server.requests) == 4


def test_a_thread_that_outlives_a_run_is_not_bound_by_it(nesting):
    inner, go, later = create_crew(), threading.Event(), []

    async def serve_others():
        await asyncio.to_thread(go.wait)
        return await inner.arun("Inner question")

    async def delegate():
        later.append(asyncio.run_coroutine_threadsafe(serve_others(), asyncio.get_running_loop()))

    create_crew(tools=[delegate]).run("Ask", tenant_id="acme", budget=Budget(model_calls=4))
    go.set()
    assert later[0].result(60).response == "42" and inner_run()[0] == "default"


def test_a_crew_that_calls_itself_is_stopped(model_server):
    refusals = []

    def delegate():
        try:
            return crew.run("Ask").response
        except UsageError as error:
            refusals.append(str(error))

    model_server.handler = three_agents(calls=[("delegate", {})])
    crew = create_crew(tools=[delegate])
    assert crew.run("Ask").status == "completed"
    assert len(refusals) == 1 and "nested more than 16 deep" in refusals[0]
