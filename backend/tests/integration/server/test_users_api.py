"""Users, user agents, files, typed results and edits over HTTP."""

import base64
import json

from crewyard import create_app, create_crew, run_context
from support.crews import MODEL, agent_of, config_folder, text_of, three_agents
from support.model_server import Reply, in_turn
from support.serving import bearer, new_key
from support.shop import PNG


def test_a_run_with_a_user_a_file_a_schema_and_an_edit(api, model_server, refunds):
    others = three_agents(calls=[("refund", {"order_id": "A1"})])
    typed = Reply(json.dumps({"response": "Done.", "data": ["A2"]}))
    model_server.handler = lambda body: typed if agent_of(body) == "organization" else others(body)
    asked = {
        "message": "Refund this",
        "user_id": "ada",
        "metadata": {"plan": "pro"},
        "files": [{"name": "a.png", "data": base64.encodebytes(PNG).decode()}],
        "output_schema": {"type": "array", "items": {"type": "string"}},
    }
    paused = api.post("/api/runs", json=asked).json()
    assert (paused["user_id"], paused["message"]) == ("ada", "Refund this")
    assert "image_url" in str(model_server.requests[-1])
    resume = f"/api/runs/{paused['run_id']}/resume"
    assert api.post(resume, json={"approve": True, "arguments": {"order_id": 2}}).status_code == 400
    done = api.post(resume, json={"approve": True, "arguments": {"order_id": "A2"}}).json()
    assert (done["data"], refunds) == (["A2"], ["A2"])
    assert "As edited" in api.get(f"/runs/{paused['run_id']}/").text
    assert [len(api.get("/api/runs", params={"user_id": u}).json()) for u in ("ada", "b")] == [1, 0]
    bad = api.post("/api/runs", json=asked | {"files": [{"name": "a", "data": "/etc/passwd!"}]})
    assert (bad.status_code, "not base64" in bad.text) == (400, True)


def test_a_key_reaches_only_its_own_tenants_user_agents_and_users(api, model_server):
    acme, other = bearer(new_key("acme")), bearer(new_key("other"))
    path, asked = "/api/user-agents/desk", {"message": "Hi", "user_agent": "desk", "user_id": "a/b"}
    assert api.put(path, json={"backstory": "Arr."}, headers=acme).json()["tenant_id"] == "acme"
    assert api.put(path, json={"tools": ["rm"]}, headers=acme).status_code == 400
    assert api.post("/api/runs", json=asked, headers=acme).is_success
    assert "Arr." in text_of(model_server.requests[-1])
    assert api.post("/api/runs", json=asked, headers=other).status_code == 400
    assert api.get(path, headers=other).status_code == 404
    for key, count in ((other, 0), (acme, 1)):
        assert len(api.get("/api/user-agents", headers=key).json()) == count
        assert api.delete(path, headers=key).json() == {"deleted": count}
        assert api.post("/api/users/a/b/forget", headers=key).json() == {"runs": count}


def test_the_scenarios_inherit_the_hosts_deps_guardrails_and_memory(start, model_server):
    def guard(text):
        return f"{text} [{run_context().deps}]"

    host = {"deps": lambda context: "pool", "output_guardrails": [guard], "user_memory": True}
    api = start(create_app(crew=create_crew(model=MODEL, **host)))
    model_server.handler = three_agents(
        "question", [("remember_preference", {"preference": "Tea"})]
    )
    asked = {"message": "I like tea", "scenario": "knowledge_qa", "user_id": "ada"}
    assert api.post("/api/runs", json=asked).json()["response"] == "Done. [pool]"
    assert [each["text"] for each in api.get("/api/users/ada/memory").json()] == ["Tea"]
    assert api.delete("/api/users/ada/memory").json() == {"deleted": 1}


def test_words_before_a_tool_call_are_no_interruption_to_an_openai_client(
    start, model_server, tmp_path
):
    def lookup() -> str:
        return "shipped"

    folder = config_folder(tmp_path, workflow="steps: [execution]")
    api = start(create_app(config_dir=folder, tools=[lookup]))
    first = Reply("Let me look.", [("lookup", {})], chunk_delay=0.002)
    model_server.handler = in_turn(first, Reply("It has shipped."))
    chat = {
        "model": "crewyard",
        "stream": True,
        "messages": [{"role": "user", "content": "Where?"}],
    }
    lines = api.post("/v1/chat/completions", json=chat).text.split("\n\n")[:-2]
    deltas = (json.loads(line.removeprefix("data: "))["choices"][0]["delta"] for line in lines)
    assert (
        "".join(delta.get("content", "") for delta in deltas) == "Let me look.\n\nIt has shipped."
    )
