"""`kill -9`, and processes that race."""

import os
import time

import pytest

from core.db import owners
from crewyard import RunConflictError, create_crew
from support.crews import agent_of, text_of, three_agents, tool_results
from support.database import sql
from support.forks import forked
from support.model_server import Reply
from support.waiting import until

STEPS = ["reserve", "charge", "ship"]

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def one_tool_at_a_time(body):
    done = tool_results(body)
    return Reply(", ".join(done)) if len(done) == 3 else Reply(tool_calls=[(STEPS[len(done)], {})])


def drive(model_server, tmp_path, scenarios):
    model_server.handler = three_agents(execution=one_tool_at_a_time)
    return forked("support.crash_driver", scenarios, tmp_path).json


def names(effects):
    return [name for name, _ in effects]


@forks
def test_killed_at_every_journal_boundary_in_turn(model_server, tmp_path):
    *killed, whole = drive(model_server, tmp_path, "every_boundary")["every_boundary"]
    assert len(killed) >= 16
    assert whole["result"]["outputs"]["execution"] == "reserve done, charge done, ship done"
    for trial in killed:
        own = dict.fromkeys(["run_id", "tenant_id", "message"])
        assert trial["result"] | own == whole["result"] | own
        assert names(trial["effects"]) == STEPS
        asked = [b for b in model_server.requests if f"for {trial['tenant']}." in text_of(b)]
        assert [agent_of(body) for body in asked] == ["intent", *["execution"] * 4, "organization"]


@forks
def test_a_tool_in_flight_and_approvals_from_several_processes(model_server, tmp_path):
    found = drive(model_server, tmp_path, "in_flight,racing_approvals")
    idempotent, other = found["in_flight"]["reserve"], found["in_flight"]["charge"]
    assert names(idempotent["effects"]) == ["reserve", "reserve", "charge"]
    assert idempotent["effects"][0] == idempotent["effects"][1]
    assert names(other["effects"]) == ["reserve", "charge"]
    assert other["result"]["status"] == "awaiting_approval"
    assert other["result"]["tool_calls"][-1]["status"] == "interrupted"
    assert "may have taken effect" in other["result"]["response"]

    race = found["racing_approvals"]
    assert names(race["effects"]) == STEPS
    assert {"completed"} <= set(race["statuses"]) <= {"completed", "RunConflictError"}


async def test_a_live_run_is_not_taken_and_one_that_is_taken_stops(model_server):
    paid = []

    def pay():
        paid.append(1)

    slow = Reply(tool_calls=[("pay", {})], delay=600)
    model_server.handler = three_agents(execution=lambda _: slow)
    crew = create_crew(tools=[pay])
    with pytest.raises(RunConflictError, match="taken over"):
        async for event in crew.stream("go"):
            if (event.name, event.status) == ("execution", "started"):
                await until(lambda: len(model_server.requests) == 2)
                with pytest.raises(RunConflictError, match="being run elsewhere"):
                    await crew.aresume(event.run_id)
                sql("UPDATE crewyard_runs SET epoch = 1, owner = 'x:1:far-away'")
    assert paid == []

    # Its new owner, on another machine, has gone quiet.
    sql("UPDATE crewyard_runs SET updated_at = :t", t=time.time() - owners.LEASE_SECONDS + 0.5)
    model_server.handler = three_agents(calls=[("pay", {})])
    assert ((await crew.aresume(event.run_id)).status, paid) == ("completed", [1])
