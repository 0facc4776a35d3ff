"""The thought that comes before the crew."""

import pytest

from crewyard import UsageError, create_crew
from support.cli import ROOT
from support.crews import config_folder, edit, text_of, three_agents
from support.database import sql

HANDBOOK = ROOT / "examples/handbook"


def test_the_intent_agent_receives_it_and_it_is_audited_once(model_server, cli):
    model_server.handler = three_agents()
    crew = create_crew()
    result = crew.run("Please refund order E77 for Zebedee")
    intent, execution, _ = map(text_of, model_server.requests)
    assert ("task type: refund" in intent, "task type" in execution) == (True, False)
    cli("whatif")
    cli("explain", "hello")
    [(trace_id, record)] = sql("SELECT trace_id, record FROM crewyard_audit")
    assert trace_id == result.run_id
    assert ("refund" in record, "E77" in record, "Zebedee" in record) == (True, False, False)


def test_a_high_risk_run_asks_for_what_is_missing_with_no_model_call(model_server):
    model_server.handler = three_agents()
    crew = create_crew()
    asked = crew.run("我要退款", risk_profile="high", session_id="s")
    assert (asked.status, model_server.requests) == ("needs_clarification", [])
    assert not asked.response.isascii()
    assert crew.run("订单 E77", risk_profile="high", session_id="s").status == "completed"
    with pytest.raises(UsageError, match='Did you mean "high"'):
        crew.run("hi", risk_profile="hihg")


def test_with_the_engine_off_answers_are_still_cited(model_server, monkeypatch):
    monkeypatch.setenv("CREWYARD_THOUGHT_ENGINE", "false")
    model_server.handler = three_agents("question", answer="Each parent gets 16 weeks.")
    assert create_crew(knowledge=HANDBOOK).run("How long is parental leave?").citations
    assert "task type" not in text_of(model_server.requests[0])


def test_whatif_thinks_again_when_the_templates_are_edited(model_server, cli, tmp_path):
    model_server.handler = three_agents()
    create_crew().run("Please refund order E77")
    folder = config_folder(tmp_path)
    edit(folder / "react/thought_templates.yaml", "wants money back", "wants their cash back")
    report = cli("whatif", "--json").json
    assert [e["where"] for e in report["plan"]["edits"]] == ["react/thought_templates.yaml"]
    assert "their cash back" in text_of(model_server.requests[3])
