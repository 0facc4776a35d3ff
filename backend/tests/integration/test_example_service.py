import base64
import importlib
import json
import socket
import threading
from pathlib import Path

import httpx
import pytest
import uvicorn
from fastapi.testclient import TestClient

from crewyard.testing import ScriptedModel, call
from support.crews import MODEL, agent_of, text_of, tool_results
from support.documents import pdf
from support.model_server import Raw, Reply
from support.waiting import wait_until

EXAMPLE = Path(__file__).parents[3] / "examples" / "service"
CALLERS = {
    "ada": {"tenant": "acme", "user": "ada"},
    "bo": {"tenant": "acme", "user": "bo"},
    "staff": {"tenant": "acme", "user": "sam", "staff": True},
    "outsider": {"tenant": "globex", "user": "ada", "staff": True},
}
TICKET = {"summary": "A kettle", "order_id": "A1", "state": "resolved"}
LIST = [("list_orders", {})]
REFUND = [("refund", {"order_id": "A1", "cents": 900})]


def playing(intent, calls=(), answer=None, **reply):
    """The specialist makes `calls`, and then replies with their results."""

    def handler(body):
        if agent_of(body) == "intent":
            return Reply(json.dumps({"type": intent}), **reply)
        if calls and not tool_results(body):
            return Reply(tool_calls=calls)
        text = answer or " ".join(tool_results(body))
        return Reply(json.dumps({"response": text, "data": TICKET}), **reply)

    return handler


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    monkeypatch.setenv("SUPPORT_TOKENS", json.dumps(CALLERS))
    return importlib.import_module("app")


@pytest.fixture
def shop(example, tmp_path):
    yield (engine := example.open_shop(f"sqlite:///{tmp_path}/shop.db"))
    engine.dispose()


@pytest.fixture
def client(example, shop, model_server):
    app = example.create_app(example.build_crew(shop, MODEL))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, loop="asyncio", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with httpx.Client(base_url=url, headers=bearer("ada"), timeout=30) as client:
            yield client
        server.should_exit = True
        thread.join()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def chat(client, message="Where is it?", token="ada", files=None, **more):
    form = {"message": message, **more}
    return client.post("/chat", data=form, files=files, headers=bearer(token))


def inbox(client, token="staff"):
    return client.get("/inbox", headers=bearer(token))


def decide(client, waiting, token="staff", **decision):
    body = {"call_id": waiting["call"]["id"], "approve": True, **decision}
    return client.post(f"/inbox/{waiting['run_id']}", json=body, headers=bearer(token))


def refunded(shop):
    with shop.connect() as connection:
        return connection.exec_driver_sql("SELECT sum(refunded_cents) FROM orders").scalar()


def events_of(lines):
    for line in lines:
        if line.startswith("event: "):
            yield line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: "))


def stream(client):
    return client.stream("POST", "/chat/stream", data={"message": "Where is it?"})


def test_its_yaml_passes_the_check(cli):
    assert cli("check", "--config", EXAMPLE / "configs", "--json").json["warnings"] == []


def test_bad_requests_reach_no_model(client, model_server):
    assert chat(client, token="guess").status_code == 401
    assert client.post("/chat/stream", headers={"Authorization": ""}).status_code == 401
    assert chat(client, " ").status_code == 422
    assert chat(client, files={"invoice": ("scan.png", b"no picture")}).status_code == 400
    assert model_server.requests == []


def test_orders_and_sessions_belong_to_the_signed_in_user(client, model_server):
    model_server.handler = playing("shipping", LIST * 8)
    first = chat(client, "I am Ada. Where is it?", session_id="s1").json()
    assert (first["response"].count("kettle"), first["ticket"]) == (8, TICKET)
    assert [tool["function"]["name"] for tool in model_server.requests[-1]["tools"]] == [
        "list_orders"
    ]
    for token in ("bo", "outsider"):
        assert "kettle" not in chat(client, token=token, session_id="s1").json()["response"]
        assert "I am Ada" not in text_of(model_server.requests[-1])
    chat(client, "And now?", session_id="s1")
    assert "I am Ada" in text_of(model_server.requests[-1])


def test_the_billing_specialist_gets_the_invoice(client, model_server):
    model_server.handler, invoice = playing("billing", answer="It matches."), pdf(["Total 49.00"])
    assert chat(client, files={"invoice": ("发票.pdf", invoice)}).json()["ticket"] == TICKET
    body = model_server.requests[-1]
    assert "Billing" in agent_of(body) and base64.b64encode(invoice).decode() in str(body)


def test_only_the_tenants_staff_approve_and_an_edited_refund_is_made_once(
    client, shop, model_server
):
    model_server.handler = playing("refund", REFUND)
    assert chat(client, "It leaks").json()["status"] == "awaiting_approval"
    [waiting] = inbox(client).json()
    assert (waiting["user"], waiting["message"]) == ("ada", "It leaks")
    assert (inbox(client, "ada").status_code, inbox(client, "outsider").json()) == (403, [])
    assert decide(client, waiting, "ada").status_code == 403
    assert decide(client, waiting, "outsider").status_code == 404
    assert decide(client, waiting, call_id="another").status_code == 409
    assert decide(client, waiting, approve="false").status_code == 422
    assert decide(client, waiting, arguments={"cents": "half"}).status_code == 400
    assert refunded(shop) == 0
    for _ in range(2):
        done = decide(client, waiting, arguments={"cents": 450}).json()
        assert "Refunded 450 cents" in done["response"] and done["ticket"] == TICKET
    assert (refunded(shop), inbox(client).json()) == (450, [])


def test_an_approval_does_not_open_another_customers_order(client, shop, model_server):
    model_server.handler = playing("refund", REFUND)
    chat(client, token="bo")
    assert decide(client, inbox(client).json()[0]).json()["response"] == "There is no order A1."
    assert refunded(shop) == 0


def test_a_refusals_reason_reaches_the_model(client, shop, model_server):
    model_server.handler = playing("refund", REFUND)
    chat(client)
    result = decide(client, inbox(client).json()[0], approve=False, reason="Past 30 days").json()
    assert "Past 30 days" in result["response"] and refunded(shop) == 0


def test_a_stream_gives_the_answer_in_pieces(client, model_server):
    model_server.handler = playing("shipping", LIST, "It shipped.\n\n已发货。", chunk_delay=0.002)
    with stream(client) as response:
        *texts, (_, result) = events_of(response.iter_lines())
    pieces = [data["text"] for _, data in texts]
    assert len(pieces) > 1 and result["ticket"] == TICKET
    assert "".join(pieces) == result["response"] == "It shipped.\n\n已发货。"


def test_a_disconnect_cancels_the_run(client, model_server, cli):
    model_server.handler = playing("chat", delay=60)
    with stream(client):
        wait_until(lambda: model_server.in_flight)
    wait_until(lambda: cli("runs", "list", "--json").json[0]["status"] == "cancelled")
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
    model_server.handler = playing("chat", delay=60)
    monkeypatch.setattr(example, "TIMEOUT", 0.2)
    assert chat(client).status_code == 504


def test_with_a_scripted_model(example, shop):
    model = ScriptedModel(
        {"type": "refund"},
        call("refund", order_id="A1", cents=4900),
        {"response": "You will get $49 back.", "data": TICKET},
    )
    client = TestClient(example.create_app(example.build_crew(shop, model)))

    chat(client, "Refund the kettle")

    assert decide(client, inbox(client).json()[0]).json()["response"] == "You will get $49 back."
    assert refunded(shop) == 4900
    model.assert_finished()
