import pytest

from core.tools.builtin import classify_ticket, generate_action_items, scan_contract, score_risk


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "We met. Ana Ruiz will ship v1.2 by next Monday.\n- The logs must be kept",
            [("Ana Ruiz", "next Monday"), (None, None)],
        ),
        (
            "今天开了会。由王芳负责在下周三前发版；赵强需要在5月6日前回复。",
            [("王芳", "下周三"), ("赵强", "5月6日")],
        ),
    ],
)
def test_action_items(text, expected):
    assert [(item["owner"], item["due"]) for item in generate_action_items(text)] == expected


@pytest.mark.parametrize(
    ("text", "team", "priority"),
    [
        ("My laptop was stolen", "security", "P1"),
        ("所有客户都无法登录", "accounts", "P1"),
        ("I was charged twice", "billing", "P2"),
        ("The export is slow", "engineering", "P3"),
        ("Could you add a download button?", "support", "P4"),
    ],
)
def test_tickets(text, team, priority):
    assert classify_ticket(text) == {"team": team, "priority": priority}


def test_contracts():
    found = scan_contract("Fees are TBD. 我方承担无限责任。Either side may terminate.")
    assert found["missing"] == ["confidentiality", "governing law"]
    assert [flag["problem"] for flag in found["flagged"]] == ["unfinished text", "one-sided term"]


def test_risks():
    levels = [score_risk(*pair)["level"] for pair in ((1, 4), (1, 5), (3, 3), (3, 5))]
    assert levels == ["low", "medium", "medium", "high"]
