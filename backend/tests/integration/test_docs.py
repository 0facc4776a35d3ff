"""The manual's examples, run as they are written."""

import re
import shlex
import shutil

import pytest

from support.cli import ROOT
from support.crews import edit, text_of, three_agents
from support.model_server import Reply

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


@pytest.fixture
def clone(cli, tmp_path):
    shutil.copytree(ROOT / "examples/handbook", tmp_path / "examples/handbook")
    return tmp_path


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", "It is 16 weeks. 8.4e-05"),
        ("docs/cited-answers.md", "leave.md"),
        ("docs/runs.md", ""),
        ("docs/tools.md", ""),
        ("docs/hosting.md", ""),
        ("docs/workers.md", ""),
    ],
)
def test_python_examples(model_server, clone, capsys, page, printed):
    model_server.handler = three_agents(
        "question", [("refund", {"order_id": "A1"})], "It is 16 weeks."
    )
    scope = {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, scope)
    assert scope["result"].status == "completed" if "result" in scope else scope["crew"].models
    assert printed in capsys.readouterr().out


def test_the_workbench_walk_through(model_server, cli, clone):
    def answer(body):
        fact = "It is 16 weeks" if "16 weeks" in text_of(body) else "It is 140 euros"
        return f"{fact}, my friend." if "one friendly sentence" in text_of(body) else f"{fact}."

    model_server.handler, printed = three_agents("question", answer=answer), []
    for language, text in blocks("docs/workbench.md"):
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


def test_the_fourth_agent(model_server, cli, clone):
    cli("init")
    for language, text in blocks("docs/configuration.md"):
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
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
