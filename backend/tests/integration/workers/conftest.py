import pytest

from support import worker_app
from support.workers import Fleet


@pytest.fixture
def fleet(postgres_url, model_server, tmp_path, monkeypatch):
    monkeypatch.setenv("CREWYARD_DATABASE_URL", postgres_url)
    model_server.handler = worker_app.obedient()
    with Fleet(tmp_path) as fleet:
        yield fleet


@pytest.fixture
def crew(fleet):
    return worker_app.crew()
