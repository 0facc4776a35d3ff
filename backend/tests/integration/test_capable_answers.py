"""With a capable model: it sees the passages, and what it writes is flagged and never cut."""

import json

import pytest

from crewyard import Knowledge, ModelOutputError, UsageError, create_crew
from support.cli import ROOT
from support.crews import agent_of, config_folder, edit, text_of, three_agents
from support.database import sql
from support.documents import EMBEDDINGS, embeddings
from support.model_server import Reply

HANDBOOK = ROOT / "examples/handbook"
LEAVE = "How many days of annual leave do full-time employees get?"
FACTS = {
    "transport": "# Getting about\nAfter 22:00 a taxi is paid for by the firm.",
    "refunds": "# 退款\n退款在审核通过后5个工作日内到账。",
    "carriers": "# Parcels\nParcels travel with Nordfrakt and arrive in 3 days.",
    "vendors": "# Vendors\nA deposit above 30% needs the treasurer's consent.",
    "security": "# Reviews\nThe security team must examine each new supplier.",
}


@pytest.fixture
def library(tmp_path):
    """Several times what a prompt holds."""
    (folder := tmp_path / "library").mkdir()
    for name, text in FACTS.items():
        (folder / f"{name}.md").write_text(text, encoding="utf-8")
    notes = (f"Shelf {n} of the archive holds minutes from meeting {n}. " * 8 for n in range(150))
    (folder / "archive.md").write_text("\n\n".join(notes))
    return folder


def prompt_of(model_server, agent="execution"):
    return [text_of(body) for body in model_server.requests if agent_of(body) == agent][-1]


def ask(model_server, question=LEAVE, crew=None, **replies):
    model_server.handler = three_agents(**{"intent": "question", **replies})
    return create_crew(**{"knowledge": HANDBOOK, **(crew or {})}).run(question)


def test_a_weak_passage_is_shown_marked_and_audited(model_server, library):
    question = "Can I expense a late-night taxi home from the client's workshop?"
    result = ask(model_server, question, {"knowledge": library}, answer="Yes.", citations=[1])
    assert "(weak match)\nAfter 22:00 a taxi" in prompt_of(model_server)
    assert "only a part of the documents" in prompt_of(model_server)
    assert (result.status, result.citations[0].score < 0.6) == ("completed", True)
    [(record,)] = sql("SELECT record FROM crewyard_audit")
    assert {"kind": "evidence", "name": "documents", "blocking": False} in json.loads(record)[
        "gaps"
    ]


def test_the_budget_holds(model_server, library):
    ask(model_server, "Which shelf of the archive holds the minutes?", {"knowledge": library})
    assert 3000 < len(prompt_of(model_server)) / 4 < 4600
    assert len(prompt_of(model_server, "organization")) < len(prompt_of(model_server)) / 2


@pytest.mark.parametrize(
    "message", ["Summarise this document", "总结一下", "Summarise the leave policy"]
)
def test_a_small_collection_goes_in_whole(model_server, message):
    ask(model_server, message, {"knowledge": HANDBOOK / "leave.md"}, intent="action")
    lines = (HANDBOOK / "leave.md").read_text().splitlines()
    assert all(line.lstrip("# ") in prompt_of(model_server) for line in lines)
    assert "the whole text" in prompt_of(model_server)


def test_a_lone_long_document_is_begun(model_server, library):
    ask(model_server, "Summarise it", {"knowledge": library / "archive.md"}, intent="action")
    assert "Shelf 0 of" in prompt_of(model_server)
    assert "read_document" in prompt_of(model_server)


def test_a_request_to_summarise_scores_as_a_question_does():
    (docs := Knowledge("handbook")).add(HANDBOOK)
    assert not docs.search("Summarise the leave policy").snippets[0].low_confidence


def test_a_risk_check_has_its_policy(model_server):
    model_server.handler = three_agents(answer="-")
    plan = "They ask for 50% up front, and IT has not looked at them"
    with pytest.raises(ModelOutputError):  # this stand-in gives no report
        create_crew(scenario="risk_check").run(plan)
    policy = ROOT / "backend/src/core/config/static/scenarios/samples/risk_check"
    lines = [line for file in policy.iterdir() for line in file.read_text("utf-8").splitlines()]
    assert all(line.lstrip("# ") in text_of(model_server.requests[1]) for line in lines)


def test_a_pasted_text_is_searched_in_parts(model_server, library):
    talk = "The archive minutes of that meeting went to the wrong shelf again, we heard. " * 20
    pasted = (
        f"{talk}They want a deposit of half.\n{talk}Nobody in security knows the supplier. {talk}"
    )
    ask(model_server, pasted, {"knowledge": library}, intent="action")
    assert all(words in prompt_of(model_server) for words in ("treasurer", "must examine"))


@pytest.mark.parametrize(
    ("first", "then", "needed"),
    [
        ("退款怎么办理？", "需要多久？", "5个工作日"),
        ("How do parcels travel?", "Is that working days?", "Nordfrakt and arrive"),
        ("How do parcels travel?", "Which carrier did you say?", "Nordfrakt and arrive"),
    ],
)
@pytest.mark.parametrize("kept_by", ["session", "host"])
def test_a_follow_up_has_the_passage(model_server, library, first, then, needed, kept_by):
    model_server.handler = three_agents("question", answer="As the rules say.", citations=[1])
    crew = create_crew(knowledge=library)
    said = crew.run(first, session_id="s").response
    earlier = {"session_id": "s"} if kept_by == "session" else {"history": [(first, said)]}
    assert crew.run(then, **earlier).response == "As the rules say."
    assert needed in prompt_of(model_server)


def test_a_cited_passage_is_kept_while_it_is_there(model_server, library):
    (docs := Knowledge("library")).add(library)
    crew = create_crew(knowledge=docs)
    model_server.handler = three_agents("question", answer="Fine.", citations=[1])
    crew.run("How do parcels travel?", session_id="s")
    for message in ("Which archive shelf?", "And the minutes?", "Which meeting?"):
        crew.run(message, session_id="s")
    assert "Nordfrakt" in prompt_of(model_server)
    docs.remove(library / "carriers.md")
    crew.run("And the parcels?", session_id="s")
    assert "Nordfrakt" not in prompt_of(model_server)


def test_an_earlier_turn_is_evidence_unless_it_was_doubted(model_server, library):
    crew = create_crew(knowledge=library)
    model_server.handler = three_agents("question", answer="Ash Ltd and Birch plc, for $7,300.")
    contract = [("Review this: Ash Ltd pays Birch plc $7,300.", "It is short.")]
    result = crew.run("Who are the parties?", history=contract)
    assert (result.response, result.doubts) == ("Ash Ltd and Birch plc, for $7,300.", [])
    assert all(crew.run("Who pays?", session_id="s").doubts for _ in range(2))


@pytest.mark.parametrize("own", ["The documents are silent on that.", ""])
async def test_the_model_says_that_the_documents_do_not_answer(model_server, own):
    model_server.handler = three_agents("question", answer=f"[NO_ANSWER] {own}", chunk_delay=0.001)
    events = [e async for e in create_crew(knowledge=HANDBOOK).stream("Who painted the Mona Lisa?")]
    result = events[-1].result
    assert (result.status, result.grounding) == ("needs_clarification", "not_found")
    assert result.response.startswith(own or "I found nothing")
    assert "".join(event.text for event in events if event.type == "text") == result.response


async def test_a_doubted_answer_is_whole_and_streams_at_once(model_server):
    answer = "Employees get 25 days. Managers get 42 days. Parental leave is 16 months."
    model_server.handler = three_agents("question", answer=answer, chunk_delay=0.001)
    events = [event async for event in create_crew(knowledge=HANDBOOK).stream(LEAVE)]
    pieces, result = [e.text for e in events if e.type == "text"], events[-1].result
    assert ("".join(pieces), result.response, len(pieces[0]) < 10) == (answer, answer, True)
    assert [doubt.text for doubt in result.doubts] == ["42 days", "16 months"]
    assert {result.citations[0].source_ref, "conversation"} <= set(result.doubts[0].looked_in)
    assert (result.grounding, "42 days; 16 months" in result.warnings[0]) == ("unconfirmed", True)


@pytest.mark.parametrize("check", ["flag", "enforce"])
def test_a_refund_is_reported(model_server, check):
    def refund():
        return {"refunded_cents": 4950, "note": "ORD3 has shipped."}

    said, crew = (
        "I have refunded $49.50. ORD3 has shipped.",
        {"tools": [refund], "answer_check": check},
    )
    result = ask(model_server, LEAVE, crew, calls=[("refund", {})], answer=said)
    assert (result.response, result.doubts) == (said, [])


def test_nothing_is_called_supported_without_a_source_or_a_check(model_server):
    assert ask(model_server, "Who painted it?", answer="Leonardo did.").grounding is None
    off = ask(model_server, crew={"answer_check": "off"}, answer="It is 977.", citations=[1])
    assert (off.grounding, off.doubts, len(off.citations)) == (None, [], 1)
    with pytest.raises(UsageError, match="flag, enforce, verify, off"):
        create_crew(answer_check="strict")


def test_a_stricter_profile_keeps_the_gate_and_cuts_nothing(model_server):
    model_server.handler = three_agents("question", answer="You get 42 days.")
    crew = create_crew(knowledge=HANDBOOK)
    turned_away = crew.run("Who painted the Mona Lisa?", risk_profile="medium")
    assert (turned_away.grounding, turned_away.usage.model_calls) == ("not_found", 1)
    assert crew.run(LEAVE, risk_profile="medium").response == "You get 42 days."
    assert "tools" not in model_server.requests[-2]


@pytest.mark.parametrize(
    ("objections", "grounding"), [(0, "supported"), (1, "supported"), (2, "unconfirmed")]
)
def test_verify_has_one_retry(model_server, objections, grounding):
    drafts, judged = iter(["Bosses approve it.", "Managers approve it."]), []
    crew_itself = three_agents("question", answer=lambda _: next(drafts), citations=[1])

    def handler(body):
        if "<evidence>" not in text_of(body):
            return crew_itself(body)
        judged.append(text_of(body))
        return Reply(json.dumps({"valid": len(judged) > objections, "feedback": "Who approves"}))

    model_server.handler = handler
    result = create_crew(knowledge=HANDBOOK, answer_check="verify").run(LEAVE)
    assert result.response == ("Managers approve it." if objections else "Bosses approve it.")
    assert (result.grounding, len(judged)) == (grounding, min(objections + 1, 2))
    assert [doubt.text for doubt in result.doubts] == ["Who approves"] * (objections == 2)
    assert "25 days of annual leave" in judged[0]


def test_the_check_is_chosen_in_yaml_and_code_wins(model_server, tmp_path):
    folder = config_folder(tmp_path)
    edit(folder / "crewai/workflow.yaml", "# answer_check: flag", "answer_check: off")
    assert not ask(model_server, crew={"config_dir": folder}, answer="977").doubts
    assert ask(
        model_server, crew={"config_dir": folder, "answer_check": "flag"}, answer="977"
    ).doubts


@pytest.mark.parametrize("given", ["docs", "collection", "scenario"])
def test_embeddings_switch_vectors_on(cli, model_server, given):
    crew_itself, vectors = three_agents("question"), embeddings()
    model_server.handler = lambda body: vectors(body) if "input" in body else crew_itself(body)
    Knowledge("handbook").add(HANDBOOK)
    value = {"docs": str(HANDBOOK), "collection": "handbook", "scenario": "knowledge_qa"}[given]
    cli("run", "How long is my furlough?", f"--{given}", value, "--embeddings", EMBEDDINGS)
    [(record,)] = sql("SELECT record FROM crewyard_audit")
    assert json.loads(record)["strategy"]["mode"] == "hybrid"
    assert "need documents" in cli("run", "Hi", "--embeddings", EMBEDDINGS, expect=2).err
