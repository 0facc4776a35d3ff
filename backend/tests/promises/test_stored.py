"""What users stored with each release opens, whole, in this one."""

import contextlib
import json
import shutil
import sqlite3
from importlib.metadata import version

import pytest
from fastapi.testclient import TestClient
from sqlalchemy import MetaData, text

from core.coding.state import read_state
from core.db.coding import Project
from core.db.migrate import VERSION_TABLE, upgrade
from crewyard import Knowledge, create_app, create_crew
from support import released
from support.any_model import any_model
from support.crews import text_of, three_agents
from support.database import current, sql
from support.released import KEPT, REFUND, SESSION, TENANT

RELEASES = sorted(path.parent.name for path in KEPT.glob("*/crewyard.sql"))

since_0_2 = pytest.mark.parametrize("given", RELEASES[1:], indirect=True)


def copy_to_postgres(old):
    """The same rows, in the schema that the release gave PostgreSQL."""
    with current().write(slow=True) as connection:
        upgrade(connection, old.execute(f"SELECT * FROM {VERSION_TABLE}").fetchone()[0])
        (schema := MetaData()).reflect(connection)
        for table in (table for table in schema.sorted_tables if table.name != VERSION_TABLE):
            if rows := [dict(row) for row in old.execute(f"SELECT * FROM {table.name}")]:
                connection.execute(table.insert(), rows)
            if (serial := table.autoincrement_column) is not None:
                sequence = f"pg_get_serial_sequence('{table.name}', '{serial.name}')"
                move = f"SELECT setval({sequence}, max({serial.name})) FROM {table.name}"
                connection.execute(text(move))


@pytest.fixture(params=RELEASES)
def given(request, empty_database, home, cli, tmp_path):
    """What the user was given. Their files are in the working folder, and their data is loaded."""
    shutil.copytree(KEPT / request.param, tmp_path, dirs_exist_ok=True)
    home.mkdir(exist_ok=True)
    on_postgres = request.config.option.postgres
    file = ":memory:" if on_postgres else home / "crewyard.db"
    with contextlib.closing(sqlite3.connect(file)) as old:
        old.row_factory = sqlite3.Row
        old.executescript((tmp_path / "crewyard.sql").read_text("utf-8"))
        if on_postgres:
            copy_to_postgres(old)
            cli("init-data")
    return json.loads((tmp_path / "given.json").read_text("utf-8"))


def holds(new, old):
    """Whether all that was there still is. A later release may say more."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(k in new and holds(new[k], old[k]) for k in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_the_first_release_and_this_one_are_kept():
    assert RELEASES[0] == "0.1.0" and version("crewyard") in RELEASES


def test_the_files_pass_and_the_recording_replays(given, cli):
    assert cli("check", "--json").json["errors"] == []
    assert "1 passed, 0 failed" in cli("eval", "cases.yaml", "--replay").out


def test_the_runs_and_what_was_set_by_hand(given, cli):
    cli("init-data")
    for name in given.keys() - {"key"}:
        run_id = given[name]["run_id"]
        assert holds(cli("runs", "wait", run_id, "--json").json, given[name])
        assert run_id in cli("runs", "show", run_id).out
    assert sql("SELECT max_concurrency FROM crewyard_providers WHERE name = 'openai'") == [(7,)]
    assert cli("search-policy", "show", "--json").json["policy"]["target_count"] == 1
    assert len(cli("search-accounts", "--tenant", TENANT, "--json").json) == 1
    [project] = sql("SELECT tenant_id, session_id FROM crewyard_coding_projects")
    with current().read() as connection:
        state = read_state(connection, Project(*project))
    assert state.draft.text == given["coding"]["draft"]["text"]
    with TestClient(create_app(), headers={"Authorization": f"Bearer {given['key']}"}) as client:
        assert client.get(f"/api/runs/{given['finished']['run_id']}").is_success


def test_the_paused_run_goes_on_and_repeats_nothing(given, model_server):
    model_server.handler, called = three_agents(calls=REFUND), []
    done = released.crew(None, called).resume(given["paused"]["run_id"], approve=True)
    assert (done.status, called, len(model_server.requests)) == ("completed", ["refund"], 2)
    assert [call.output for call in done.tool_calls] == ["shipped", "Refunded A1"]


@since_0_2
def test_the_version_the_rating_and_the_file(given, model_server, cli):
    [first] = cli("versions", "list", "--json").json
    assert (first["state"], first["note"]) == ("live", "As deployed")
    rated = cli("runs", "show", given["finished"]["run_id"], "--json").json
    assert rated["feedback"] == {"score": 0, "comment": "Too short"}
    model_server.handler, called = three_agents(calls=REFUND), []
    crew = released.crew(None, called, version="live")
    done = crew.resume(given["with_file"]["run_id"], approve=True)
    assert (done.version, called, len(model_server.requests)) == (1, ["refund"], 2)
    assert "Receipt 7731 收据" in text_of(model_server.requests[0])
    crew.run("Hello", tenant_id=TENANT, user_agent="butler")
    for kept in ("您是客服", "You bow often."):
        assert any(kept in text_of(body) for body in model_server.requests[2:])


@since_0_2
def test_the_runs_that_are_paused_on_crewais_executor(given, model_server):
    model_server.handler, called = three_agents(calls=REFUND), []
    done = released.crew(None, called).resume(given["on_crewai"]["run_id"], approve=True)
    assert (done.status, called, len(model_server.requests)) == ("completed", ["refund"], 2)
    model_server.handler = any_model
    done = released.durable_app(called).resume(given["durable"]["run_id"], approve=True)
    assert (done.status, called[1:], len(model_server.requests)) == ("completed", ["pay"], 3)
    assert done.warnings == []


def test_the_session_and_the_collection_go_on(given, model_server, tmp_path):
    model_server.handler = three_agents("question", answer="It is 16 weeks.", citations=[1])
    crew = released.crew("configs", [])
    result = crew.run("How long is parental leave?", tenant_id=TENANT, session_id=SESSION)
    assert (result.grounding, "leave.md" in result.citations[0].source_ref) == ("supported", True)
    opening = text_of(model_server.requests[0])
    assert given["finished"]["response"] in opening
    assert "您是客服" in opening
    docs = Knowledge("handbook", tenant_id=TENANT)
    (tmp_path / "parking.md").write_text("Parking is free.")
    docs.add("parking.md")
    assert docs.search("parking").snippets[0].text == "Parking is free."
    assert "员工手册" in docs.search("年假有几天").snippets[0].source_ref


def test_a_user_agent_that_was_added_by_sql_outlives_the_migrations(home, model_server):
    home.mkdir(exist_ok=True)
    dump = (KEPT / "0.1.0/crewyard.sql").read_text("utf-8")
    row = "(name, tenant_id, backstory) VALUES ('desk', 'acme', 'You bow.')"
    with contextlib.closing(sqlite3.connect(home / "old.db")) as old:
        old.executescript(f"{dump}\nINSERT INTO crewyard_user_agents {row};")
    model_server.handler = three_agents("chat")
    crew = create_crew(user_agent="desk", database_url=f"sqlite:///{home}/old.db")
    crew.run("Hello", tenant_id="acme", user_id="ada")
    assert "You bow." in text_of(model_server.requests[-1])
