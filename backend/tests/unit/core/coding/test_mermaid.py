import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.coding.mermaid.diagram import Diagram, fault_in_change, merged
from core.coding.mermaid.grammar import with_links
from core.coding.source import split_lines
from support.diagrams import FIRST, INVALID, SAVED, VALID, WITH_CACHE


@pytest.mark.parametrize("text", VALID + SAVED, ids=lambda text: text.split()[0])
def test_ordinary_diagrams_pass(text):
    assert Diagram(split_lines(text)).fault() is None


@pytest.mark.parametrize("text", INVALID, ids=lambda text: text[:50])
def test_what_mermaid_refuses_fails(text):
    assert Diagram(split_lines(text)).fault()


def test_what_the_user_wrote_is_trusted_and_kept():
    old = ["---", "title: Mine", "---", "%%{init: {'theme': 'dark'}}%%", "graph LR"]
    old += ["\t%% keep this", "\ta   e1@--> b", '\tclick a call show("a")']
    reply = 'Here:\n```mermaid\ngraph LR\n  a e1@--> b\n  click a call show("a")\n  b  --> c \n```'
    new = merged(old, reply)
    assert new == [*old, "  b --> c"]
    assert fault_in_change(old, new, []) is None
    assert "line 7 is not valid" in fault_in_change(old[:5], new, [])


def test_the_limit_on_links():
    lines = ["flowchart TD", *(f"a{n} & b{n} --> c" for n in range(251))]
    assert Diagram(lines[:-1]).fault() is None
    assert Diagram(lines).fault() == "it has over 500 links"


def test_a_part_goes_only_on_purpose():
    old, new = split_lines(WITH_CACHE), split_lines(FIRST)
    assert fault_in_change(old, new, []) == "it leaves out cache"
    assert fault_in_change(old, new, ["Cache"]) is None


@given(
    st.lists(st.tuples(st.text(max_size=8), st.text('"`%#<>[]|;end中 \n', max_size=8)), max_size=4)
)
def test_any_labels_give_a_valid_flowchart(links):
    old = split_lines(FIRST)
    new = with_links(old, [*links, ("cli", "Cache")])
    assert new[:2] == old and new[-1].startswith("    cli --> n")
    assert fault_in_change(old, new, []) is None


@pytest.mark.parametrize("piece", ["a", "a ", "a-", "中", "1", "a & ", "a -- b ", "a --> "])
@pytest.mark.parametrize("text", VALID, ids=lambda text: text.split()[0])
def test_a_long_line_does_not_stall_the_check(text, piece):
    line = piece * (1900 // len(piece)) + "{}\x01"[: len(piece) % 3 + 1] + '"('
    assert Diagram([text.split()[0], line]).fault()
