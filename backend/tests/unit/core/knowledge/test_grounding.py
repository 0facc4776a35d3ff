import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.knowledge.grounding import Evidence, best_sentences, sources_of
from core.knowledge.results import Snippet


def passage(text, ref="a.md:1"):
    return Snippet(document_id=ref, text=text, score=0.9, source_ref=ref, low_confidence=False)


ENGLISH = passage(
    "Staff get 25 days of leave. The budget is 1,200 euros, of 2 million in all. "
    "Finance approves claims in three weeks, from 10:00 on 31 March. Ask the HR desk in Berlin."
)
CHINESE = passage("全职员工每年有二十五天年假。报销由财务部审批，详见《差旅制度》，上限为1万元。")


@pytest.mark.parametrize(
    "answer",
    [
        "You get 25 days.",
        "You get twenty-five days [1].",
        "It is €1200.00, out of 2,000,000.",
        "Claims take 3 weeks, and Finance's team decides.",
        "Unfortunately, one has to wait. Approval is required. I am sorry.",
        "## Leave Overview\n1. Submit a claim.\n2. **Final Step:** Ask HR.",
        "Hope this helps! Safe travels! Carryover is limited. Include photos of the receipt.",
        "**Annual Leave Entitlement** (source: a.md, lines 5-8): see the Travel Policy, in EUR.",
        "Here are two things. Step 2: claim €1.2k from 10 am.",
        "Das Hotellimit beträgt 1200 Euro pro Nacht.",
        "Order 77 is yours, Dana.",
        "Ask Margaret in Paris for the SAP form.",
        "你每年有25天假，3月31日到期。",
    ],
)
def test_supported(answer):
    evidence = Evidence("I am Dana. How much leave?", [ENGLISH], also=['{"order": 77}'])
    assert evidence.supported_part(answer) == answer


@pytest.mark.parametrize(
    "answer",
    [
        "You get 30 days.",
        "You get thirty days.",
        "You get 5 days.",
        "The budget is 1.2 euros.",
        "Write to leave@acme.example.",
        "It is 25k euros, from the eighth day.",
        "You get one year.",
        "你每年有30天假。",
    ],
)
def test_invented(answer):
    assert Evidence("How much leave?", [ENGLISH]).supported_part(answer) == ""


@pytest.mark.parametrize(
    ("answer", "supported"),
    [
        ("每年有25天年假，千万不要忘记，十分重要。", True),
        ("上限为10000元，见《差旅制度》。", True),
        ("Staff get 25 days, says Finance.", True),
        ("每年有十五天年假。", False),
        ("每年有３０天年假。", False),
        ("上限是八百欧元。", False),
        ("年假天数为四十。", False),
        ("请注意以下两点，并在周末前咨询HR。", True),
    ],
)
def test_against_a_chinese_passage(answer, supported):
    assert Evidence("年假有几天?", [CHINESE]).supports(answer) is supported


def test_the_answer_loses_its_inventions_and_a_lead_in_to_nothing():
    evidence = Evidence("leave?", [ENGLISH])
    text = "You get 25 days. Seniors get 40. That is all."
    assert evidence.supported_part(text) == "You get 25 days. That is all."
    assert (
        evidence.supported_part("You get 25 days. Also:\n- Seniors get 40.") == "You get 25 days. "
    )


@given(
    st.lists(
        st.sampled_from(["Get 25 days.", "It is 1,200.", "Ask Paris.", "1.", "Ask HR:", "\n-"])
    )
)
def test_what_is_streamed_is_never_taken_back(pieces):
    evidence, text = Evidence("leave?", [ENGLISH]), " ".join(pieces)
    final = evidence.supported_part(text)
    for end in range(len(text)):
        assert final.startswith(evidence.supported_part(text[:end], finished=False))


def test_word_for_word_refuses_a_free_invention_and_an_echo():
    evidence = Evidence("Who approves claims?", [ENGLISH], word_for_word=True)
    assert evidence.supported_part("Finance approves claims.")
    assert not evidence.supported_part("A supervisor or manager approves claims.")
    assert not evidence.supported_part("The claims are approved.")
    assert not evidence.supported_part("Finance in Paris approves claims in three weeks.")


def test_sources_are_those_that_say_it():
    other = passage("Laptops are replaced every 3 years.", "b.md:1")
    assert sources_of("Staff get 25 days of leave.", [other, ENGLISH]) == [ENGLISH]
    assert sources_of("Sorry, the text is silent on pets.", [other, ENGLISH]) == []


def test_the_best_sentence_comes_with_its_passage():
    [(sentence, source)] = best_sentences("Who approves claims?", [CHINESE, ENGLISH], 1)
    assert (sentence[:23], source) == ("Finance approves claims", ENGLISH)
