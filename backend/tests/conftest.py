import gc
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["support.back_ends"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Less garbage collection, here and in the processes that tests start: see sitecustomize.py.
gc.set_threshold(50_000)
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
)


@pytest.fixture(autouse=True)
def home(request, tmp_path, monkeypatch):
    """Each test has its own CREWYARD_HOME and database, and none of the user's settings."""
    from support.back_ends import use_a_database

    for name in list(os.environ):
        ours = name.startswith("CREWYARD_") and not name.startswith("CREWYARD_TEST_")
        of_a_cloud = name.startswith(("AWS_", "AZURE_", "GOOGLE_", "VERTEXAI_", "OLLAMA_"))
        if ours or of_a_cloud or name.endswith(("_API_KEY", "_BASE_URL", "_API_BASE", "MODEL")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("CREWYARD_HOME", str(tmp_path / "home"))
    yield from use_a_database(request, monkeypatch, tmp_path / "home")


@pytest.fixture(autouse=True)
def own_modules(tmp_path):
    """A module that one test writes and imports must not stand in for another's of that name."""
    before = set(sys.modules)
    yield
    for name in sys.modules.copy().keys() - before:
        if str(getattr(sys.modules.get(name), "__dict__", {}).get("__file__")).startswith(
            str(tmp_path)
        ):
            del sys.modules[name]


@pytest.fixture(scope="session")
def test_data():
    """The folder of outside data sets: crews/, wire/, retrieval/, intents/."""
    folder = os.environ.get("CREWYARD_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CREWYARD_TEST_DATA does not name the folder of outside data")
    return Path(folder)


@pytest.fixture
def model_server(home, monkeypatch):
    """A server that the `openai` provider talks to. Assign its `handler`."""
    from support.model_server import ModelServer

    with ModelServer() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
        yield server


@pytest.fixture
def models_dir(home, monkeypatch):
    """One lasting cache of real models, so that they are downloaded once per machine."""
    folder = Path.home() / ".cache" / "crewyard-test-models"
    monkeypatch.setenv("CREWYARD_MODELS_DIR", str(folder))
    return folder


@pytest.fixture
def paid():
    """Where a test's payment tool notes each time that it really ran."""
    return []


@pytest.fixture
def cli(home, monkeypatch, capsys, tmp_path):
    """Runs `crewyard ...` in an empty folder, and requires the exit status `expect`."""
    from support.cli import in_process

    monkeypatch.chdir(tmp_path)
    return in_process(monkeypatch, capsys)
