import pytest

from core.engine.loop import engine_loop
from core.util import retry
from support.hosted import CATALOG, KEY
from support.model_server import ModelServer


@pytest.fixture
def server(home, monkeypatch):
    """One server that stands in for every hosted provider, with short waits between retries."""
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.001)
    # A port can come round again, and with it what was learned about a model there.
    engine_loop._shared.pop("refused", None)
    with ModelServer() as server:
        for provider in CATALOG.providers:
            if provider.base_url_env:
                monkeypatch.setenv(provider.base_url_env, server.url)
            if provider.api_key_required:
                monkeypatch.setenv(provider.api_key_env, KEY)
        yield server
