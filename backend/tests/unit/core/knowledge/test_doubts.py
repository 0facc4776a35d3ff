import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.knowledge.doubts import FigureCheck

PASSAGES = [
    "Parental leave lasts 16 weeks. Give two weeks' notice. The hotel limit is 150 euros.",
    "A seat costs $20 a month. Support never closes. Goods may be returned within 30 days.",
    "The archive holds 1,234,567 letters in 2 TB, and is open from 10 to 12 March.",
    "试用期为六个月。出差补贴每天80元。第十五条 加班须经批准。",
]
TOOLS = ['{"refunded_cents": 4950, "delivered": "2026-12-10", "rate": 0.15}', "ORD3 has shipped."]


def doubts(answer, *messages):
    return [
        text for _, text in FigureCheck(PASSAGES, TOOLS, messages or ["Tell me."]).doubts(answer)
    ]


@pytest.mark.parametrize(
    "answer",
    [
        "I have refunded $49.50.",
        "ORD3 has shipped.",
        "It came on December 10, or 10 Dec 2026, which is 12/10/2026 and 2026年12月10日.",
        "Give 14 days' notice.",
        "Three seats cost $60.",
        "Support is there 24/7.",
        "1. Ask.\n2. Wait 16 weeks. 3. Go.",
        "| Item | Price |\n|---|---|\n| Seat | $20 |\n| Refund | $49.50 |\n| Total | $69.50 |",
        "The rate is 15%, so a $20 seat is $23.",
        "You may return the goods until January 9, 2027.",
        "The archive holds about 1.2 million letters, or 2,000 GB, and opens on 10 March.",
        "There are three kinds: red, green and blue.",
        "试用期为180天，也就是6个月。",
        "出差补贴每天80元，3天共240元。",
    ],
)
def test_what_follows_from_the_evidence_is_no_doubt(answer):
    assert doubts(answer) == []


@pytest.mark.parametrize(
    ("answer", "doubted"),
    [
        ("Parental leave lasts 16 months.", ["16 months"]),
        ("The hotel limit is $150.", ["$150"]),
        ("I have refunded $59.50 for ORD7.", ["$59.50", "ORD7"]),
        ("It came on December 17.", ["December 17"]),
        ("Seven seats cost $70.", ["Seven", "$70"]),
        ("Give 12 days' notice.", ["12 days"]),
        ("Call (951) 555-0199, or a@b.example.", ["(951) 555-0199", "a@b.example"]),
        ("试用期为六周。加班最多十五天。", ["六周", "十五天"]),
        (
            "| Item | Price |\n|---|---|\n| Seat | $20 |\n| Refund | $49.50 |\n| Total | $79 |",
            ["$79"],
        ),
    ],
)
def test_each_doubt_is_named(answer, doubted):
    assert doubts(answer) == doubted


@pytest.mark.parametrize(
    ("message", "answer", "doubted"),
    [
        ("Is the limit 900?", "Yes, 900.", ["900"]),
        ("The limit is 900, right?", "Yes, it is 900.", ["900"]),
        ("住宿上限是900元吗？", "是的，900元。", ["900元"]),
        ("Is the limit 900?", "No, it is not 900.", []),
        (
            "Can I book a hotel at 90 euros?",
            "Yes. 90 euros is fine, the limit being 150 euros.",
            [],
        ),
        ("I have 17 seats. What do they cost?", "Your 17 seats cost $340.", []),
        ("The app is 40 a month.", "At 40 a month, it is 480 a year.", []),
        (
            "我的工资是9000元，试用期能少给吗？",
            "至少7200元，即9000元的百分之八十。",
            ["7200元", "百分之八十"],
        ),
        ("我的工资是9000元，能只给80%吗？", "不能低于80%，也就是7200元。", []),
        ("They want half first.", "That is 50%.", []),
        ("Could you cancel order 8812?", "Order 8812 needs a reason.", []),
        ("I leave on 3 May and am back on 24 May. How long?", "That is 21 days.", []),
    ],
)
def test_what_the_user_states_is_evidence_and_a_leading_question_is_not(message, answer, doubted):
    assert doubts(answer, message) == doubted


PIECES = st.sampled_from(
    [
        *"019.,:/-|$%\n 年月日万",
        "February 29",
        "2024-02-29",
        "1e9",
        "9" * 30,
        "weeks",
        "about ",
        "0 days",
    ]
)


@given(st.lists(PIECES, max_size=30).map("".join), st.lists(PIECES, max_size=30).map("".join))
def test_a_doubt_is_part_of_the_answer_and_a_text_bears_itself_out(answer, message):
    assert all(doubt in answer for doubt in doubts(answer, message))
    assert FigureCheck([answer], [], []).doubts(answer) == []
