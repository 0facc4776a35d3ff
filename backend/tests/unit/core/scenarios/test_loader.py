import copy

import pytest
import yaml

from crewyard import ScenarioNotFound, get_scenario, list_scenarios, validate_scenario

SCENARIO = {
    "id": "qa",
    "name": "问答助手",
    "description": "用于制度问答",
    "agent": {"role": "专家", "goal": "回答问题", "instructions": ["回答必须基于检索内容"]},
    "rag": {"enabled": True},
    "tools": ["generate_action_items"],
    "output": {"type": "general_answer"},
    "audit": {"enabled": True},
}
REQUIRED = (
    "id name description agent.role agent.goal agent.instructions rag.enabled tools output.type "
    "audit.enabled"
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "s").mkdir()
    monkeypatch.setenv("CREWYARD_SCENARIO_CONFIG_DIR", str(tmp_path / "s"))
    return tmp_path / "s"


def save(path, encoding="utf-8", **changes):
    path.write_text(yaml.safe_dump({**SCENARIO, **changes}, allow_unicode=True), encoding)


def test_the_packaged_scenarios_are_valid_and_bilingual():
    found = list_scenarios()
    assert (len(found), found.errors, found.warnings) == (5, [], [])
    assert get_scenario("knowledge_qa").tools == ("generate_action_items",)
    for scenario in found:
        chinese = scenario.localized("zh")
        assert scenario.examples[0].isascii()
        assert not (chinese.name.isascii() or chinese.examples[0].isascii())


def test_optional_fields_have_defaults_and_an_edit_shows_at_once(folder):
    save(folder / "a.yml", "gbk")
    scenario = get_scenario("qa")
    assert (scenario.name, scenario.applicable_questions) == ("问答助手", ())
    assert (scenario.collection, scenario.rag.top_k, scenario.agent.system_prompt) == (
        "qa",
        5,
        None,
    )
    save(folder / "a.yml", name="New")
    assert get_scenario("qa").name == "New"


@pytest.mark.parametrize("field", REQUIRED.split())
def test_each_required_field(field):
    config = copy.deepcopy(SCENARIO)
    *parent, name = field.split(".")
    del (config[parent[0]] if parent else config)[name]
    result = validate_scenario(config)
    assert (result.valid, [problem.field for problem in result.errors]) == (False, [field])


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"output": {"type": "poem"}}, "output.type"),
        ({"tools": "calculator"}, "tools"),
        ({"rag": {"enabled": "perhaps"}}, "rag.enabled"),
        ({"id": "../x"}, "id"),
        ({"nmae": "x"}, "nmae"),
    ],
)
def test_wrong_values(changes, field):
    assert [problem.field for problem in validate_scenario(SCENARIO | changes).errors] == [field]


def test_what_is_no_mapping():
    assert not any(validate_scenario(value).valid for value in (None, [], "text"))


def test_a_missing_folder_gives_an_empty_list_and_an_error(folder):
    folder.rmdir()
    found = list_scenarios()
    assert (found, "cannot be read" in found.errors[0].message) == ([], True)


def test_bad_files_do_not_hide_good_ones(folder):
    save(folder / "1.yaml", tools=["generate_actions"])
    save(folder / "2.yaml", name="Second")
    save(folder / "3.yaml", id="nameless", name=None)
    (folder / "4.yaml").write_text("a: [")
    (folder / "5.yaml").mkdir()
    found = list_scenarios()
    assert [scenario.name for scenario in found] == ["问答助手"]
    assert [(p.file[-6:], p.field) for p in found.errors] == [
        ("2.yaml", "id"),
        ("3.yaml", "name"),
        ("4.yaml", ""),
        ("5.yaml", ""),
    ]
    assert 'Did you mean "generate_action_items"' in found.warnings[0].message
    with pytest.raises(ScenarioNotFound, match=r"3\.yaml:\d+: name: is empty"):
        get_scenario("nameless")
    with pytest.raises(ScenarioNotFound, match='Did you mean "qa"'):
        get_scenario("qaa")
