"""Settings, and the models that a host brings: `Model`, a `crewai.LLM`, a `ChatModel`."""

import asyncio
import logging
import pickle
from dataclasses import replace

import pytest

from core.agent.crewai import adapter
from core.engine.loop import engine_loop
from core.llm.providers import pool
from core.llm.registry import resolve_model
from crewyard import (
    ConfigError,
    CrewyardError,
    MissingKeyError,
    Model,
    ModelAuthError,
    ModelError,
    ModelReply,
    ModelRequest,
    ToolRequest,
    UsageError,
    create_crew,
    init_data,
)
from support.crews import MODEL, config_folder, edit, three_agents
from support.database import is_stored, sql
from support.hosted import CATALOG, KEY, QUESTION, error
from support.model_server import ModelServer
from support.protocols import any_protocol
from support.shop import refund_tool

REFUND = [("refund", {"order_id": "A1", "cents": 900})]
OWN_KEY = "sk-tenant-77aa88bb"


@pytest.fixture
def folder(server, tmp_path):
    server.handler = any_protocol(three_agents(calls=REFUND))
    return config_folder(tmp_path)


def set_on_execution(folder, text):
    edit(folder / "crewai/agents.yaml", "  role: Execution", f"  {text}\n  role: Execution")


def set_in_catalog(folder, text):
    name = "name: gpt-4o-mini,"
    edit(folder / "database/llm_catalog.yaml", name, f"{name} {text},")
    init_data(config_dir=folder)


@pytest.fixture
def tenants(server):
    with ModelServer(three_agents(calls=REFUND)) as own:
        yield own


def test_the_nearest_setting_wins(folder, server, monkeypatch):
    monkeypatch.setenv("GATE", "open-sesame")
    listed = 'temperature: 1, seed: 4, headers: {X-Key: "${GATE}"}, extra_body: {a: {b: 1}}'
    set_in_catalog(folder, listed)
    own = "temperature: 0\n  max_tokens: 700\n  headers: {X-Team: a}\n  extra_body: {a: {c: 2}}"
    set_on_execution(folder, own)
    crew = create_crew(model=MODEL, config_dir=folder)
    crew.run("Go")
    intent, execution = server.requests[:2]
    assert (intent["temperature"], intent["seed"], intent["a"]) == (1, 4, {"b": 1})
    assert (execution["temperature"], execution["max_completion_tokens"]) == (0, 700)
    assert execution["a"] == {"b": 1, "c": 2} and not is_stored("open-sesame")
    assert (server.headers[1]["X-Key"], server.headers[1]["X-Team"]) == ("open-sesame", "a")
    crew.run("Go", model=Model(temperature=0.5, headers={"X-Team": "b"}))
    assert {body["temperature"] for body in server.requests[4:]} == {0.5}
    assert {headers["X-Team"] for headers in server.headers[4:]} == {"b"}


def test_a_refused_setting_is_in_every_runs_warnings_and_outlives_a_pause(folder, server, paid):
    usual, refusal = server.handler, error(400, "Unsupported value: 'temperature' must be 1.")
    server.handler = lambda body: refusal if body.get("temperature", 1) != 1 else usual(body)
    crew = create_crew(model=Model(MODEL, temperature=0.2, seed=3), tools=[refund_tool(paid)])
    for _ in range(2):
        [warning] = crew.resume(crew.run("Go").run_id, approve=True).warnings
        assert f"{MODEL} does not take temperature" in warning
    assert len(server.requests) == 9 and all(body["seed"] == 3 for body in server.requests)
    assert crew.run("Go", model=Model(temperature=1)).warnings == []
    assert "has no seed" in crew.run("Go", model=Model("anthropic", seed=1)).warnings[0]


def test_a_fallback_is_in_the_warnings_and_never_takes_a_tenants_run(folder, server):
    usual = server.handler
    server.handler = lambda body: error(403) if body["model"] == "gpt-4o-mini" else usual(body)
    set_in_catalog(folder, "fallbacks: [anthropic]")
    crew = create_crew(model=MODEL, config_dir=folder)
    assert "its fallback anthropic/" in crew.run("Go").warnings[0]
    with pytest.raises(ModelError, match="403"):
        crew.run("Go", model=Model(MODEL, api_key=OWN_KEY))


def test_whatif_sees_an_edited_setting(folder, cli):
    create_crew(model=MODEL, config_dir=folder).run("Go")
    set_on_execution(folder, "temperature: 0.3")
    assert cli("whatif", "--json").json["runs"][0]["asked_again"] == ["execution"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("temperature: 3", "less than or equal to 2"),
        ("reasoning_effort: hihg", 'Did you mean "high"'),
        ("headers: {Authorization: Bearer abc}", "looks like a key"),
        ("extra_body: {tools: []}", 'cannot set "tools"'),
    ],
)
def test_a_bad_setting_is_named_with_its_line(folder, text, words):
    set_on_execution(folder, text)
    with pytest.raises(ConfigError, match=rf"agents.yaml:\d+: .*{words}"):
        create_crew(config_dir=folder)


@pytest.mark.parametrize(
    "fields",
    [
        {"api_key": ""},
        {"api_key": f"{OWN_KEY}\nX: 1"},
        {"base_url": f"https://me:{OWN_KEY}@example.com"},
        {"headers": {"X": f"{OWN_KEY}\r\nY: 1"}},
        {"temperature": "hot"},
        {"max_tokens": 0},
    ],
)
def test_a_bad_model_is_refused_without_its_key(fields):
    with pytest.raises(UsageError, match=next(iter(fields))) as raised:
        Model(MODEL, **fields)
    assert OWN_KEY not in str(raised.value)


def test_a_tenants_key_is_never_stored_and_a_resume_needs_it_again(
    folder, server, tenants, paid, caplog, cli
):
    caplog.set_level(logging.DEBUG)
    own = Model(MODEL, api_key=OWN_KEY, base_url=tenants.url, temperature=0.2)
    crew = create_crew(model=MODEL, tools=[refund_tool(paid)])
    run_id = crew.run("Go", model=own).run_id
    others = (None, Model(MODEL, api_key=OWN_KEY), replace(own, name="anthropic"), MODEL)
    for other in others:
        with pytest.raises(MissingKeyError, match="its own api_key and base_url"):
            crew.resume(run_id, approve=True, model=other)
    assert (crew.resume(run_id).status, paid) == ("awaiting_approval", [])
    renewed = Model("openai/gpt-6-luna", api_key="sk-new", base_url=tenants.url)
    assert crew.resume(run_id, approve=True, model=renewed).status == "completed"
    keys = [headers["Authorization"] for headers in tenants.headers]
    assert keys == [f"Bearer {OWN_KEY}"] * 2 + ["Bearer sk-new"] * 2
    assert {(b["model"], b["temperature"]) for b in tenants.requests} == {("gpt-4o-mini", 0.2)}
    edit(folder / "crewai/agents.yaml", "skilled", "nosy")
    assert "cannot be asked again" in cli("whatif", "--json", expect=1).json["runs"][0]["error"]
    assert server.requests == [] and not is_stored(OWN_KEY) and not is_stored(tenants.url)
    assert OWN_KEY not in caplog.text + repr(own) and pickle.loads(pickle.dumps(own)) == own


def test_the_hosts_key_and_headers_never_go_to_a_tenants_address(folder, tenants):
    set_in_catalog(folder, 'headers: {X-Key: "${OPENAI_API_KEY}"}')
    set_on_execution(folder, 'headers: {X-Mine: "${OPENAI_API_KEY}"}')
    crew = create_crew(config_dir=folder)
    crew.run("Go", model=Model(MODEL, base_url=tenants.url, headers={"X": "${OPENAI_API_KEY}"}))
    assert len(tenants.headers) == 4 and KEY not in str(tenants.headers)
    tenants.handler = lambda body: error(401, f"Bad key {OWN_KEY}")
    with pytest.raises(ModelAuthError, match="the Model's api_key"):
        crew.run("Go", model=Model(MODEL, base_url=tenants.url, api_key=OWN_KEY))


async def test_a_function_finds_each_tenants_model_for_runs_resumes_and_batches(
    folder, server, tenants, paid
):
    async def model_for(context):
        own = Model(MODEL, api_key=OWN_KEY, base_url=tenants.url)
        return {"acme": own, "plain": None}[context.tenant_id]

    def crew():
        return create_crew(model=model_for, tools=[refund_tool(paid)])

    for tenant in ("acme", "plain"):
        paused = await crew().arun("Go", tenant_id=tenant)
        assert (await crew().aresume(paused.run_id, approve=True)).status == "completed"
    assert (len(tenants.requests), len(server.requests)) == (4, 4)
    assert crew().map(["Go"], tenant_id="acme")[0].status == "awaiting_approval"
    with pytest.raises(CrewyardError, match="model function failed with KeyError"):
        await crew().arun("Go", tenant_id="other")
    assert len(server.requests) == 4


@pytest.mark.one_pass
def test_a_thousand_tenants_leave_few_sockets_and_bounded_tables(server):
    async def ask_all(addresses):
        for number, address in enumerate(addresses):
            own = Model(MODEL, api_key=f"k{number}", base_url=address)
            await resolve_model(MODEL, CATALOG, own).complete(ModelRequest([QUESTION]))
        await asyncio.sleep(0.2)

    addresses = server.more_addresses(1000)
    before = len(engine_loop._shared)
    engine_loop.wait(ask_all(addresses))
    assert len(server.requests) == 1000 and server.connections <= pool.MAX_IDLE_HOSTS
    assert len(engine_loop._shared) < before + 10


async def test_a_crewai_llm_runs_tools_is_metered_and_is_needed_for_a_resume(
    folder, server, tenants, paid
):
    adapter.load()
    from crewai import LLM
    from crewai.hooks import clear_all_global_hooks, register_before_llm_call_hook

    llm, hooked = LLM(model=MODEL, api_key=OWN_KEY, base_url=tenants.url, temperature=0.4), []
    crew = create_crew(model=llm, tools=[refund_tool(paid)])
    register_before_llm_call_hook(hooked.append)
    try:
        runs = await asyncio.gather(*(crew.arun("Go") for _ in range(5)))
    finally:
        clear_all_global_hooks()
    assert {run.usage.input_tokens for run in runs} == {200} and len(hooked) == 10
    with pytest.raises(MissingKeyError):
        await create_crew(tools=[refund_tool(paid)]).aresume(runs[0].run_id, approve=True)
    done = await crew.aresume(runs[0].run_id, approve=True)
    assert (done.response, paid, server.requests) == ("Done.", [("A1", 900)], [])
    assert done.usage.cost_usd == pytest.approx(4 * (100 * 0.15 + 10 * 0.6) / 1e6)
    assert llm.get_token_usage_summary().prompt_tokens == 1200
    tenants.handler = lambda body: error(400, f"No, {OWN_KEY}")
    with pytest.raises(ModelError, match="BadRequestError"):
        await crew.arun("Go")
    assert not is_stored(OWN_KEY)


@pytest.mark.parametrize("executor", ["crewyard", "crewai"])
def test_a_subclass_of_crewais_base_llm(tmp_path, executor):
    adapter.load()
    from crewai import BaseLLM

    class Parrot(BaseLLM):
        def call(self, messages, tools=None, callbacks=None, available_functions=None, **_):
            return "Polly."

    folder = config_folder(tmp_path, workflow=f"steps: [execution]\nexecutor: {executor}")
    result = create_crew(model=Parrot(model="parrot"), config_dir=folder).run("Hi")
    assert (result.response, result.usage.model_calls, result.usage.cost_usd) == ("Polly.", 1, None)


def test_a_model_of_ones_own(tmp_path, paid):
    class Own:
        name, context_tokens, capabilities = "own/model", 8000, {"tools"}

        def price(self, input_tokens, output_tokens):
            return None

        async def complete(self, request, on_text=None):
            if request.messages[-1]["role"] == "tool":
                return ModelReply(model=self.name, text=str(request.settings), warnings=["Hm."])
            asked = ToolRequest(id="1", name="refund", arguments=REFUND[0][1])
            return ModelReply(model=self.name, tool_calls=[asked])

    folder = config_folder(tmp_path, workflow="steps: [execution]")
    set_on_execution(folder, "seed: 7")
    crew = create_crew(config_dir=folder, tools=[refund_tool(paid, approval=False)])
    result = crew.run("Go", model=Own())
    assert (result.response, result.warnings, len(paid)) == ("{'seed': 7}", ["Hm."], 1)
    del Own.price
    with pytest.raises(UsageError, match="has no price"):
        crew.run("Go", model=Own())


def test_a_size_that_the_catalog_lacks_comes_from_genai_prices(folder, cli):
    edit(folder / "database/llm_catalog.yaml", "kimi-k3, context_tokens: 1048576", "kimi-k3")
    init_data(config_dir=folder)
    assert sql("SELECT context_tokens FROM crewyard_models WHERE name = 'kimi-k3'") == [(None,)]
    listed = {m["name"]: m["context_tokens"] for m in cli("models", "--json").json["models"]}
    create_crew(model="openai/o3").run("Go")
    assert listed["kimi-k3"] == 1_048_576 and is_stored('"context_tokens":200000')


def test_check_warns_of_a_retired_model(folder, cli, monkeypatch):
    set_on_execution(folder, "llm: deepseek/deepseek-v4-flash")
    monkeypatch.setenv("CREWYARD_MODEL", "moonshot/moonshot-v1-8k")
    retired, deprecated, *_ = (w["message"] for w in cli("check", "--json").json["warnings"])
    assert "was retired on 2026-09-10" in retired and "is deprecated" in deprecated
