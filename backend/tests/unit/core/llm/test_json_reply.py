import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.llm.structured import extract_json, partial_field

texts = st.text(max_size=12) | st.text('{}[]":\\`\n😊', max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(texts, values, min_size=1, max_size=3)
wrappers = st.sampled_from(
    [
        ("", ""),
        ("```json\n", "\n```"),
        ("Per [1], use {this}:\n```\n", "\n```\nDone."),
        ("OK ", "!"),
    ]
)


@given(objects, wrappers, st.booleans())
def test_any_object_is_unwrapped(value, wrapper, escaped):
    assert extract_json(json.dumps(value, ensure_ascii=escaped).join(wrapper)) == value


@given(objects, wrappers)
def test_no_beginning_of_an_object_is_accepted(value, wrapper):
    text = json.dumps(value)
    for end in range(1, len(text)):
        with pytest.raises(ValueError):
            extract_json(wrapper[0] + text[:end])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('See [1] and [the docs](x): {"n": 1} [2]', {"n": 1}),
        ('Not {"n": 333333} but\n```json\n{"n": 4}\n```', {"n": 4}),
        ('{"a": "two\nlines"}', {"a": "two\nlines"}),
        ("```json\n42\n```", 42),
        ("Here: [1, 2]", [1, 2]),
        ('A score in [0, 1): {"n": 0.5}', {"n": 0.5}),
    ],
)
def test_choices(text, value):
    assert extract_json(text) == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "No.",
        '{"a": {"b": 1},}',
        "{'a': [1]}",
        '{a: {"b": 1}}',
        '{"a": NaN}',
        "[" * 9000 + "]" * 9000,
    ],
)
def test_faulty_json_is_refused_whole(text):
    with pytest.raises(ValueError):
        extract_json(text)


@given(texts, values, wrappers, st.booleans())
def test_a_field_only_grows_towards_its_value(answer, other, wrapper, escaped):
    reply = {"a": other, "b": {"response": "inner"}, "c": "response", "response": answer, "d": "x"}
    text, so_far = json.dumps(reply, ensure_ascii=escaped).join(wrapper), ""
    for end in range(len(text) + 1):
        now = partial_field(text[:end], "response")
        assert now.startswith(so_far)
        so_far = now
    assert so_far == answer


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ('{"response": "Hel', "Hel"),
        ('{"response": "a\nb", oops', "a\nb"),
        ('{"response": "a\\qb"}', "a"),
        ('{"response": {"a": "b"}}', ""),
        ('{"response": "a", "response": "b"}', "a"),
        ('{"response": "a\\ud83d', "a"),
        ("Hello", ""),
    ],
)
def test_a_field_of_odd_text(text, field):
    assert partial_field(text, "response") == field


@given(st.text('ab{}[]",:\\\n u😊', max_size=20))
def test_a_fault_never_takes_back_what_was_shown(rest):
    shown = [partial_field('{"response": "Hi' + rest[:n], "response") for n in range(len(rest) + 1)]
    assert all(later.startswith(earlier) for earlier, later in itertools.pairwise(shown))
