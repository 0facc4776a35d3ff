"""A run that was stopped on any prompt path goes on here, with no model call repeated."""

import contextlib
import sqlite3

import pytest

from promises.test_stored import copy_to_postgres
from support import prompt_paths
from support.database import sql

KEPT = sorted(path.parent.name for path in prompt_paths.KEPT.glob("*/runs.json"))


@pytest.fixture(params=KEPT)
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


@pytest.mark.parametrize("name", prompt_paths.PATHS)
def test_a_stopped_run_goes_on_as_it_did_in_its_own_release(runs, name):
    assert prompt_paths.resume(name, runs[name]["run_id"], sql) == runs[name]["resumed"]
