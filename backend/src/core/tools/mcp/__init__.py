"""A tool of an MCP server, as a `Tool` like any other."""

from pathlib import Path
from typing import Any

from ...config.schema import suggest
from ...engine.loop import BackgroundLoop
from ...errors import UsageError
from ...util.json_schema import schema_check
from ..allowlist import McpServer
from ..tool import Arguments, Tool
from .connection import McpConnection

# MCP has its own loop, as parsing a large result on the engine's would delay every deadline.
_loop = BackgroundLoop("crewyard-mcp")


def mcp_tool(server_name: str, server: McpServer, folder: Path, name: str) -> Tool:
    """Blocks until the server has described the tool. Its hints, such as idempotence, are
    only its own claims, and are ignored."""
    key = (server.model_dump_json(), folder.resolve() if server.command else None)

    def connection() -> McpConnection:
        # Looked up for each call, since a forked child has to make its own.
        return _loop.shared(key, lambda: McpConnection(server, folder), McpConnection.close)

    async def describe() -> dict[str, Any]:
        return await connection().tools(server_name)

    async def send(arguments: Arguments) -> str:
        execution = tools[name].execution
        as_task = execution is not None and execution.taskSupport == "required"
        return await connection().call(server_name, name, arguments, as_task=as_task)

    async def call(**arguments: Any) -> str:
        return await _loop.call(send(arguments))

    tools = _loop.wait(describe())
    if name not in tools:
        raise UsageError(
            f'the MCP server "{server_name}" has no tool "{name}".{suggest(name, tools)}'
        )
    # Some providers refuse an object that has no "properties".
    schema = {"type": "object", "properties": {}} | tools[name].inputSchema
    try:
        check = schema_check(schema)
    except ValueError as error:
        raise UsageError(
            f'the MCP server "{server_name}" gives "{name}" an input schema that is not valid: '
            f"{error}"
        ) from None
    return Tool(name, tools[name].description or "", schema, call, check)
