"""A tool of an MCP server, as a `Tool` like any other."""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from jsonschema import Draft202012Validator, SchemaError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable

from ...config.schema import suggest
from ...engine.loop import BackgroundLoop
from ...errors import UsageError
from ..allowlist import McpServer
from ..tool import Arguments, Tool
from .connection import McpConnection

_MAX_FAULT_CHARS = 300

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
        return await connection().call(server_name, name, arguments)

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
        check = argument_check(schema)
    except SchemaError as error:
        raise UsageError(
            f'the MCP server "{server_name}" gives "{name}" an input schema that is not valid: '
            f"{error.message[:_MAX_FAULT_CHARS]}"
        ) from None
    return Tool(name, tools[name].description or "", schema, call, check)


def argument_check(schema: dict[str, Any]) -> Callable[[Arguments], Arguments]:
    dialect = cast(Any, validators.validator_for(schema, default=Draft202012Validator))
    dialect.check_schema(schema, format_checker=None)

    def pattern(*given: Any) -> Iterator[Any]:
        # A pattern that only JavaScript can read, such as \p{L}, is left to the server.
        with contextlib.suppress(re.error):
            yield from dialect.VALIDATORS["pattern"](*given)

    # With no registry of its own, jsonschema would download a remote $ref.
    validator = validators.extend(dialect, {"pattern": pattern})(schema, registry=Registry())

    def check(arguments: Arguments) -> Arguments:
        try:
            fault = best_match(validator.iter_errors(arguments))
        except (Unresolvable, RecursionError, re.error):
            raise ValueError(
                "the tool's schema has a $ref or pattern that cannot be used"
            ) from None
        if fault is None:
            return arguments
        place = ".".join(map(str, fault.absolute_path))
        # The message starts with the value, which may be long, and ends with what is wrong.
        raise ValueError(f"{place}: " * bool(place) + fault.message[-_MAX_FAULT_CHARS:])

    return check
