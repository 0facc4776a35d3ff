import contextlib
import json
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from core.config.catalog import UserAgent, read_catalog_files
from core.config.initial import init_data as seeding
from core.config.initial.init_data import (
    _default_catalog_path,
    init_data,
    merge,
    open_database,
)
from core.config.settings import load_settings
from core.db.catalog import read_catalog, read_rows, to_entry, user_agent_names
from core.db.queue_schema import schema_of
from core.db.tables import user_agents
from core.errors import ConfigError, UsageError
from support.database import current, dump, sql

SUPPORT = {"name": "support", "role": "审核员", "goal": "Help", "tools": []}


class Site:
    """A config folder, and the database that is seeded from it."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "database").mkdir(parents=True)

    def write(self, *agents):
        text = yaml.safe_dump({"agents": list(agents)})
        (self.folder / "database/user_agent_catalog.yaml").write_text(text)

    def seed(self, *agents, plan=False):
        self.write(*agents)
        return init_data(config_dir=self.folder, plan=plan)

    def agents(self, name="support"):
        with open_database(load_settings()).read() as connection:
            rows = read_rows(connection, user_agents, user_agents.c.name == name)
        return [to_entry(user_agents, UserAgent, row) for row in rows]


@pytest.fixture
def site(tmp_path, empty_database):
    return Site(tmp_path / "configs")


def test_the_default_catalog_is_under_static_database():
    assert _default_catalog_path().as_posix().endswith("config/static/database/llm_catalog.yaml")
    assert _default_catalog_path().is_file()


def test_first_use_gives_the_packaged_catalog_in_its_order():
    database = open_database(load_settings())
    assert read_catalog(database) == read_catalog_files(None).checked()[0]
    assert user_agent_names(database) == []


def test_user_agents_come_back_for_every_tenant(site):
    site.seed(SUPPORT | {"tenant_id": "acme", "tools": None}, SUPPORT, {"name": "other"})
    assert [(a.tenant_id, a.role, a.tools) for a in site.agents()] == [
        (None, "审核员", ()),
        ("acme", "审核员", None),
    ]
    assert user_agent_names(open_database(load_settings())) == ["other", "support"]


def test_seeding_and_opening_again_write_nothing(site):
    site.seed(SUPPORT)
    # A row's xmin is the transaction that wrote it.
    writers = " UNION ".join(f"SELECT xmin::text FROM {table}" for table in dump())
    last_write = "PRAGMA data_version" if current().is_sqlite else f"{writers} ORDER BY 1"
    with current().read() as watcher:
        version = watcher.exec_driver_sql(last_write).all()
        report = site.seed(SUPPORT)
        open_database(load_settings(config_dir=site.folder))
        assert watcher.exec_driver_sql(last_write).all() == version
    assert (report.migrations, report.changes, report.conflicts, report.warnings) == ([],) * 4


def test_opening_again_imports_no_alembic(site):
    site.seed()
    code = (
        "import sys; from core.config.initial.init_data import *;"
        "open_database(load_settings()); sys.exit('alembic' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_edits_to_different_fields_both_land(site):
    site.seed(SUPPORT)
    sql("UPDATE crewyard_user_agents SET role = 'Mine'")
    report = site.seed(SUPPORT | {"goal": "New"})
    assert [(c.action, c.row, c.fields) for c in report.changes] == [
        ("update", "support", ("goal",))
    ]
    assert report.conflicts == []
    assert [(a.role, a.goal) for a in site.agents()] == [("Mine", "New")]


def test_a_conflict_keeps_the_row_and_is_reported_until_settled(site):
    site.seed(SUPPORT)
    sql("UPDATE crewyard_user_agents SET role = 'Mine'")
    for _ in range(2):
        [conflict] = site.seed(SUPPORT | {"role": "Theirs"}).conflicts
        assert (conflict.row, conflict.field) == ("support", "role")
        assert "'Theirs'" in conflict.message and "'Mine'" in conflict.message
    assert site.agents()[0].role == "Mine"
    assert site.seed(SUPPORT | {"role": "Mine"}).conflicts == []
    site.seed(SUPPORT | {"role": "Later"})
    assert site.agents()[0].role == "Later"


def test_added_and_deleted_rows_stay_so(site):
    site.seed(SUPPORT)
    sql("DELETE FROM crewyard_user_agents")
    sql("INSERT INTO crewyard_user_agents (name, role) VALUES ('own', 'Mine')")
    assert site.seed(SUPPORT).conflicts == []
    assert "deleted" in site.seed(SUPPORT | {"goal": "New"}).conflicts[0].message
    assert site.agents() == []
    assert site.agents("own")[0].role == "Mine"


def test_an_entry_removed_from_yaml_goes_only_if_unedited(site):
    site.seed(SUPPORT, {"name": "plain", "tools": ["ask_user", "score_risk"]})
    sql("UPDATE crewyard_user_agents SET role = 'Mine' WHERE name = 'support'")
    sql(
        "UPDATE crewyard_user_agents SET tools = :tools WHERE name = 'plain'",
        tools='["ask_user","score_risk"]',
    )
    report = site.seed()
    assert [(c.action, c.row) for c in report.changes] == [("remove", "plain")]
    assert [c.row for c in report.conflicts] == ["support"]
    assert sql("SELECT name FROM crewyard_user_agents") == [("support",)]


def test_order_follows_the_yaml_unless_an_operator_set_it(site):
    def seed(names):
        providers = [{"name": name, "protocol": "local"} for name in names]
        (site.folder / "database/llm_catalog.yaml").write_text(json.dumps({"providers": providers}))
        report = site.seed()
        found = read_catalog(open_database(load_settings())).providers
        return "".join(p.name for p in found), [c.action for c in report.changes], report.conflicts

    seed("abc")
    assert seed("bac") == ("bac", ["reorder"], [])
    sql("UPDATE crewyard_providers SET position = 0 WHERE name = 'c'")
    assert seed("dbac") == ("cdba", ["add"], [])


def test_a_plan_creates_no_file_and_no_table(site, home):
    planned = site.seed(SUPPORT, plan=True)
    assert not home.exists()
    sql("CREATE TABLE orders (id integer)")
    before = dump()
    assert site.seed(SUPPORT, plan=True).changes == planned.changes
    assert dump() == before
    done = site.seed(SUPPORT)
    assert (done.migrations, done.changes) == (planned.migrations, planned.changes)
    before = dump()
    assert [change.action for change in site.seed(plan=True).changes] == ["remove"]
    assert dump() == before


def test_a_bad_catalog_changes_nothing(site):
    site.seed(SUPPORT)
    before = dump()
    with pytest.raises(ConfigError):
        site.seed({"name": "fine"}, {"name": "bad", "model": "nobody/x"})
    assert dump() == before


def test_a_failure_while_seeding_undoes_the_migration(site, monkeypatch):
    monkeypatch.setattr(seeding, "_write_seed", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        site.seed(SUPPORT)
    assert dump() == {}


def test_an_edit_that_was_not_seeded_is_explained_once(site, caplog):
    init_data()
    copy = site.folder / "database/llm_catalog.yaml"
    copy.write_text("# a comment\n" + _default_catalog_path().read_text(), encoding="utf-16")
    open_database(load_settings(config_dir=site.folder))
    site.write(SUPPORT)
    for _ in range(2):
        open_database(load_settings(config_dir=site.folder))
    [message] = [r.getMessage() for r in caplog.records if r.name == "crewyard"]
    assert "user_agent_catalog.yaml" in message and "crewyard init-data" in message
    assert site.agents() == []
    site.seed(SUPPORT)
    seeding._warn_once.cache_clear()
    for folder in (site.folder, None):
        open_database(load_settings(config_dir=folder))
    assert sum(record.name == "crewyard" for record in caplog.records) == 1


def test_naming_no_folder_never_undoes_what_came_from_one(site):
    site.seed(SUPPORT)
    report = init_data()
    assert report.changes == [] and "left as it is" in report.warnings[0]
    assert len(site.agents()) == 1


def test_only_sqlite_is_migrated_on_first_use(empty_postgres_url, monkeypatch):
    monkeypatch.setenv("CREWYARD_DATABASE_URL", empty_postgres_url)
    with pytest.raises(UsageError, match="run: crewyard init-data"):
        open_database(load_settings())
    assert dump() == {}


@pytest.mark.parametrize(
    ("edit", "fault"),
    [
        ("capabilities = 'tools'", "capabilities must be a JSON list"),
        ("protocol = 'grpc'", "protocol must be 'openai'"),
        ("max_concurrency = 0", "max_concurrency must be greater than 0"),
        ("api_key_env = 'sk-secret'", "api_key_env must be the bare name"),
    ],
)
def test_a_broken_row_is_named(site, edit, fault):
    site.seed()
    sql(f"UPDATE crewyard_providers SET {edit} WHERE name = 'openai'")
    with pytest.raises(UsageError) as caught:
        read_catalog(open_database(load_settings()))
    assert f'Table crewyard_providers, row "openai": {fault}' in str(caught.value)
    assert "secret" not in str(caught.value)
    assert site.seed().warnings == [str(caught.value)]


@pytest.mark.one_pass
def test_sqlite_lets_text_into_a_column_of_numbers(site):
    site.seed()
    sql("UPDATE crewyard_providers SET max_concurrency = 'many' WHERE name = 'openai'")
    with pytest.raises(UsageError, match="max_concurrency must be a valid integer"):
        read_catalog(open_database(load_settings()))


def test_rows_as_operators_write_them(site):
    site.seed()
    sql("DELETE FROM crewyard_providers WHERE name = 'openai'")
    sql(
        "INSERT INTO crewyard_providers (name, base_url, api_key_required) "
        "VALUES ('acme', 'http://localhost/v1', 'false')"
    )
    catalog = read_catalog(open_database(load_settings()))
    last = catalog.providers[-1]
    assert (last.name, last.protocol, last.api_key_required) == ("acme", "openai", False)
    assert "openai" not in {model.provider for model in catalog.models}
    assert "no provider" in site.seed().warnings[0]


@pytest.mark.one_pass
def test_eight_replicas_that_open_or_seed_sqlite_at_once(site):
    site.write(SUPPORT)
    code = (
        "import sys, alembic.command; from core.config.initial.init_data import *\n"
        "print(flush=True); sys.stdin.read()\n"
        "if int(sys.argv[1]) % 2: init_data(config_dir=sys.argv[2])\n"
        "else: open_database(load_settings(config_dir=sys.argv[2]))"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        commands = ([sys.executable, "-c", code, str(n), site.folder] for n in range(8))
        replicas = [stack.enter_context(subprocess.Popen(c, **pipes)) for c in commands]
        for replica in replicas:
            replica.stdout.readline()
        for replica in replicas:
            replica.stdin.close()
        assert [replica.wait() for replica in replicas] == [0] * 8
    assert read_catalog(open_database(load_settings())) == read_catalog_files(None).checked()[0]
    assert len(site.agents()) == 1


def test_eight_commands_at_once_leave_one_copy_of_each_row(site):
    site.write(SUPPORT)
    code = (
        "import sys, alembic.command, core.config.initial.init_data, core.runtime.cli as cli\n"
        "print(flush=True); sys.stdin.read(); cli.main()"
    )
    command = [sys.executable, "-c", code, "init-data", "--json", "--config", site.folder]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        replicas = [stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(8)]
        for replica in replicas:
            replica.stdout.readline()
        for replica in replicas:
            replica.stdin.close()
        printed = [replica.stdout.read() for replica in replicas]
        assert [replica.wait() for replica in replicas] == [0] * 8
    reports = [json.loads(text) for text in printed]
    assert sum(bool(report["migrations"] or report["changes"]) for report in reports) == 1
    catalog = read_catalog_files(None).checked()[0]
    assert {table: len(rows) for table, rows in dump().items() if rows} == {
        "crewyard_alembic_version": 1,
        "crewyard_providers": len(catalog.providers),
        "crewyard_models": len(catalog.models),
        "crewyard_user_agents": 1,
        "crewyard_seeds": 3,
    }
    if not current().is_sqlite:
        assert len(sql(f"SELECT * FROM {schema_of(current())}.dbos_migrations")) == 1


values = st.sampled_from([None, "x", "y"])
tables = st.dictionaries(st.sampled_from("abc"), st.tuples(values, values)).map(
    lambda found: [
        {"name": n, "tenant_id": "", "role": r, "goal": g} for n, (r, g) in found.items()
    ]
)


@given(tables, tables, tables)
def test_a_merge_settles_and_takes_the_only_side_that_changed(base, wanted, rows):
    first = merge(user_agents, base, wanted, rows)
    again = merge(user_agents, first.base, wanted, list(first.rows.values()))
    assert (again.rows, again.changes) == (first.rows, [])
    for merged, expected in (
        (merge(user_agents, base, wanted, base), wanted),
        (merge(user_agents, base, base, rows), rows),
    ):
        assert merged.rows == {(row["name"], "", ""): row for row in expected}
        assert merged.conflicts == []
