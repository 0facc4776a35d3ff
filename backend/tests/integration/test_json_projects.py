"""A CrewAI project in its default format: `crew.jsonc` and `agents/*.jsonc`."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.config.yaml_reader import parse_yaml
from crewyard import create_crew, load_crewai_template
from support.coding import write
from support.crews import MODEL, edit, text_of
from support.model_server import Reply

pytestmark = pytest.mark.one_pass

CREW = """\
{
\t// See https://docs.example/crews
\t"name": "hive", "process": "sequential", "verbose": true, "planning": false,
\t"agents": ["scout", "编辑"],
\t"tasks": [
\t\t{"name": "find", "description": "Find {topic} at https://a.example/*", /* the first
\t\t"step" */ "expected_output": "Notes", "agent": "scout"},
\t\t{"description": "用{tone}的语气写", "expected_output": "Text", "agent": "编辑",
\t\t "context": ["find"], "human_input": false,},
\t],
\t"inputs": {"tone": "轻松"},
}
"""
SCOUT = """\
{
  "role": "Scout", "goal": "Find things",
  "backstory": "You look.",
  "llm": {"model": "gpt-4o", "provider": "openai"},
  "settings": {"verbose": true,
    "max_iter": 4}
}
"""
EDITOR = '{"role": "编辑", "goal": "写稿", "backstory": "你在报社工作多年，文字简洁。"}'
FILES = {"crew.jsonc": CREW, "agents/scout.jsonc": SCOUT, "agents/编辑.json": EDITOR}


@pytest.fixture
def hive(cli, model_server):
    model_server.handler = lambda body: Reply("Found." if "Scout" in text_of(body) else "写好了。")
    write(Path("hive"), FILES)
    return Path("hive")


def test_what_crewai_itself_creates(cli, model_server):
    create = [Path(sys.executable).with_name("crewai"), "create", "crew", "made", "--skip-provider"]
    quiet = {"CREWAI_DMN": "1", "CREWAI_DISABLE_TELEMETRY": "true", "HOME": str(Path.cwd())}
    subprocess.run(create, env=os.environ | quiet, check=True, capture_output=True)
    model_server.handler = lambda _: Reply("A summary.")
    warnings = cli("check", "--config", "made", "--json").json["warnings"]
    assert [w["field"] for w in warnings if "retired" not in w["message"]] == ["memory"]
    result = cli("run", "--config", "made", "--model", MODEL, "--json").json
    assert result["outputs"] == {"research_task": "A summary."}


def test_it_runs_with_its_defaults_and_models(hive, cli, model_server):
    report = cli("check", "--config", hive, "--json").json
    [retired] = report.pop("warnings")
    assert report == {"errors": [], "inputs": ["topic"]} and "retired" in retired["message"]
    assert load_crewai_template(hive).agents["scout"].max_iter == 4
    crew = create_crew(config_dir=hive)
    assert crew.run(inputs={"topic": "bees"}).outputs == {"find": "Found.", "task_2": "写好了。"}
    first, second = model_server.requests
    assert (first["model"], "Find bees at https://a.example/*" in text_of(first)) == (
        "gpt-4o",
        True,
    )
    assert "用轻松的语气写" in text_of(second) and "Found." in text_of(second)
    crew.run(inputs={"topic": "bees", "tone": "严肃"})
    assert "用严肃的语气写" in text_of(model_server.requests[-1])


def test_the_workbench_names_the_files(hive, cli):
    cli("run", "--config", hive, "--input", "topic=bees")
    edit(hive / "agents/scout.jsonc", "You look.", "You look twice.")
    assert "scout.jsonc:3 backstory" in cli("whatif", "--config", hive, "--yes").err
    assert "crew.jsonc:6: tasks[0].description" in cli("run", "--config", hive, expect=2).err
    assert "already holds a crew" in cli("init", hive, expect=2).err
    assert 'Did you mean "hive"' in cli("check", "--config", ".", expect=2).err


def test_tools_and_guardrails(hive):
    def count_bees() -> int:
        """How many there are."""

    tools = '"tools": ["custom:count_bees", "crewai_tools:SerperDevTool"], "goal"'
    edit(hive / "agents/scout.jsonc", '"goal"', tools)
    rules = '"guardrails": ["Be brief.", {"python": "hive.checks.length"}], "context"'
    edit(hive / "crew.jsonc", '"context"', rules)
    serper, function = create_crew(config_dir=hive, tools=[count_bees]).warnings
    assert (serper.line, serper.field, '"SerperDevTool"' in serper.message) == (2, "tools[1]", True)
    assert (function.line, function.field) == (9, "tasks[1].guardrails")
    assert load_crewai_template(hive).tasks["task_2"].guardrail == ("Be brief.",)


@pytest.mark.parametrize(
    ("file", "old", "new", "says"),
    [
        ("crew.jsonc", '["scout",', '["scuot",', "crew.jsonc:4: agents[0]: there is no agents/sc"),
        ("crew.jsonc", '"agent": "scout"', '"agent": "x"', "crew.jsonc:7: tasks[0].agent: no ag"),
        ("crew.jsonc", '{"description": "用', '{"name": "find", "description": "用', "is taken"),
        ("crew.jsonc", '"编辑"],', '"编辑"]', "crew.jsonc:5: invalid JSON"),
        ("crew.jsonc", '"tasks"', '"jobs"', "tasks: is missing"),
        ("agents/scout.jsonc", ": 4", ": 0", "scout.jsonc:6: settings.max_iter: must be greater"),
        ("agents/scout.jsonc", '"goal": "Find things",', "", "scout.jsonc:1: goal: is missing"),
        ("agents/编辑.json", EDITOR, "[]", "编辑.json:1: must be an object"),
    ],
)
def test_a_fault_is_named_once_at_its_line(hive, cli, file, old, new, says):
    edit(hive / file, old, new)
    assert says in cli("run", "--config", hive, expect=2).err
    assert len(cli("check", "--config", hive, "--json", expect=None).json["errors"]) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_as_windows_saves_it(hive, encoding):
    clean = load_crewai_template(hive).hash
    for name, text in FILES.items():
        (hive / name).write_text(text, encoding, newline="\r\n")
    assert load_crewai_template(hive).hash == clean


TEXTS = st.text('ab/*"\\#:,{ \t\n蜂🐝', max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=10,
)


@given(st.lists(VALUES, max_size=3), st.sampled_from(['// "a /*', '/* "b\n// */']), st.booleans())
def test_comments_change_no_value(value, comment, escaped):
    text = json.dumps(value, indent="\t", ensure_ascii=escaped).replace("\n", f"{comment}\n")
    assert parse_yaml(text, "a.jsonc", is_json=True).data == value
