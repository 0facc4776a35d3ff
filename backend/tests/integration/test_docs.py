"""The manual's examples, run as they are written."""

import contextlib
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main
import yaml

from core.agent.crewai import adapter
from core.runtime.cli import app
from crewyard import create_app
from support import coding, newsroom
from support.cli import ROOT, python
from support.crews import agent_of, edit, text_of, three_agents, write_files
from support.forks import forked
from support.model_server import Reply
from support.serving import served

pytestmark = pytest.mark.one_pass

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
ADDRESS = "http://127.0.0.1:8000"
# These never end, or need another provider. Their options are still checked.
NOT_RUN = re.compile(r"crewyard (serve|worker)\b|anthropic/")
TOOL = """
from crewai.tools import BaseTool

class MyCustomTool(BaseTool):
    name: str = "Name of my tool"
    description: str = "Looks things up."

    def _run(self, argument: str) -> str:
        return argument
"""
CREW = """
from crewai import Agent, Crew, Task
from crewai.project import CrewBase, agent, crew, task

@CrewBase
class MyCrew:
    @agent
    def researcher(self):
        return Agent(config=self.agents_config["researcher"], llm="openai/gpt-4o-mini")

    @task
    def research_task(self):
        return Task(config=self.tasks_config["research_task"], agent=self.researcher())

    @task
    def writing_task(self):
        return Task(config=self.tasks_config["writing_task"], agent=self.researcher())

    @crew
    def crew(self):
        return Crew(agents=self.agents, tasks=self.tasks)
"""
MAIN = """
from my_crew.crew import MyCrew

def run():
    print(MyCrew().crew().kickoff({"topic": "bees"}))

if __name__ == "__main__":
    run()
"""


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


def pages_with(*languages, but):
    """`but` names those that have a test of their own."""
    found = [
        pytest.param(page, id=page.name, marks=[pytest.mark.local_model] * embeds(page))
        for page in PAGES
        if page.name not in but and any(kind in languages for kind, _ in blocks(page))
    ]
    return pytest.mark.parametrize("page", found)


def embeds(page):
    return any('embeddings="local"' in text for _, text in blocks(page))


@pytest.fixture
def clone(cli, tmp_path, monkeypatch):
    """With the files that the manual takes its reader to have."""
    shutil.copytree(ROOT / "examples/handbook", tmp_path / "examples/handbook")
    coding.repository(tmp_path / "shop", {"orders.py": "ROWS = 1\n"})
    (tmp_path / "strict.yaml").write_text("target_count: 3")
    (tmp_path / "tickets.csv").write_text("id,text\n1,No toner\n2,No paper\n")
    agent, task = "{role: R, goal: G, backstory: B}", "{description: '{topic}', expected_output: E}"
    write_files(
        tmp_path / "src/my_crew/config",
        agents=f"researcher: {agent}\nwriter: {agent}",
        tasks=f"research_task: {task}\nwriting_task: {task}",
    )
    sources = {"tools/custom_tool.py": TOOL, "crew.py": CREW, "main.py": MAIN}
    coding.write(tmp_path / "src/my_crew", sources)
    monkeypatch.syspath_prepend(tmp_path / "src")
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "crewai"))
    adapter.load()  # so that it is Crewyard that imports CrewAI, with its telemetry off
    yield tmp_path
    for name in [name for name in sys.modules if name.partition(".")[0] == "my_crew"]:
        del sys.modules[name]


def every_agent():
    crew = three_agents("question", answer="It is 16 weeks.")
    refunding = three_agents("action", [("refund", {"order_id": "A1"})], "It is 16 weeks.")
    editors, coders = newsroom.editors("."), coding.Agents()
    coders.drafting = coding.replacing("orders.py", "ROWS = 1", "ROWS = 2")

    def handler(body):
        system = body["messages"][0]["content"]
        if newsroom.task_of(body):
            return editors(body)
        if "Export orders" in text_of(body):
            return coders(body)
        if agent_of(body) == "organization" and '"priority"' in text_of(body):
            ticket = {"summary": "Fire", "priority": "P1"}
            return Reply(json.dumps({"response": "Filed.", "data": ticket}))
        if "人事助手" in system:
            return Reply(json.dumps({"response": "十五天。"}))
        if agent_of(body) == system:
            return Reply("Bees dance.")
        return (refunding if "A1" in text_of(body) else crew)(body)

    return handler


def lay_over_the_config(text):
    """An example's first line names its file."""
    name = text.splitlines()[0].removeprefix("# ")
    path = Path(name if name.startswith("src/") else f"configs/{name}")
    assert path.suffix == ".yaml", text

    def merged(old, new):
        if isinstance(old, dict) and isinstance(new, dict):
            return old | {key: merged(old.get(key), value) for key, value in new.items()}
        return old + new if isinstance(old, list) and isinstance(new, list) else new

    old = yaml.safe_load(path.read_text("utf-8")) if path.exists() else None
    path.write_text(yaml.safe_dump(merged(old, yaml.safe_load(text)), sort_keys=False))
    return path


@pages_with("sh", "python", but=["workbench.md", "tutorial.md"])
def test_the_commands_and_programs(request, model_server, cli, clone, capsys, monkeypatch, page):
    if embeds(page):
        request.getfixturevalue("models_dir")
    model_server.handler, scope = every_agent(), {}
    monkeypatch.setattr("sys.stdin", io.StringIO())
    serves = ADDRESS in page.read_text("utf-8")
    with served(create_app()) if serves else contextlib.nullcontext(ADDRESS) as address:
        for language, text in blocks(page):
            text = text.replace(ADDRESS, address).replace("path/to/clone/", "")
            if language == "python":
                exec(text, scope)
            if language == "yaml" and page.name == "quick-start.zh.md":
                lay_over_the_config(text)
            for line in text.replace("\\\n", "").splitlines() if language == "sh" else ():
                program, *words = shlex.split(line.replace("/tmp/", f"{clone}/"), comments=True)
                if program == "crewyard" and "exec " in line:  # it takes its process over
                    python("-m", "crewyard", *words)
                elif program == "crewyard" and not NOT_RUN.search(line):
                    cli(*words)
                elif program in ("git", "curl"):
                    flags = ["--fail", "--noproxy", "*"] if program == "curl" else []
                    subprocess.run([program, *flags, *words], check=True, capture_output=True)
    for name in scope.keys() & {"result", "newsletter"}:
        assert scope[name].status == "completed"
    if page.name in ("README.md", "quick-start.zh.md"):
        assert [call.status for call in scope["result"].tool_calls] == ["completed"]


@pages_with("yaml", but=["configuration.md", "workbench.md"])
def test_the_yaml_passes_the_check(cli, clone, page):
    cli("init")
    (clone / "configs/files").mkdir()
    for text in (text for language, text in blocks(page) if language == "yaml"):
        path = lay_over_the_config(text)
        cli("check", "--config", path.parent if path.parts[0] == "src" else "configs")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_options_and_scripts_that_are_named_exist(page):
    text = page.read_text("utf-8")
    for line in re.findall(r"(?:^|`|uv run )crewyard ([a-z][^`#\n]*)", text, re.M):
        command, words = typer.main.get_command(app), line.split()
        while words and hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {flag for p in command.params for flag in (*p.opts, *p.secondary_opts)}
        assert set(re.findall(r"(?<= )--[\w-]+", re.sub(r'".*"', "", line))) <= known, line
    for script in re.findall(r"\b(?:benchmarks|scripts|backend)/[\w/]+\.py", text):
        assert (ROOT / script).exists()


def test_the_workbench_walk_through(model_server, cli, clone):
    def answer(body):
        fact = "It is 16 weeks" if "16 weeks" in text_of(body) else "It is 140 euros"
        return f"{fact}, my friend." if "one friendly sentence" in text_of(body) else f"{fact}."

    model_server.handler, printed = three_agents("question", answer=answer), []
    for language, text in blocks("docs/guides/workbench.md"):
        if language == "diff":
            path, old, new = text.splitlines()
            edit(clone / path.removeprefix("--- "), old[1:], new[1:])
        elif language == "yaml" and text.startswith("# "):
            (clone / text.splitlines()[0][2:]).write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            if "RUN_ID" in line:
                line = line.replace("RUN_ID", cli("runs", "list", "--json").json[0]["run_id"])
            printed.append(cli(*shlex.split(line)[1:]).out)
    assert "You answer in one friendly sentence." in printed[4]
    assert "2 of 2 runs changed. Spent: 2 model calls" in printed[6]
    assert "2 passed, 0 failed. Spent: 0 model calls" in printed[-1]


def test_the_tutorial(model_server, cli, clone):
    def answer(body):
        return "Booked, my friend." if "one friendly sentence" in text_of(body) else "Booked."

    def handler(body):
        booking = [("book_leave", {"first_day": "2027-03-01", "days": 3})]
        is_booking = "Book 3 days" in text_of(body)
        return three_agents("action", booking if is_booking else [], answer)(body)

    model_server.handler, printed = handler, {}
    shutil.copytree(clone / "examples/handbook", clone / "handbook")
    for language, text in blocks("docs/tutorial.md"):
        name = text.splitlines()[0].lstrip("#- ")
        if language == "diff":
            edit(clone / name, *(line[1:] for line in text.splitlines()[1:]))
        elif language != "sh":
            (clone / ("configs" if language == "yaml" else "") / name).write_text(text)
        for line in text.splitlines() if language == "sh" else ():
            program, *words = shlex.split(line)
            if program == "python":
                status, run_id = python(*words).out.split()
                assert status == "awaiting_approval"
            elif program == "crewyard" and not NOT_RUN.search(line):
                words = [run_id if word == "RUN_ID" else word for word in words]
                printed[line] = forked("crewyard", *words)
    assert "2 of 2 runs changed. Spent: 2 model calls" in printed["crewyard whatif"].out
    [call] = cli("runs", "wait", run_id, "--json").json["tool_calls"]
    assert call["output"] == "Booked 3 days from 2027-03-01 for ada"
    assert "dear colleague" in text_of(model_server.requests[-1])


def test_the_generated_reference_is_up_to_date(tmp_path):
    python(ROOT / "scripts/reference.py", tmp_path)
    for name in ("python.md", "cli.md", "http.md"):
        kept = (ROOT / "docs/reference" / name).read_text("utf-8")
        assert (tmp_path / name).read_text("utf-8") == kept, "Run: make docs"


def test_the_site_builds_with_no_broken_link(tmp_path):
    python("-m", "mkdocs", "build", "-f", ROOT / "mkdocs.yml", "-d", tmp_path / "site")
    assert "book_leave" in (tmp_path / "site/tutorial/index.html").read_text("utf-8")


def test_the_fourth_agent(model_server, cli, clone):
    cli("init")
    for language, text in blocks("docs/guides/configuration.md"):
        if language == "yaml":
            with (clone / "configs" / text.splitlines()[0][2:]).open("a") as file:
                file.write(text)
    model_server.handler = three_agents("chat", execution=lambda _: Reply("Fertig."))
    assert cli("run", "hi", "--input", "language=German").out.startswith("Fertig.")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
