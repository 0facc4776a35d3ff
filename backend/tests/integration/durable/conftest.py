import importlib

import pytest

from core.agent.crewai import adapter
from support.any_model import any_model


@pytest.fixture
def own(model_server, tmp_path, monkeypatch):
    """`support.projects`, once Crewyard has imported CrewAI with its telemetry off."""
    monkeypatch.setenv("LEDGER", str(tmp_path / "ledger"))
    monkeypatch.setenv("CREWAI_STORAGE_DIR", str(tmp_path / "crewai"))
    model_server.handler = any_model
    adapter.load()
    return importlib.import_module("support.projects")


@pytest.fixture
def effects(tmp_path):
    (ledger := tmp_path / "ledger").touch()
    return lambda: ledger.read_text().splitlines()
