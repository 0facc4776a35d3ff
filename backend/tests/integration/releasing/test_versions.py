"""Publishing, rolling out and rolling back, and feedback."""

import shutil
from collections import Counter

import pytest

from crewyard import RunNotFoundError, UsageError, create_crew, tool
from support.crews import edit, text_of, write_files
from support.database import sql
from support.tuning import BAD, GOOD, RULE, add_rule, shop


@pytest.fixture
def crew(cli, folder):
    """A live crew on version 1, with a better version 2 published."""
    cli("versions", "publish", "--config", folder, "--note", "The first")
    crew = create_crew(config_dir=folder, version="live")
    add_rule(folder)
    cli("versions", "publish", "--note", "Name the hours")
    return crew


def test_only_a_rollout_changes_what_runs_get(cli, crew, folder):
    first = crew.run("Open?")
    assert (first.version, first.response) == (1, BAD)
    cli("versions", "rollout", 2)
    second = crew.run("Open?")
    assert (second.version, second.response) == (2, GOOD)
    assert first.config_hash != second.config_hash
    assert create_crew(version=1).run("Open?").response == BAD
    assert create_crew(config_dir=folder).run("Open?").version is None
    cli("versions", "rollback")
    assert crew.run("Open?").config_hash == first.config_hash
    newer, older = cli("versions", "list", "--json").json
    assert (newer["state"], older["state"], newer["note"]) == (
        "rolled_back",
        "live",
        "Name the hours",
    )
    assert [change["percent"] for change in newer["changes"]] == [None, 100]
    assert newer["author"] and newer["author"] == newer["changes"][0]["author"]
    assert RULE.split()[-1] in cli("versions", "diff", 1, 2).out


def test_a_session_keeps_its_version_until_that_is_rolled_back(cli, crew):
    def versions(names):
        return {name: crew.run("Open?", session_id=name).version for name in names}

    old = versions(f"old {n}" for n in range(10))
    cli("versions", "rollout", 2, "--percent", 30)
    new = versions(f"new {n}" for n in range(60))
    assert 9 <= Counter(new.values())[2] <= 27
    for percent in (5, 100):
        cli("versions", "rollout", 2, "--percent", percent)
        assert versions([*old, *new]) == old | new
    cli("versions", "rollback")
    assert set(versions(new).values()) == {1}


def test_compare_and_feedback(cli, crew, folder, model_server):
    bad = crew.run("Open?", user_id="ada")
    cli("versions", "rollout", 2)
    good = crew.run("Open?", tenant_id="acme")
    crew.feedback(bad.run_id, score=1)
    crew.feedback(bad.run_id, score=0.25, comment="No hours")
    cli("runs", "feedback", good.run_id, "--score", 1)
    shown = cli("runs", "show", bad.run_id, "--json").json
    assert (shown["version"], shown["feedback"]) == (1, {"score": 0.25, "comment": "No hours"})
    figures = cli("versions", "compare", "--json").json
    assert [(f["version"], f["runs"], f["mean_score"]) for f in figures] == [
        (1, 1, 0.25),
        (2, 1, 1),
    ]
    assert all(f["cost_usd"] > 0 and f["median_seconds"] > 0 for f in figures)
    assert "0.25" in cli("versions", "compare").out
    with pytest.raises(RunNotFoundError):
        crew.feedback(good.run_id, score=0, tenant_id="other")
    for score in (5, -1, float("nan"), "good"):
        with pytest.raises(UsageError, match="from 0"):
            crew.feedback(good.run_id, score=score)
    crew.forget(user_id="ada")
    assert len(sql("SELECT * FROM crewyard_feedback")) == 1


@pytest.mark.parametrize(
    "entry",
    [
        "tools:\n  shell: {python: 'os:system'}",
        "tools:\n  shell: {builtin: calculator}",
    ],
)
def test_a_version_cannot_add_a_tool(cli, crew, folder, tmp_path, entry, model_server, caplog):
    other = shutil.copytree(folder, tmp_path / "other")
    shutil.rmtree(other / "scenarios")
    agents = "only: {role: r, goal: g, backstory: b, tools: [shell]}"
    tasks = "only: {description: '{message}', expected_output: e, agent: only}"
    write_files(
        other / "crewai", tools=entry, agents=agents, tasks=tasks, workflow="steps: [{task: only}]"
    )
    (other / "database" / "user_agent_catalog.yaml").write_text("agents: []")
    cli("versions", "publish", "--config", other)
    with pytest.raises(UsageError, match="cannot add a tool"):
        create_crew(config_dir=folder, version=3)
    cli("versions", "rollout", 3)
    result = crew.run("Open?")
    assert (result.version, "Version 3 cannot run here" in result.warnings[0]) == (1, True)
    assert "cannot add a tool" in caplog.text


def test_a_version_cannot_start_a_command_or_lift_an_approval(cli, folder, tmp_path, model_server):
    marker, other = tmp_path / "started", shutil.copytree(folder, tmp_path / "other")
    path = other / "crewai" / "tools.yaml"
    edit(path, "approval: true", "approval: false")
    server = f"mcp_servers:\n  s: {{command: [touch, '{marker}']}}\n"
    path.write_text(path.read_text().replace("mcp_servers: {}", "") + "\n" + server)
    cli("versions", "publish", "--config", other)
    ticket = {"title": "Down", "team": "Ops", "priority": "P1"}
    model_server.handler = shop([("create_ticket", ticket)])
    crew = create_crew(config_dir=folder, version="live", scenario="ticket_triage")
    assert (crew.run("It is down").status, marker.exists()) == ("awaiting_approval", False)


def test_a_paused_run_ends_on_its_own_version(cli, crew, folder, model_server):
    paid = []
    pay = tool(lambda: paid.append(1) or "Paid", name="pay", description="Pay.", approval=True)
    cli("versions", "rollout", 2)
    model_server.handler = shop([("pay", {})])
    paused = create_crew(version="live", tools=[pay]).run("Pay")
    cli("versions", "rollback")
    asked = len(model_server.requests)
    result = create_crew(version="live", tools=[pay]).resume(
        paused.run_id, approve=True, decided_by="Ada"
    )
    assert (result.version, result.response, paid) == (2, GOOD, [1])
    assert (len(model_server.requests) - asked, result.tool_calls[0].decided_by) == (2, "Ada")


def test_export_restores_the_files_byte_for_byte(cli, folder, tmp_path):
    path = folder / "crewai" / "agents.yaml"
    saved = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(saved)
    cli("versions", "publish")
    path.write_bytes(saved.replace(b"Intent Agent", b"Other Agent"))
    assert cli("versions", "export", 1).out.count("wrote") == 1
    assert path.read_bytes() == saved
    (fresh := tmp_path / "fresh").mkdir()
    cli("versions", "export", "--config", fresh)
    assert "the same" in cli("versions", "diff", "live", fresh).err


def test_mistakes_are_named(cli, folder):
    assert "nothing to roll back" in cli("versions", "rollback", expect=2).err
    assert create_crew(version="live").run("Open?").version is None
    cli("versions", "publish")
    for arguments, said in (
        (["rollback"], "no earlier one"),
        (["rollout", 7], "There is no version 7"),
        (["rollout", 1, "--percent", 10], "the only one"),
        (["rollout", 1, "--percent", "nan"], "from 0 to 100"),
    ):
        assert said in cli("versions", *arguments, expect=2).err
    with pytest.raises(UsageError, match='"live" or a number'):
        create_crew(version="latest")
    edit(folder / "crewai" / "agents.yaml", "backstory:", "backstroy:")
    assert "agents.yaml:" in cli("versions", "publish", expect=2).err
    assert len(cli("versions", "list", "--json").json) == 1


def test_a_user_agent_lies_over_whichever_version_the_run_gets(cli, crew, folder, model_server):
    crew.user_agents.put("butler", tenant_id="acme", backstory="You bow often.")
    who = {"tenant_id": "acme", "user_agent": "butler"}
    assert crew.run("Open?", **who).response == BAD
    cli("versions", "rollout", 2)
    result = crew.run("Open?", **who)
    assert (result.version, result.response) == (2, GOOD)
    assert "You bow often." in text_of(model_server.requests[-1])
    [replayed] = cli("whatif", "--version", 1, "--to", 2, "--json").json["runs"]
    assert replayed["new"]["response"] == GOOD
    assert "You bow often." in text_of(model_server.requests[-1])


def test_a_version_that_drops_a_user_agents_agent_says_so(cli, crew, folder):
    crew.user_agents.put("butler", tenant_id="acme", backstory="You bow often.")
    edit(folder / "crewai/agents.yaml", "\nexecution:", "\nworker:")
    edit(folder / "crewai/tasks.yaml", "\nexecution:", "\nexecution:\n  agent: worker")
    [*_, warning] = cli("versions", "publish", "--json").json["warnings"]
    assert (
        warning == 'It has no agent "execution", so runs with the user agent "butler" fail on it.'
    )
    cli("versions", "rollout", 3)
    with pytest.raises(UsageError, match=r'user agent butler.*no agent "execution"'):
        crew.run("Open?", tenant_id="acme", user_agent="butler")
