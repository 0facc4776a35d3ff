import importlib
import json
import socket
import threading
import time
from pathlib import Path

import httpx
import pytest
import uvicorn
from fastapi.testclient import TestClient

from crewyard.testing import ScriptedModel, call
from support.crews import MODEL, text_of, three_agents
from support.model_server import Raw

EXAMPLE = Path(__file__).parents[3] / "examples" / "service"
CALLERS = {
    "customer": {"tenant": "acme", "role": "customer"},
    "staff": {"tenant": "acme", "role": "staff"},
    "outsider": {"tenant": "globex", "role": "staff"},
}
LOOKUP = [("lookup_order", {"order_id": "A1"})]
REFUND = [("refund", {"order_id": "A1", "cents": 900})]


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.setenv("SUPPORT_TOKENS", json.dumps(CALLERS))
    return importlib.import_module("app")


@pytest.fixture
def shop(example):
    return example.Shop()


@pytest.fixture
def client(example, shop, model_server):
    app = example.create_app(example.build_crew(shop, MODEL))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, loop="asyncio", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, headers=bearer("customer"), timeout=30) as client:
            yield client
        server.should_exit = True
        thread.join()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def chat(client, message="Where is A1?", token="customer", **more):
    return client.post("/chat", json={"message": message, **more}, headers=bearer(token))


def decide(client, paused, token="staff", **decision):
    body = {"call_id": paused["tool_calls"][-1]["id"], "approve": True, **decision}
    return client.post(f"/runs/{paused['run_id']}/decision", json=body, headers=bearer(token))


def events_of(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


def stream(client):
    return client.stream("POST", "/chat/stream", json={"message": "Where is A1?"})


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_bad_requests_reach_no_model(client, model_server):
    assert chat(client, token="guess").status_code == 401
    assert client.post("/chat/stream", json={}, headers={"Authorization": ""}).status_code == 401
    assert chat(client, " ").status_code == 422
    assert model_server.requests == []


def test_orders_and_sessions_belong_to_the_tokens_tenant(client, model_server):
    model_server.handler = three_agents(calls=LOOKUP)
    first = chat(client, "I am Ada. Where is A1?", session_id="s1").json()
    assert json.loads(first["tool_calls"][0]["output"])["item"] == "kettle"
    other = chat(client, token="outsider", session_id="s1").json()
    assert other["tool_calls"][0]["error"] == "There is no order A1."
    assert "I am Ada" not in text_of(model_server.requests[-1])
    chat(client, "And now?", session_id="s1")
    assert "I am Ada" in text_of(model_server.requests[-1])


def test_only_the_tenants_staff_approve_and_a_refund_is_made_once(client, shop, model_server):
    model_server.handler = three_agents(calls=REFUND)
    paused, order = chat(client).json(), shop.orders["acme", "A1"]
    assert paused["status"] == "awaiting_approval"
    assert decide(client, paused, "customer").status_code == 403
    assert decide(client, paused, "outsider").status_code == 404
    assert decide(client, paused, call_id="another").status_code == 409
    assert decide(client, paused, approve="false").status_code == 422
    assert order.refunded_cents == 0
    assert [decide(client, paused).json()["status"] for _ in range(2)] == ["completed"] * 2
    assert order.refunded_cents == 900


def test_a_refusals_reason_reaches_the_model(client, shop, model_server):
    model_server.handler = three_agents(calls=REFUND)
    result = decide(client, chat(client).json(), approve=False, reason="Past 30 days").json()
    assert result["tool_calls"][0]["status"] == "refused"
    assert "Past 30 days" in text_of(model_server.requests[-1])
    assert shop.orders["acme", "A1"].refunded_cents == 0


def test_a_stream_gives_the_answer_in_pieces(client, model_server):
    model_server.handler = three_agents(
        calls=LOOKUP, answer="It shipped.\n\n已发货。", chunk_delay=0.002
    )
    with stream(client) as response:
        events = list(events_of(response.iter_lines()))
    pieces = [data["text"] for kind, data in events if kind == "text"]
    assert len(pieces) > 1
    assert "".join(pieces) == events[-1][1]["response"] == "It shipped.\n\n已发货。"
    assert [data["status"] for kind, data in events if kind == "tool"] == ["started", "completed"]


def test_a_disconnect_cancels_the_run(client, model_server):
    model_server.handler = three_agents(delay=60)
    with stream(client) as response:
        events = events_of(response.iter_lines())
        run = {"run_id": next(events)[1]["run_id"], "tool_calls": [{"id": "any"}]}
        eventually(lambda: model_server.in_flight)
    eventually(lambda: model_server.aborted)
    eventually(lambda: decide(client, run).json()["code"] == "cancelled")
    assert len(model_server.requests) == 1


def test_failures_become_statuses_and_keep_their_details(
    client, example, model_server, monkeypatch
):
    model_server.handler = lambda body: Raw(401)
    refused = chat(client)
    assert (refused.status_code, refused.json()["code"]) == (502, "model_auth")
    assert "OPENAI_API_KEY" not in refused.text
    with stream(client) as response:
        kind, data = list(events_of(response.iter_lines()))[-1]
    assert (kind, data["code"]) == ("error", "model_auth")
    model_server.handler = three_agents(delay=60)
    monkeypatch.setattr(example, "TIMEOUT", 0.2)
    assert chat(client).status_code == 504


def test_with_a_scripted_model(example, shop):
    model = ScriptedModel(
        {"type": "action"},
        call("refund", order_id="A1", cents=4900),
        "The refund was made.",
        {"response": "You will get $49 back."},
    )
    client = TestClient(example.create_app(example.build_crew(shop, model)))

    paused = chat(client, "Refund order A1").json()

    assert decide(client, paused).json()["response"] == "You will get $49 back."
    assert shop.orders["acme", "A1"].refunded_cents == 4900
    model.assert_finished()
