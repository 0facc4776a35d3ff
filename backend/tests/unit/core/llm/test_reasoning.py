import pytest

from core.llm.providers.hosted import answer_so_far, final_answer


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("\n<think>a</think>\n\nParis", "Paris"),
        ("<think>a</think> <thought>b</thought>Paris", "Paris"),
        ("<thinking>never closed", ""),
        ("<table>", "<table>"),
        ("  indented", "  indented"),
        ("Write <think> and </think>\naround it.", "Write <think> and </think>\naround it."),
    ],
)
def test_every_beginning_shows_only_the_answer(text, answer):
    assert final_answer(text) == answer_so_far(text) == answer
    assert all(answer.startswith(answer_so_far(text[:end])) for end in range(len(text)))


def test_reasoning_whose_opening_tag_was_in_the_prompt():
    assert final_answer("Hm, 3?\n</think>\n\nParis") == "Paris"
