"""Every HTTP client treats proxies and authorities alike. 127.0.0.2 stands for another machine."""

import contextlib
import json
import os
import select
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from uuid import uuid4

import pytest

from core.engine.loop import engine_loop
from core.errors import CrewyardError
from core.knowledge.audit import alerts
from core.search.policy import with_defaults
from core.search.sources.base import SourceError
from core.search.sources.fetching import Fetcher, private_allowlist
from core.tools.allowlist import McpServer
from core.tools.mcp.connection import McpConnection
from core.util import retry
from core.util.network import route_to
from support.hosted import call
from support.tls import make_authority, server_tls

ELSEWHERE = "127.0.0.2"


class Handler(BaseHTTPRequestHandler):
    """A model, an MCP server, a webhook and a page in one, and a proxy that answers for them."""

    def do_POST(self):
        self.server.seen.append(self.headers.get("Proxy-Authorization"))
        asked = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        hello = {"protocolVersion": "2025-06-18", "serverInfo": {"name": "a", "version": "1"}}
        body = {
            "choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}],
            "jsonrpc": "2.0",
            "id": asked.get("id"),
            "result": hello | {"capabilities": {}, "tools": []},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data := json.dumps(body).encode())))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.do_POST()

    def do_CONNECT(self):
        self.server.seen.append(self.headers.get("Proxy-Authorization"))
        with socket.create_connection(tuple(self.path.split(":"))) as far:
            self.send_response(200)
            self.end_headers()
            other = {far: self.connection, self.connection: far}
            with contextlib.suppress(OSError):
                while data := (end := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[end].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return make_authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def serve(authority, monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0)
    with contextlib.ExitStack() as stack:

        def start(host="127.0.0.1", scheme="http"):
            server = stack.enter_context(ThreadingHTTPServer((host, 0), Handler))
            if scheme == "https":
                server.socket = server_tls(authority).wrap_socket(server.socket, server_side=True)
            server.seen, server.url = [], f"{scheme}://{host}:{server.server_port}"
            threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


def fetcher(home=None):
    return Fetcher(home, with_defaults({"requests_per_second": 1000}), private_allowlist())


@pytest.fixture(params=["model", "mcp", "webhook", "source"])
def reaches(request, monkeypatch):
    async def list_tools(url):
        async with contextlib.AsyncExitStack() as stack:
            connection = McpConnection(McpServer(url=url), Path())
            stack.push_async_callback(connection.close)
            await connection.tools("desk")

    def attempt(server):
        url = f"{server.url}/{uuid4()}"  # a provider's route is kept for each address
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
        clients = {
            "model": call,
            "mcp": lambda: engine_loop.wait(list_tools(url)),
            "webhook": lambda: alerts._post(url, b"{}"),
            "source": lambda: engine_loop.wait(fetcher(url).ask(url)),
        }
        try:
            clients[request.param]()
        except (CrewyardError, SourceError, retry.RequestFailure) as error:
            assert "s3cret" not in str(error)
            return False
        return True

    return attempt


def test_the_proxy_is_used_but_for_this_machine_and_no_proxy(serve, reaches, monkeypatch):
    proxy, near, far = serve(), serve(), serve(ELSEWHERE)
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "me:s3cret@"))
    assert reaches(near) and not proxy.seen
    assert reaches(far) and not far.seen
    assert set(proxy.seen) == {"Basic bWU6czNjcmV0"}
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/24")
    assert reaches(far) and set(far.seen) == {None}


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_another_authority_is_trusted_once_named(serve, reaches, authority, monkeypatch, variable):
    server = serve(scheme="https")
    assert not reaches(server)
    monkeypatch.setenv(variable, str(authority / "cert" if "FILE" in variable else authority))
    assert reaches(server)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_https_is_tunnelled(serve, reaches, authority, monkeypatch, scheme):
    proxy, far = serve(scheme=scheme), serve(ELSEWHERE, "https")
    monkeypatch.setenv("ALL_PROXY", proxy.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority / "cert"))
    assert reaches(far) and proxy.seen and far.seen


@pytest.mark.parametrize("proxy", ["socks5://me:s3cret@127.0.0.1:9", "me:s3cret@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_not_gone_round(serve, reaches, monkeypatch, proxy):
    far = serve(ELSEWHERE)
    monkeypatch.setenv("ALL_PROXY", proxy)
    assert not reaches(far) and not far.seen


def test_a_link_gets_no_proxy_to_carry_it_past_the_guard(serve, monkeypatch):
    proxy, far = serve(), serve(ELSEWHERE)
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    monkeypatch.setenv("SEARCH_AGENT_ALLOW_PRIVATE", "127.0.0.1")
    assert not engine_loop.wait(fetcher(far.url).ask(far.url)).inside
    with pytest.raises(SourceError, match="private address"):
        engine_loop.wait(fetcher().follow(far.url, False))
    assert len(proxy.seen) == 1
    monkeypatch.setenv("SEARCH_AGENT_ALLOW_PRIVATE", "true")
    engine_loop.wait(fetcher().follow(far.url, False))
    assert len(proxy.seen) == 2 and not far.seen


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("a, 10.1.0.0/16", "10.1.2.3:8", "10.2.0.1"),
        ("fd00::/8", "[fd00::1]:8", "[fe00::1]"),
        ("10.1.2.3:8", "10.1.2.3:8", "10.1.2.3:9"),
        (".corp.test", "Wiki.Corp.test", "mycorp.test"),
        ("corp.test", "me:pw@corp.test:8", "corp.test.other.test"),
        ("*.corp.test", "wiki.corp.test", "mycorp.test"),
        ("a,*", "any.test", None),
    ],
)
def test_the_forms_of_no_proxy(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("http_proxy", "proxy.test:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    assert route_to(f"http://{direct}/").proxy is None
    assert not proxied or route_to(f"http://{proxied}/").proxy == "http://proxy.test:3128"
