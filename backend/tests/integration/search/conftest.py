import ipaddress
import os
import socket

import pytest

from support.newsroom import Site, editors


@pytest.fixture(autouse=True)
def names(home, monkeypatch):
    """The resolver: a name has the addresses that are put here, one lookup after another.

    It gives none but loopback addresses, so no fault of the guard could reach anything else.
    """
    known, real = {"localhost": ["127.0.0.1"]}, socket.getaddrinfo

    def resolve(host, port, family=0, type=0, proto=0, flags=0):
        if turns := known.get(host):
            host = turns.pop(0) if len(turns) > 1 else turns[0]
        found = real(host, port, family, type, proto, socket.AI_NUMERICHOST)
        for *_, (address, *_) in found:
            ip = ipaddress.ip_address(address)
            assert (getattr(ip, "ipv4_mapped", None) or ip).is_loopback
        return found

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    for name in [name for name in os.environ if name.startswith(("SEARCH_AGENT_", "PIPELINE_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SEARCH_AGENT_REQUESTS_PER_SECOND", "1000")
    monkeypatch.setattr("core.util.retry.FIRST_WAIT_SECONDS", 0.01)
    return known


@pytest.fixture
def new_site():
    sites = []

    def start(*arguments):
        try:
            sites.append(Site(*arguments))
        except OSError:
            pytest.skip(f"cannot listen on {arguments}")
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def model(model_server):
    model_server.handler = editors()
    return model_server
