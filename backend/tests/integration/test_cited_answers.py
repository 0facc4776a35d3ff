"""Citations, and `answer_check="enforce"`: the gate, and cutting what is not borne out."""

from functools import partial

import pytest

import crewyard
from crewyard import Knowledge, UsageError
from support.cli import ROOT
from support.crews import agent_of, text_of, three_agents

HANDBOOK = ROOT / "examples/handbook"
QUESTION = "How many days of annual leave do full-time employees get?"
create_crew = partial(crewyard.create_crew, answer_check="enforce")


def ask(model_server, question=QUESTION, tools=(), **replies):
    model_server.handler = three_agents(**{"intent": "question", **replies})
    return create_crew(knowledge=HANDBOOK, tools=tools).run(question)


def test_passages_are_retrieved_before_execution_and_cited(model_server):
    result = ask(model_server, answer="You get 25 days.", citations=[1])
    assert agent_of(model_server.requests[1]) == "execution"
    assert "25 days of annual leave" in text_of(model_server.requests[1])
    assert (result.response, result.grounding) == ("You get 25 days.", "supported")
    [citation] = result.citations
    assert "leave.md:" in citation.source_ref
    assert ("25 days" in citation.text, citation.score >= 0.6) == (True, True)


@pytest.mark.parametrize("cited", [[], [99], ["payroll.md:3"], [{"source_ref": "x"}], ["[1]"]])
def test_a_citation_can_only_be_a_retrieved_passage(model_server, cited):
    result = ask(model_server, answer="Employees get 25 days of annual leave.", citations=cited)
    assert ["25 days" in citation.text for citation in result.citations] == [True]


@pytest.mark.parametrize("invention", ["You get 42 days.", "You get 25 weeks."])
def test_an_invention_is_replaced_by_a_quote(model_server, invention):
    result = ask(model_server, answer=invention, citations=[1])
    assert result.grounding == "quoted"
    assert "could not confirm" in result.response
    assert "> Full-time employees get 25 days of annual leave a year." in result.response
    assert [doubt.text not in result.response for doubt in result.doubts] == [True]
    assert ("leave.md" in result.citations[0].source_ref, result.next_steps) == (True, [])


def test_the_models_own_account_is_no_evidence_but_a_tools_output_is(model_server):
    def balance():
        return 42

    answer = "You have 42 of 25 days."
    assert ask(model_server, answer=answer, tools=[balance]).grounding == "quoted"
    called = ask(model_server, answer=answer, tools=[balance], calls=[("balance", {})])
    assert called.response == answer


def test_in_chinese(model_server):
    result = ask(model_server, "年假有几天?", answer="每年有十五天年假。")
    assert "以下是文档原文" in result.response
    assert "25天年假" in result.response
    assert "员工手册.md" in result.citations[0].source_ref


def test_nothing_relevant_is_said_so_without_further_calls(model_server):
    result = ask(model_server, "Who painted the Mona Lisa?", answer="Leonardo did.")
    assert (result.status, result.grounding) == ("needs_clarification", "not_found")
    assert ("in the documents" in result.response, result.citations) == (True, [])
    assert len(model_server.requests) == 1


def test_with_no_passage_an_actions_figures_are_marked(model_server):
    result = ask(
        model_server, "Tell me the pension rate", intent="action", answer="It is 977 euros."
    )
    assert (result.grounding, "not confirmed" in result.response) == ("unconfirmed", True)


def test_a_sentence_is_not_shown_beside_its_own_quote(model_server):
    right = "Full-time employees get 25 days of annual leave a year."
    result = ask(model_server, answer=f"{right} Managers get 42 days.")
    assert (result.grounding, result.response.count(right)) == ("quoted", 1)


def test_small_talk_is_not_held_to_the_documents(model_server):
    result = ask(model_server, "Hello!", intent="chat", answer="Hi, I am Crewyard.")
    assert (result.response, result.grounding) == ("Hi, I am Crewyard.", None)


def test_a_follow_up_is_searched_with_the_message_before(model_server):
    model_server.handler = three_agents("question", answer="Each parent gets 16 weeks.")
    crew = create_crew(knowledge=HANDBOOK)
    crew.run("How long is parental leave?", session_id="s")
    assert crew.run("Is that so for everybody?", session_id="s").grounding == "supported"


async def test_an_invention_is_never_streamed(model_server):
    answer = "Employees get 25 days. Managers get 42 days. Enjoy them."
    model_server.handler = three_agents("question", answer=answer, chunk_delay=0.001)
    events = [event async for event in create_crew(knowledge=HANDBOOK).stream(QUESTION)]
    pieces = [event.text for event in events if event.type == "text"]
    assert pieces[0] == "Employees get 25 days."
    assert "".join(pieces) == events[-1].result.response
    assert "42" not in "".join(pieces)


def test_a_tenants_collection_is_never_shown_to_another(model_server):
    model_server.handler = three_agents("question", answer="You get 25 days.")
    docs = Knowledge("handbook", tenant_id="acme")
    docs.add(HANDBOOK)
    crew = create_crew(knowledge=docs)
    assert crew.run(QUESTION, tenant_id="globex").grounding == "not_found"
    assert not any("25 days" in text_of(body) for body in model_server.requests)
    assert crew.run(QUESTION, tenant_id="acme").grounding == "supported"
    assert (
        create_crew(knowledge=HANDBOOK).run(QUESTION, tenant_id="globex").grounding == "supported"
    )


def test_paths_with_nothing_to_read(model_server, tmp_path):
    (tmp_path / "empty").mkdir()
    for path in (tmp_path / "empty", tmp_path / "missing"):
        with pytest.raises(UsageError, match=path.name):
            create_crew(knowledge=path)


@pytest.mark.local_model
def test_the_real_local_model_answers_from_the_handbook(models_dir):
    crew = create_crew(model="local/HuggingFaceTB/SmolLM2-135M-Instruct", knowledge=HANDBOOK)
    result = crew.run(QUESTION)
    assert "25" in result.response
    assert "leave.md" in result.citations[0].source_ref
    assert (result.usage.model_calls, result.usage.cost_usd) == (2, 0)


@pytest.mark.parametrize(("days", "verdict"), [(25, "passed"), (42, "degraded")])
async def test_the_check_reports_as_a_gate(model_server, days, verdict):
    model_server.handler = three_agents("question", answer=f"You get {days} days.")
    events = [event async for event in create_crew(knowledge=HANDBOOK).stream(QUESTION)]
    assert [event.status for event in events if event.name == "answer_check"] == [verdict]
