import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from fastapi import FastAPI
from playwright.sync_api import expect

from core.config.folder import STATIC_ROOT
from core.db import keys
from core.runtime.server.app import create_app
from support.crews import MODEL
from support.serving import served
from support.web import PATIENCE_MS, chromium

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


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as browser:
        yield browser


@contextmanager
def watched_page(browser, url):
    """Fails its test on a request outside the app, a script error, an alert, or anything that
    the Content-Security-Policy had to block."""
    faults = []

    def on_dialog(dialog):
        if dialog.type != "beforeunload":
            faults.append(dialog.message)
        dialog.accept()

    with browser.new_context(base_url=url, locale="en-GB", reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("request", lambda r: r.url.startswith(url) or faults.append(r.url))
        context.on(
            "response", lambda r: "/static/" in r.url and r.status > 304 and faults.append(r)
        )
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("dialog", on_dialog)
        context.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        yield context.new_page()
    assert faults == []


@pytest.fixture
def open_page(browser):
    """Each page has its own cookies and storage."""
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(watched_page(browser, url))


@pytest.fixture
def page(open_page, site):
    return open_page(site.url)
