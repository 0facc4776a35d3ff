import codecs
import dataclasses

import pytest

from core.agent.crewai.template import template_from_json, template_to_json
from core.agent.crewai.template_loader import (
    _default_static_root,
    load_crewai_template,
)
from core.errors import ConfigError, UsageError
from support.crews import config_folder, edit, write_files

AGENT = "role: R\n  goal: G\n  backstory: B"


def problems(folder):
    with pytest.raises(ConfigError) as raised:
        load_crewai_template(folder)
    return [(p.file.rpartition("/")[2], p.line, p.field, p.message) for p in raised.value.problems]


def test_the_packaged_crew():
    template = load_crewai_template()
    assert _default_static_root().parts[-3:] == ("config", "static", "crewai")
    assert list(template.agents) == list(template.tasks) == ["intent", "execution", "organization"]
    assert template.agents["intent"].role == "Intent Agent"
    assert template.agents["execution"].backstory.startswith("You are a skilled task executor")
    assert template.tasks["organization"].expected_output.startswith("User-friendly response")
    assert [step.intents for step in template.workflow.steps] == [
        None,
        ("question", "action"),
        None,
    ]
    assert not hasattr(template, "prompts")
    assert not template.warnings


def test_a_template_cannot_be_changed():
    template = load_crewai_template()
    with pytest.raises(dataclasses.FrozenInstanceError):
        template.stock = True
    with pytest.raises(TypeError):
        template.agents["intent"] = None
    with pytest.raises(ValueError, match="frozen"):
        template.agents["intent"].role = "x"


def test_each_value_knows_its_file_and_line(tmp_path):
    origin = load_crewai_template(config_folder(tmp_path)).origins["agents.execution.goal"]
    with open(origin.file, encoding="utf-8") as file:  # noqa: PTH123
        assert "Execute tasks with available tools" in file.readlines()[origin.line - 1]


def test_the_hash_follows_values_and_not_comments_or_place(tmp_path):
    folder, packaged = config_folder(tmp_path), load_crewai_template().hash
    edit(folder / "crewai/agents.yaml", "intent:", "# a comment\nintent:")
    assert load_crewai_template(folder).hash == packaged
    edit(folder / "crewai/agents.yaml", "skilled", "careful")
    assert load_crewai_template(folder).hash != packaged


def test_a_stored_template_comes_back_whole():
    template = load_crewai_template()
    restored = template_from_json(template_to_json(template))
    assert restored.hash == template.hash
    assert template_to_json(restored) == template_to_json(template)


def test_a_missing_file_falls_back_to_the_packaged_one(tmp_path):
    folder = config_folder(tmp_path)
    (folder / "crewai/tasks.yaml").unlink()
    edit(folder / "crewai/agents.yaml", "Intent Agent", "Sorter")
    for given in (folder, folder / "crewai"):
        template = load_crewai_template(given)
        assert (template.agents["intent"].role, len(template.tasks)) == ("Sorter", 3)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16", "utf-16-le", "utf-16-be"])
def test_files_as_people_save_them(tmp_path, encoding, ending):
    folder = config_folder(tmp_path)
    path = folder / "crewai/agents.yaml"
    edit(path, "Intent Agent", "审核员")
    clean = load_crewai_template(folder)
    path.write_bytes(path.read_text(encoding="utf-8").replace("\n", ending).encode(encoding))
    saved = load_crewai_template(folder)
    assert saved.agents["intent"].role == "审核员"
    assert (saved.hash, saved.origins) == (clean.hash, clean.origins)


def test_every_problem_is_reported_at_once_with_its_fix(tmp_path):
    folder = config_folder(
        tmp_path,
        agents="""
            intent:
              role: A
              goal: G
              backstory:
            execution:
              role: B
              role: C
              goal: G
              backstory: B
              max_itr: 3
              tools: [calculater]
            organization: {role: O, goal: G, backstory: B}
        """,
        tasks="""
            intent: {description: D, expected_output: E}
            execution:
              description: D
              expected_output: E
              context: None
              agent: executor
            organization: {description: D, context: [intnet]}
        """,
        workflow="steps: [intent, execution, organisation]",
    )
    expected = [
        ("agents.yaml", 4, "intent.backstory", "is empty"),
        ("agents.yaml", 7, "execution.role", "duplicate key, first on line 6"),
        ("agents.yaml", 10, "execution.max_itr", 'Did you mean "max_iter"?'),
        ("agents.yaml", 11, "execution.tools[0]", 'Did you mean "calculator"?'),
        ("tasks.yaml", 5, "execution.context", "Remove the line"),
        ("tasks.yaml", 6, "execution.agent", 'no agent "executor". Did you mean "execution"?'),
        ("tasks.yaml", 7, "organization.context[0]", 'Did you mean "intent"?'),
        ("tasks.yaml", 7, "organization.expected_output", "is missing"),
        ("workflow.yaml", 1, "steps[2].task", 'Did you mean "organization"?'),
    ]
    found = problems(folder)
    assert [problem[:3] for problem in found] == [problem[:3] for problem in expected]
    for (*_, message), (*_, fix) in zip(found, expected, strict=True):
        assert fix in message


@pytest.mark.parametrize(
    ("file", "text", "field", "words"),
    [
        ("agents", "", "", "has no agents"),
        ("agents", "intent:\n\trole: x", "", "Indent with spaces"),
        (
            "workflow",
            "steps: [{task: execution, when: {intent: action}}]",
            "steps[0].when",
            "intent",
        ),
        ("workflow", "steps: [intent, intent]", "steps[1].task", "twice"),
        ("workflow", "answer: orgnization", "answer", '"organization"?'),
        ("workflow", "budget: {cost: 1}", "budget.cost", '"cost_usd"?'),
        ("workflow", "steps: [{task: intent, kind: intnt}]", "steps[0].kind", '"intent"?'),
        ("tools", "tools: {f: {builtin: read_file}}", "tools.f", "root"),
        ("tools", "tools: {f: {mcp: crm}}", "tools.f.mcp", 'no server "crm"'),
        ("tools", "tools: {f: {aproval: true}}", "tools.f.aproval", '"approval"?'),
        ("tools", "tools: {f: {approval: maybe}}", "tools.f.approval", "boolean"),
        (
            "tools",
            "mcp_servers: {s: {url: 'http://h', token_env: sk-1}}",
            "mcp_servers.s.token_env",
            "name",
        ),
    ],
)
def test_one_fault(tmp_path, file, text, field, words):
    [(name, _, found, message)] = problems(config_folder(tmp_path, **{file: text}))
    assert (name, found) == (f"{file}.yaml", field)
    assert words in message


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("context: [b]", "does not run before"),
        ("context: [a], async_execution: true", "runs alongside"),
        ("output_file: ../x.md", "inside the output folder"),
        ("output_file: 'C:\\x.md'", "inside the output folder"),
    ],
)
def test_faults_between_tasks(tmp_path, second, words):
    tasks = (
        "a: {description: D, expected_output: E, agent: w, async_execution: true}\n"
        f"b: {{description: D, expected_output: E, agent: w, {second}}}"
    )
    [(_, line, _, message)] = problems(write_files(tmp_path, agents=f"w:\n  {AGENT}", tasks=tasks))
    assert line == 2
    assert words in message


def test_a_task_that_no_step_runs_is_a_warning(tmp_path):
    [warning] = load_crewai_template(
        config_folder(tmp_path, workflow="steps: [intent, organization]")
    ).warnings
    assert (warning.field, warning.message[:10]) == ("execution", "never runs")


def test_a_folder_that_is_missing_or_a_level_off(tmp_path):
    with pytest.raises(UsageError, match="crewyard init"):
        load_crewai_template(tmp_path / "nowhere")
    write_files(tmp_path / "src/app/config", agents=f"w:\n  {AGENT}")
    with pytest.raises(UsageError, match=r"Did you mean .*src/app/config"):
        load_crewai_template(tmp_path)


def test_wording_is_overridden_key_by_key_and_checked(tmp_path):
    folder = config_folder(tmp_path)
    path = folder / "runtime/wording.yaml"
    path.write_bytes(codecs.BOM_UTF8 + b"notices: {en: {unsupported: No idea.}}")
    wording = load_crewai_template(folder).wording
    assert wording.notice("en", "unsupported") == "No idea."
    assert wording.prompt("message") == "The user's message:"
    path.write_text("prompts: {mesage: x, output_of: '{tsak}'}")
    assert [message for *_, message in problems(folder)] == [
        'unknown key. Did you mean "prompts.message"?',
        'nothing fills {tsak} here. Did you mean "task"?',
    ]
