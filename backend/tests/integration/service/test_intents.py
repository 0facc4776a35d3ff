"""A team's own intents, what agents are told, and the presets."""

import sys
from datetime import date

import pytest

from crewyard import ConfigError, create_crew
from support.crews import MODEL, config_folder, edit, text_of, three_agents
from support.model_server import Reply, in_turn
from support.shop import ACTION, CHAT, REFUND, events_of, prompt, refund_tool, says, scripted, shown

pytestmark = pytest.mark.one_pass


def lookup_order(order_id: str = "") -> str:
    """Find the user's latest order, and where it is.

    Further notes that only the agent with the tool needs.
    """
    return "shipped"


@pytest.fixture
def routing(cli, tmp_path):
    cli("init", "--preset", "routing")
    return tmp_path / "configs"


def test_the_intent_agent_is_told_what_the_crew_can_do():
    crew, model = scripted(ACTION, "Ok", says(), tools=[lookup_order])
    crew.run("Where's my stuff?")
    assert "lookup_order: Find the user's latest order, and where it is.\n" in prompt(
        model.requests[0]
    )


def test_every_agent_has_the_date_on_which_the_run_began(paid, monkeypatch):
    class Earlier(date):
        @classmethod
        def today(cls):
            return date(2025, 3, 1)

    crew, model = scripted(ACTION, REFUND, "Ok", says(), tools=[refund_tool(paid)])
    with monkeypatch.context() as then:
        then.setattr(sys.modules["core.agent.crewai.request"], "date", Earlier)
        paused = crew.run("Refund A1")
    crew.resume(paused.run_id, approve=True)
    assert ["Today is Saturday, 2025-03-01." in prompt(r) for r in model.requests] == [True] * 4


def test_a_recording_keeps_its_date(cli, model_server, tmp_path):
    model_server.handler = three_agents("chat")
    cases = "cases:\n- {name: a, message: Hi, expect: {intent: chat}}\n"
    (tmp_path / "c.yaml").write_text(
        f"{cases}- {{name: b, message: Hi, today: 2020-02-29, expect: {{intent: chat}}}}"
    )
    cli("eval", "c.yaml", "--record")
    assert sum("2020-02-29" in text_of(body) for body in model_server.requests) == 2
    assert "2 passed" in cli("eval", "c.yaml", "--replay").out
    edit(tmp_path / "c.recording.json", f'"today": "{date.today()}"', '"today": "2001-01-01"')
    assert "1 passed" in cli("eval", "c.yaml", "--replay", expect=1).out


@pytest.mark.parametrize(
    ("intent", "role"), [(" Billing", "Billing"), ("technical", "Technical"), ("chat", "Assistant")]
)
def test_the_specialist_of_the_intent_writes_the_reply(routing, intent, role):
    crew, model = scripted({"type": intent}, "Here you are, at some length.", config_dir=routing)
    events = events_of(crew.stream("Something"))
    result, (asked, answered) = events[-1].result, model.requests
    assert (result.intent.type, result.response) == (intent.strip().lower(), shown(events)[-1])
    assert len(shown(events)) > 1 and f"You are {role}" in prompt(answered)
    assert '"billing": Asks about an invoice' in prompt(asked) and "我想开发票" in prompt(asked)
    assert asked.schema["properties"]["type"]["enum"][-2:] == ["billing", "technical"]


def test_an_intent_that_is_not_declared_is_asked_for_again(routing):
    crew, _ = scripted({"type": "sales"}, {"type": "billing"}, "Ok", config_dir=routing)
    assert list(crew.run("Something").outputs) == ["intent", "billing"]


def test_with_no_steps_listed_the_execution_agent_takes_the_teams_intents(tmp_path):
    folder = config_folder(tmp_path, workflow="intents: {退款: {description: 要求退款}}")
    crew, _ = scripted({"type": "退款"}, "好", says(), config_dir=folder)
    assert "execution" in crew.run("退钱").outputs


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[billing]}", "[biling]}", 'cannot be "biling". Did you mean "billing"'),
        ("    description: Reports that something does not work\n", "", "has no description"),
        ("  technical:\n", "  Chat:\n", "only by its capitals"),
        ("  - task: intent\n", "", "need a step of kind intent"),
        ("# skip_intent_above: 0.9", "skip_intent_above: 90", "less than or equal to 1"),
    ],
)
def test_faults_in_the_intents_are_named(routing, old, new, words):
    edit(routing / "crewai/workflow.yaml", old, new)
    with pytest.raises(ConfigError, match=words):
        scripted(config_dir=routing)


def test_check_and_explain_know_the_routes(routing, cli, model_server):
    steps = {s["step"]: s for s in cli("explain", "Hi", "--json").json["steps"]}
    assert list(steps) == ["intent", "billing", "technical", "execution"]
    text = steps["technical"]["messages"][-1]["content"]
    assert "reply that the user will read" in text and "billing step" not in text
    edit(routing / "crewai/workflow.yaml", "[technical]}", "[billing]}")
    assert "no step works on it" in str(cli("check", "--json").json["warnings"])


def test_the_intent_call_is_skipped_only_where_the_examples_leave_no_doubt(routing, cli):
    edit(routing / "crewai/workflow.yaml", "# skip_intent_above", "skip_intent_above")
    crew, _ = scripted("Sorry.", CHAT, "Sunny.", config_dir=routing)
    sure = crew.run("I was charged twice this month")
    assert (sure.intent.type, sure.usage.model_calls) == ("billing", 1)
    assert crew.run("I was wondering about the weather").usage.model_calls == 2
    assert "No Intent call" in cli("explain", "--run", sure.run_id).out


def test_one_agent_streams_although_it_has_tools(cli, model_server):
    cli("init", "--preset", "single")
    first = Reply("Let me look.", [("lookup_order", {})], chunk_delay=0.002)
    model_server.handler = in_turn(first, Reply("It has shipped today.", chunk_delay=0.002))
    crew = create_crew(model=MODEL, config_dir="configs", tools=[lookup_order])
    events = events_of(crew.stream("Where is it?"))
    texts, result = shown(events), events[-1].result
    assert "Let me look." in texts and len(texts) > 4
    assert (
        (texts[-1], result.usage.model_calls)
        == (result.response, 2)
        == ("It has shipped today.", 2)
    )


@pytest.mark.parametrize("preset", ["single", "routing"])
def test_a_preset_passes_the_check_and_runs_the_scenarios(cli, preset):
    cli("init", "--preset", preset)
    assert cli("check", "--json").json == {"errors": [], "warnings": [], "inputs": []}
    assert "there already" in cli("init", "--preset", preset, expect=2).err
    script = [ACTION] * (preset == "routing") + [says(data={"items": []})]
    crew, _ = scripted(*script, config_dir="configs", scenario="meeting_actions")
    assert crew.run("We met.").data == {"items": []}
