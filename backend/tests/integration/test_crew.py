"""The three agents, their templates and their tools, against a real HTTP server."""

import json

import pytest

from crewyard import (
    ConfigError,
    Knowledge,
    ModelOutputError,
    ToolError,
    UsageError,
    create_crew,
    init_data,
    tool,
)
from crewyard.testing import ScriptedModel, call
from support.crews import MODEL, agent_of, config_folder, edit, text_of, three_agents, tool_results
from support.database import sql
from support.model_server import Reply, in_turn


def lookup_order(order_id: str):
    """Where an order is."""
    return {"id": order_id, "state": "shipped"}


def test_one_tool_takes_four_calls(model_server):
    model_server.handler = three_agents(calls=[("lookup_order", {"order_id": "A1"})])
    result = create_crew(model=MODEL, tools=[lookup_order]).run("Where is order A1?")
    agents = [agent_of(body) for body in model_server.requests]
    assert agents == ["intent", "execution", "execution", "organization"]
    assert all("Where is order A1?" in text_of(body) for body in model_server.requests)
    assert (result.status, result.response, result.intent.type) == ("completed", "Done.", "action")
    assert result.next_steps == ["Ask more"]
    [made] = result.tool_calls
    assert (made.name, made.arguments, made.status) == (
        "lookup_order",
        {"order_id": "A1"},
        "completed",
    )
    assert json.loads(made.output) == {"id": "A1", "state": "shipped"}
    assert list(result.outputs) == ["intent", "execution", "organization"]


@pytest.mark.parametrize(
    ("intent", "status"), [("chat", "completed"), ("unclear", "needs_clarification")]
)
def test_small_talk_and_unclear_requests_take_two_calls(model_server, intent, status):
    model_server.handler = three_agents(intent, answer="Hello!")
    result = create_crew(tools=[lookup_order]).run("hi")
    assert [agent_of(body) for body in model_server.requests] == ["intent", "organization"]
    assert (result.status, result.response) == (status, "Hello!")


def test_an_edited_backstory_takes_effect_in_the_next_crew(model_server, tmp_path):
    model_server.handler, folder = three_agents(), config_folder(tmp_path)
    old = create_crew(config_dir=folder)
    edit(folder / "crewai/agents.yaml", "a skilled task executor", "a pirate")
    create_crew(config_dir=folder).run("go")
    old.run("go")
    assert ["a pirate" in text_of(body) for body in model_server.requests[1::3]] == [True, False]


def test_a_fourth_agent_needs_no_python(model_server, tmp_path):
    folder = config_folder(tmp_path, workflow="steps: [intent, execution, organization, translate]")
    with (folder / "crewai/agents.yaml").open("a") as file:
        file.write(
            "translator: {role: Translator, goal: G, backstory: B, llm: openai/gpt-5.4-mini}"
        )
    with (folder / "crewai/tasks.yaml").open("a") as file:
        file.write("translate: {description: D, expected_output: E, agent: translator}")
    model_server.handler = three_agents(
        execution=lambda body: Reply("Fertig." if "Done." in text_of(body) else "ok")
    )
    assert create_crew(config_dir=folder).run("go").response == "Fertig."
    assert len({body["model"] for body in model_server.requests[:3]}) == 1
    assert model_server.requests[3]["model"] == "gpt-5.4-mini" != model_server.requests[0]["model"]

    with (folder / "crewai/workflow.yaml").open("a") as file:
        file.write("\nanswer: organization")
    result = create_crew(config_dir=folder, model=MODEL).run("go")
    assert (result.response, result.outputs["translate"]) == ("Done.", "Fertig.")
    assert model_server.requests[-1]["model"] == "gpt-4o-mini"


def test_the_environments_model_is_for_agents_that_name_none(model_server, tmp_path, monkeypatch):
    folder = config_folder(tmp_path)
    edit(folder / "crewai/agents.yaml", "intent:\n", "intent:\n  llm: openai/small\n")
    monkeypatch.setenv("CREWYARD_MODEL", "openai/big")
    assert list(create_crew(config_dir=folder).models.values()) == [
        "openai/small",
        "openai/big",
        "openai/big",
    ]


class TestTemplates:
    def crew(self, tmp_path, backstory):
        folder = config_folder(tmp_path)
        edit(folder / "crewai/agents.yaml", "You are an expert", backstory)
        return create_crew(config_dir=folder)

    def test_json_stays_text_and_double_braces_are_literal(self, model_server, tmp_path):
        model_server.handler = three_agents()
        self.crew(tmp_path, 'GET /users/{{id}} gives {"score": 1}.').run("go")
        assert 'GET /users/{id} gives {"score": 1}.' in text_of(model_server.requests[0])

    def test_a_missing_input_is_named_before_any_model_call(self, model_server, tmp_path):
        with pytest.raises(
            ConfigError, match=r'agents.yaml:\d+: intent.backstory: .*"id".*\{\{id\}\}'
        ):
            self.crew(tmp_path, "GET /users/{id}").run("go")
        assert model_server.requests == []

    def test_a_chinese_placeholder_is_filled(self, model_server, tmp_path):
        model_server.handler = three_agents()
        self.crew(tmp_path, "你负责{主题}。").run("go", inputs={"主题": "报销"})
        assert "你负责报销。" in text_of(model_server.requests[0])

    def test_braces_in_users_text_reach_the_model_unchanged(self, model_server, tmp_path):
        model_server.handler = three_agents()
        message = "what is {code}? or {tools} {input} {role} {{x}} \\1"
        self.crew(tmp_path, "<{code}>").run(message, inputs={"code": "{goal}", "tools": "T"})
        assert all(message in text_of(body) for body in model_server.requests)
        assert "<{goal}>" in text_of(model_server.requests[0])

    def test_tools_with_chinese_names_are_both_callable(self, model_server):
        def 查库存(sku: str):
            return "7件"

        def 查价格(sku: str):
            return "9元"

        def execution(body):
            calls = [(each["function"]["name"], {"sku": "a"}) for each in body["tools"]]
            assert all(name.isascii() for name, _ in calls)
            return Reply("ok") if tool_results(body) else Reply(tool_calls=calls)

        model_server.handler = three_agents(execution=execution)
        result = create_crew(tools=[查库存, 查价格]).run("go")
        assert [(c.name, c.output) for c in result.tool_calls] == [
            ("查库存", "7件"),
            ("查价格", "9元"),
        ]

    def test_collections_with_chinese_names_share_nothing(self, tmp_path):
        (tmp_path / "a.md").write_text("差旅报销需要发票", encoding="utf-8")
        Knowledge("财务专员").add(tmp_path / "a.md")
        assert len(Knowledge("财务专员").search("报销").snippets) == 1
        assert Knowledge("客服专员").search("报销").snippets == []


class TestTools:
    def run(self, model_server, calls, **arguments):
        model_server.handler = three_agents(calls=calls)
        return create_crew(**arguments).run("go").tool_calls

    def test_crewai_tools(self, model_server):
        from crewai.tools import BaseTool
        from crewai.tools import tool as crewai_tool

        class Doubler(BaseTool):
            name: str = "Double a number"
            description: str = "Doubles."

            def _run(self, n: int):
                return n * 2

        @crewai_tool("halve")
        async def halve(n: int):
            """Halves."""
            return n // 2

        calls = [("double_a_number", {"n": 4}), ("halve", {"n": 4})]
        made = self.run(model_server, calls, tools=[Doubler(), halve])
        assert [(c.name, c.output) for c in made] == [("Double a number", "8"), ("halve", "2")]

    def test_the_file_reader_is_confined_to_its_folder(self, model_server, tmp_path):
        folder = config_folder(
            tmp_path, tools="tools: {read: {builtin: read_file, root: ../files}}"
        )
        edit(folder / "crewai/agents.yaml", "execution:\n", "execution:\n  tools: [read]\n")
        (folder / "files").mkdir()
        (folder / "files/a.txt").write_bytes("第一行\r\n年假五天\r\n".encode("gbk"))
        (tmp_path / "secret.txt").write_text("hunter2")
        (folder / "files/link.txt").symlink_to(tmp_path / "secret.txt")
        outside = ["../../secret.txt", str(tmp_path / "secret.txt"), "link.txt"]
        calls = [{"file_path": "a.txt", "start_line": 2}, *({"file_path": p} for p in outside)]
        inside, *others = self.run(model_server, [("read", c) for c in calls], config_dir=folder)
        assert inside.output == "年假五天\n"
        assert all("outside the allowed folder" in made.error for made in others)

    def test_yaml_names_python_and_builtin_tools_and_sets_their_rules(self, model_server, tmp_path):
        folder = config_folder(
            tmp_path,
            tools="""
                tools:
                  calculator: {builtin: calculator}
                  shout: {python: "string:capwords", max_output_chars: 5}
                  unused: {python: "no.such:module"}
            """,
        )
        edit(
            folder / "crewai/agents.yaml",
            "execution:\n",
            "execution:\n  tools: [calculator, shout]\n",
        )
        calls = [
            ("calculator", {"expression": "6*7"}),
            ("shout", {"s": "ab cd ef"}),
            ("unused", {}),
        ]
        sums, cut, unknown = self.run(model_server, calls, config_dir=folder)
        assert (sums.output, cut.output) == ("42", "Ab Cd\n[Cut: 5 of 8 characters are shown.]")
        assert 'no tool named "unused"' in unknown.error

    def test_a_listed_tool_with_no_code_is_refused_when_the_crew_is_built(
        self, model_server, tmp_path
    ):
        folder = config_folder(tmp_path, tools="tools: {lookup_order: }")
        edit(folder / "crewai/agents.yaml", "execution:\n", "execution:\n  tools: [lookup_order]\n")
        with pytest.raises(
            ConfigError, match=r'execution\.tools: the tool "lookup_order" has no code'
        ):
            create_crew(config_dir=folder)
        assert create_crew(config_dir=folder, tools=[lookup_order]).warnings == ()

    def test_bad_arguments_and_tool_errors_go_back_to_the_model(self, model_server):
        def pay(amount: int):
            raise ToolError("The card is declined.")

        calls = [("pay", {"amount": "lots"}), ("pay", {"amount": 5})]
        made = self.run(model_server, calls, tools=[pay])
        assert [c.status for c in made] == ["failed", "failed"]
        wrong, declined = tool_results(model_server.requests[2])
        assert "amount: Input should be a valid integer" in wrong
        assert declined == "The card is declined."

    def test_two_tools_of_one_name(self):
        with pytest.raises(UsageError, match='Two tools are named "lookup_order"'):
            create_crew(model=MODEL, tools=[lookup_order, tool(lookup_order)])


class TestUserAgents:
    @pytest.fixture
    def folder(self, tmp_path):
        folder = config_folder(tmp_path)
        (folder / "database/user_agent_catalog.yaml").write_text(
            "agents:\n"
            "  - {name: desk, backstory: For everyone.}\n"
            "  - {name: desk, tenant_id: acme, backstory: For Acme.,\n"
            "     model: openai/x, tools: [calculator]}\n"
        )
        init_data(config_dir=folder)
        return folder

    def test_a_tenants_row_wins(self, model_server, folder):
        model_server.handler = three_agents()
        crew = create_crew(user_agent="desk", model=MODEL)
        crew.run("go", tenant_id="acme")
        crew.run("go", tenant_id="globex")
        acme, globex = model_server.requests[1::3]
        assert ("For Acme." in text_of(acme), acme["model"], len(acme["tools"])) == (True, "x", 1)
        assert ("For everyone." in text_of(globex), "tools" in globex) == (True, False)

    def test_the_database_is_what_is_read(self, model_server, folder):
        model_server.handler = three_agents()
        sql("UPDATE crewyard_user_agents SET backstory = 'By hand.'")
        create_crew(user_agent="desk", config_dir=folder).run("go")
        assert "By hand." in text_of(model_server.requests[1])

    def test_a_row_cannot_grant_a_tool_that_is_not_listed(self, model_server, folder):
        sql("""UPDATE crewyard_user_agents SET tools = '["shell"]'""")
        with pytest.raises(ConfigError, match=r'database row .*"shell" is not in tools\.yaml'):
            create_crew(user_agent="desk").run("go")

    def test_an_unknown_name(self, model_server, folder):
        with pytest.raises(UsageError, match='Did you mean "desk"'):
            create_crew(user_agent="deks")


def test_a_reply_of_the_wrong_shape_gets_one_repair(model_server):
    fenced = Reply('<think>try {"type": "action"}</think>```json\n{"type": "Chat"}\n```')
    model_server.handler = in_turn(Reply("Sure!"), fenced, Reply('{"response": "Hi"}'))
    assert create_crew().run("hi").response == "Hi"
    assert "cannot be used" in text_of(model_server.requests[1])

    model_server.handler = in_turn(Reply('{"type": "banter"}'))
    with pytest.raises(ModelOutputError, match="twice") as raised:
        create_crew().run("hi")
    assert (len(model_server.requests), bool(raised.value.run_id)) == (5, True)
    model_server.handler = three_agents("chat")
    assert create_crew().resume(raised.value.run_id).usage.model_calls == 4


@pytest.mark.parametrize(
    "arguments",
    [
        {"message": " "},
        {"message": 5},
        {"message": "x" * 200_001},
        {"message": "x", "tenant_id": ""},
        {"message": "x", "session_id": 7},
        {"message": "x", "timeout": 0},
        {"message": "x", "inputs": ["a"]},
        {"message": "x", "budget": 5},
    ],
    ids=range(8),
)
def test_bad_arguments_start_no_run(model_server, arguments):
    with pytest.raises(UsageError) as raised:
        create_crew().run(**arguments)
    assert (raised.value.run_id, model_server.requests) == (None, [])


def test_text_that_is_hard_to_store(model_server):
    model_server.handler = three_agents()
    assert create_crew().run("nul \x00 half \ud83d emoji 😀").status == "completed"
    assert "nul \x00 half ? emoji 😀" in text_of(model_server.requests[0])


def test_to_crewai_is_a_plain_crew_that_runs(model_server, tmp_path, monkeypatch):
    import crewai

    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path))
    paid = []
    pay = tool(lambda: paid.append(1), name="pay", approval=True)
    model_server.handler = three_agents(calls=[("lookup_order", {"order_id": "A1"}), ("pay", {})])
    plain = create_crew(tools=[lookup_order, pay]).to_crewai()
    assert type(plain) is crewai.Crew
    assert [agent.role for agent in plain.agents] == [
        "Intent Agent",
        "Execution Agent",
        "Organization Agent",
    ]
    output = plain.kickoff(inputs={"message": "Where is {A1}?"})
    assert "Where is {A1}?" in text_of(model_server.requests[0])
    assert "shipped" in output.tasks_output[1].raw
    assert ("needs approval" in output.tasks_output[1].raw, paid) == (True, [])
    assert "sk-test" not in repr(plain.agents[0].llm) + str(plain.agents[0].llm.model_dump())


def test_the_scripted_model():
    script = [{"type": "action"}, call("lookup_order", order_id="A1"), "ok", {"response": "Sent."}]
    model = ScriptedModel(*script, "spare")
    result = create_crew(model=model, tools=[lookup_order]).run("Where is A1?")
    assert (result.response, result.tool_calls[0].status) == ("Sent.", "completed")
    assert "shipped" in model.requests[2].messages[-1]["content"]
    with pytest.raises(AssertionError, match="spare"):
        model.assert_finished()
