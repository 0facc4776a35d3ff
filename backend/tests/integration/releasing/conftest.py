import pytest

from core.agent.crewai import rollouts
from support.crews import config_folder
from support.tuning import shop


@pytest.fixture
def folder(cli, tmp_path, model_server, monkeypatch):
    """`./configs`. Live crews in this process notice a rollout at once."""
    monkeypatch.setattr(rollouts, "FRESH_SECONDS", 0)
    model_server.handler = shop()
    return config_folder(tmp_path)
