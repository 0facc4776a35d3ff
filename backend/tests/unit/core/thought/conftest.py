import pytest

from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.knowledge.store import Knowledge
from core.thought.thinker import Thinker

HANDBOOK = """\
# Handbook

## Annual leave
Full-time staff get 25 days of annual leave. Part-timers get annual leave in proportion.

## Hotels
The limit for a hotel is 500 yuan a night.

## 差旅报销
差旅报销需要发票。
"""


@pytest.fixture
def configure(tmp_path):
    """Writes the templates file, and returns the config folder."""

    def write(text, encoding="utf-8"):
        file = tmp_path / "configs" / "react" / "thought_templates.yaml"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding=encoding)
        return tmp_path / "configs"

    return write


@pytest.fixture
def database(home):
    return open_database(load_settings())


@pytest.fixture
def make_thinker(configure, database):
    made = []

    def make(templates=None, **settings):
        folder = None if templates is None else configure(templates)
        made.append(Thinker(load_settings(config_dir=folder, **settings), database))
        return made[-1]

    yield make
    for thinker in made:
        thinker.auditor.wait()


@pytest.fixture
def think(make_thinker):
    return make_thinker().think


@pytest.fixture
def handbook_file(tmp_path):
    (tmp_path / "handbook.md").write_text(HANDBOOK, encoding="utf-8")
    return tmp_path / "handbook.md"


@pytest.fixture
def handbook(home, handbook_file):
    knowledge = Knowledge("handbook")
    knowledge.add(handbook_file)
    return knowledge
