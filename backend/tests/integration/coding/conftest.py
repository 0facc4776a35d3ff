import pytest

from support.coding import Agents, repository


@pytest.fixture
def agents(model_server):
    model_server.handler = Agents()
    return model_server.handler


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "project", {"store.py": "ITEMS = []\n", "README.md": "# Todo\n"})
