"""`crewyard exec`, in real processes: a project as `crewai create` lays it out."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest

from support.any_model import any_model
from support.cli import Outcome
from support.crews import edit, text_of
from support.model_server import Reply
from support.waiting import wait_until

pytestmark = pytest.mark.one_pass

FILES = {
    "src/core/__init__.py": "SHOP = 'the corner shop'",
    "src/shop/__init__.py": "",
    "src/shop/config/agents.yaml": "buyer: {role: Buyer, goal: 'Buy {item}', backstory: Thrifty.}",
    "src/shop/config/tasks.yaml": """
        choose: {description: 'On {today}, choose {item}', expected_output: A name, agent: buyer}
        order:
          description: Order it
          expected_output: A receipt
          agent: buyer
          output_file: receipt.md
    """,
    "src/shop/crew.py": '''
        from crewai import Agent, Crew, Task
        from crewai.project import CrewBase, agent, crew, task
        from crewai.tools import tool

        @tool("Place Order")
        def place_order(what: str) -> str:
            """Place an order."""
            with open("orders.txt", "a") as orders:
                orders.write("ordered\\n")
            return "Ordered"

        @CrewBase
        class Shop:
            @agent
            def buyer(self):
                return Agent(config=self.agents_config["buyer"], verbose=True)

            @task
            def choose(self):
                return Task(config=self.tasks_config["choose"])

            @task
            def order(self):
                return Task(config=self.tasks_config["order"], tools=[place_order])

            @crew
            def crew(self):
                return Crew(agents=self.agents, tasks=self.tasks, verbose=True)
    ''',
    "src/shop/main.py": """
        import os, signal, sys, threading
        from datetime import datetime
        from core import SHOP
        from shop.crew import Shop

        def run():
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            item = " ".join(sys.argv[1:]) or input("What? ")
            inputs = {"item": f"{item} at {SHOP}", "today": str(datetime.now())}
            os.system("echo from a subprocess")
            threading.Thread(target=lambda: print(Shop().crew().kickoff(inputs).raw)).start()

        if __name__ == "__main__":
            sys.exit(run())
    """,
}


@pytest.fixture
def project(model_server, tmp_path, monkeypatch):
    """Its key and its provider's address are only in its `.env`."""
    folder, model_server.handler = tmp_path / "my project", any_model
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text))
    names = ("OPENAI_API_KEY", "OPENAI_BASE_URL")
    lines = ["MODEL=openai/gpt-4o-mini", *(f"{name}={os.environ[name]}" for name in names)]
    (folder / ".env").write_text("\r\n".join(lines), encoding="utf-8-sig")
    for name in names:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return folder


@contextlib.contextmanager
def start(folder, *arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-P", "-m", "crewyard", *arguments]
    with subprocess.Popen(command, cwd=folder, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def crewyard(folder, *arguments, typed="", expect=0):
    with start(folder, *arguments) as process:
        out, err = process.communicate(typed)
    assert (process.returncode, "Traceback" in err) == (expect, False), out + err
    return Outcome(process.returncode, out, err)


def orders(folder):
    return (
        (folder / "orders.txt").read_text().count("ordered")
        if (folder / "orders.txt").exists()
        else 0
    )


def test_a_question_an_approval_and_a_resume_from_elsewhere(project, model_server, tmp_path):
    first = crewyard(project, "exec", "--approval", "place_order", "--json", "shop.main:run")
    assert first.json["status"] == "awaiting_input"
    resume = ("runs", "resume", first.json["run_id"])
    second = crewyard(tmp_path, *resume, "--answer", "tea", "--json")
    assert (second.json["status"], orders(project)) == ("awaiting_approval", 0)
    assert "from a subprocess" in second.err and "--approve" in second.err
    assert "choose tea at the corner shop" in text_of(model_server.requests[0])

    for note in (tmp_path / "home" / "exec").iterdir():
        note.unlink()
    assert "--exec" in crewyard(project, *resume, "--approve", expect=2).err
    last = crewyard(project, *resume, "--approve", "--exec", "shop.main:run")
    assert (project / "receipt.md").read_text() in last.out
    assert (orders(project), len(model_server.requests)) == (1, 3)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT], ids=["kill", "ctrl-c"])
def test_stopped_in_the_middle(project, model_server, cli, how):
    model_server.handler = lambda body: any_model(body, delay=600 * ("Ordered" in text_of(body)))
    with start(project, "exec", "src/shop/main.py", "green", "--tea") as process:
        wait_until(lambda: len(model_server.requests) == 3)
        process.send_signal(how)
        err = process.communicate()[1]
    [run] = cli("runs", "list", "--json").json
    assert how == signal.SIGKILL or f"crewyard runs resume {run['run_id']}" in err
    model_server.handler = any_model
    result = crewyard(project, "runs", "resume", run["run_id"], "--json").json
    assert (result["status"], result["warnings"], orders(project)) == ("completed", [], 1)
    assert (list(result["outputs"]), len(model_server.requests)) == (["choose", "order"], 4)
    assert "choose green --tea at" in text_of(model_server.requests[0])


def test_faults_are_named(project, cli):
    (project / "slow.py").write_text(
        "import threading, time\nthreading.Thread(target=time.sleep, args=[600]).start()"
    )
    (project / "bad.py").write_text("print('begun')\n{}['price']")
    assert "deadline" in crewyard(project, "exec", "--timeout", "1", "slow.py", expect=1).err
    error = crewyard(project, "exec", "--json", "bad.py", expect=1).json["error"]
    assert (error["code"], "KeyError at bad.py:2" in error["message"]) == ("project", True)
    assert "no script" in crewyard(project, "exec", "nowhere.py", expect=2).err
    assert "neither a script nor" in crewyard(project, "exec", "nowhere:run", expect=2).err


def test_an_edit_is_tried_against_real_runs_with_no_tool_run(project, model_server):
    run_id = crewyard(project, "exec", "--json", "shop.main:run", typed="tea\n").json["run_id"]
    (project / "receipt.md").unlink()
    crewyard(project, "eval", "cases.yaml", "--save-run", run_id)
    edit(project / "cases.yaml", "args: ''", "args: tea")
    edit(project / "cases.yaml", "awaiting_input", "completed")
    evaluate = ("eval", "cases.yaml", "--exec", "shop.main:run", "--json")
    assert crewyard(project, *evaluate, "--record").json["passed"] == 1
    made = orders(project), len(model_server.requests)
    assert crewyard(project, *evaluate, "--replay").json["passed"] == 1
    assert (orders(project), len(model_server.requests)) == made == (2, 6)

    edit(project / "src/shop/config/agents.yaml", "Thrifty.", "Lavish.")
    assert "stale at the choose step" in json.dumps(
        crewyard(project, *evaluate, "--replay", expect=1).json
    )
    model_server.handler = lambda body: (
        any_model(body) if "Order it" in text_of(body) else Reply("Gold")
    )
    report = crewyard(project, "whatif", "--json").json
    [compared] = report["runs"]
    assert "Lavish." in report["plan"]["edits"][0]["new"]
    assert (compared["new"]["outputs"]["choose"], compared["changed"]) == ("Gold", True)
    assert (len(compared["blocked"]), orders(project)) == (1, 2)
    assert not (project / "receipt.md").exists()
