"""A CrewAI project that sets things in crew.py, as its template does."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crewyard import create_crew, load_crewai_template
from support.crews import MODEL, text_of, write_files
from support.model_server import Reply

AGENTS = "".join(f"{n}: {{role: {n}, goal: G, backstory: B}}\n" for n in ("finder", "writer"))
TASKS = "".join(f"{n}: {{description: {n}, expected_output: E}}\n" for n in ("report", "research"))
CLASS = """\
raise SystemExit("This file is never run")
search = HiveSearchTool(depth=2)

@CrewBase
class Bees:
    @before_kickoff
    def prepare(self, inputs): ...

    @agent
    def researcher(self):
        return Agent(config=self.agents_config["finder"], tools=[search, count], max_iter=3)

    @agent
    def writer(self):
        return Agent(config=self.agents_config["writer"], llm=LLM(model="gpt-4.1"), verbose=True)

    @task
    def research(self):
        return Task(config=self.tasks_config["research"], agent=self.researcher())

    @task
    def report(self):
        return Task(
            config=self.tasks_config["report"],
            agent=self.writer(),
            context=[self.research()],
            output_file="report.md",
            output_pydantic=Report,
            guardrail=is_short,
            description="Another",
        )

    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks, process=Process.hierarchical)
"""


def project(folder, source=CLASS):
    config = write_files(folder / "src/bees/config", agents=AGENTS, tasks=TASKS)
    (config.parent / "crew.py").write_bytes(source.encode() if isinstance(source, str) else source)
    return config


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_plain_values_are_taken_over_and_the_rest_is_named(tmp_path, encoding):
    source = f"{CLASS}# 蜜蜂研究小组的报告\n".replace("\n", "\r\n").encode(encoding)
    template = load_crewai_template(project(tmp_path, source))
    finder, report = template.agents["finder"], template.tasks["report"]
    steps = [(step.task, step.agent) for step in template.workflow.steps]
    assert steps == [("research", "finder"), ("report", "writer")]
    assert (finder.tools, finder.max_iter) == (("HiveSearchTool", "count"), 3)
    assert template.agents["writer"].llm == "gpt-4.1"
    assert (report.context, report.output_file) == (("research",), "report.md")
    assert report.description == "report"
    named = {w.field: w.line for w in template.warnings if w.file.endswith("crew.py")}
    assert named == {
        "prepare": 7,
        "report.output_pydantic": 28,
        "report.guardrail": 29,
        "report.description": 30,
        "crew.process": 35,
    }


def test_passed_tools_go_to_the_agent_that_had_them(model_server, tmp_path, caplog):
    create_crew()
    from crewai.tools import BaseTool, tool

    class HiveSearchTool(BaseTool):
        name: str = "Search the hive"
        description: str = "Searches."

        def _run(self, query: str) -> str:
            return query

    @tool("Bee counter")
    def count() -> int:
        """Counts."""
        return 1

    model_server.handler = lambda body: Reply("Buzz.")
    crew = create_crew(
        config_dir=project(tmp_path),
        tools=[HiveSearchTool(), count],
        model=MODEL,
        output_dir=tmp_path,
    )
    crew.run()
    assert [len(body.get("tools", ())) for body in model_server.requests] == [2, 0]
    assert "You are finder" in text_of(model_server.requests[0])
    assert (tmp_path / "report.md").read_text() == "Buzz."
    assert not any("left out unless" in warning.message for warning in crew.warnings)
    assert "report.output_pydantic: Crewyard does not use this key. Ask for JSON" in caplog.text


def test_the_command_line_points_the_way(model_server, cli, tmp_path, monkeypatch):
    project(tmp_path)
    assert "Give --config src/bees/config" in cli("check").out
    (tmp_path / ".env").write_text("MODEL=gpt-4.1\nexport OPENAI_API_KEY=sk-secret\n")
    monkeypatch.delenv("OPENAI_API_KEY")
    said = cli("run", "--config", "src/bees/config", "--model", MODEL, expect=2).err
    assert "OPENAI_API_KEY is in .env" in said
    assert "sk-secret" not in said
    assert said.count("warning: src/bees/crew.py:28") == 1


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("class")


ODD = st.sampled_from(
    ["None", "[]", "[[]]", "[*more]", "self.crew()", "self.nobody()", "f'{x}'", "'/etc/x'", "-1",
     "(", "LLM()", "LLM(0)", "b'x'", "lambda: 1", "self.agents_config[0]", "(" * 300 + ")" * 300]
)  # fmt: skip
KEYS = ["config", "tools", "agent", "context", "llm", "output_file", "max_iter", "guardrail"]


@given(st.dictionaries(st.sampled_from(KEYS), ODD), st.sampled_from(["agent", "task", "crew"]))
def test_no_class_stops_the_yaml_from_loading(scratch, keywords, kind):
    call = f"{kind.title()}({''.join(f'{key}={value}, ' for key, value in keywords.items())}**rest)"
    name = "finder" if kind == "agent" else "report"
    source = f"""\
        @CrewBase
        class Bees:
            @{kind}
            def {name}(self): return {call}
    """
    template = load_crewai_template(project(scratch, textwrap.dedent(source)))
    assert any(warning.file.endswith("crew.py") for warning in template.warnings)
