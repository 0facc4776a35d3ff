"""Terms, sentences and chunks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.knowledge.chunking import MAX_TOKENS, chunk, leading, split_evenly, split_sentences
from core.knowledge.formats.plain import paragraphs
from core.knowledge.terms import terms
from core.util.language import estimate_tokens

PIECES = ["word", "Dr.", "U.S.", "。", "好", " ", "\n", "\n\n", ". ", "- ", "# ", "1. ", "?", "”"]
texts = st.text(st.characters(exclude_categories=["Cc", "Cs"])) | st.lists(
    st.sampled_from(PIECES), max_size=300
).map("".join)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The limits are raised", "limit raising"),
        ("報銷發票", "报销发票"),
        ("ＰＯ－４２", "po-42"),
        ("Café", "cafe"),
        ("the team’s budget", "team budget"),
        ("1,200 euros", "1200 euro"),
        ("who wrote it", "written"),
        ("U.S.", "US"),
        ("请问年假是什么", "年假"),
    ],
)
def test_spellings_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("what's it for? I don't", []),
        ("C++ and C#", ["c++", "c#"]),
        ("ask IT about it", ["ask", "it"]),
        ("v1.2", ["v1.2", "1.2"]),
        ("PO-42", ["po", "42", "po42"]),
        ("用VPN的目的", ["用", "vpn", "目", "的目", "目的"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


@given(texts)
def test_a_term_survives_being_stored_between_spaces(text):
    assert " ".join(terms(text)).split() == terms(text)


@pytest.mark.parametrize(
    "sentences",
    [
        ["Use v1.2 in the U.S. Army, e.g. Ohio. ", "Then stop."],
        ["Dr. J. Smith lives in the U.S. ", "He pays 3.5 percent."],
        ["This line is\nwrapped by hand. ", 'She said "Go." ', "Why?"],
        ["# Leave\n", "Bring:\n", "- a note\n", "- a form that is\n  signed\n", "1. Done."],
        ["年假十天。", "他说：“可以！”", "真的吗?", "是的"],
        ["No full stop\n\n", "Next"],
    ],
)
def test_sentences(sentences):
    assert split_sentences("".join(sentences)) == sentences


@given(texts)
def test_sentences_join_back(text):
    assert "".join(split_sentences(text)) == text


@given(texts, st.integers(1, 50))
def test_even_pieces_join_back_and_fit(text, limit):
    pieces = split_evenly(text, limit)
    assert "".join(pieces) == text
    assert all(estimate_tokens(piece) <= limit for piece in pieces)


@given(texts, st.integers(1, 50))
def test_the_leading_part_fits(text, limit):
    assert text.startswith(part := leading(text, limit))
    assert estimate_tokens(part) <= limit


@given(texts, st.integers(1, 6))
def test_chunks_lose_nothing_and_are_on_their_lines(text, repeats):
    text *= repeats
    chunks, lines = chunk(paragraphs(text)), text.split("\n")
    assert "".join("".join(c.text for c in chunks).split()) == "".join(text.split())
    for piece in chunks:
        assert estimate_tokens(piece.text) <= MAX_TOKENS
        assert "".join(piece.text.split()) in "".join(
            "".join(lines[piece.first - 1 : piece.last]).split()
        )


def test_a_long_paragraph_is_cut_between_sentences():
    chunks = chunk(paragraphs("报销须在三十天内提交发票。" * 60))
    assert len(chunks) == 3
    assert all(piece.text.endswith("。") for piece in chunks)


def test_chunks_follow_headings():
    text = "# Book\n## Leave\nBring:\n\n- a note\n\n```\n# code\n```\nCosts\n-----\nLow.\n## End"
    found = [(c.headings, c.first, c.last) for c in chunk(paragraphs(text, markdown=True))]
    assert found == [(("Book", "Leave"), 3, 9), (("Book", "Costs"), 12, 12), (("Book",), 13, 13)]
