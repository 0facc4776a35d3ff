import asyncio
import threading

import pytest

from crewyard import RunConflictError, UsageError, create_crew, run_context, tool
from crewyard.testing import tool_context
from support.crews import config_folder, edit, text_of, three_agents, tool_results
from support.database import sql
from support.model_server import Reply

PAY = [("pay", {"amount": 5})]


@pytest.fixture
def crew_with(model_server, paid):
    def pay(amount: int):
        paid.append(amount)
        return run_context().idempotency_key

    model_server.handler = three_agents(calls=PAY)
    return lambda approval=True, **more: create_crew(tools=[tool(pay, approval=approval)], **more)


def test_pause_then_approve_from_another_crew(model_server, crew_with, paid):
    paused = crew_with().run("pay")
    [call] = paused.tool_calls
    assert (paused.status, call.status, paid) == ("awaiting_approval", "awaiting_approval", [])
    assert not [t for t in threading.enumerate() if t.name == "crewyard-tool"]
    crew = crew_with()
    assert crew.resume(paused.run_id) == paused
    done = crew.resume(paused.run_id, approve=True)
    assert (done.status, paid, len(model_server.requests)) == ("completed", [5], 4)
    assert done.usage.model_calls == 4
    assert (crew.resume(paused.run_id, approve=True), paid) == (done, [5])
    with pytest.raises(RunConflictError, match="already approved"):
        crew.resume(paused.run_id, approve=False)


def test_a_refusals_reason_reaches_the_model(model_server, crew_with, paid):
    crew = crew_with()
    done = crew.resume(crew.run("pay").run_id, approve=False, reason="Over the {limit}")
    assert (done.tool_calls[0].status, paid) == ("refused", [])
    assert "Over the {limit}" in tool_results(model_server.requests[2])[0]


def raises(arguments):
    raise RuntimeError


async def says_yes(arguments):
    return True


@pytest.mark.parametrize("check", [raises, says_yes, lambda _: None, lambda: False])
def test_an_approval_check_fails_closed(crew_with, paid, check):
    assert (crew_with(check).run("pay").status, paid) == ("awaiting_approval", [])


def test_a_check_may_wave_a_call_through(crew_with, paid):
    assert crew_with(lambda arguments: arguments["amount"] > 100).run("pay").status == "completed"
    assert paid == [5]


def test_only_true_approves(crew_with, paid):
    crew = crew_with()
    with pytest.raises(UsageError, match="True or False"):
        crew.resume(crew.run("pay").run_id, approve="false")
    assert paid == []


async def test_simultaneous_approvals_run_the_tool_once(crew_with, paid):
    crew = crew_with()
    run_id = (await crew.arun("pay")).run_id
    approvals = (crew.aresume(run_id, approve=True) for _ in range(10))
    outcomes = await asyncio.gather(*approvals, return_exceptions=True)
    results = [outcome for outcome in outcomes if not isinstance(outcome, RunConflictError)]
    assert (paid, {result.status for result in results}) == ([5], {"completed"})


def test_each_call_is_decided_by_its_id_and_has_its_own_key(model_server, crew_with, paid):
    crew = crew_with()
    model_server.handler = three_agents(calls=[*PAY, *PAY, ("pay", {"amount": 7})])
    paused = crew.run("pay")
    first, second, third = (call.id for call in paused.tool_calls)
    assert crew.resume(paused.run_id, approve=True, call_id=first).status == "awaiting_approval"
    with pytest.raises(RunConflictError, match="not waiting on"):
        crew.resume(paused.run_id, approve=True, call_id=first)
    crew.resume(paused.run_id, approve=False, call_id=third)
    done = crew.resume(paused.run_id, approve=True, call_id=second)
    assert ([c.status for c in done.tool_calls], paid) == (["completed"] * 2 + ["refused"], [5, 5])
    assert done.tool_calls[0].output != done.tool_calls[1].output


def test_an_approval_covers_no_later_call(model_server, crew_with, paid):
    crew = crew_with()
    model_server.handler = three_agents(execution=lambda _: Reply(tool_calls=PAY))
    again = crew.resume(crew.run("pay").run_id, approve=True)
    assert ([call.status for call in again.tool_calls], paid) == (
        ["completed", "awaiting_approval"],
        [5],
    )


def test_a_run_finishes_on_the_configuration_that_it_began_with(
    model_server, crew_with, paid, tmp_path
):
    folder = config_folder(tmp_path, tools="tools: {pay: {approval: true}}")
    paused = crew_with(False, config_dir=folder).run("pay")
    edit(folder / "crewai/agents.yaml", "You specialize", "Arr, you specialize")
    edit(folder / "crewai/agents.yaml", "skilled", "salty")
    config_folder(tmp_path, tools="tools: {}")
    deployed = crew_with(False, config_dir=folder, model="openai/other")
    assert (deployed.resume(paused.run_id).status, paid) == ("awaiting_approval", [])
    assert (deployed.resume(paused.run_id, approve=True).status, paid) == ("completed", [5])
    assert len(model_server.requests) == 4
    assert len({body["model"] for body in model_server.requests}) == 1
    assert "Arr" not in text_of(model_server.requests[-1])


def test_without_the_hosts_tool_a_run_can_be_refused_but_not_approved(crew_with, cli):
    run_id = crew_with().run("pay").run_id
    assert "--app module:crew" in cli("runs", "resume", run_id, "--approve", expect=2).err
    done = cli("runs", "resume", run_id, "--refuse", "--reason", "No", "--json").json
    assert (done["status"], done["tool_calls"][0]["status"]) == ("completed", "refused")


def test_a_paused_run_keeps_the_context_size_that_it_began_with(model_server, crew_with, paid):
    history = [(f"Question {n}", "A long answer. " * 200) for n in range(10)]
    paused = crew_with().run("pay", history=history)
    sql("UPDATE crewyard_models SET context_tokens = 4000, max_output_tokens = NULL")
    done = crew_with().resume(paused.run_id, approve=True)
    assert (done.status, paid, len(model_server.requests)) == ("completed", [5], 4)


async def test_paused_runs_are_listed_for_their_tenant(crew_with):
    crew = crew_with()
    first, second, theirs = [await crew.arun("pay", tenant_id=t) for t in ("a", "a", "b")]
    assert await crew.apaused(tenant_id="a") == [second, first]
    await crew.aresume(second.run_id, approve=True)
    assert (crew.paused(), crew.paused(limit=1)) == ([theirs, first], [theirs])


def test_a_tool_can_be_called_in_a_test():
    whose = tool(lambda: run_context().tenant_id, approval=True)
    with tool_context(tenant_id="acme"):
        assert whose() == "acme"
    with pytest.raises(UsageError, match="tool_context"):
        whose()
