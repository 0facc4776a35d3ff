import asyncio
import json
import re
import sys

import pytest

from core.coding.mermaid.diagram import Diagram
from crewyard import Budget, BudgetExceededError, CodingAssistant, UsageError
from support.cli import ROOT, TESTS, python
from support.coding import DIAGRAM, PLAN, THREE, git, replacing, repository, write
from support.crews import config_folder, tool_results
from support.diagrams import FIRST, MINE, MINE_WITH_CACHE, SEQUENCE_WITH_CACHE, VALID, WITH_CACHE
from support.model_server import Reply

LOAD = "Adds load.\n\n" + replacing("store.py", "ITEMS = []", "ITEMS = load()")


def redrawn(diagram, removed=()):
    return {"diagram": diagram, "summary": "Changed.", "removed": list(removed)}


def test_a_request_is_planned_drawn_and_drafted(agents, project):
    async def follow():
        return [event async for event in CodingAssistant(project).stream("A todo {app}")]

    calls = [("list_dir", {"relative_workspace_path": "."}), ("file_search", {"query": "stor"})]
    calls += [("read_file", {"target_file": name}) for name in ("store.py", "../home")]
    agents.drafting = [Reply("Let me look.", tool_calls=calls), LOAD]
    *events, last = asyncio.run(follow())
    result, text = last.result, ""
    for event in events:
        text = event.text if event.replace else text + event.text
    assert text == result.response and "Let me look." not in text
    assert sum("<<<" in event.text for event in events) >= 1
    assert [call.status for call in result.tool_calls] == ["completed"] * 3 + ["failed"]
    assert (
        project / PLAN
    ).read_text() == "* Store [0/2]\n- [ ] Load\n- [ ] Save\n\n* CLI [0/1]\n- [ ] Parse\n"
    assert (project / DIAGRAM).read_text() == result.architecture == FIRST
    assert (result.task, result.draft.text, result.usage.model_calls) == (
        "Store/Load",
        "Adds load.",
        5,
    )
    for told in (FIRST.strip(), "A todo {app}", "language: Python", "ITEMS = []"):
        assert told in agents.prompts("drafting")[-1]
    assert git(project, "status", "--porcelain", "-uall") == f"?? {DIAGRAM}\n?? {PLAN}\n"


def test_a_second_request_adds_to_the_plan_as_it_is_by_then(agents, project):
    def plan(body):
        write(project, {PLAN: THREE + "- [ ] Mine\n"})
        nested = {"title": "Lock", "subtasks": ["take\n* it"]}
        return {"tasks": [{"title": "store", "subtasks": ["Save", nested]}]}

    (assistant := CodingAssistant(write(project, {PLAN: THREE}))).run("next")
    agents.planning = ["I would begin by thinking.", plan]
    result = assistant.run("Also lock the file")
    ids = ["Store/Load", "Store/Save", "Store/Lock: take * it", "CLI/Parse", "CLI/Mine"]
    assert [task.id for task in result.plan] == ids
    assert (result.task, result.draft) == ("Store/Load", None) and "still stands" in result.response


def test_a_plan_that_gbk_cannot_hold_waits_in_the_journal(agents, project):
    write(project, {PLAN: "* 计划任务\r\n".encode("gbk")})
    agents.planning = {"tasks": [{"title": "发布", "subtasks": ["上线 🚀"]}]}
    with pytest.raises(UsageError, match=r'todo-list.org is saved as GBK, .* "🚀"') as failure:
        CodingAssistant(project).run("发布新版本")
    assert (project / PLAN).read_bytes() == "* 计划任务\r\n".encode("gbk")
    assert f"runs resume {failure.value.run_id}" in str(failure.value)
    write(project, {PLAN: "* 计划任务\r\n"})
    assert CodingAssistant(project).resume(failure.value.run_id).task == "发布/上线 🚀"
    assert len(agents.prompts("planning")) == 1


def test_warnings_about_the_plan(agents, project):
    text = "* A [/]\n- [x] done\n- [X] b\n  - [ ] c\n  - [ ] d\n"
    deep, small_x, open_below = CodingAssistant(write(project, {PLAN: text})).run("plan").warnings
    assert (
        deep.startswith(f"{PLAN}:3: ")
        and 'Make "A: b" a main task of its own, with "c", "d"' in deep
    )
    assert small_x.startswith(f"{PLAN}:2: ") and '"b" is ticked' in open_below


@pytest.mark.parametrize(
    "bad", ["flowchart TD\n cli --> store[a (b)]", "flowchart TD\n cache --> x", "No."]
)
def test_a_bad_diagram_is_asked_for_again_and_never_saved(agents, project, bad):
    assistant = CodingAssistant(write(project, {DIAGRAM: FIRST.replace("\n", "\r\n")}))
    agents.architecture = [
        redrawn(bad),
        redrawn(bad),
        "no JSON",
        "none",
        redrawn(bad),
        redrawn(WITH_CACHE),
    ]
    for _ in range(2):
        result = assistant.run("update the architecture: add a cache")
        assert (result.architecture, result.architecture_summary) == (FIRST, None)
        assert "was not saved" in result.response
    assert "+1 -0). Changed." in assistant.run("更新架构图").response.replace("）。", "). ")
    assert (project / DIAGRAM).read_bytes() == WITH_CACHE.replace("\n", "\r\n").encode()


def test_a_diagram_that_the_user_saves_meanwhile_is_built_on(agents, project):
    def slowly(body):
        write(project, {DIAGRAM: MINE})
        return redrawn(WITH_CACHE)

    agents.architecture = [slowly, redrawn(MINE_WITH_CACHE)]
    CodingAssistant(write(project, {DIAGRAM: FIRST})).run("update architecture")
    assert "cli --> mine" in agents.prompts("architecture")[1]
    assert (project / DIAGRAM).read_text() == MINE_WITH_CACHE


def test_diagrams_of_other_types(agents, project):
    assistant, pie = CodingAssistant(write(project, {DIAGRAM: VALID[3]})), 'pie\n  "a": 1\n'
    agents.architecture = [redrawn(SEQUENCE_WITH_CACHE), redrawn(FIRST)]
    assert assistant.run("update architecture").architecture.endswith("API->>Cache: get\n")
    write(project, {DIAGRAM: pie})
    assert FIRST in assistant.run("update architecture").response
    assert pie in assistant.run("view architecture").response


def test_edits_that_do_not_apply_are_asked_for_once_more(agents, project):
    wrong, assistant = (
        replacing("store.py", "THINGS = []", "x"),
        CodingAssistant(write(project, {PLAN: THREE})),
    )
    agents.drafting = [wrong, LOAD, wrong, wrong]
    git(project, "apply", "--check", given=assistant.run("next").draft.patch())
    assert "ITEMS = []" in agents.prompts("drafting")[1].partition("Your edits do not apply")[2]
    result = assistant.run("next")
    assert result.draft.diff is None and "do not apply to your files" in result.response
    assert "THINGS = []" in result.response and "does not seem to be applied" in result.warnings[0]


def test_a_question_changes_nothing_and_is_remembered(agents, project):
    agents.intent, agents.drafting = {"command": "question"}, ["In a list.", "Yes."]
    assert CodingAssistant(project).run("How does store.py keep items?").response == "In a list."
    CodingAssistant(project).run("Is that slow?")
    first, second = agents.prompts("drafting")
    assert "ITEMS = []" in first and "In a list." in second
    assert git(project, "status", "--porcelain") == ""


def test_languages_are_followed_or_set_and_remembered(agents, project):
    CodingAssistant(project).run("做一个 todo 应用")
    assert CodingAssistant(project, language="Clojure").run("next").response.startswith("已完成")
    assert (
        CodingAssistant(project, response_language="en").run("继续").response.startswith("Ticked")
    )
    first, _, third = agents.prompts("drafting")
    assert "language: Python" in first and "sentences in Chinese" in first
    assert "language: Clojure" in third and "sentences in English" in third


def test_a_budget_stops_a_turn_that_then_goes_on(agents, project):
    assistant = CodingAssistant(project, budget=Budget(model_calls=2))
    with pytest.raises(BudgetExceededError) as failure:
        assistant.run("A todo app")
    result = assistant.resume(failure.value.run_id, budget=Budget(model_calls=4))
    assert (len(result.plan), result.task, len(agents.asked)) == (3, "Store/Load", 4)
    assert "- [ ] Load" in result.response


def test_editor_context_by_mcp(agents, model_server, project, tmp_path):
    command = json.dumps([sys.executable, str(TESTS / "support/mcp_server.py")])
    tools = f"""
        tools:
          read_file: {{mcp: editor, mcp_name: find_ticket}}
          wipe: {{mcp: editor, approval: true}}
          dump: {{mcp: other}}
          selection: {{mcp: down}}
        mcp_servers:
          editor: {{command: {command}}}
          other: {{command: {command}}}
          down: {{command: [{tmp_path / "missing"}]}}
    """
    config = write(
        config_folder(tmp_path, tools=tools),
        {"coding/project.yaml": "editor_servers: [editor, down]"},
    )
    calls = [("editor_read_file", {"number": 7}), ("wipe", {}), ("dump", {"size": 1})]
    agents.drafting = [Reply(tool_calls=calls), lambda body: tool_results(body)[0]]
    result = CodingAssistant(write(project, {PLAN: THREE}), config_dir=config).run("next")
    assert result.draft.text == "工单 7 of nobody is open"
    assert (config / "crewai/calls.txt").read_text() == "find_ticket 7\n"
    assert [call.status for call in result.tool_calls] == ["completed", "failed", "failed"]
    assert '"wipe" needs approval' in result.warnings[0] and 'server "down"' in result.warnings[1]


def test_an_editor_that_never_answers_is_not_waited_for(agents, project, tmp_path, monkeypatch):
    monkeypatch.setattr("core.coding.agents._EDITOR_TIMEOUT_SECONDS", 0.3)
    command = json.dumps([sys.executable, "-c", "import time; time.sleep(3)"])
    tools = (
        f"tools: {{selection: {{mcp: editor}}}}\nmcp_servers: {{editor: {{command: {command}}}}}"
    )
    config = config_folder(tmp_path, tools=tools)
    result = CodingAssistant(write(project, {PLAN: THREE}), config_dir=config).run("next")
    assert result.draft and result.warnings == ['Going on without the MCP server "editor".']


@pytest.mark.one_pass
def test_plain_commands_load_no_model_and_need_no_key(project):
    script = """if True:
        import sys, crewyard
        for model in ("local", "openai/gpt-4o-mini"):
            for message in ("next", "view architecture", "plan"):
                print(crewyard.CodingAssistant(model=model).run(message).response)
        assert not {"crewai", "xllamacpp", "huggingface_hub"} & set(sys.modules)
    """
    printed = python("-c", script, cwd=write(project, {DIAGRAM: FIRST})).out
    assert printed.count("There is no plan yet") == 4 and printed.count(FIRST) == 2


def test_one_message_at_a_time(agents, cli, project, tmp_path):
    write(project, {PLAN: THREE, "store.py": "# 存储的数据\r\nITEMS = []\r\n".encode("gbk")})
    code, agents.drafting = ("code", "--project", project), LOAD
    assert "no diff to save" in cli(*code, "--save-diff", "a.diff", expect=2).err
    assert "is not a diff" in cli(*code, "next", "--save-diff", project / "store.py", expect=2).err
    assert cli(*code, "next", "--json", "--save-diff", "a.diff").json["draft"]["files"] == [
        "store.py"
    ]
    git(project, "apply", tmp_path / "a.diff")
    assert (project / "store.py").read_bytes() == "# 存储的数据\r\nITEMS = load()\r\n".encode("gbk")
    assert "may not apply: store.py" in cli(*code, "--save-diff", "a.diff").err
    assert "no project folder" in cli("code", "next", "--project", "nowhere", expect=2).err
    assert "is empty" in cli(*code, " ", expect=2).err


def test_a_projects_own_configs_are_read_only_when_named(cli, project, tmp_path, monkeypatch):
    def said(*options):
        return cli("code", "next", "--project", project, *options)

    ours = {"configs/coding/wording.yaml": "notices:\n  en:\n    no_plan: Our words."}
    write(tmp_path, ours)
    assert "Our words." in said().out
    monkeypatch.chdir(write(project, {"configs/crewai/tools.yaml": "unrelated: ["}))
    assert "configs" not in said().err
    (project / "configs/crewai/tools.yaml").unlink()
    write(project, ours)
    unnamed, named = said(), said("--config", "configs")
    assert "no plan yet" in unnamed.out and "add --config configs" in unnamed.err
    assert "Our words." in named.out and "not read" not in named.err
    monkeypatch.setenv("CREWYARD_CONFIG_DIR", "configs")
    assert "Our words." in said().out


@pytest.mark.parametrize(
    "line",
    [
        "- [] a",
        "-[ ] a",
        "- [ ]甲",
        "- [\u3000] 甲",
        "- 【】甲",
        "-\xa0[\xa0]\xa0a",
        "\xa0\xa0- [ ] a",
        "1.\xa0[ ] a",
    ],
)
def test_a_box_that_org_does_not_read_is_pointed_out(project, line):
    text = f"* A\n- [](link)\n{line}\n#+begin_src\n- [] b\n#+end_src\n"
    result = CodingAssistant(write(project, {PLAN: text})).run("plan")
    assert "has no tasks" in result.response
    assert result.warnings[0].startswith("docs/todo-list.org:3: this is not read as a task")


@pytest.mark.parametrize("reply", ["Here you are.", {"answer": "Here you are."}])
def test_a_model_that_never_gives_the_json_asked_for(agents, project, reply):
    agents.intent = agents.planning = agents.architecture = reply
    assistant = CodingAssistant(project)
    result = assistant.run("Add login")
    assert (project / PLAN).read_text() == "* Add login [0/1]\n- [ ] Add login\n"
    assert result.draft and not (project / DIAGRAM).exists()
    assert "by its keywords" in result.warnings[0] and "not split" in result.warnings[1]
    assert assistant.run("next, but the page is blank").ticked is None
    assert assistant.run("next, but use pathlib").ticked == "Add login/Add login"


@pytest.mark.local_model
def test_a_turn_on_the_local_model(models_dir, project):
    result = CodingAssistant(project, model="local").run("Save the todo items in a JSON file")
    assert result.plan and result.task == result.plan[0].id and result.draft.text
    assert f"[0/{len(result.plan)}]" in (project / PLAN).read_text()
    assert Diagram((project / DIAGRAM).read_text().splitlines()).fault() is None


def test_the_manuals_examples(agents, cli, tmp_path, capsys):
    page = (ROOT / "docs/guides/coding.md").read_text("utf-8")
    shop = repository(tmp_path / "shop", {"store.py": "ITEMS = []\n"})
    agents.drafting = LOAD
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], {})
    assert capsys.readouterr().out.endswith("Store/Load -> Store/Save\n")
    git(shop, "apply", tmp_path / "step.diff")
    write(shop, {PLAN: re.findall(r"```org\n(.*?)```", page, re.DOTALL)[0]})
    assert "[ ] Export/Write the CSV" in cli("code", "--project", "shop", "plan").out
