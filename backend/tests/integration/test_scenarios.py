"""A scenario applied to the crew: each field has its effect."""

import json
import re

import pytest

from core.agent.crewai.documents import DOCUMENT_TOOLS, scenario_knowledge
from core.config.settings import load_settings
from crewyard import ModelOutputError, create_crew, get_scenario, list_scenarios
from crewyard.testing import ScriptedModel
from support.crews import agent_of, config_folder, edit, text_of, three_agents
from support.database import sql
from support.model_server import Reply

TRIAGE = {"category": "outage", "priority": "P1", "team": "engineering", "summary": "Down"}
ACCESS = "How do I get access to a production system?"


def with_data(data, **replies):
    inner = three_agents(**replies)

    def handler(body):
        if agent_of(body) != "organization":
            return inner(body)
        return Reply(json.dumps({"response": "It is P1, and High.", "data": data}))

    return handler


@pytest.fixture
def qa(tmp_path):
    return config_folder(tmp_path) / "scenarios/1_knowledge_qa.yaml"


def run(qa, message=ACCESS, **options):
    return create_crew(config_dir=qa.parent.parent, scenario="knowledge_qa").run(message, **options)


def test_the_system_prompt_is_composed_unless_one_is_given(model_server, qa):
    model_server.handler = three_agents("question")
    edit(qa, "Base every answer", "Keep {braces}. Base every answer")
    run(qa)
    _, execution, organization = model_server.requests
    system = execution["messages"][0]["content"]
    assert all(text in system for text in ("base expert", "Keep {braces}.", "from the knowledge"))
    assert [each["function"]["name"] for each in execution["tools"]] == [
        "generate_action_items",
        *DOCUMENT_TOOLS,
    ]
    assert "Keep {braces}." in text_of(organization)
    edit(qa, 'system_prompt: ""', 'system_prompt: "Only this."')
    run(qa)
    assert model_server.requests[4]["messages"][0]["content"] == "Only this."


def test_rag_and_audit(model_server, qa):
    model_server.handler = three_agents("question", answer="Open a request in the access portal.")
    edit(qa.parent.parent / "crewai/workflow.yaml", "# answer_check: flag", "answer_check: enforce")
    broad = "Who must approve access to production systems, and buying software?"
    assert run(qa, broad).citations[0].source_ref.startswith("procedures.md:")
    edit(qa, "top_k: 5", "top_k: 1")
    run(qa, broad)
    edit(qa, "rag:\n  enabled: true", "rag:\n  enabled: false")
    edit(qa, "audit:\n  enabled: true", "audit:\n  enabled: false")
    assert run(qa).citations == []
    rows = sql("SELECT record FROM crewyard_audit ORDER BY id")
    many, one = (len(json.loads(record)["snippets"]) for (record,) in rows)
    assert many > one == 1


def test_each_tenant_has_its_own_collection_and_a_removed_sample_stays_removed(model_server, qa):
    model_server.handler = three_agents("question")
    scenario = get_scenario("knowledge_qa", qa.parent.parent)
    acme = scenario_knowledge(scenario, "acme", load_settings())
    for file in acme.files():
        acme.remove(file.file)
    for tenant, has_samples in (("acme", False), ("globex", True)):
        run(qa, tenant_id=tenant)
        assert ("procedures.md" in text_of(model_server.requests[-2])) is has_samples


def test_a_tool_that_does_not_exist_is_recorded_as_an_error(model_server, qa):
    model_server.handler = three_agents("question")
    edit(qa, "tools: [generate_action_items]", "tools: [teleport]")
    result = run(qa)
    [call] = result.tool_calls
    assert (result.status, call.name, call.status) == ("completed", "teleport", "failed")
    assert "not in tools.yaml" in call.error


def test_the_output_has_a_validated_shape(model_server):
    crew = create_crew(scenario="ticket_triage")
    model_server.handler = with_data(TRIAGE)
    assert crew.run("Which priority has a ticket about an outage?").data == TRIAGE
    assert model_server.requests[-1]["response_format"]["json_schema"]["strict"] is True
    model_server.handler = with_data({**TRIAGE, "priority": "ASAP"})
    with pytest.raises(ModelOutputError, match=r"data\.priority"):
        crew.run("The site is down")
    model_server.handler = three_agents("chat")
    assert crew.run("hi").data is None


async def test_a_ticket_is_filed_once_it_is_approved(model_server, home):
    ticket = {"title": "Down", "team": "engineering", "priority": "P1"}
    model_server.handler = with_data(TRIAGE, calls=[("create_ticket", ticket)])
    crew = create_crew(scenario="ticket_triage")
    paused = await crew.arun("File a ticket")
    assert (paused.status, (home / "tickets.jsonl").exists()) == ("awaiting_approval", False)
    events = [event async for event in crew.stream_resume(paused.run_id, approve=True)]
    assert "".join(event.text for event in events) == "It is P1, and High."
    [filed] = map(json.loads, (home / "tickets.jsonl").read_text().splitlines())
    assert filed["id"] in events[-1].result.tool_calls[0].output


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_example_finds_its_sample_documents(language):
    for scenario in (s.localized(language) for s in list_scenarios() if s.rag.enabled):
        knowledge = scenario_knowledge(scenario, None, load_settings())
        for example in (
            e for e in scenario.examples if "create_ticket" not in scenario.tools or e[-1] in "?？"
        ):
            best = knowledge.search(example).snippets[0]
            assert (best.low_confidence, best.text.isascii()) == (False, language == "en"), example


def test_the_commands(model_server, cli, qa):
    model_server.handler = with_data(TRIAGE)
    assert "ticket_triage" in cli("scenarios").out
    assert 'priority: "P1"' in cli("run", "It is down", "--scenario", "ticket_triage").out
    explained = cli("explain", "It is down", "--scenario", "ticket_triage").out
    assert "3_ticket_triage.yaml:18 agent.goal" in explained
    assert "Nothing is edited" in cli("whatif").err
    edit(qa.with_name("3_ticket_triage.yaml"), "Support dispatcher", "Desk clerk")
    assert "expecting 1 model call" in cli("whatif").err
    assert "Desk clerk" in text_of(model_server.requests[3])
    edit(qa, "type: general_answer", "type: general")
    assert cli("check", "--json", expect=2).json["errors"][0]["field"] == "output.type"


def test_history_that_the_host_keeps(model_server):
    model_server.handler = three_agents("chat")
    create_crew().run("And you?", history=[("I am Dana.", "Hello, Dana.")])
    assert "I am Dana.\nHello, Dana." in text_of(model_server.requests[0])


@pytest.mark.local_model
def test_a_scenario_runs_on_the_local_model(models_dir):
    crew = create_crew(
        model="local/HuggingFaceTB/SmolLM2-135M-Instruct", scenario="meeting_actions"
    )
    result = crew.run("List the actions: Priya will update the pricing page by Friday.")
    assert [(item["owner"], item["due"]) for item in result.data["items"]] == [("Priya", "Friday")]


@pytest.mark.parametrize(
    ("scenario", "message", "named"),
    [
        ("ticket_triage", "File a ticket: I was charged twice", ["create_ticket."]),
        ("ticket_triage", "请创建工单：重复扣款", ["create_ticket。"]),
        ("ticket_triage", "Nobody can log in since this morning.", []),
        ("knowledge_qa", "How do I get access to a production system?", []),
    ],
)
def test_a_small_model_names_only_a_tool_that_was_asked_for(scenario, message, named):
    model = ScriptedModel({"type": "action"}, "Open a request in the access portal.")
    model.capabilities = frozenset({"small"})
    result = create_crew(model=model, scenario=scenario).run(message)
    assert [re.split(": |：", warning)[-1] for warning in result.warnings] == named
    assert result.response.startswith("- **team**") is (scenario == "ticket_triage")


def test_a_review_reads_the_file_that_it_names_and_may_propose_figures(model_server, tmp_path):
    clauses = [f"Clause {word} is fine." for word in "abcdefghi"] + ["Nothing caps what we owe."]
    (tmp_path / "acme-deal.txt").write_text("\n\n".join(clauses))
    scenario_knowledge(get_scenario("document_review"), None, load_settings()).add(
        tmp_path / "acme-deal.txt"
    )
    data = {"verdict": "revise", "findings": []}
    inner = three_agents()
    reply = Reply(json.dumps({"response": "Cap it at 77 euros.", "data": data, "citations": [1]}))
    model_server.handler = lambda body: reply if agent_of(body) == "organization" else inner(body)
    result = create_crew(scenario="document_review").run("请审核acme-deal.txt")
    assert all(clause in text_of(model_server.requests[1]) for clause in clauses)
    assert (result.data, result.grounding, len(result.citations)) == (data, "unconfirmed", 1)
    assert (result.response, result.doubts[0].text) == ("Cap it at 77 euros.", "77 euros")
    assert result.warnings == ["以下内容在文档段落、工具结果和对话中均未找到：77 euros"]
