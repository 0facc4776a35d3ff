"""What real servers and models do wrong in a run, and what the user gets all the same."""

import json
import re
from dataclasses import replace

import pytest

from core.llm.providers import endpoint
from core.tools.tool import as_tool
from crewyard import Budget, ModelError, ModelOutputError, create_crew, tool
from support.crews import MODEL, config_folder, edit, text_of, tool_results, write_files
from support.database import sql
from support.hosted import QUESTION, TOOL, call, completion, error
from support.model_server import Reply, in_turn
from support.shop import TICKET, Ticket, events_of, refund_tool, shown

CALL = '{"name": "refund", "arguments": {"order_id": "A1", "cents": 900}}'
REAL_CALL = Reply(tool_calls=[("refund", {"order_id": "A1", "cents": 900})])


@pytest.fixture
def crew(server, tmp_path, paid):
    folder = config_folder(tmp_path, workflow="steps: [execution]")

    def make(model=MODEL, **more):
        more = {"tools": [refund_tool(paid, approval=False)]} | more
        return create_crew(model=model, config_dir=folder, **more)

    return make


@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"[{CALL}]",
        f"```json\n{CALL}\n```",
        f"<tool_call>\n{CALL}\n</tool_call>",
        f"[TOOL_CALLS][{CALL}]",
        "<|python_tag|>" + CALL.replace("arguments", "parameters"),
        json.dumps({"function": {"name": "refund", "arguments": '{"order_id":"A1","cents":900}'}}),
    ],
)
def test_a_call_that_arrives_as_text_is_run_and_never_shown(crew, server, paid, text):
    server.handler = in_turn(Reply(text), Reply("Refunded."))
    events = events_of(crew().stream("Refund it"))
    assert paid == [("A1", 900)] and all("Refunded.".startswith(each) for each in shown(events))


@pytest.mark.parametrize("text", [f"I will do this: {CALL}", CALL[:-1], "<function=refund>{}"])
def test_a_doubtful_call_is_asked_for_again_and_is_never_the_answer(crew, server, paid, text):
    server.handler = in_turn(Reply(text), REAL_CALL, Reply("Refunded."))
    result = crew().run("Refund it")
    assert (result.response, result.usage.model_calls, len(paid)) == ("Refunded.", 3, 1)
    assert "nothing was run" in text_of(server.requests[1])
    server.handler = in_turn(Reply(text))
    with pytest.raises(ModelOutputError, match="tool call as text"):
        crew().run("Refund it")


@pytest.mark.parametrize("text", ['{"name": "Ada", "arguments": {}}', '{"name": "refund"}', "[1]"])
def test_other_json_is_an_answer(crew, server, text):
    server.handler = in_turn(Reply(text))
    assert crew().run("Give JSON").response == text


def test_a_garbled_sample_is_asked_for_again(server):
    server.handler = in_turn(error(400, "Failed to call", code="tool_use_failed"), Reply("ok"))
    assert call("groq", tools=[TOOL]).text == "ok"


@pytest.mark.parametrize("model", ["anthropic", MODEL])
def test_silence_after_a_tools_result_is_answered_in_words(crew, server, paid, model):
    server.handler = in_turn(REAL_CALL, Reply(""), Reply("Refunded."))
    result = crew(model).run("Refund it")
    assert (result.response, result.usage.model_calls, len(paid)) == ("Refunded.", 3, 1)
    assert "Your reply was empty" in json.dumps(server.requests[2]["messages"][-1])


def test_a_server_that_takes_no_user_after_a_tool(crew, server, tmp_path):
    def mistral(body):
        roles = "-".join(message["role"] for message in body["messages"])
        if "tool-user" in roles:
            return error(400, "Unexpected role 'user' after role 'tool'")
        return Reply("I stopped.") if "limit on tool calls" in text_of(body) else REAL_CALL

    server.handler = mistral
    edit(tmp_path / "configs/crewai/agents.yaml", "  role: Exec", "  max_iter: 1\n  role: Exec")
    assert crew("mistral").run("Refund it").response.startswith("I stopped.")


@pytest.mark.parametrize("told", [False, True])
def test_a_server_that_takes_no_system_prompt(crew, server, tmp_path, told):
    def gemma(body):
        is_refused = body["messages"][0]["role"] == "system"
        return error(400, "System role not supported") if is_refused else Reply(text_of(body))

    server.handler = gemma
    if told:
        setting = "  use_system_prompt: false\n  role: Exec"
        edit(tmp_path / "configs/crewai/agents.yaml", "  role: Exec", setting)
    result = crew("vllm/gemma").run("Hello")
    assert result.response.startswith("You are Execution Agent")
    assert (len(server.requests), len(result.warnings)) == ((1, 0) if told else (2, 1))


def test_refused_schemas_are_adapted_and_the_arguments_mapped_back(crew, server):
    seen, long = [], "Lists issues. " * 90 + "THE END"
    fields = {"filter[state]": {"type": "string"}, "filter_state": {"type": "integer"}}
    fields |= {"页": {"type": "array", "items": {"type": "object"}}}
    schema = {"type": "object", "properties": fields, "required": ["filter[state]"]}
    issues = replace(
        as_tool(tool(lambda: None, name="issues", description=long)),
        function=lambda **given: seen.append(given),
        check=dict,
        parameters=schema,
    )

    def strict(body):
        tools = [each["function"] for each in body["tools"]]
        names = list(tools[0]["parameters"]["properties"])
        if len(tools[0]["description"]) > 1024:
            return error(400, "Invalid 'tools[0].function.description': string too long.")
        if not all(re.fullmatch(r"\w+", name, re.ASCII) for name in names):
            return error(400, "input_schema.properties: Property keys should match pattern")
        if '{"type": "object"}' in json.dumps(tools) or not tools[1]["parameters"]["properties"]:
            return error(400, "function_declarations[1].parameters.properties: should be non-empty")
        given = dict(zip(names, ["open", 2, ['{"a": 1}']], strict=True))
        calls = [("issues", given), ("ping", {"unused": ""})]
        return Reply("Listed.") if tool_results(body) else Reply(tool_calls=calls)

    server.handler = strict
    result = crew(tools=[issues, tool(lambda: "pong", name="ping")]).run("List them")
    assert seen == [{"filter[state]": "open", "filter_state": 2, "页": [{"a": 1}]}]
    assert result.tool_calls[1].output == "pong" and "simpler" in result.warnings[0]
    assert "THE END" in str(last := server.requests[-1]) and "filter[" not in str(last["messages"])


@pytest.mark.parametrize(
    ("name", "complaint", "lower"),
    [
        ("anthropic", "input and `max_tokens` exceed context: 190000 + 16384 > 200000", 10_000),
        ("anthropic", "max_tokens: 16384 > 8192, which is the maximum allowed", 8192),
        ("vllm/m", "Context is 20000. You requested 21384 (5000, 16384 in the completion)", 15_000),
        ("vllm/m", "max_tokens is too large", 8192),
    ],
)
def test_an_output_limit_that_does_not_fit_is_lowered(server, name, complaint, lower):
    server.handler = in_turn(error(400, complaint), Reply("ok"))
    asked = None if name == "anthropic" else 16_384
    assert bool(call(name, max_tokens=asked).warnings) == bool(asked)
    assert [body["max_tokens"] for body in server.requests] == [16_384, lower]


def test_a_long_prompt_gets_a_lower_limit_at_once_and_a_thinking_model_a_stream(server):
    call("anthropic", messages=[QUESTION | {"content": "word" * 195_000}])
    assert call("anthropic/claude-sonnet-5").text == "ok"
    long, thinking = server.requests
    assert long["max_tokens"] < 5000 and "stream" not in long
    assert thinking["max_tokens"] > 21_333 and thinking["stream"]


def test_a_spend_limit_is_final(server):
    server.handler = in_turn(error(429, details={"error_code": "enforced_spend_limit_reached"}))
    with pytest.raises(ModelError):
        call("anthropic")
    assert len(server.requests) == 1


def test_a_lone_closing_tag(server, monkeypatch):
    def answer(text):
        server.handler = in_turn(Reply(text))
        return call("vllm/qwen").text

    about, alone = "Qwen ends with </think> as a rule.", "It ends with:\n</think>\nThen it answers."
    assert [answer("Six sevens.</think>42"), answer(about)] == ["42", about]
    monkeypatch.setattr(endpoint, "_MAKERS_HOSTS", re.compile("127.0.0.1"))
    assert answer(alone) == alone


def test_deepseeks_reasoning_goes_back_from_a_turn_with_no_call(server):
    server.handler = in_turn(completion({"content": "7", "reasoning_content": "Count."}))
    call("deepseek", tools=[TOOL], messages=[call("deepseek", tools=[TOOL]).as_message(), QUESTION])
    assert server.requests[1]["messages"][0]["reasoning_content"] == "Count."


def test_a_server_that_drops_the_start_of_a_prompt_is_noticed(server):
    server.handler = in_turn(Reply("ok", usage=(4096, 1)))
    long = [QUESTION | {"content": "word" * 12_000}]
    assert "OLLAMA_CONTEXT_LENGTH" in call("ollama", messages=long).warnings[0]


def as_json(name, **arguments):
    return Reply(json.dumps({"call": {"name": name, "arguments": arguments}}))


@pytest.mark.parametrize("listed", [False, True])
def test_a_model_without_tool_calls_gets_them_as_json(crew, server, paid, listed):
    def vllm(body):
        if "tools" in body:
            return error(400, '"auto" tool choice requires --enable-auto-tool-choice')
        if "Refunded 900" in text_of(body):
            return as_json("final_answer", response="Done.", data=TICKET)
        return as_json("refund", order_id="A1", cents=900)

    server.handler, tools = vllm, [refund_tool(paid)]
    crew()
    if listed:
        sql("""UPDATE crewyard_providers SET capabilities = '["json_schema"]'""")
    asked = {"output_type": Ticket, "budget": Budget(model_calls=2)}
    paused = crew("vllm/m", tools=tools).run("Refund it", **asked)
    done = crew("vllm/m", tools=tools).resume(paused.run_id, approve=True)
    assert (paid, done.output, len(server.requests)) == (
        [("A1", 900)],
        Ticket(**TICKET),
        3 - listed,
    )
    assert "as JSON" in done.warnings[0] and "json_schema" in str(server.requests[-1])


def test_a_crewai_projects_llm_method_and_variables(server, tmp_path, monkeypatch):
    agent = "{role: R, goal: G, backstory: B, llm: %s}"
    folder = write_files(
        tmp_path / "config",
        agents=f"a: {agent % 'azure/gpt-4o'}\nb: {agent % 'cool'}\nc: {agent % 'null'}",
        tasks="".join(f"{n}: {{description: D, expected_output: E, agent: {n}}}\n" for n in "abc"),
    )
    methods = "".join(f"    @agent\n    def {n}(self): return Agent()\n" for n in "abc")
    (tmp_path / "crew.py").write_text(
        f"@CrewBase\nclass C:\n{methods}    @llm\n    def cool(self):\n"
        "        return LLM(model='hosted_vllm/qwen', temperature=0.1, top_p=0.5)\n"
    )
    for name in ("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "OLLAMA_BASE_URL"):
        monkeypatch.delenv(name)
    host = server.url.removesuffix("/v1")
    variables = {"AZURE_API_KEY": "k", "AZURE_API_BASE": host, "MODEL": "ollama_chat/llama3"}
    for name, value in (variables | {"OLLAMA_HOST": host.removeprefix("http://")}).items():
        monkeypatch.setenv(name, value)
    made = create_crew(config_dir=folder)
    assert made.run().status == "completed"
    assert [(b["model"], b.get("temperature")) for b in server.requests] == [
        ("gpt-4o", None),
        ("qwen", 0.1),
        ("llama3", None),
    ]
    assert [problem.field for problem in made.warnings] == ["b.llm.top_p"]
