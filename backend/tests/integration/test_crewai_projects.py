"""A plain CrewAI project's folder, on our engine."""

import json
import re
import sys
from pathlib import Path

import pytest

from crewyard import ConfigError, GuardrailError, create_crew, load_crewai_template, tool
from support.crews import MODEL, text_of, tool_results, write_files
from support.model_server import Raw, Reply
from support.waiting import wait_until

AGENTS = """
    researcher: {role: Researcher of {topic}, goal: Find facts, backstory: B}
    writer: {role: Writer, goal: Write reports, backstory: B}
""".replace("Researcher of {topic}", '"Researcher of {topic}"')


def task_of(body):
    return re.search(r"Current Task: (\w+)", text_of(body))[1]


def task(name, **keys):
    return f"{name}: {json.dumps({'description': name, 'expected_output': 'E', **keys})}\n"


@pytest.fixture
def project(model_server, tmp_path):
    model_server.handler = lambda body: Reply(f"out-{task_of(body)}")
    return lambda *tasks, agents=AGENTS: write_files(
        tmp_path / "config", agents=agents, tasks="".join(tasks)
    )


def run(folder, **arguments):
    return create_crew(config_dir=folder, **arguments).run(inputs={"topic": "bees"})


@pytest.mark.one_pass
def test_real_projects_run_or_are_refused_at_a_line(model_server, cli, test_data):
    model_server.handler = lambda body: Reply(
        '{"valid": true}' if "response_format" in body else "ok"
    )
    folders = sorted(path.parent for path in (test_data / "crews").glob("*/agents.yaml"))
    ran = 0
    for folder in folders:
        checked = cli("check", "--config", folder, "--json", expect=None).json
        inputs = [part for name in checked["inputs"] for part in ("--input", f"{name}=x")]
        done = cli("run", "--config", folder, "--model", MODEL, *inputs, "--json", expect=None)
        assert done.code == (2 if checked["errors"] else 0), done
        for error in checked["errors"]:
            assert 1 <= error["line"] <= Path(error["file"]).read_bytes().count(b"\n") + 1
            assert f"{error['file']}:{error['line']}" in done.err
        if not done.code:
            assert list(done.json["outputs"]) == list(load_crewai_template(folder).tasks)
            ran += 1
    assert ran >= 0.85 * len(folders) > 0


def test_context_and_markdown(model_server, project):
    folder = project(
        task("a", agent="researcher"),
        task("b", agent="writer", context=[]),
        task("c", agent="writer", context=["b"], markdown=True),
        task("d", agent="writer"),
    )
    result = run(folder)
    seen = [re.findall(r"out-(\w)", text_of(body)) for body in model_server.requests]
    assert seen == [[], [], ["b"], ["a", "b", "c"]]
    assert ["Markdown" in text_of(body) for body in model_server.requests] == [
        False,
        False,
        True,
        False,
    ]
    assert "Researcher of bees" in text_of(model_server.requests[0])
    assert (result.response, result.intent) == ("out-d", None)


def test_two_parallel_tasks_on_one_agent_both_finish(model_server, project):
    parallel = [task(name, agent="writer", async_execution=True) for name in "abde"]
    folder = project(*parallel[:2], task("c", agent="writer"), *parallel[2:])
    model_server.handler = lambda body: Reply(f"out-{task_of(body)}", delay=0.3)
    assert run(folder).outputs == {name: f"out-{name}" for name in "abcde"}
    seen = {task_of(body): re.findall(r"out-(\w)", text_of(body)) for body in model_server.requests}
    assert (seen["b"], seen["c"], seen["e"]) == ([], ["a", "b"], ["a", "b", "c"])
    assert model_server.most_in_flight == 2


def test_one_parallel_tasks_failure_stops_the_other(model_server, project):
    folder = project(*(task(name, agent="writer", async_execution=True) for name in "ab"))
    failure = Raw(400, {"error": {"message": "too rude"}})
    model_server.handler = lambda body: failure if task_of(body) == "b" else Reply("x", delay=600)
    with pytest.raises(Exception, match="too rude"):
        run(folder)
    wait_until(lambda: model_server.in_flight == 0)


def test_a_pause_in_one_parallel_task_lets_the_other_finish(model_server, project):
    folder = project(
        task("a", agent="writer", async_execution=True, tools=["pay"]),
        task("b", agent="writer", async_execution=True),
    )

    def handler(body):
        asks = "tools" in body and not tool_results(body)
        return Reply(tool_calls=[("pay", {})]) if asks else Reply(task_of(body), delay=0.3)

    model_server.handler = handler
    crew = create_crew(config_dir=folder, tools=[tool(lambda: "ok", name="pay", approval=True)])
    paused = crew.run(inputs={"topic": "x"})
    assert (paused.status, paused.outputs) == ("awaiting_approval", {"b": "b"})
    assert crew.resume(paused.run_id, approve=True).outputs == {"a": "a", "b": "b"}
    assert len(model_server.requests) == 3


def test_llm_and_max_iter(model_server, project):
    folder = project(
        task("a"), agents="w: {role: R, goal: G, backstory: B, llm: gpt-4o, max_iter: 2}"
    )
    model_server.handler = lambda body: (
        Reply("so far") if body.get("tool_choice") == "none" else Reply(tool_calls=[("look", {})])
    )
    result = run(folder, tools=[tool(lambda: "x", name="look")])
    assert (len(result.tool_calls), result.outputs["a"]) == (2, "so far")
    run(folder, model=MODEL)
    assert [body["model"] for body in model_server.requests[2:4]] == ["gpt-4o", "gpt-4o-mini"]


async def test_a_guardrail_asks_for_corrections_and_then_fails(model_server, project):
    def handler(body):
        text = text_of(body)
        if text.startswith("Judge"):
            return Reply(
                json.dumps(
                    {"valid": "about bees" in text and "short" in text, "feedback": "Cut it."}
                )
            )
        return Reply("short" if "Cut it." in text else "long")

    folder = project(task("a", agent="writer", guardrail="Must be about {topic}"))
    model_server.handler = handler
    assert (run(folder).response, len(model_server.requests)) == ("short", 4)
    with pytest.raises(GuardrailError, match="Cut it"):
        run(project(task("a", agent="writer", guardrail=["Must rhyme"], guardrail_max_retries=1)))
    assert len(model_server.requests) == 8
    crew = create_crew(config_dir=project(task("a", agent="writer", guardrail="Be about bees")))
    events = [event async for event in crew.stream(inputs={"topic": "bees"})]
    assert [event.status for event in events if event.name == "a/guardrail"] == ["retry", "passed"]


def test_delegation(model_server, project):
    def handler(body):
        if "tools" not in body:
            return Reply("Bees dance.")
        calls = [
            ("ask_question_to_coworker", {"question": "Dig", "context": "c", "coworker": who})
            for who in ("researcher of BEES", "Nobody")
        ]
        return (
            Reply(" ".join(tool_results(body))) if tool_results(body) else Reply(tool_calls=calls)
        )

    folder = project(
        task("a", agent="writer"),
        agents=AGENTS.replace("Writer,", "Writer, allow_delegation: true,"),
    )
    model_server.handler = handler
    assert run(folder).response.startswith('Bees dance. There is no coworker "Nobody"')
    assert "You are Researcher of bees" in text_of(model_server.requests[1])


def test_output_files_stay_in_the_output_folder(model_server, project, tmp_path):
    crew = create_crew(
        config_dir=project(task("a", agent="writer", output_file="r/{name}.md")),
        output_dir=tmp_path / "out",
    )
    assert crew.run(inputs={"name": "报告"}).files == [str(tmp_path / "out/r/报告.md")]
    assert (tmp_path / "out/r/报告.md").read_text() == "out-a"
    (tmp_path / "out/r/link").symlink_to(tmp_path)
    for name in ("../../x", "link/x", "a\0b"):
        with pytest.raises(ConfigError, match="not a file inside"):
            crew.run(inputs={"name": name})
    assert len(model_server.requests) == 1


@pytest.mark.parametrize(
    ("tasks", "agents", "how"),
    [
        (["first", "second"], ["researcher", "writer"], "paired by order"),
        (
            ["write_up", "research_bees", "write_more"],
            ["writer", "researcher", "writer"],
            "a guess",
        ),
    ],
)
def test_tasks_that_name_no_agent(project, tasks, agents, how):
    folder = project(*map(task, tasks))
    template = load_crewai_template(folder)
    assert [step.agent for step in template.workflow.steps] == agents
    assert [how in w.message and "workflow.yaml" in w.message for w in template.warnings] == [
        True
    ] * len(tasks)
    write_files(
        folder, workflow=json.dumps({"steps": [{"task": t, "agent": "writer"} for t in tasks]})
    )
    chosen = load_crewai_template(folder)
    assert ({step.agent for step in chosen.workflow.steps}, chosen.warnings) == ({"writer"}, ())


def test_nothing_is_dropped_silently(project, cli):
    agents = "w: {role: R, goal: G, backstory: B, verbose: true, max_itr: 3, tools: [serper]}"
    done = cli("run", "--config", project(task("a", agent="w", human_input=True), agents=agents))
    assert done.out == "out-a\n"
    for warning in (
        "w.verbose: Crewyard does not use",
        'Did you mean "max_iter"',
        '"serper" lives in',
        "a.human_input",
    ):
        assert warning in done.err


def test_yaml_as_real_projects_write_it(model_server, project, cli):
    agents = """
        defaults: &defaults
          llm: {model: openai/chosen, temperature: 0.2}
          max_iter:
        w:
          <<: *defaults
          role: R
          goal: Handle order #123
          backstory: B
          tools: SerperDevTool
    """
    folder = project(
        task("a", agent="w", guardrail="check_it", output_file="output/r.md"), agents=agents
    )
    write_files(folder, tools="- their own")
    done = cli("run", "--config", folder)
    assert ([body["model"] for body in model_server.requests], Path("output/r.md").read_text()) == (
        ["chosen"],
        "out-a",
    )
    for warning in (
        "start of a comment",
        "SerperDevTool",
        "check_it",
        "tools.yaml:1",
    ):
        assert warning in done.err


def test_a_folder_with_a_file_missing_or_with_none(project, cli, tmp_path):
    folder = project(task("a"))
    (folder / "tasks.yaml").rename(folder / "task.yaml")
    assert "config/tasks.yaml:1: is missing" in cli("check", "--config", folder, expect=2).out
    (tmp_path / "a/b").mkdir(parents=True)
    assert "packaged crew is used" in cli("check", "--config", tmp_path / "a/b").out


def test_a_listed_tool_must_be_named_and_is_found_under_src(model_server, cli, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    folder = write_files(
        Path("src/apiary/config"),
        agents=AGENTS,
        tasks=task("a", agent="writer"),
        tools="tools: {count: {python: 'apiary.counting:count'}}",
    )
    Path("src/apiary/counting.py").write_text("def count() -> int:\n    'How many.'")
    assert "tools.count: is not used" in cli("run", "--config", folder).err
    (folder / "tasks.yaml").write_text(task("a", agent="writer", tools=["count"]))
    assert "warning" not in cli("run", "--config", folder).err
    assert [len(body.get("tools", ())) for body in model_server.requests] == [0, 1]


def test_a_knowledge_folder_does_not_make_a_config_folder(cli):
    Path("other/knowledge").mkdir(parents=True)
    [warning] = cli("check", "--config", "other", "--json").json["warnings"]
    assert "packaged crew is used" in warning["message"]
