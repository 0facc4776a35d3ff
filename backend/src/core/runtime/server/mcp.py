"""`crewyard mcp`: the scenarios and knowledge search, as tools for another program's model.

There is no tool that approves a paused run: that is for a person.
"""

import asyncio
import contextlib
import io
import itertools
import logging
from importlib.metadata import version
from typing import Any, BinaryIO, Literal, Self

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.session import ServerSession
from mcp.server.stdio import stdio_server
from mcp.shared.context import RequestContext
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ...config.schema import describe_faults, suggest
from ...engine.checks import MAX_MESSAGE_CHARS
from ...errors import UsageError
from ...knowledge.routing import Mode
from ...util.hashing import digest
from .errors import public_failure, public_result
from .registry import CrewListing, Registry

_SEARCH_TOOL = "search_knowledge"

_MAX_NAME_CHARS = 64
_REPEAT_SECONDS = 10

_Request = RequestContext[ServerSession, Any, Any]


class _CrewArguments(BaseModel):
    model_config = ConfigDict(title="Ask", extra="forbid")

    message: str = Field(max_length=MAX_MESSAGE_CHARS, description="The request, in full.")
    session_id: str | None = Field(
        default=None, description="Calls with the same id are one conversation."
    )
    inputs: dict[str, Any] | None = Field(
        default=None, description="Values for the crew's placeholders, if it has any."
    )


class _SearchArguments(BaseModel):
    model_config = ConfigDict(title="Search", extra="forbid")

    query: str = Field(max_length=MAX_MESSAGE_CHARS)
    collection: str = "default"
    mode: Literal["auto"] | Mode = "auto"
    top_k: int = Field(default=5, ge=1, le=100)


def serve_stdio(registry: Registry, tenant_id: str, wire: BinaryIO) -> None:
    """Until stdin closes."""
    server = Server("crewyard", version("crewyard"))
    # A newer client asks this first, and falls back. The SDK would log a hundred lines about it.
    logging.getLogger().addFilter(lambda record: "'server/discover'" not in record.getMessage())

    @server.list_tools()
    async def list_tools() -> list[types.Tool]:
        return await registry.blocking(_tools, registry)

    @server.call_tool(validate_input=False)
    async def call_tool(name: str, arguments: dict[str, Any]) -> Any:
        try:
            result = await _call(registry, tenant_id, name, arguments, server.request_context)
            # The SDK's own text would give a model each Chinese character as an escape.
            text = types.TextContent(type="text", text=result.model_dump_json())
            return [text], result.model_dump(mode="json")
        except Exception as error:
            failure = public_failure(error, registry.settings)
            run = f" (run {failure.run_id})" if failure.run_id else ""
            text = types.TextContent(type="text", text=f"{failure.code}: {failure.message}{run}")
            return types.CallToolResult(content=[text], isError=True)

    async def run() -> None:
        async with stdio_server(stdout=anyio.wrap_file(stdout)) as streams:
            await server.run(*streams, server.create_initialization_options())

    stdout = io.TextIOWrapper(wire, encoding="utf-8")
    try:
        anyio.run(run)
    finally:
        stdout.detach()  # or it would close the process's stdout when it is collected


def _tools(registry: Registry) -> list[types.Tool]:
    tools = [
        types.Tool(
            name=_name(listing),
            title=listing.name,
            description=listing.description,
            inputSchema=_CrewArguments.model_json_schema(),
        )
        for listing in registry.listings()
    ]
    collections = dict.fromkeys(s.collection for s in registry.scenarios() if s.rag.enabled)
    search = types.Tool(
        name=_SEARCH_TOOL,
        description="Find passages in a collection of documents, each with its source and score. "
        f"Collections include: {', '.join(['default', *collections])}.",
        inputSchema=_SearchArguments.model_json_schema(),
        annotations=types.ToolAnnotations(readOnlyHint=True, openWorldHint=False),
    )
    return [*tools, search]


async def _call(
    registry: Registry, tenant_id: str, name: str, given: dict[str, Any], request: _Request
) -> BaseModel:
    if name == _SEARCH_TOOL:
        return await registry.blocking(
            registry.search, tenant_id, **_checked(_SearchArguments, given)
        )
    listings = {_name(listing): listing for listing in await registry.blocking(registry.listings)}
    if name not in listings:
        shown = name[:_MAX_NAME_CHARS]
        raise UsageError(f'There is no tool "{shown}".{suggest(shown, [*listings, _SEARCH_TOOL])}')
    arguments = _checked(_CrewArguments, given)
    if (token := request.meta and request.meta.progressToken) is None:
        crew = await registry.crew(listings[name].scenario)
        return public_result(await crew.arun(tenant_id=tenant_id, **arguments))
    async with _Progress(request.session, token) as progress:
        crew, result = await registry.crew(listings[name].scenario), None
        async with contextlib.aclosing(crew.stream(tenant_id=tenant_id, **arguments)) as events:
            async for event in events:
                result = event.result
                if event.type in ("step", "tool"):
                    await progress.send(f"{event.name}: {event.status}")
    assert result is not None
    return public_result(result)


class _Progress:
    """Tells the client how a run is going. The last message is repeated, as many clients give up
    on a call that is silent for a minute."""

    def __init__(self, session: ServerSession, token: types.ProgressToken) -> None:
        self._session, self._token = session, token
        self._message, self._counter = "starting", itertools.count(1)

    async def __aenter__(self) -> Self:
        self._repeating = asyncio.create_task(self._repeat())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._repeating.cancel()

    async def send(self, message: str) -> None:
        self._message = message
        await self._session.send_progress_notification(
            self._token, next(self._counter), message=message
        )

    async def _repeat(self) -> None:
        while True:
            await self.send(self._message)
            await asyncio.sleep(_REPEAT_SECONDS)


def _checked(shape: type[BaseModel], given: dict[str, Any]) -> dict[str, Any]:
    try:
        return dict(shape.model_validate(given))
    except ValidationError as error:
        raise UsageError(describe_faults(error)) from None


def _name(listing: CrewListing) -> str:
    """Models' providers take only ASCII names."""
    fits = listing.id.isascii() and listing.id != _SEARCH_TOOL
    return listing.id if fits else f"scenario_{digest(listing.id)[:8]}"
