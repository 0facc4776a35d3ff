"""What a programmer needs after the first pass: context, changes of plan, and wishes."""

import subprocess
import sys

import pytest

from crewyard import CodingAssistant, Knowledge, UsageError
from support.coding import PLAN, THREE, replacing, write
from support.diagrams import FIRST
from support.model_server import Reply


@pytest.fixture
def assistant(agents, project):
    assistant = CodingAssistant(write(project, {PLAN: THREE}))
    assistant.run("next")
    return assistant


def says(agents, command, **more):
    agents.intent = {"command": command, "confidence": 0.9, **more}


def test_instructions_pins_and_the_collection_reach_the_agents(agents, project, tmp_path):
    write(project, {"AGENTS.md": "Indent {by} tabs.", "db/schema.sql": "CREATE TABLE todo"})
    write(project, {"web/AGENTS.md": "No jQuery.", "web/app.js": "start()"})
    write(tmp_path, {"rules.md": "Every export is written as UTF-8."})
    Knowledge("rules").add(tmp_path / "rules.md")
    assistant = CodingAssistant(project, collection="rules")
    assert "Pinned: db/schema.sql" in assistant.run("pin db/schema.sql").response
    assistant.run("How is an export written? Add one.")
    for role in ("planning", "architecture", "drafting"):
        for told in ("Indent {by} tabs.", "CREATE TABLE todo", "written as UTF-8"):
            assert told in agents.prompts(role)[-1], role
    assert "No jQuery." not in agents.prompts("drafting")[-1]
    assistant.run("unpin")
    says(agents, "revise")
    assistant.run("It belongs in web/app.js")
    assert "No jQuery." in agents.prompts("drafting")[-1]
    assert "CREATE TABLE" not in agents.prompts("drafting")[-1]
    for name in (".env", "../rules.md", "absent.py"):
        write(project, {".env": "K=1"})
        with pytest.raises(UsageError, match=name):
            assistant.run(f"pin {name}")


def test_the_part_of_a_long_file_that_matters_is_attached(assistant, agents, project):
    lines = [f"value_{n} = {n}" for n in range(2000)]
    lines[1500] = "def flush_cache():"
    write(project, {"big.py": "\n".join(lines)})
    says(agents, "revise", reports_failure=True)
    assistant.run('flush_cache fails:\n  File "big.py", line 900, in <module>')
    prompt = agents.prompts("drafting")[-1]
    assert "def flush_cache" in prompt and "value_899 " in prompt and "value_200 " not in prompt


def test_the_architect_has_the_map_and_the_tools(agents, project):
    write(project, {f"pkg{n}/m{m}.py": "" for n in range(30) for m in range(10)})
    look = Reply(tool_calls=[("grep_search", {"query": "ITEMS"})])
    agents.architecture = [look, {"diagram": FIRST, "summary": "Drawn.", "removed": []}]
    assert CodingAssistant(project).run("Add a cache").architecture == FIRST
    assert "pkg29/: m0.py" in agents.prompts("architecture")[0]
    assert "store.py:1: ITEMS = []" in agents.prompts("architecture")[1]


def test_the_plan_is_changed_by_talking(assistant, agents, project):
    split = {"action": "split", "task": "Store/Load", "titles": ["Open", "Read"]}
    drops = [{"action": "drop", "task": task} for task in ("Store/Save", "Store/Absent")]
    agents.planning = {"tasks": [], "changes": [split, *drops]}
    result = assistant.run("Loading is two jobs, and we need not save")
    assert (project / PLAN).read_text() == THREE.replace("Load", "Open").replace("Save", "Read")
    assert (result.task, result.ticked) == ("Store/Open", None)
    assert "Store/Absent" in result.warnings[0] and not agents.prompts("architecture")


def test_the_planner_asks_first_and_the_request_goes_before_the_backlog(assistant, agents, project):
    tasks = [{"title": "Export", "subtasks": ["Write CSV"]}]
    agents.planning = [{"question": "CSV or Excel?"}, {"tasks": tasks, "first": True}]
    asked = assistant.run("Let people export")
    assert (asked.status, asked.response) == ("needs_clarification", "CSV or Excel?")
    assert (project / PLAN).read_text() == THREE
    says(agents, "unclear")
    assert assistant.run("the former").task == "Export/Write CSV"
    assert "Let people export\n\nthe former" in agents.prompts("planning")[-1]
    result = assistant.run("next")
    assert (result.ticked, result.task) == ("Export/Write CSV", "Store/Load")


def test_the_drafter_sees_earlier_errors(assistant, agents):
    says(agents, "revise", reports_failure=True)
    for error in ("KeyError: 'id'", "now a TypeError"):
        assistant.run(error)
    assert "KeyError: 'id'" in agents.prompts("drafting")[-1]


def test_wishes_are_listed_and_cleared(assistant, agents):
    for wish, stands in (("always pathlib", True), ("rename x", False), ("never print", True)):
        says(agents, "revise", standing_wish=stands)
        assistant.run(wish)
    assert assistant.run("wishes").response.endswith("\n1. always pathlib\n2. never print")
    assert assistant.run("forget wish 1").response.endswith(":\n1. never print")
    assistant.run("清除长期要求")
    assistant.run("next")
    assert "- never print" not in agents.prompts("drafting")[-1]


def test_an_unrelated_edit_does_not_count_as_applying_the_draft(agents, project):
    agents.drafting = replacing("store.py", "ITEMS = []", "ITEMS = load()")
    (assistant := CodingAssistant(write(project, {PLAN: THREE}))).run("next")
    write(project, {"store.py": "# A store\nITEMS = []\n"})
    assert assistant.run("next").warnings
    agents.drafting = "Nothing to change."
    write(project, {"store.py": "# A store\nITEMS = load( )\n"})
    assert not assistant.run("next").warnings


def test_a_main_tasks_notes_and_an_undeclared_keyword(agents, project):
    text = "* Store\nUse SQLite.\n** COMPLETE Load\n** TODO Save\n"
    result = CodingAssistant(write(project, {PLAN: text})).run("next")
    assert result.task == "Store/Save" and "Use SQLite." in agents.prompts("drafting")[-1]
    assert '"COMPLETE" is not a keyword' in result.warnings[0]


@pytest.mark.one_pass
def test_piped_output_is_part_of_one_message(assistant, agents, project):
    says(agents, "revise", reports_failure=True)
    command = [sys.executable, "-m", "crewyard", "code", "--project", project, "It fails:"]
    subprocess.run(command, input=b"\x1b[31mFAILED\x1b[0m test_a\n\nE  KeyError\n", check=True)
    assert "It fails:\n\nFAILED test_a\n\nE  KeyError" in agents.prompts("drafting")[-1]
    assert len(agents.prompts("intent")) == 1
