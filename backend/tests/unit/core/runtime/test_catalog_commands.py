import json
import re
import subprocess
import sys

from typer.testing import CliRunner

from core.runtime.cli import app


def crewyard(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_init_data_plans_seeds_and_then_rests(empty_database):
    assert "add crewyard_models" in crewyard("init-data", "--plan")
    assert "added crewyard_models" in crewyard("init-data")
    assert re.search("nothing (else )?to change", crewyard("init-data"))
    assert json.loads(crewyard("init-data", "--json"))["changes"] == []


def test_init_data_imports_nothing_heavy(empty_database):
    command = [sys.executable, "-X", "importtime", "-m", "crewyard", "init-data"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "alembic" in imported
    assert not imported & {"crewai", "numpy", "xllamacpp"}


def test_models_shows_the_keys_that_are_set_and_the_default(monkeypatch):
    assert "Default: local/HuggingFaceTB/SmolLM2-360M-Instruct (no key" in crewyard("models")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-secret")
    listing = json.loads(crewyard("models", "--json"))
    assert listing["default"].startswith("deepseek/")
    assert [p["name"] for p in listing["providers"] if p["key_set"]] == ["deepseek"]
    assert "secret" not in json.dumps(listing) + crewyard("models")
    monkeypatch.setenv("CREWYARD_MODEL", "openai/other")
    assert "Default: openai/other (from CREWYARD_MODEL)" in crewyard("models")
