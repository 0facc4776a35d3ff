"""`crewyard tune`, on the real GEPA."""

import json
import re
import subprocess
from collections import Counter

import pytest

from support.crews import edit, text_of
from support.model_server import Raw, Reply
from support.tuning import RULE, role_of, shop, write_cases

APP = '''
from pathlib import Path
from crewyard import create_crew, tool

def send_mail(to: str) -> str:
    """Send a mail."""
    Path("sent").touch()
    return "Sent"

crew = create_crew(config_dir="configs", tools=[tool(send_mail, idempotent=True)])
'''


@pytest.fixture
def cases(folder, tmp_path):
    return write_cases(tmp_path / "cases.yaml", 12, contains="9 to 5")


@pytest.fixture
def tune(cli, cases):
    return lambda *more, **how: cli("tune", cases, "--yes", "--only", "organization", *more, **how)


def test_it_gives_a_diff_and_edits_only_when_asked(
    cli, tune, cases, folder, model_server, tmp_path
):
    path = folder / "crewai" / "agents.yaml"
    edit(path, "organization:\n", "organization:  # the last word\n")
    before, done = path.read_text(), tune()
    assert path.read_text() == before and "0 of 4 passed before, and 4 after" in done.err
    subprocess.run(["git", "apply"], input=done.out.encode(), cwd=tmp_path, check=True)
    applied = path.read_text()
    assert RULE in " ".join(applied.split())
    assert re.findall("#.*", applied) == re.findall("#.*", before)
    path.write_text(before)
    asked = Counter(map(role_of, model_server.requests))
    assert (asked["intent"], asked["execution"], asked["organization"]) == (12, 12, 24)
    assert "The journal saved 24 calls" in done.err
    seen = "".join(text_of(body) for body in model_server.requests if role_of(body) == "proposer")
    assert len(set(re.findall(r"shop (\d+) open", seen))) == 8
    model_server.requests.clear()
    tune("--apply")
    assert (path.read_text(), model_server.requests) == (applied, [])
    assert cli("versions", "list", "--json").json == cli("runs", "list", "--json").json == []


def test_it_says_what_it_may_spend_and_keeps_to_that(cli, tune, cases, model_server):
    plan = cli("tune", cases, "--plan", "--json").json
    assert plan["max_model_calls"] > 0 and plan["estimated_cost_usd"] > 0
    assert model_server.requests == []
    assert "budget ran out" in tune("--max-calls", 20, expect=1).err
    assert len(model_server.requests) == 20
    assert tune("--max-calls", 200, "--json").json["is_better"]
    assert len(model_server.requests) == 49


def test_it_goes_on_after_an_outage_with_no_call_repeated(tune, model_server, cases):
    working = shop()
    model_server.handler = lambda b: Raw(401, {}) if role_of(b) == "proposer" else working(b)
    tune(expect=1)
    with cases.with_suffix(".tune.jsonl").open("a") as journal:
        journal.write('\n{"tuning": "cut sho')
    model_server.handler = working
    assert tune("--json").json["is_better"]
    calls = [json.dumps(body) for body in model_server.requests if role_of(body) != "proposer"]
    assert len(calls) == len(set(calls)) == 48


@pytest.mark.parametrize("rule", ["Be nice.", f"{RULE} Use {{hours}}."])
def test_it_says_when_it_found_nothing_better(tune, model_server, folder, rule):
    model_server.handler = shop(rule=rule)
    done = tune("--rounds", 2, "--apply")
    assert (done.out, "It found nothing better" in done.err) == ("", True)
    assert rule not in (folder / "crewai" / "agents.yaml").read_text()


def test_a_gain_that_the_held_out_cases_do_not_show_is_not_one(tune, model_server):
    honest, shown = shop(), set()

    def handler(body):
        shops = set(re.findall(r"shop (\d+) open", text_of(body)))
        shown.update(shops if role_of(body) == "proposer" else ())
        is_unseen = role_of(body) == "organization" and not shops <= shown
        return Reply('{"response": "No."}') if is_unseen else honest(body)

    model_server.handler = handler
    report = tune("--json").json
    assert (report["passed_after"], report["is_better"], report["diff"]) == (0, False, "")


def test_no_tool_with_side_effects_runs(tune, model_server, tmp_path):
    (tmp_path / "mailer.py").write_text(APP)
    model_server.handler = shop([("send_mail", {"to": "ada"})])
    done = tune("--app", "mailer:crew")
    assert done.out and "send_mail did not run" in done.err
    assert not (tmp_path / "sent").exists()


def test_mistakes_are_named(cli, cases):
    assert "organization" in cli("tune", cases, "--only", "organisation", expect=2).err
    write_cases(cases, 2, contains="x")
    assert "at least 3 cases" in cli("tune", cases, expect=2).err
