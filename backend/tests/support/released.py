"""What a user of one release has stored: a database, a config folder and a recorded eval.

At each release, keep a new one in backend/tests/promises, and never edit an old one:

    cd backend/tests && uv run python -m support.released
"""

import contextlib
import json
import os
import shutil
import sqlite3
import tempfile
from importlib.metadata import version
from pathlib import Path

import crewyard
from core.config.folder import STATIC_ROOT
from support import coding, newsroom
from support.any_model import any_model
from support.cli import ROOT, TESTS, python
from support.crews import MODEL, edit, three_agents, write_files
from support.database import sql
from support.model_server import ModelServer

KEPT = TESTS / "promises"
TENANT, SESSION = "acme", "s1"
REFUND = [("lookup", {"order_id": "A1"}), ("refund", {"order_id": "A1"})]
ON_CREWAI = "executor: crewai\nsteps: [intent, execution, organization]\n"
CASES = """\
docs: handbook
cases:
  - name: leave
    message: How many days of annual leave do full-time employees get?
    expect: {contains: "25", cites: leave.md, grounding: supported}
"""


def crew(config_dir, called, **options):
    def lookup(order_id: str) -> str:
        """Where an order is."""
        called.append("lookup")
        return "shipped"

    @crewyard.tool(approval=True)
    def refund(order_id: str) -> str:
        """Refund an order in full."""
        called.append("refund")
        return f"Refunded {order_id}"

    docs = crewyard.Knowledge("handbook", tenant_id=TENANT, config_dir=config_dir)
    return crewyard.create_crew(
        model=MODEL, tools=[lookup, refund], config_dir=config_dir, knowledge=docs, **options
    )


def durable_app(called):
    """A CrewAI project's own code. It must stay as it is, as its prompts are in the kept data."""

    def build():
        from crewai import Agent, Crew, Task
        from crewai.tools import tool

        @tool("pay")
        def pay(what: str) -> str:
            """Pay for something."""
            called.append("pay")
            return "Paid"

        clerk = Agent(role="Clerk", goal="Settle bills", backstory="Exact.", llm=MODEL, tools=[pay])
        task = Task(description="Settle {bill}", expected_output="A receipt", agent=clerk)
        return Crew(agents=[clerk], tasks=[task])

    return crewyard.durable(build, name="bills", approval=["pay"])


def _use(server):
    """In the working folder. Returns what the user was given."""

    def command(*arguments):
        return python("-m", "crewyard", *arguments, "--json").json

    command("init")
    edit(Path("configs/crewai/agents.yaml"), "backstory: >\n", "backstory: >\n    您是客服。\n")
    command("init-data")
    sql("UPDATE crewyard_providers SET max_concurrency = 7 WHERE name = 'openai'")
    Path("handbook").mkdir()
    for name in ("leave.md", "员工手册.md"):
        shutil.copy(ROOT / "examples/handbook" / name, "handbook")
    crewyard.Knowledge("handbook", tenant_id=TENANT).add("handbook")

    shop, whose = crew("configs", []), {"tenant_id": TENANT, "session_id": SESSION}
    server.handler = three_agents("question", answer="You get 25 days.", citations=[1])
    finished = shop.run("How many days of annual leave do full-time employees get?", **whose)
    Path("cases.yaml").write_text(CASES)
    command("eval", "cases.yaml", "--record", "--model", MODEL)
    server.handler = three_agents(calls=REFUND)
    paused = shop.run("Refund order A1", **whose)

    shop.feedback(finished.run_id, score=0, comment="Too short")
    shop.user_agents.put("butler", tenant_id=TENANT, backstory="You bow often.")
    command("versions", "publish", "--note", "As deployed")
    receipt = {"files": [("收据.txt", "Receipt 7731 收据".encode())], "user_agent": "butler"}
    live = crew("configs", [], version="live")
    with_file = live.run("Refund order A1", tenant_id=TENANT, user_id="ada", **receipt)

    own = write_files(Path("own/crewai"), workflow=ON_CREWAI).parent
    on_crewai = crew(own, []).run("Refund order A1", tenant_id=TENANT)
    server.handler = any_model
    project_run = durable_app([]).run(inputs={"bill": "the rent"}, tenant_id=TENANT)

    Path("policy.json").write_text('{"target_count": 1}')
    command("search-policy", "save", "policy.json")
    server.handler, story = newsroom.editors(), newsroom.Story("Heat pumps in winter")
    sources = {"archive": lambda query: [story.hit("https://news.example/1")]}
    shortlist = crewyard.search("heat pumps", model=MODEL, tenant_id=TENANT, sources=sources)

    server.handler, project = coding.Agents(), coding.repository(Path("project"), {"a.py": "a = 1"})
    turn = crewyard.CodingAssistant(project, model=MODEL, tenant_id=TENANT).run("Add a store")

    results = {"finished": finished, "paused": paused, "search": shortlist, "coding": turn}
    results |= {"with_file": with_file, "on_crewai": on_crewai, "durable": project_run}
    given = {name: result.model_dump(mode="json") for name, result in results.items()}
    return given | {"key": command("keys", "create", "--tenant", TENANT)["key"]}


def _keep(work, given, folder):
    def write(name, text):
        # So that nothing tells where it was made.
        text = text.replace(str(work), "/srv/shop").replace(str(STATIC_ROOT), "/opt/crewyard")
        (folder / name).write_text(text, "utf-8")

    shutil.copytree(work / "configs", folder / "configs", ignore=shutil.ignore_patterns("schemas"))
    write("given.json", json.dumps(given, ensure_ascii=False, indent=2) + "\n")
    for name in ("cases.yaml", "cases.recording.json"):
        write(name, (work / name).read_text("utf-8"))
    with contextlib.closing(sqlite3.connect(work / "home/crewyard.db")) as database:
        write("crewyard.sql", "\n".join(database.iterdump()) + "\n")


if __name__ == "__main__":
    target = KEPT / version("crewyard")
    if target.exists():
        raise SystemExit(f"{target} is kept already. Raise the version first.")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch), ModelServer() as mock:
        for variable in [name for name in os.environ if name.startswith("CREWYARD_")]:
            del os.environ[variable]
        home = str(Path.cwd() / "home")
        os.environ.update(CREWYARD_HOME=home, OPENAI_BASE_URL=mock.url, OPENAI_API_KEY="unused")
        os.environ["LOGNAME"] = "shop"  # it is recorded as a version's author
        _keep(Path.cwd(), _use(mock), target)
