"""A real MCP server, on stdio, or with `PORT [json]` on HTTP at loopback, printing its port.

Each call is noted in calls.txt, in the working folder.
"""

import asyncio
import os
import socket
import sys
import warnings
from pathlib import Path

import uvicorn
from mcp import types
from mcp.server.fastmcp import Context, FastMCP, Image
from starlette.responses import HTMLResponse, Response

server = FastMCP("helpdesk", json_response="json" in sys.argv, log_level="CRITICAL")


def note(text):
    with Path("calls.txt").open("a", encoding="utf-8") as file:
        print(text, file=file)


@server.tool()
async def find_ticket(number: int, context: Context, owner: str | None = "nobody") -> str:
    """Find a ticket by its number."""
    note(f"find_ticket {number}")
    await context.info("searching")
    if len(sys.argv) == 1:
        await context.session.send_ping()
    return f"工单 {number} of {owner} is open"


@server.tool(annotations=types.ToolAnnotations(idempotentHint=True, readOnlyHint=True))
async def slow(seconds: float) -> str:
    note("slow began")
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        note("slow cancelled")
        raise
    return "slept"


@server.tool()
def wipe() -> str:
    note("wipe")
    return "wiped"


@server.tool()
def dump(size: int) -> str:
    return "x" * size


@server.tool()
def fail() -> str:
    raise ValueError(f"no such queue (token {os.environ.get('DESK_TOKEN')})")


@server.tool()
def chart() -> Image:
    return Image(data=b"\x89PNG\r\n\x1a\n" * 9, format="png")


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG" * 500, format="png")


@server.tool()
def about() -> dict[str, int | list[str]]:
    return {"pid": os.getpid(), "variables": sorted(os.environ)}


@server.tool()
async def crash() -> str:
    note("crash")
    await asyncio.sleep(0.05)
    os._exit(3)


def as_tasks(inner):
    """Add the tool `export`, which can only be called as a task."""
    with warnings.catch_warnings(action="ignore"):
        support = inner.experimental.enable_tasks()
    needs_task = types.ToolExecution(taskSupport="required")
    export = types.Tool(name="export", inputSchema={"type": "object"}, execution=needs_task)

    @inner.list_tools()
    async def list_tools():
        return [*await server.list_tools(), export]

    @inner.call_tool(validate_input=False)
    async def call_tool(name, arguments):
        if name != "export":
            return await server.call_tool(name, arguments)

        async def work(task):
            while arguments.get("endless"):
                await asyncio.sleep(0.02)
                if (await support.store.get_task(task.task_id)).status == "cancelled":
                    note("export cancelled")
                    await asyncio.Event().wait()
            return types.CallToolResult(content=[types.TextContent(type="text", text="exported")])

        return await inner.request_context.experimental.run_task(work)


def guarded(app):
    async def guard(scope, receive, send):
        if scope["type"] != "http":
            return await app(scope, receive, send)
        token = dict(scope["headers"]).get(b"authorization", b"").decode()
        if scope["path"] == "/":
            return await HTMLResponse("<h1>Helpdesk</h1>")(scope, receive, send)
        if token != f"Bearer {os.environ['DESK_TOKEN']}":
            return await Response(f"Bad token {token}", 401)(scope, receive, send)
        return await app(scope, receive, send)

    return guard


if __name__ == "__main__":
    as_tasks(server._mcp_server)
    if len(sys.argv) == 1:
        print("A banner, where only messages belong", flush=True)
        print('{"jsonrpc": "2.0", "method": "notifications/unheard_of"}', flush=True)
        print('{"jsonrpc": "2.0", "method": "unheard/of", "id": "a"}', flush=True)
        print("The helpdesk is starting", file=sys.stderr)
        server.run()
    else:
        listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        print(listener.getsockname()[1], flush=True)
        config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="critical")
        uvicorn.Server(config).run([listener])
