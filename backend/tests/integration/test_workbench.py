"""init, check, explain, whatif and eval, as commands."""

import json
import re
from xml.etree import ElementTree

import jsonschema
import pytest
import yaml

from crewyard import create_crew, tool
from support.cli import ROOT
from support.crews import MODEL, agent_of, edit, text_of, three_agents, tool_results, write_files
from support.model_server import Raw, Reply

HANDBOOK = ROOT / "examples/handbook"
LOOKUP = [("lookup", {"order_id": "A1"})]


@pytest.fixture
def configs(cli, tmp_path):
    cli("init")
    return tmp_path / "configs"


@pytest.fixture
def looked_up():
    return []


@pytest.fixture
def crew(model_server, looked_up):
    def lookup(order_id: str):
        """Where an order is."""
        looked_up.append(order_id)
        return "shipped"

    model_server.handler = three_agents(calls=LOOKUP, answer=in_character)
    return create_crew(model=MODEL, tools=[lookup])


def in_character(body):
    return "Arr, it <b>be</b> shipped." if "pirate" in text_of(body) else "It is shipped."


def line_of(path, text):
    return next(n for n, line in enumerate(path.read_text().split("\n"), 1) if text in line)


class TestInit:
    def test_every_file_fits_the_schema_that_its_header_names(self, configs):
        files = sorted(configs.rglob("*.yaml"))
        assert len(files) >= 8
        for path in files:
            text = path.read_text(encoding="utf-8")
            named = re.match(r"# yaml-language-server: \$schema=(.+)", text)[1]
            schema = json.loads((path.parent / named).read_text(encoding="utf-8"))
            jsonschema.validate(yaml.safe_load(text), schema)
            with pytest.raises(jsonschema.ValidationError):
                jsonschema.validate({"intent": {"max_itr": 3}}, schema)

    def test_again_keeps_edits(self, cli, configs):
        edit(configs / "crewai/agents.yaml", "skilled", "salty")
        (configs / "crewai/tasks.yaml").unlink()
        assert cli("init", "--json").json["created"] == ["configs/crewai/tasks.yaml"]
        assert "salty" in (configs / "crewai/agents.yaml").read_text()


class TestCheck:
    def test_a_clean_folder_and_its_inputs(self, cli, configs, home):
        edit(configs / "crewai/agents.yaml", "skilled", "{company} {主题} {{x}} {message}")
        expected = {"errors": [], "warnings": [], "inputs": ["company", "主题"]}
        assert (cli("check", "--json").json, home.exists()) == (expected, False)

    def test_references_between_files(self, cli, configs):
        edit(configs / "crewai/agents.yaml", "intent:\n", "intent:\n  llm: opnai/gpt-4o\n")
        (configs / "database/user_agent_catalog.yaml").write_text(
            "agents:\n  - name: a\n    agent: executor\n    tools: [shell]\n"
        )
        (configs / "knowledge/routing.yaml").write_text("nonsense: 1")
        (configs / "crewai/agent.yaml").write_text("")
        report = cli("check", "--json", expect=2).json
        assert {
            (e["file"].rpartition("/")[2], e["line"], e["field"]) for e in report["errors"]
        } == {
            ("agents.yaml", line_of(configs / "crewai/agents.yaml", "opnai"), "intent.llm"),
            ("user_agent_catalog.yaml", 3, "agents[0].agent"),
            ("user_agent_catalog.yaml", 4, "agents[0].tools"),
            ("routing.yaml", 1, "nonsense"),
        }
        assert [w["message"] for w in report["warnings"]] == [
            'is not read. Did you mean "agents.yaml"?'
        ]
        assert 'Did you mean "openai"' in cli("check", expect=2).out


class TestExplain:
    def sent(self, body):
        return [(message["role"], message["content"] or "") for message in body["messages"]]

    def shown(self, step):
        return [(message["role"], message["content"]) for message in step["messages"]]

    def test_it_equals_the_real_prompts_and_calls_no_model(self, model_server, cli, configs):
        def as_explain_assumes(body):
            text = f"<what the {agent_of(body)} step will say>"
            shaped = json.dumps({"type": "question", "response": text})
            return Reply(shaped if "response_format" in body else text)

        model_server.handler = as_explain_assumes
        edit(configs / "crewai/agents.yaml", "skilled", "{tone}")
        options = ("--docs", HANDBOOK, "--session", "s", "--input", "tone=calm", "--model", MODEL)
        cli("run", "How long is parental leave?", *options)
        question = "And what is the hotel limit?"
        explained = cli("explain", question, *options, "--json").json
        assert len(model_server.requests) == 3
        cli("run", question, *options)
        assert list(map(self.shown, explained["steps"])) == list(
            map(self.sent, model_server.requests[3:])
        )

        messages = explained["steps"][1]["messages"]
        assert all("".join(p["text"] for p in m["parts"]) == m["content"] for m in messages)
        parts = {part["source"]: part["text"] for m in messages for part in m["parts"]}
        line = line_of(configs / "crewai/agents.yaml", "{tone}") - 1
        assert "a calm task" in parts[f"configs/crewai/agents.yaml:{line} execution.backstory"]
        assert {"history", "CrewAI's wording", "the user's message"} <= parts.keys()
        assert any("140 euros" in text for s, text in parts.items() if s and "expenses.md" in s)
        usage = explained["usage"]
        expected = (usage["input_tokens"] * 0.15 + usage["output_tokens"] * 0.6) / 1e6
        assert usage["cost_usd"] == pytest.approx(expected)

    def test_a_past_run_is_shown_as_it_was(self, model_server, cli, crew, configs):
        run_id = crew.run("Where is A1?").run_id
        edit(configs / "crewai/agents.yaml", "skilled", "salty")
        explained = cli("explain", "--run", run_id, "--json").json
        intent, _, execution, organization = map(self.sent, model_server.requests)
        assert list(map(self.shown, explained["steps"])) == [intent, execution, organization]
        assert explained["usage"]["input_tokens"] == 400
        assert "[a tool's result; 2 tokens]\n  shipped" in cli("explain", "--run", run_id).out

    def test_a_database_row_is_named(self, cli, configs):
        (configs / "database/user_agent_catalog.yaml").write_text(
            "agents: [{name: desk, goal: Help}]"
        )
        cli("init-data")
        assert (
            "[database row (user agent desk) goal;"
            in cli("explain", "hi", "--user-agent", "desk", "--model", MODEL).out
        )


class TestWhatIf:
    def test_only_what_the_edit_touches_goes_to_a_model(
        self, model_server, cli, crew, looked_up, tmp_path
    ):
        for n in range(10):
            crew.run(f"Where is A1? <script>{n}</script>", session_id="s")
        model_server.requests.clear()
        cli("init", "edited")
        unchanged = cli("whatif", "--config", "edited", "--last", 10)
        assert ("0 of 10 runs changed" in unchanged.out, model_server.requests) == (True, [])

        agents = tmp_path / "edited/crewai/agents.yaml"
        edit(agents, "You ensure responses", "As a pirate, you ensure responses")
        planned = cli("whatif", "--config", "edited", "--plan")
        assert ("expecting 10 model calls, about $0.00" in planned.err, model_server.requests) == (
            True,
            [],
        )
        assert f"organization.backstory (edited on line {line_of(agents, 'pirate')})" in planned.err

        shown = cli("whatif", "--config", "edited", "--last", 10).out
        assert [agent_of(body) for body in model_server.requests] == ["organization"] * 10
        assert len(looked_up) == 10
        assert re.search(r"Answer +It is shipped\. +Arr, it <b>be</b> shipped\.", shown)
        assert "10 of 10 runs changed. Spent: 10 model calls" in shown
        page = (tmp_path / "whatif.html").read_text(encoding="utf-8")
        assert ("<ins>Arr," in page, "<script>" in page, "<b>" in page) == (True, False, False)
        assert len(cli("runs", "list", "--json").json) == 10
        spending = {
            row["tenant_id"]: row["model_calls"] for row in cli("usage", "--json").json["rows"]
        }
        assert spending == {"default": 40, "workbench": 10}

    def test_a_call_that_was_never_recorded_is_blocked(
        self, model_server, cli, crew, configs, looked_up
    ):
        crew.run("Where is A1?")
        edit(configs / "crewai/agents.yaml", "skilled", "nosy")
        model_server.handler = three_agents(calls=[*LOOKUP, ("lookup", {"order_id": "B2"})])
        report = cli("whatif", "--json").json
        [run] = report["runs"]
        assert (run["blocked"], looked_up) == (['lookup {"order_id":"B2"}'], ["A1"])
        assert [call["output"] for call in run["new"]["tool_calls"]] == ["shipped", None]
        assert run["asked_again"] == ["execution", "organization"]
        plan = report["plan"]
        assert (plan["expected"]["model_calls"], plan["knock_on"]["model_calls"]) == (3, 3)

    def test_approved_tools_and_documents_come_from_the_journal(self, model_server, cli, configs):
        paid = []
        model_server.handler = three_agents(calls=[("pay", {})], answer="It is 16 weeks.")
        crew = create_crew(
            tools=[tool(lambda: paid.append(1), name="pay", approval=True)], knowledge=HANDBOOK
        )
        crew.resume(crew.run("How long is parental leave?").run_id, approve=True)
        [run] = cli("whatif", "--json").json["runs"]
        assert run["new"] == {**run["old"], "config_hash": None}
        assert (paid, len(model_server.requests)) == ([1], 4)

    def test_another_model_and_a_run_that_now_fails(self, model_server, cli, crew, configs):
        crew.run("Where is A1?")
        cli("whatif", "--model", "openai/other")
        assert [body["model"] for body in model_server.requests[4:]] == ["other"] * 4
        edit(configs / "crewai/agents.yaml", "skilled", "{tone}")
        assert (
            'input "tone" is missing' in cli("whatif", "--json", expect=1).json["runs"][0]["error"]
        )

    def test_a_new_input_a_new_budget_and_another_crews_runs(
        self, model_server, cli, crew, configs, tmp_path
    ):
        crew.run("Where is A1?")
        agents, tasks = (
            "w: {role: R, goal: G, backstory: B}",
            "t: {description: D, expected_output: E}",
        )
        cli("run", "--config", write_files(tmp_path / "other", agents=agents, tasks=tasks))
        edit(configs / "crewai/agents.yaml", "You specialize", "As a {who}, you specialize")
        report = cli("whatif", "--input", "who=pirate", "--json").json
        assert (report["plan"]["other_crews_runs"], report["runs"][0]["new"]["response"][:3]) == (
            1,
            "Arr",
        )
        edit(
            configs / "crewai/workflow.yaml",
            "# budget: {model_calls: 12",
            "budget: {model_calls: 2",
        )
        failed = cli("whatif", "--input", "who=pirate", "--json", expect=1)
        assert ("workflow.yaml" in failed.err, "budget is used up" in failed.out) == (True, True)

    def test_with_no_runs(self, cli):
        assert "no finished run" in cli("whatif", expect=2).err


CASES = f"""\
docs: {HANDBOOK}
cases:
  - name: parental leave
    message: How long is parental leave?
    history: [{{user: Hello, assistant: Hi}}]
    expect:
      intent: question
      tools: calculator
      no_tools: current_time
      contains: 16
      not_contains: [sorry]
      cites: leave.md
      max_cost_usd: 0.01
      rubric: Gives a duration.
"""


class TestEval:
    @pytest.fixture
    def cases(self, model_server, configs, tmp_path):
        crew = three_agents(
            "question", [("calculator", {"expression": "4*4"})], "Each parent gets 16 weeks."
        )

        def handler(body):
            if not text_of(body).startswith("Judge"):
                return crew(body)
            return Reply(
                json.dumps({"valid": "duration" in text_of(body), "feedback": "No \x01 rhyme."})
            )

        model_server.handler = handler
        edit(
            configs / "crewai/agents.yaml",
            "execution:\n",
            "execution:\n  tools: [calculator, current_time]\n",
        )
        (tmp_path / "cases.yaml").write_text(CASES)
        return tmp_path / "cases.yaml"

    def test_repeats_run_concurrently_and_pass(self, model_server, cli, cases):
        inner = model_server.handler
        model_server.handler = lambda body: Reply(**{**vars(inner(body)), "delay": 0.2})
        assert "3 passed, 0 failed" in cli("eval", cases, "--repeats", 3, "--model", MODEL).out
        assert (len(model_server.requests), model_server.most_in_flight) == (15, 3)
        assert model_server.requests[0]["messages"][1]["content"] == "Hello"
        assert any(tool_results(body) == ["16"] for body in model_server.requests)

    def test_every_expectation_can_fail_and_junit_says_which(self, cli, cases, tmp_path):
        wrong = {
            "status": "awaiting_approval",
            "intent": "chat",
            "grounding": "quoted",
            "tools": "current_time",
            "no_tools": True,
            "contains": "20 weeks",
            "not_contains": "EACH",
            "cites": "expenses.md",
            "max_model_calls": 3,
            "max_cost_usd": 0,
            "rubric": "It rhymes.",
        }
        data = yaml.safe_load(CASES)
        data["cases"].append({**data["cases"][0], "name": "wrong", "expect": wrong})
        cases.write_text(yaml.safe_dump(data))
        report = cli("eval", cases, "--json", "--junit", "out/junit.xml", expect=1).json
        failures = report["trials"][1]["failures"]
        assert [re.search(r"expect\.(\w+)", text)[1] for text in failures] == list(wrong)
        suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
        assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("2", "1", "0")
        assert "rhyme" in suite.find("testcase[@name='wrong']/failure").text

    def test_a_recording_needs_no_key_and_names_the_line_that_made_it_stale(
        self, model_server, cli, cases, configs, monkeypatch, tmp_path
    ):
        assert "--record" in cli("eval", cases, "--replay", expect=2).err
        cli("eval", cases, "--record")
        assert str(configs) not in cases.with_suffix(".recording.json").read_text(encoding="utf-8")
        monkeypatch.delenv("OPENAI_API_KEY")
        monkeypatch.setenv("CREWYARD_HOME", str(tmp_path / "ci"))
        model_server.requests.clear()
        assert "1 passed, 0 failed. Spent: 0 model calls" in cli("eval", cases, "--replay").out

        edit(cases, "contains: 16", "contains: 6")
        assert '"6" is not in the response' in cli("eval", cases, "--replay", expect=1).out
        tasks = configs / "crewai/tasks.yaml"
        edit(tasks, "Format final", "Polish final")
        stale = cli("eval", cases, "--replay", expect=1).out
        assert (
            f"organization step; changed: configs/crewai/tasks.yaml:{line_of(tasks, 'Polish')} "
            in stale
        )
        edit(cases, "How long is", "How long's")
        assert "cases.yaml:4: cases[0].message" in cli("eval", cases, "--replay", expect=1).out
        edit(cases, "name: parental", "name: renamed")
        assert "is not recorded" in cli("eval", cases, "--replay", expect=1).out
        assert model_server.requests == []

    def test_a_failed_run_is_an_error_and_spoils_no_recording(self, model_server, cli, cases):
        model_server.handler = lambda _: Raw(400, {"error": {"message": "no"}})
        assert "ERROR" in cli("eval", cases, "--record", expect=1).out
        assert not cases.with_suffix(".recording.json").exists()

    def test_a_past_run_becomes_a_case_that_passes(self, cli, cases):
        cases.write_text(f"# mine\n{CASES}repeats: 1\n")
        run_id = cli("run", "How long is parental leave?", "--docs", HANDBOOK, "--json").json[
            "run_id"
        ]
        cli("eval", cases, "--save-run", run_id)
        assert cases.read_text().startswith(f"# mine\n{CASES}")
        assert yaml.safe_load(cases.read_text())["cases"][1]["expect"] == {
            "status": "completed",
            "intent": "question",
            "grounding": "supported",
            "tools": ["calculator"],
            "cites": ["leave.md"],
        }
        assert "2 passed" in cli("eval", cases).out
        assert "already has" in cli("eval", cases, "--save-run", run_id, expect=2).err

    @pytest.mark.parametrize(
        ("old", "new", "words"),
        [
            ("no_tools: current_time", "no_tools: curent_time", 'Did you mean "current_time"'),
            ("cases:", "judge: opnai/x\ncases:", 'Did you mean "openai"'),
            ("message: How long is parental leave?", "", "needs a message"),
        ],
    )
    def test_a_faulty_case_is_refused_before_anything_is_spent(
        self, model_server, cli, cases, old, new, words
    ):
        edit(cases, old, new)
        refusal = cli("eval", cases, expect=2).err
        assert ("cases.yaml:" in refusal, words in refusal, model_server.requests) == (
            True,
            True,
            [],
        )

    def test_a_case_that_expects_nothing_is_refused(self, cli, cases):
        cases.write_text("cases: [{name: a, message: hi, expect: {}}]")
        assert "could never fail" in cli("eval", cases, expect=2).err
