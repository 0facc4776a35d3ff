import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from fastapi import FastAPI

from core.config.folder import STATIC_ROOT
from core.db import keys
from core.runtime.server.app import create_app
from support.crews import MODEL
from support.serving import served

PREFIX = "/team/crew"


@dataclass
class Site:
    url: str
    app: FastAPI
    scenarios: Path
    config: Path

    def revoke(self, key):
        with self.app.state.service.database.write() as connection:
            keys.revoke_key(connection, key)


@pytest.fixture
def site(request, model_server, tmp_path, monkeypatch):
    """The app inside a host's, under a prefix. Parametrise it with settings' variables."""
    folder = shutil.copytree(STATIC_ROOT / "scenarios", tmp_path / "scenarios")
    monkeypatch.setenv("CREWYARD_SCENARIO_CONFIG_DIR", str(folder))
    for name, value in getattr(request, "param", {}).items():
        monkeypatch.setenv(name, value)
    (config := tmp_path / "configs").mkdir()
    app, host = create_app(model=MODEL, config_dir=config), FastAPI()
    host.mount(PREFIX, app)
    with served(host) as origin:
        yield Site(f"{origin}{PREFIX}/", app, folder, config)
