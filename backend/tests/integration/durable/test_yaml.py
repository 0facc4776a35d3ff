"""`executor: crewai`, and the workbench on CrewAI's own executor."""

import json
import textwrap

import pytest

from crewyard import ConfigError, create_crew, load_crewai_template, tool
from support.crews import config_folder, edit, text_of, three_agents, write_files

pytestmark = pytest.mark.one_pass

AGENTS = """
    buyer: {role: Buyer, goal: 'Buy {item}', backstory: Thrifty., inject_date: true}
    writer: {role: Writer, goal: Write, backstory: Brief.}
    boss: {role: Boss, goal: Decide, backstory: 'Wants {item}.'}
"""
TASKS = """
    buy: {description: 'Buy {item}', expected_output: A receipt}
    tell: {description: Tell the user, expected_output: A line, agent: writer, output_file: told.md}
"""


@pytest.fixture
def pay(paid):
    @tool(approval=True)
    def pay(what: str) -> str:
        """Pay for something."""
        paid.append(what)
        return "Paid"

    return pay


def folder_with(tmp_path, workflow, agents=AGENTS, tasks=TASKS):
    files = {"agents": agents, "tasks": tasks, "workflow": f"executor: crewai\n{workflow}"}
    return write_files(tmp_path / "configs" / "crewai", **files).parent


@pytest.mark.parametrize("manager", ["manager_llm: openai/gpt-4o", "manager_agent: boss"])
def test_a_manager_plans_and_hands_out_the_work(own, model_server, tmp_path, pay, paid, manager):
    folder = folder_with(tmp_path, f"process: hierarchical\nplanning: true\n{manager}")
    set_up = {"config_dir": folder, "tools": [pay], "output_dir": tmp_path / "out"}
    result = create_crew(**set_up).run(inputs={"item": "tea {and} cake"})
    assert (result.status, paid) == ("awaiting_approval", [])
    planner, boss, buyer = model_server.requests
    assert "list_of_plans_per_task" in json.dumps(planner)
    assert boss["model"] == "gpt-4o" or "Wants tea {and} cake." in text_of(boss)
    assert "Buy tea {and} cake" in text_of(buyer) and "Current Date" in text_of(buyer)

    edit(folder / "crewai" / "agents.yaml", "Thrifty.", "Edited since.")
    crew = create_crew(**set_up)
    while result.status == "awaiting_approval":
        result = crew.resume(result.run_id, approve=True)
    assert (result.status, result.warnings, list(result.outputs)) == (
        "completed",
        [],
        ["buy", "tell"],
    )
    assert len(paid) == len(result.tool_calls) == len(set(paid)) > 1
    assert result.usage.model_calls == len(model_server.requests)
    assert (tmp_path / "out" / "told.md").read_text() == result.response


def test_memory_and_human_input(own, model_server, tmp_path):
    tasks = "buy: {description: 'Buy {item}', expected_output: It, agent: buyer, human_input: true}"
    crew = create_crew(config_dir=folder_with(tmp_path, "memory: true", tasks=tasks))
    for recalls in (False, True):
        model_server.requests.clear()
        result = crew.run(inputs={"item": "tea"})
        assert ("said " in text_of(model_server.requests[-1])) == recalls
        assert (result.status, crew.resume(result.run_id, answer="").status) == (
            "awaiting_input",
            "completed",
        )


def test_the_three_agents_keep_their_intents_sessions_and_citations(
    own, model_server, tmp_path, cli
):
    folder = config_folder(tmp_path)
    edit(folder / "crewai" / "workflow.yaml", "steps:", "executor: crewai\nsteps:")
    (tmp_path / "leave.md").write_text("# Leave\n\nStaff get 27 days of annual leave.")
    crew = create_crew(config_dir=folder, knowledge=tmp_path / "leave.md")
    model_server.handler = three_agents("chat", answer="Hello, Ana.")
    result = crew.run("Hi, I am Ana", session_id="s")
    assert (result.response, list(result.outputs)) == ("Hello, Ana.", ["intent", "organization"])
    model_server.handler = three_agents("question", answer="Staff get 27 days.", citations=[1])
    result = crew.run("How many days of annual leave do staff get?", session_id="s")
    assert (result.grounding, len(result.citations), result.next_steps) == (
        "supported",
        1,
        ["Ask more"],
    )
    assert "I am Ana" in text_of(model_server.requests[-1])
    shown = cli("explain", "--run", result.run_id, "--json").json
    assert [step["step"] for step in shown["steps"]] == ["intent", "execution", "organization"]


@pytest.mark.parametrize(
    ("workflow", "fault"),
    [
        ("manager_llm: openai/gpt-4o", 'workflow.yaml:2.*without "process: hierarchical"'),
        ("process: hierarchical\nmanager_agent: bos", 'Did you mean "boss"'),
        ("process: hierarchical\nembedder: {provider: openai, config: {api_key: k}}", "api_key"),
    ],
)
def test_faults_have_their_lines(tmp_path, workflow, fault):
    with pytest.raises(ConfigError, match=fault):
        load_crewai_template(folder_with(tmp_path, workflow))


def test_crewais_keys_say_what_would_make_them_work(tmp_path):
    folder = config_folder(tmp_path, workflow="process: hierarchical")
    with pytest.raises(ConfigError, match='only with "executor: crewai"'):
        load_crewai_template(folder)
    tasks = "buy: {description: Buy, expected_output: A list, agent: buyer, output_pydantic: List}"
    stock = write_files(tmp_path / "config", agents=AGENTS, tasks=tasks)
    dropped = [each.message for each in load_crewai_template(stock).warnings]
    assert len(dropped) == 2 and all("crewyard exec" in message for message in dropped)


def test_whatif_on_yaml(own, model_server, tmp_path, cli):
    folder = folder_with(tmp_path, "process: hierarchical")
    cli("run", "--input", "item=tea")
    edit(folder / "crewai" / "agents.yaml", "Brief.", "Wordy.")
    model_server.requests.clear()
    [compared] = cli("whatif", "--json").json["runs"]
    assert (compared["asked_again"], compared["changed"]) == (["tell"], True)
    assert len(model_server.requests) == 2


def test_whatif_and_eval_on_a_durable_app(own, model_server, tmp_path, cli, effects, monkeypatch):
    source = """
        from crewyard import durable
        from support.projects import *

        BACKSTORY = "Careful."

        class Shop(Flow):
            @start()
            def buy(self):
                clerk = agent(tools=[look_up])
                clerk.backstory = BACKSTORY
                wish = f"Buy {self.state['count'] + 1} at {datetime.now()}"
                said = crew(task(wish, clerk)).kickoff()
                return said.raw + send_mail(said.raw).points[0]

        app = durable(Shop)
    """
    (tmp_path / "shop_app.py").write_text(textwrap.dedent(source))
    monkeypatch.syspath_prepend(tmp_path)
    import shop_app

    run_id = shop_app.app.run(inputs={"count": 2}).run_id
    named = ("--app", "shop_app:app", "--json")
    assert cli("whatif", *named).json["runs"][0]["changed"] is False
    cli("eval", "cases.yaml", "--save-run", run_id)
    assert cli("eval", "cases.yaml", "--record", *named).json["passed"] == 1
    assert cli("eval", "cases.yaml", "--replay", *named).json["passed"] == 1
    assert (len(model_server.requests), len(effects())) == (4, 4)
    assert "Name it with --app" in cli("eval", "cases.yaml", "--replay", expect=2).err
    assert "runs show" in cli("explain", "--run", run_id, expect=2).err

    shop_app.BACKSTORY = "Hasty."
    [compared] = cli("whatif", *named).json["runs"]
    assert compared["new"]["response"].endswith("sent") and compared["changed"]
    assert (len(compared["blocked"]), len(effects())) == (2, 4)
