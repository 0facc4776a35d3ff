"""A run that was stopped on any prompt path goes on here, with no model call repeated."""

import contextlib
import json
import sqlite3

import pytest
from packaging.version import Version

from promises.test_stored import copy_to_postgres
from support import prompt_paths
from support.database import sql

KEPT = {
    path.parent.name: json.loads(path.read_text("utf-8"))
    for path in sorted(prompt_paths.KEPT.glob("*/runs.json"))
}


@pytest.fixture
def runs(request, empty_database, home, cli, tmp_path):
    dump, runs = prompt_paths.load(prompt_paths.KEPT / request.param, tmp_path)
    home.mkdir(exist_ok=True)
    on_postgres = request.config.option.postgres
    with contextlib.closing(
        sqlite3.connect(":memory:" if on_postgres else home / "crewyard.db")
    ) as old:
        old.row_factory = sqlite3.Row
        old.executescript(dump)
        if on_postgres:
            copy_to_postgres(old)
            cli("init-data")
    return runs


def test_the_first_release_is_kept():
    assert "0.1.0" in KEPT


def test_the_latest_release_has_every_path():
    assert set(KEPT[max(KEPT, key=Version)]) == set(prompt_paths.PATHS)


@pytest.mark.parametrize(
    ("runs", "name"), [(kept, name) for kept in KEPT for name in KEPT[kept]], indirect=["runs"]
)
def test_a_stopped_run_goes_on_as_it_did_in_its_own_release(runs, name):
    assert prompt_paths.resume(name, runs[name]["run_id"], sql) == runs[name]["resumed"]
