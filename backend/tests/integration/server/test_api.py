"""Runs, scenarios, documents, thoughts and figures, over real HTTP."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi import FastAPI
from prometheus_client import REGISTRY
from prometheus_client.parser import text_string_to_metric_families

from crewyard import Budget, Knowledge, create_app, create_crew
from crewyard.testing import ScriptedModel
from support.crews import agent_of, config_folder, edit, text_of, three_agents
from support.model_server import Raw, Reply
from support.serving import bearer, events_of, new_key
from support.waiting import wait_until

REFUND = [("refund", {"order_id": "A1"})]
DOCUMENTS = "/api/scenarios/knowledge_qa/documents"


def refusal(response):
    return response.status_code, response.json()["error"]["code"]


def search(api, query, **more):
    body = {"query": query, "collection": "knowledge_qa", **more}
    return api.post("/internal/knowledge/search", json=body).json()["snippets"]


def test_a_run_is_made_read_and_listed(api):
    first = api.post("/api/runs", json={"message": "hi", "scenario": "knowledge_qa"}).json()
    decoy = {"message": "hi", "session_id": "s", "inputs": {"scenario": "knowledge_qa"}}
    second = api.post("/api/runs", json=decoy).json()
    assert (first["status"], first["response"]) == ("completed", "Done.")
    report = api.get(f"/api/runs/{first['run_id']}").json()
    assert report["result"] == first
    assert report["steps"][-1]["name"] == "organization"

    def listed(**query):
        runs = api.get("/api/runs", params=query).json()
        assert not any("steps" in run for run in runs)
        return [run["run_id"] for run in runs]

    assert listed() == [second["run_id"], first["run_id"]]
    assert listed(scenario="knowledge_qa", limit=1) == [first["run_id"]]
    assert listed(session_id="s") == listed(limit=1) == [second["run_id"]]
    assert listed(status="failed") == listed(scenario="knowledge_qa", status="failed") == []


def test_a_stream_pauses_and_is_resumed(api, model_server, refunds):
    model_server.handler = three_agents(calls=REFUND, answer="It is\nrefunded.")
    response = api.post("/api/runs", json={"message": "Refund A1", "stream": True})
    assert response.headers["content-type"].startswith("text/event-stream")
    name, last = events_of(response.text)[-1]
    assert (name, last["result"]["status"], refunds) == ("result", "awaiting_approval", [])
    resume = f"/api/runs/{last['run_id']}/resume"
    assert refusal(api.post(resume, json={"approve": "false"})) == (400, "usage")
    assert api.post(resume).json()["status"] == "awaiting_approval"
    events = events_of(api.post(resume, json={"approve": True, "stream": True}).text)
    assert {name for name, _ in events} == {"step", "tool", "text", "result"}
    assert "".join(data["text"] for _, data in events) == "It is\nrefunded."
    assert refusal(api.post(resume, json={"approve": False})) == (409, "run_conflict")
    assert refunds == ["A1"]


def test_cancelling(api, model_server):
    model_server.handler = three_agents(delay=30)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(api.post, "/api/runs", json={"message": "hi"})
        wait_until(lambda: model_server.requests and api.get("/api/runs").json())
        cancel = f"/api/runs/{api.get('/api/runs').json()[0]['run_id']}/cancel"
        assert [api.post(cancel).json()["cancelled"] for _ in range(2)] == [True, False]
        assert refusal(running.result()) == (409, "cancelled")


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/runs", {"message": "hi"}),
        (
            "/v1/chat/completions",
            {"model": "crewyard", "messages": [{"role": "user", "content": "hi"}]},
        ),
    ],
)
def test_a_client_that_leaves_stops_its_run(api, model_server, path, body, stream):
    model_server.handler = three_agents(delay=30)

    async def leave():
        async with httpx.AsyncClient(base_url=api.base_url, trust_env=False, timeout=60) as client:
            asking = asyncio.create_task(client.post(path, json=body | {"stream": stream}))
            await asyncio.to_thread(wait_until, lambda: model_server.requests)
            asking.cancel()

    asyncio.run(leave())
    wait_until(lambda: api.get("/api/runs?status=cancelled").json() and model_server.aborted)
    assert len(model_server.requests) == 1
    assert 'crewyard_runs_total{scenario="",status="cancelled"} 1' in api.get("/metrics").text


async def test_a_hundred_streams_of_one_tenant_at_once(api, model_server):
    def handler(body):
        number = re.search(r"caller \d+", text_of(body))[0]
        return three_agents("chat", answer=number, delay=2 * (agent_of(body) == "intent"))(body)

    model_server.handler = handler
    options = {"headers": bearer(new_key("acme")), "limits": httpx.Limits(), "timeout": 120}
    async with httpx.AsyncClient(base_url=api.base_url, trust_env=False, **options) as client:
        bodies = [{"message": f"caller {n}", "stream": True} for n in range(100)]
        responses = await asyncio.gather(*(client.post("/api/runs", json=b) for b in bodies))
    answers = [events_of(each.text)[-1][1]["result"]["response"] for each in responses]
    assert answers == [body["message"] for body in bodies]


def test_failures_have_their_status_or_end_the_stream(api, model_server, monkeypatch):
    for stream in (False, True):
        unknown = api.post("/api/runs", json={"message": "hi", "scenario": "x", "stream": stream})
        assert refusal(unknown) == (404, "scenario_not_found")
        assert refusal(api.post("/api/runs", json={"stream": stream})) == (400, "usage")
    model_server.handler = lambda _: Raw(400, {"error": {"message": "no"}})
    failed = api.post("/api/runs", json={"message": "hi"})
    assert refusal(failed) == (502, "model")
    assert api.get(f"/api/runs/{failed.json()['error']['run_id']}").json()["status"] == "failed"
    monkeypatch.setattr("core.runtime.server.responses.PING_SECONDS", 0.05)
    model_server.handler = lambda _: Reply(delay=30)
    text = api.post("/api/runs", json={"message": "hi", "stream": True, "timeout": 1}).text
    name, data = events_of(text)[-1]
    assert (name, data["error"]["code"], ": ping" in text) == ("error", "timeout", True)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("{", "not valid JSON"),
        ('{"mesage": "hi"}', "mesage"),
        ('{"message": "\\ud83d"}', "surrogate"),
        ('{"message": "hi", "timeout": NaN}', "timeout"),
        ('{"message": "hi", "inputs": {"a": %s}}' % ("[" * 400 + "]" * 400), "nested"),
        ("[" * 100_000, "parsing"),
    ],
    ids=range(6),
)
def test_bad_bodies(api, content, said):
    response = api.post("/api/runs", content=content, headers={"Content-Type": "application/json"})
    assert refusal(response) == (400, "usage")
    assert said in response.json()["error"]["message"]


def test_an_edit_shows_at_once_and_errors_hold_no_path(start, model_server, tmp_path):
    folder = config_folder(tmp_path / "my project")
    api, ask = start(config_dir=folder), {"message": "hi", "scenario": "knowledge_qa"}
    model_server.handler = three_agents()
    api.post("/api/runs", json=ask)
    edit(folder / "scenarios/1_knowledge_qa.yaml", "Base every answer", "Rhyme every answer")
    api.post("/api/runs", json=ask)
    assert "Rhyme" in text_of(model_server.requests[-2])
    (folder / "scenarios/broken.yaml").write_text("id: broken\n")
    edit(folder / "crewai/agents.yaml", "role:", "rol:")
    listing, broken = api.get("/api/scenarios"), api.get("/api/scenarios/broken")
    failed = api.post("/api/runs", json=ask)
    assert len(listing.json()["scenarios"]) >= 5
    assert {problem["file"] for problem in listing.json()["errors"]} == {
        "agents.yaml",
        "broken.yaml",
    }
    assert (refusal(broken), refusal(failed)) == ((404, "scenario_not_found"), (503, "config"))
    assert "crewai/agents.yaml:" in failed.text
    assert not re.search(f"project|{tmp_path.name}", listing.text + broken.text + failed.text)
    edit(folder / "crewai/agents.yaml", "rol:", "role:")
    assert api.post("/api/runs", json=ask).json()["status"] == "completed"


def test_the_servers_own_failures_tell_nothing(start, make_app, caplog):
    app = make_app(model=ScriptedModel(*[KeyError("hunter2")] * 2))
    api = start(app)
    streamed = api.post("/api/runs", json={"message": "hi", "stream": True})
    assert events_of(streamed.text)[-1][1]["error"]["code"] == "internal"
    crashed = api.post("/api/runs", json={"message": "hi"})
    with app.state.service.database.write() as connection:
        connection.exec_driver_sql("DROP TABLE crewyard_keys")
    unhealthy = api.get("/healthz")
    assert (refusal(crashed), refusal(unhealthy)) == ((500, "internal"), (503, "storage"))
    told, name = streamed.text + crashed.text + unhealthy.text, app.state.service.database.name
    assert not re.search("hunter2|crewyard.db|postgres|File", told)
    assert name in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize("name", ["差旅 规定.txt", "../../<b>x</b>.md", "~nobody/procedures.md"])
def test_an_upload_is_cited_by_its_name_replaced_and_removed(api, name, tmp_path):
    samples = api.get(DOCUMENTS).json()
    files = {"file": (name, "Zebra 报销上限是 500 元。\r\n".encode("gbk"))}
    assert api.post(DOCUMENTS, files=files).json()["added"] == 1
    assert "报销上限是 500" in search(api, "报销上限")[0]["text"]
    again = api.post(DOCUMENTS + "?stream=true", files={"file": (name, b"The zebra limit is 800.")})
    *progress, (_, report) = events_of(again.text)
    assert (progress[-1], report["updated"]) == (("progress", {"share": 1}), 1)
    (found,) = search(api, "zebra")
    assert (found["source_ref"], found["text"]) == (f"{name}:1", "The zebra limit is 800.")
    assert not [path for path in tmp_path.rglob("*") if path.suffix in (".md", ".txt")]
    assert api.delete(DOCUMENTS, params={"name": name}).json() == {"removed": 1}
    assert api.get(DOCUMENTS).json() == samples != []


def test_uploads_that_are_refused_lose_nothing(api):
    before = api.get(DOCUMENTS).json()
    for name, data, expected in [
        ("a.exe", b"x", (415, "unsupported_type")),
        ("a.pdf", b"not a PDF", (422, "unreadable_document")),
        (before[0]["file"], b" \n", (422, "unreadable_document")),
        ("a" * 300 + ".md", b"x", (400, "usage")),
    ]:
        assert refusal(api.post(DOCUMENTS, files={"file": (name, data)})) == expected
    for name in ("/", ".", "nothing.md"):
        assert refusal(api.delete(DOCUMENTS, params={"name": name})) == (404, "document_not_found")
    assert api.get(DOCUMENTS).json() == before
    api.post(DOCUMENTS, files={"file": (before[0]["file"], b"Ours now.")})
    assert [each["file"] for each in api.get(DOCUMENTS).json()] == [e["file"] for e in before]


def test_thought_and_search(api, tmp_path):
    body = {"question": "Refund my order", "tenant_id": "default", "risk_profile": "high"}
    thought = api.post("/internal/react/thought", json=body).json()
    assert thought["thought_id"] == thought["id"]
    assert thought["gaps"] == [{"kind": "slot", "name": "record_id", "blocking": True}]
    filled = api.post("/internal/react/thought", json=body | {"context": {"record_id": "A1"}})
    assert filled.json()["gaps"] == []

    (tmp_path / "pay.md").write_text("Salaries are paid on the 25th. " * 20)
    Knowledge("default").add(tmp_path / "pay.md", domain="hr", relative_to=tmp_path)
    asked = api.post("/internal/react/thought", json={"question": "When are salaries paid?"})
    assert asked.json()["snippets"][0]["source_ref"] == "pay.md:1"
    where = {"collection": "default", "mode": "keyword"}
    (whole,) = search(api, "salaries", filters={"domains": ["hr"]}, **where)
    (cut,) = search(api, "salaries", max_context_tokens=20, **where)
    assert len(cut["text"]) < len(whole["text"]) and whole["score"] > 0
    assert search(api, "salaries", filters={"domains": ["sales"]}, **where) == []
    unknown = api.post("/internal/knowledge/search", json={"query": "x", "filters": {"year": 1}})
    assert refusal(unknown) == (400, "usage")


def test_metrics_are_the_tenants_own_and_not_in_the_hosts_registry(api):
    acme, other = bearer(new_key("acme")), bearer(new_key("other"))
    api.post("/api/runs", json={"message": "hi", "scenario": "knowledge_qa"}, headers=acme)

    def figures(headers):
        families = text_string_to_metric_families(api.get("/metrics", headers=headers).text)
        return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}

    own = figures(acme)
    assert own["crewyard_runs_total", "knowledge_qa", "completed"] == 1
    assert own["crewyard_http_requests_total", "POST", "/api/runs", "200"] == 1
    assert own["crewyard_input_tokens_total", "openai/gpt-5.6-luna"] == 200
    assert (own["crewyard_run_seconds_count",], own["crewyard_runs_in_flight",]) == (1, 0)
    assert own["crewyard_react_thought_latency_ms", "p95"] > 0
    assert set(figures(other).values()) == {0}
    assert not [family for family in REGISTRY.collect() if "crewyard" in family.name]


def test_mounted_under_a_prefix(start, make_app):
    host = FastAPI()
    host.mount("/tools/crew", make_app())
    host.post("/own")(lambda: "the host's")
    api = start(host, prefix="/tools/crew")
    streamed = api.post("/api/runs", json={"message": "hi", "stream": True})
    assert events_of(streamed.text)[-1][1]["result"]["response"] == "Done."
    assert api.post(DOCUMENTS, files={"file": ("a.md", b"x " + b" " * 9 * 2**20)}).is_success
    assert api.get("/v1/models/x").json()["error"]["type"] == "invalid_request_error"
    assert api.get("/openapi.json").json()["servers"] == [{"url": "/tools/crew"}]
    assert 'route="/api/runs"' in api.get("/metrics").text
    assert [api.get(page).status_code for page in ("/docs", "/redoc")] == [404, 404]
    new_key("acme")
    assert api.post(api.base_url.join("/own")).json() == "the host's"
    assert api.get("/api/runs").status_code == 401


def test_a_hosts_crew_lends_its_tools_model_budget_and_database(start, model_server, tmp_path):
    def stock(item: str) -> int:
        """How many there are."""
        return 7

    crew = create_crew(
        model="openai/gpt-4o",
        tools=[stock],
        database_url=f"sqlite:///{tmp_path}/own.db",
        daily_budget=Budget(model_calls=8),
    )
    api = start(create_app(crew=crew))
    model_server.handler = three_agents(calls=[("stock", {"item": "x"})])
    for scenario in (None, "knowledge_qa"):
        result = api.post("/api/runs", json={"message": "Count", "scenario": scenario}).json()
        assert json.loads(result["tool_calls"][0]["output"]) == 7
        assert crew.resume(result["run_id"]).response == "Done."
    assert {request["model"] for request in model_server.requests} == {"gpt-4o"}
    spent = api.post("/api/runs", json={"message": "Count", "scenario": "knowledge_qa"})
    assert refusal(spent) == (429, "budget_exceeded")
