"""What a service gives a run, on a worker."""

import json

import pytest

from crewyard import RunNotFoundError
from support import worker_app
from support.crews import agent_of, text_of, three_agents
from support.database import is_stored
from support.model_server import Reply
from support.shop import PNG, TICKET, Ticket
from support.waiting import wait_until

pytestmark = pytest.mark.one_pass


def test_the_user_files_deps_key_type_edit_and_answer_all_move_with_the_run(fleet, model_server):
    others = three_agents(calls=[("credit", {"cents": 900})])
    typed = Reply(json.dumps({"response": "Credited.", "data": TICKET}))
    model_server.handler = lambda b: typed if agent_of(b) == "organization" else others(b)
    crew = worker_app.support_crew()
    crew.user_agents.put("butler", tenant_id="acme", backstory="You bow often.")
    who = {"tenant_id": "acme", "user_id": "ada", "metadata": {"plan": "pro"}}
    more = {"files": [("a.png", PNG)], "output_type": Ticket, "user_agent": "butler"}
    run_id = crew.submit("Credit card 4111", idempotency_key="k", **who, **more)

    [worker] = fleet.start(1, app="support.worker_app:support_crew", forked=True)
    assert crew.wait(run_id).message == "Credit card ****" and not is_stored("card 4111")
    assert crew.submit("Credit card 4111", idempotency_key="k", **who, **more) == run_id
    assert crew.resume(run_id, approve=True, arguments={"cents": 450}).response == "Which account?"
    done = crew.resume(run_id, answer="Savings")

    assert done.tool_calls[0].output == f"450 to Savings of ada, pro, by {worker.pid}"
    assert done.output == Ticket(**TICKET) and len(model_server.requests) == 4
    keys = {headers["Authorization"] for headers in model_server.headers}
    assert keys == {"Bearer key-of-acme"} and not is_stored("key-of-acme")
    last = model_server.requests[-1]
    assert "image_url" in str(last) and "You bow often." in text_of(last)


def test_a_queued_run_that_is_forgotten_never_runs(crew, fleet, model_server):
    crew.submit("Please pay A1", user_id="ada")
    kept = crew.submit("Please pay B1", user_id="bo")
    assert crew.forget(user_id="ada") == 1
    [worker] = fleet.start(1, "--concurrency", "1", forked=True)
    assert (crew.wait(kept).response, fleet.done()) == ("paid B1", ["B1"])
    assert worker.is_alive and "Traceback" not in worker.log and not is_stored("A1")


def test_forget_erases_the_files_of_a_run_that_a_worker_is_doing(crew, fleet, model_server):
    answering, model_server.handler = model_server.handler, three_agents(delay=60)
    run_id = crew.submit("Read it", user_id="ada", files=[("diary.txt", b"My quagga. " * 99)])
    [worker] = fleet.start(1, forked=True)
    wait_until(lambda: model_server.in_flight)
    assert is_stored("quagga") and crew.forget(user_id="ada") == 1
    wait_until(lambda: not model_server.in_flight)
    with pytest.raises(RunNotFoundError):
        crew.wait(run_id)
    model_server.handler = answering
    assert crew.wait(crew.submit("Please pay B1", user_id="bo")).response == "paid B1"
    assert "Traceback" not in worker.log and not (is_stored("quagga") or is_stored("diary"))
