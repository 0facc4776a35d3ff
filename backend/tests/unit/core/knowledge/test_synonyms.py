import pytest

from crewyard import ConfigError, Knowledge
from support.crews import write_files


def found(tmp_path, query, synonyms=None):
    (tmp_path / "a.md").write_text(
        "The tariff for district heating.\n\nResignation needs notice.\n\n供暖从十一月开始。\n\n"
        "What’s new today.",
        encoding="utf-8",
    )
    write_files(tmp_path / "own/knowledge", **({"synonyms": synonyms} if synonyms else {}))
    docs = Knowledge("docs", config_dir=tmp_path / "own")
    docs.add(tmp_path / "a.md")
    return " ".join(snippet.text for snippet in docs.search(query).snippets)


@pytest.mark.parametrize(
    ("query", "group", "word"),
    [
        ("radiator bill", "radiator bill, tariff", "tariff"),
        ("暖氣", "暖气，供暖", "供暖"),
        ("暖气", "暖气 > district heating", "heating"),
    ],
)
def test_a_team_adds_its_own(tmp_path, query, group, word):
    assert word in found(tmp_path, query, f"groups:\n  - {group}")


def test_the_packaged_ones_stay_unless_the_file_replaces_them(tmp_path):
    assert "Resignation" in found(tmp_path, "quit", "groups: []")
    assert found(tmp_path, "quit", "extend: false") == ""


@pytest.mark.parametrize(
    ("group", "said"),
    [("taxi cab", "commas"), ("a > b > c", "commas"), ("the, taxi", "too common")],
)
def test_a_bad_group_is_named_with_its_line(tmp_path, group, said):
    with pytest.raises(ConfigError, match=rf"synonyms.yaml:2.*{said}"):
        found(tmp_path, "taxi", f"groups:\n  - {group}")


def test_a_question_of_common_words_alone_is_found_as_a_phrase(tmp_path):
    assert "new today" in found(tmp_path, "what's")
    assert found(tmp_path, "he") == ""
