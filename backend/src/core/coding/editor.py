"""Context from the user's editor, by MCP. A turn does without whatever it cannot have."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from functools import partial

from ..agent.crewai.assembly import listed_tools
from ..engine.threads import in_pool
from ..errors import CrewyardError
from ..tools.tool import Tool
from .desk import Desk

WAIT_SECONDS = 15.0


async def editor_tools(desk: Desk, taken: Collection[str]) -> list[Tool]:
    servers = dict.fromkeys(desk.setup.rules.files.editor_servers)
    found = await asyncio.gather(*(_tools_of(desk, server) for server in servers))
    tools = [tool for tools in found for tool in tools]
    return [replace(t, name=f"editor_{t.name}") if t.name in taken else t for t in tools]


async def _tools_of(desk: Desk, server: str) -> list[Tool]:
    template, names = desk.setup.template, []
    for name, entry in template.tools.items():
        if entry.mcp == server and entry.approval:
            desk.warn("editor_approval", tool=name)
        elif entry.mcp == server:
            names.append(name)
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            tools = await in_pool("editor", partial(listed_tools, template, names))
    except (CrewyardError, TimeoutError) as error:
        desk.warn("editor_down", server=server, reason=str(error).partition("\n")[0])
        return []
    return list(tools.values())
