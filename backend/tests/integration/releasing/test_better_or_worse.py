"""The judge of `whatif`, and what `eval` can expect and compare."""

import json
import shutil

import pytest
import yaml

from core.workbench.judge import Tally
from crewyard import create_crew
from support.crews import MODEL, edit, text_of, three_agents
from support.model_server import Reply
from support.tuning import GOOD, add_rule, role_of, shop, write_cases


@pytest.mark.parametrize(
    ("wins", "losses", "interval", "verdict"),
    [
        (0, 0, (0, 1), "too_few"),
        (5, 0, (0.478, 1), "too_few"),
        (6, 0, (0.541, 1), "better"),
        (2, 18, (0.012, 0.317), "worse"),
        (50, 50, (0.398, 0.602), "no_difference"),
    ],
)
def test_the_interval_is_clopper_and_pearsons(wins, losses, interval, verdict):
    tally = Tally(wins=wins, losses=losses, ties=3)
    assert (tally.interval, tally.verdict) == (interval, verdict)


def test_whatif_picks_runs_and_judges_them_in_both_orders(cli, folder, model_server):
    cli("versions", "publish")
    crew = create_crew(version="live")
    ids = [crew.run(f"Open {n}?", session_id=f"s{n % 2}").run_id for n in range(6)]
    model_server.handler = three_agents("chat", answer="Hello")
    greeting = create_crew().run("Hi").run_id
    model_server.handler = shop()
    crew.feedback(ids[0], score=0, comment="When, though?")
    add_rule(folder)

    def report(*options):
        return cli("whatif", "--yes", "--json", *options).json

    for options, wanted in (
        (["--run", ids[1], "--run", ids[4]], [ids[1], ids[4]]),
        (["--session", "s1"], ids[1::2]),
        (["--intent", "chat"], [greeting]),
        (["--version", 1], ids),
        (["--rating", "bad"], ids[:1]),
    ):
        assert {run["run_id"] for run in report(*options)["runs"]} == set(wanted)
    assert "no such finished run" in cli("whatif", "--rating", "good", expect=2).err
    model_server.requests.clear()
    tally = report("--version", 1, "--judge", MODEL)["tally"]
    assert (tally["wins"], tally["verdict"]) == (6, "better")
    asked = [text_of(body) for body in model_server.requests if role_of(body) == "judge"]
    assert sum(GOOD in text.partition("Answer B:")[2] for text in asked) == len(asked) / 2 == 6
    assert sum("When, though?" in text for text in asked) == 2
    assert "too few to tell" in cli("whatif", "--yes", "--session", "s0", "--judge", MODEL).out
    assert not any(run["changed"] for run in report("--version", 1, "--to", 1)["runs"])

    honest = shop()
    model_server.handler = lambda b: (
        Reply('{"better": "A"}') if role_of(b) == "judge" else honest(b)
    )
    assert report("--version", 1, "--judge", MODEL)["tally"]["ties"] == 6
    model_server.handler = honest
    chinese = crew.run("营业吗？").run_id
    assert (
        "A 是原来的回答"
        in report("--run", chinese, "--judge", MODEL)["runs"][0]["judgement"]["reason"]
    )


def test_badly_rated_runs_become_cases_once(cli, folder, tmp_path):
    crew, path = create_crew(), tmp_path / "cases.yaml"
    for message, score in (("营业吗？{x}", 0), ("Open?", 0.4), ("Fine", 1)):
        crew.feedback(crew.run(message).run_id, score=score, comment='No "hours"\n- at all')
    assert "Added 2 cases" in cli("eval", path, "--save-rated").out
    assert "Added 0 cases" in cli("eval", path, "--save-rated").out
    assert cli("eval", path, "--json", expect=1).json["failed"] == 2
    add_rule(folder)
    assert cli("eval", path, "--json").json["passed"] == 2


def test_eval_compares_two_configurations(cli, folder, tmp_path):
    old, cases = shutil.copytree(folder, tmp_path / "old"), tmp_path / "cases.yaml"
    write_cases(cases, 7, contains="9 to 5")
    cli("versions", "publish")
    add_rule(folder)
    for other in (old, "live"):
        report = cli("eval", cases, "--against", other, "--json").json
        assert (report["passed"], report["against"]["passed"]) == (7, 0)
        assert report["tally"]["verdict"] == "better"
    assert "It is worse" in cli("eval", cases, "--version", 1, "--against", folder, expect=1).out


def test_expectations_on_arguments_data_and_functions(cli, folder, tmp_path, model_server):
    (tmp_path / "own_checks.py").write_text(
        "def short(result): return len(result.response) < 99\n"
        "def long(result): return 'is too short'\n"
        "def forgets(result): pass\n"
    )
    edit(folder / "crewai" / "agents.yaml", "execution:\n", "execution:\n  tools: [calculator]\n")
    crew = three_agents(calls=[("calculator", {"expression": "6*7"})])
    last = Reply(json.dumps({"response": "42", "data": {"sum": 42, "unit": "kg"}}))
    model_server.handler = lambda body: last if role_of(body) == "organization" else crew(body)
    met = [
        {"tool_arguments": {"calculator": {"expression": "6*7"}}},
        {"data": {"sum": 42}},
        {"python": "own_checks:short"},
    ]
    unmet = [
        {"tool_arguments": {"calculator": {"expression": "7*6"}}},
        {"data": {"sum": 41}},
        {"python": "own_checks:long"},
        {"python": "own_checks:forgets"},
    ]
    schema = {
        "type": "object",
        "properties": {"sum": {"type": "integer"}, "unit": {"type": "string"}},
    }
    cases = [
        {"name": str(n), "message": "Sum", "output_schema": schema, "expect": expect}
        for n, expect in enumerate(met + unmet)
    ]
    (path := tmp_path / "cases.yaml").write_text(yaml.safe_dump({"cases": cases}))
    trials = cli("eval", path, "--json", expect=1).json["trials"]
    assert [len(trial["failures"]) for trial in trials] == [0] * 3 + [1] * 4
    assert "is too short" in trials[5]["failures"][0]
    write_cases(path, 1, python="own_checks:absent")
    assert "cases.yaml:" in cli("eval", path, expect=2).err
