"""What a CrewAI project's values become in the journal, and what may differ in a replay."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from core.agent.crewai.durable.matching import masked
from core.agent.crewai.durable.values import decode, encode, plain
from core.util.hashing import canonical_json


@dataclass(frozen=True)
class Box:
    content: Any


class Pair(NamedTuple):
    left: Any
    right: Any


class Form(BaseModel):
    content: Any


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(st.characters(min_codepoint=1, exclude_categories=["Cs"])),
    st.binary(),
    st.dates(),
    st.datetimes().map(lambda moment: moment.replace(fold=0)),
    st.uuids(),
    st.decimals(allow_nan=False, allow_infinity=False),
)
KEYS = st.sampled_from(["dict", "class", "text", "float", "键", 1, (1, 2)])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.one_of(
        st.lists(inner),
        st.tuples(inner),
        st.dictionaries(KEYS, inner),
        st.builds(Box, inner),
        st.builds(Pair, inner, inner),
        st.builds(Form, content=inner),
    ),
    max_leaves=8,
)
FORMATS = [
    *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%S.%f", "%Y-%m-%d %H:%M", "%d/%m/%Y", "%B %d, %Y", "%d %b %Y"),
    *("%A, %B %d, %Y at %I:%M %p", "%Y%m%d_%H%M%S", "%Y年%m月%d日 %H:%M", "%s"),
]
MOMENTS = st.datetimes(datetime(2024, 1, 1), datetime(2039, 1, 1))


@given(VALUES)
def test_a_value_comes_back_as_it_was(value):
    stored = canonical_json(encode(value, lost := []))
    assert (repr(decode(json.loads(stored))), lost) == (repr(value), [])
    assert json.loads(json.dumps(plain(value), allow_nan=False)) == plain(value)


def test_a_value_that_holds_itself_is_kept_as_text():
    value = [1]
    value.append(value)
    assert (decode(encode(value, lost := [])), len(lost)) == ("[1, [...]]", 1)


@given(st.sampled_from(FORMATS), MOMENTS, MOMENTS, st.uuids(), st.uuids())
def test_a_clock_and_an_id_make_no_difference(form, then, now, old, new):
    assert masked(f"On {then:{form}}, case {old}.") == masked(f"On {now:{form}}, case {new}.")


@pytest.mark.parametrize("text", ["Refund {} euros", "Order A{}", "{}.50 each", "退款{}元"])
@given(st.sets(st.integers(0, 10**7), min_size=2, max_size=2))
def test_an_amount_does(text, amounts):
    assert len({masked(text.format(amount)) for amount in amounts}) == 2
