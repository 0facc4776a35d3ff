"""What the protocol allows a server, and those made with the Python SDK do not do."""

import asyncio
import itertools

import pytest

from core.engine.loop import engine_loop
from core.errors import OutcomeUnknownError, ToolServerError
from core.tools.allowlist import McpServer
from core.tools.mcp.connection import McpConnection
from support.model_server import ModelServer, Raw

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": "desk", "version": "1"},
}


def answering(**methods):
    """Each method's function is given the parameters, and gives a result or a whole response."""
    methods = {"initialize": lambda _: HELLO, "ping": lambda _: {}} | methods

    def handler(body):
        if "id" not in body:
            return Raw(202)
        result = methods[body["method"].removeprefix("tools/")](body.get("params") or {})
        whole = {"jsonrpc": "2.0", "id": body["id"], "result": result}
        return result if isinstance(result, Raw) else Raw(body=whole)

    return handler


def use(server, folder, work):
    async def connected():
        connection = McpConnection(McpServer(url=server.url), folder)
        try:
            return await work(connection)
        finally:
            await connection.close()

    return engine_loop.wait(connected())


def test_every_page_of_tools_is_read_and_a_circle_of_pages_ends(tmp_path):
    pages = {None: (["a"], "1"), "1": ([], "2"), "2": (["b"], "1")}

    def page(params):
        names, cursor = pages[params.get("cursor")]
        return {"tools": [{"name": n, "inputSchema": {}} for n in names], "nextCursor": cursor}

    with ModelServer(answering(list=page)) as server:
        assert list(use(server, tmp_path, lambda c: c.tools("desk"))) == ["a", "b"]
    assert server.requests[0]["params"]["clientInfo"]["name"] == "crewyard"


@pytest.mark.parametrize(("refused", "names"), [(False, ["a", "b"]), (True, ["a"])])
def test_an_empty_cursor_is_followed_unless_the_server_refuses_it(tmp_path, refused, names):
    def page(params):
        if "cursor" not in params:
            return {"tools": [{"name": "a", "inputSchema": {}}], "nextCursor": ""}
        if refused:
            error = {"code": -32602, "message": "Invalid cursor"}
            return Raw(body={"jsonrpc": "2.0", "id": server.requests[-1]["id"], "error": error})
        return {"tools": [{"name": "b", "inputSchema": {}}]}

    with ModelServer(answering(list=page)) as server:
        assert list(use(server, tmp_path, lambda c: c.tools("desk"))) == names


@pytest.mark.parametrize("answer", ["first page", "HTTP 400"])
def test_a_server_that_means_the_end_by_an_empty_cursor_is_listed_once(tmp_path, answer):
    def page(params):
        if params.get("cursor") == "" and answer == "HTTP 400":
            return Raw(400)
        name, cursor = ("b", "") if params.get("cursor") else ("a", "1")
        return {"tools": [{"name": name, "inputSchema": {}}], "nextCursor": cursor}

    with ModelServer(answering(list=page)) as server:
        assert list(use(server, tmp_path, lambda c: c.tools("desk"))) == ["a", "b"]


def test_structured_content_needs_no_content_beside_it(tmp_path):
    results = iter([{"structuredContent": {"open": 3}}, {}])
    with ModelServer(answering(call=lambda _: next(results))) as server:
        assert use(server, tmp_path, lambda c: c.call("desk", "a", {})) == '{"open": 3}'
        with pytest.raises(OutcomeUnknownError, match="not MCP"):
            use(server, tmp_path, lambda c: c.call("desk", "a", {}))


def test_an_event_without_end_is_refused(tmp_path):
    endless = Raw(
        body=itertools.repeat(b"data: " + b"x" * 2**20 + b"\n"), content_type="text/event-stream"
    )
    with (
        ModelServer(answering(call=lambda _: endless)) as server,
        pytest.raises(OutcomeUnknownError, match="over 32 MB"),
    ):
        use(server, tmp_path, lambda c: c.call("desk", "a", {}))


def test_a_stream_that_ends_with_no_answer_fails_the_call(tmp_path):
    ended = Raw(body=": working\n\n", content_type="text/event-stream")
    with (
        ModelServer(answering(call=lambda _: ended)) as server,
        pytest.raises(OutcomeUnknownError, match="ended with no answer"),
    ):
        use(server, tmp_path, lambda c: asyncio.wait_for(c.call("desk", "a", {}), 10))


def test_a_session_that_has_expired_is_begun_again(tmp_path):
    async def twice(connection):
        return [await connection.call("desk", "a", {}) for _ in range(2)]

    done = {"content": [{"type": "text", "text": "done"}]}
    with ModelServer(answering(ping=lambda _: Raw(404), call=lambda _: done)) as server:
        assert use(server, tmp_path, twice) == ["done", "done"]
    asked = [body["method"] for body in server.requests if "id" in body]
    assert asked == ["initialize", "tools/call", "ping", "initialize", "tools/call"]


def test_a_server_of_another_revision_is_heard(tmp_path):
    error = {"code": -32022, "message": "Unsupported protocol version"}
    refusal = Raw(400, {"jsonrpc": "2.0", "id": 0, "error": error})
    with (
        ModelServer(answering(initialize=lambda _: refusal)) as server,
        pytest.raises(ToolServerError, match=r"HTTP 400 \(Unsupported protocol version"),
    ):
        use(server, tmp_path, lambda c: c.tools("desk"))
