"""run, chat, runs and usage."""

import io
import re

import pytest

from support.cli import ROOT
from support.crews import MODEL, config_folder, edit, three_agents, tool_results
from support.database import is_stored
from support.model_server import Raw

SUM = [("calculator", {"expression": "6*7"})]


@pytest.fixture
def guarded_calculator(model_server, tmp_path):
    folder = config_folder(
        tmp_path, tools="tools: {calculator: {builtin: calculator, approval: true}}"
    )
    edit(folder / "crewai/agents.yaml", "execution:\n", "execution:\n  tools: [calculator]\n")
    model_server.handler = three_agents(calls=SUM)


def test_run_prints_the_answer_and_sources_and_progress_apart(model_server, cli):
    model_server.handler = three_agents("question", answer="[bold]16 weeks\x1b[2J", citations=[1])
    done = cli("run", "How long is parental leave? 2 J", "--docs", ROOT / "examples/handbook")
    assert re.match(r"\[bold\]16 weeks\[2J\n\nSources:\n  \S*leave\.md:\d+", done.out)
    assert re.match(r"Model: openai/\S+\n\[intent]\n\[execution]\n\[organization]\n", done.err)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "needs a message"),
        (("hi", "--model", "opnai/x"), 'Did you mean "openai"'),
        (("hi", "--model", "deepseek"), "DEEPSEEK_API_KEY"),
        (("hi", "--input", "oops"), "NAME=VALUE"),
        (("hi", "--config", "nowhere"), "no config folder"),
        (("hi", "--app", "nowhere:crew"), "cannot import"),
        (("hi", "--app", "os:sep"), "neither a crew"),
    ],
)
def test_bad_usage_exits_with_2(model_server, cli, arguments, words):
    assert words in cli("run", *arguments, expect=2).err


def test_a_failed_run_exits_with_1_and_can_be_seen_and_resumed(model_server, cli):
    model_server.handler = lambda _: Raw(401, {"error": {"message": "bad key"}})
    error = cli("run", "hi", "--json", expect=1).json["error"]
    assert (error["code"], "OPENAI_API_KEY" in error["message"]) == ("model_auth", True)
    assert re.search(
        r"intent  failed.*\n.*model openai/\S+  failed", cli("runs", "show", error["run_id"]).out
    )
    model_server.handler = three_agents()
    assert cli("runs", "resume", error["run_id"]).out.startswith("Done.")


def test_approve_then_show_and_usage(cli, guarded_calculator):
    paused = cli("run", "Sum it", "--tenant", "acme", "--model", MODEL)
    assert 'calculator {"expression": "6*7"}' in paused.out
    command = re.search(r"crewyard (runs resume .* --approve)", paused.err)[1].split()
    assert (
        cli("runs", "list", "--status", "awaiting_approval", "--json").json[0]["run_id"]
        == command[2]
    )
    cli(*command, "--tenant", "globex", expect=2)
    assert cli(*command, "--json").json["tool_calls"][0]["output"] == "42"
    tree = cli("runs", "show", command[2]).out
    assert re.search(
        r"execution  completed  [\d.]+ s  2 model calls, 200 \+ 20 tokens, \$0.000042", tree
    )
    assert re.search(
        r'── tool calculator  approved by \S+  [\d.]+ s  \{"expression": "6\*7"\}', tree
    )
    assert re.search(rf"acme +{MODEL} +4 +400 \+ 40 +0 +\$0.000084", cli("usage").out)
    assert cli("runs", "list", "--tenant", "globex").out == "No runs.\n"


def test_chat_remembers_and_asks_for_approval(model_server, cli, guarded_calculator, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("first\ny\n\nsecond\ntoo dear\n"))
    assert cli("chat").out.count("Done.") == 2
    assert tool_results(model_server.requests[2]) == ["42"]
    assert "too dear" in tool_results(model_server.requests[6])[0]
    asked, answered = (m["content"] for m in model_server.requests[4]["messages"][1:3])
    assert asked.startswith("first") and answered.startswith("Done.")


def test_purge_removes_users_text_from_the_disk_but_keeps_paused_runs(cli, guarded_calculator):
    waiting = cli("run", "still waiting", "--json").json["run_id"]
    cli("runs", "resume", cli("run", "my private words", "--json").json["run_id"], "--approve")
    cli("runs", "purge", expect=2)
    assert cli("runs", "purge", "--older-than", 1, "--json").json == {"purged": 0}
    assert cli("runs", "purge", "--all", "--json").json == {"purged": 1}
    assert not is_stored("private words")
    assert cli("runs", "resume", waiting, "--approve", "--json").json["status"] == "completed"


def test_an_app_brings_its_own_tools(model_server, cli, tmp_path):
    (tmp_path / "shop_app.py").write_text(
        "from crewyard import create_crew\ndef stock(): return 7\ncrew = create_crew(tools=[stock])"
    )
    model_server.handler = three_agents(calls=[("stock", {})])
    assert (
        cli("run", "go", "--app", "shop_app:crew", "--json").json["tool_calls"][0]["output"] == "7"
    )
