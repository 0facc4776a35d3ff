import pytest

from core.knowledge.store import Knowledge
from support.documents import EMBEDDINGS, embeddings


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file under the working folder, and give its relative path."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def docs():
    return Knowledge("docs")


@pytest.fixture
def embedded(model_server, vector_search):
    model_server.handler = embeddings()
    return Knowledge("docs", embeddings=EMBEDDINGS)


@pytest.fixture
def configured(write):
    """The collection `docs` under this routing.yaml."""

    def open_(routing, **arguments):
        write("configs/knowledge/routing.yaml", routing)
        return Knowledge("docs", config_dir="configs", **arguments)

    return open_
