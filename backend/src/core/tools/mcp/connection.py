"""A tool's result, as text for a model."""

import asyncio
import contextlib
import contextvars
import json
import logging
import math
import os
import textwrap
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import anyio
from mcp import ClientSession, McpError, types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from ...errors import OutcomeUnknownError, ToolError, ToolServerError, UsageError
from ..allowlist import McpServer
from .transports import (
    UNANSWERED,
    Child,
    Incoming,
    NoAnswerError,
    Outgoing,
    error_reply,
    http_streams,
)


# MERGED from tools.mcp.content: A tool's result, as text for a model.
def result_text(result: types.CallToolResult) -> str:
    parts = [_block_text(block) for block in result.content]
    structured = result.structuredContent
    if structured is not None and not _repeats(structured, parts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(parts)


def _block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ImageContent | types.AudioContent):
        return _binary(block.type, block.mimeType, block.data)
    if isinstance(block, types.ResourceLink):
        return f"[link: {block.name}, {block.uri}]"
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return resource.text
    return _binary(f"file {resource.uri}", resource.mimeType, resource.blob)


def _binary(what: str, media_type: str | None, base64: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    return f"[{what}: {media_type or 'unknown type'}, {size:,} bytes, not shown]"


def _repeats(structured: dict[str, Any], parts: list[str]) -> bool:
    """Most servers send a value both ways, and wrap one that is no object in "result"."""
    values = [_parsed(part) for part in parts]
    if structured in values:
        return True
    wrapped = bool(parts) and structured.keys() == {"result"}
    return wrapped and structured["result"] in (*parts, *values, parts, values)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


# MERGED from tools.mcp.link: One session with a server, from its handshake to its end.
T = TypeVar("T")
Transport = contextlib.AbstractAsyncContextManager[tuple[Incoming, Outgoing]]

_CLIENT = types.Implementation(name="crewyard", version=version("crewyard"))
_CLOSED = "it closed the connection"
_GONE = (anyio.ClosedResourceError, anyio.BrokenResourceError)


class Session(ClientSession):
    @property
    def next_request_id(self) -> int:
        return self._request_id

    @property
    def awaited_ids(self) -> list[types.RequestId]:
        return list(self._response_streams)


class Link:
    """The SDK's contexts must be entered and left by one task, so a link has its own."""

    def __init__(self, transport: Transport) -> None:
        self._session: Session | None = None
        self._opened, self._closing = asyncio.Event(), asyncio.Event()
        self._answers, self._inbox = anyio.create_memory_object_stream[Any](math.inf)
        self._requests: set[asyncio.Task[Any]] = set()
        self._retired = False
        self._fault = _CLOSED
        # It outlives the run that happened to open it, and must not carry that run's context.
        self.task = asyncio.create_task(self._hold(transport), context=contextvars.Context())

    async def ask(self, request: Callable[[Session], Awaitable[T]]) -> T:
        """Send one request, once. Raises McpError if the server refuses it, else NoAnswerError."""
        await self._opened.wait()
        if (session := self._session) is None:
            raise NoAnswerError(self._fault)
        sent: list[int] = []

        async def send() -> T:
            sent.append(session.next_request_id)
            return await request(session)

        task = self._track(send())
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            self._track(self._withdraw(session, sent[0])) if sent else task.cancel()
            raise
        if task.cancelled() or isinstance(error := task.exception(), _GONE):
            raise NoAnswerError(self._fault)
        if isinstance(error, ValidationError):
            raise NoAnswerError("its answer is not MCP")
        if isinstance(error, McpError) and error.error.code == UNANSWERED:
            raise NoAnswerError(error.error.message)
        return task.result()

    def retire(self) -> None:
        """Close once the requests in flight have ended."""
        self._retired = True
        if not self._requests:
            self._closing.set()

    async def close(self) -> None:
        self._closing.set()
        await asyncio.wait([self.task])

    async def _hold(self, transport: Transport) -> None:
        try:
            async with (
                transport as (incoming, outgoing),
                Session(self._inbox, outgoing, client_info=_CLIENT) as session,
            ):
                self._session = session
                self._opened.set()
                relay = asyncio.create_task(self._relay(incoming, outgoing))
                try:
                    await self._closing.wait()
                    await self._drain()
                finally:
                    relay.cancel()
        except NoAnswerError as error:
            self._fault = str(error)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self._fault = f"the connection failed ({type(error).__name__})"
        finally:
            self._session = None
            self._opened.set()
            self._answers.close()
            self._inbox.close()
            for task in self._requests:
                task.cancel()

    async def _relay(self, incoming: Incoming, outgoing: Outgoing) -> None:
        """The session is given answers only. It reports whatever else it does not know through
        `logging.warning`, which would put a handler on the host's root logger."""
        with contextlib.suppress(*_GONE):
            async for item in incoming:
                message = None if isinstance(item, Exception) else item.message.root
                if isinstance(message, types.JSONRPCRequest):
                    await outgoing.send(_reply_to(message))
                elif str(getattr(message, "id", "")).isdecimal():
                    self._answers.send_nowait(item)
        self._closing.set()

    async def _drain(self) -> None:
        """An answer that came just before the end still counts."""
        session, self._session = self._session, None
        if session and self._requests:
            for request_id in session.awaited_ids:
                self._answers.send_nowait(error_reply(request_id, _CLOSED))
            await asyncio.wait(self._requests, timeout=0.2)

    async def _withdraw(self, session: Session, request_id: int) -> None:
        # Answered, not cancelled: the session ends if an answer meets a request being cancelled.
        self._answers.send_nowait(error_reply(request_id, "it was cancelled"))
        params = types.CancelledNotificationParams(requestId=request_id)
        await session.send_notification(
            types.ClientNotification(types.CancelledNotification(params=params))
        )

    def _track(self, work: Any) -> asyncio.Task[Any]:
        def forget(task: asyncio.Task[Any]) -> None:
            self._requests.discard(task)
            if not task.cancelled():
                task.exception()  # or asyncio logs it, where nobody waits any more
            if self._retired:
                self.retire()

        task = asyncio.create_task(work)
        self._requests.add(task)
        task.add_done_callback(forget)
        return task


def _reply_to(request: types.JSONRPCRequest) -> SessionMessage:
    if request.method != "ping":
        return error_reply(request.id, "This client offers only ping.", types.METHOD_NOT_FOUND)
    pong = types.JSONRPCResponse(jsonrpc="2.0", id=request.id, result={})
    return SessionMessage(types.JSONRPCMessage(pong))


# MERGED from tools.mcp.connection: A server as every crew and run shares it: connected when needed, and again after it dies.
START_SECONDS = 60.0
_TAIL_LINES, _TAIL_CHARS = 8, 1500
_MIN_SECRET_CHARS = 6

_log = logging.getLogger("crewyard")


class Connection:
    """`label` is the server's name in the caller's tools.yaml; crews may differ on it."""

    def __init__(self, server: McpServer, folder: Path) -> None:
        self._server, self._folder = server, folder
        self._link: Link | None = None
        self._opening: asyncio.Task[Link] | None = None
        self._links: set[Link] = set()
        self._secrets: dict[str, str] = {}

    async def tools(self, label: str) -> dict[str, types.Tool]:
        try:
            # Opening has the same limit, and a better error when it is reached.
            async with asyncio.timeout(START_SECONDS + 10):
                return await _list_tools(await self._live(label))
        except (NoAnswerError, McpError, TimeoutError) as error:
            reason = self._hidden(str(error)) or "it did not answer in time"
        raise ToolServerError(f'The MCP server "{label}" did not list its tools: {reason}.')

    async def call(self, label: str, name: str, arguments: dict[str, Any]) -> str:
        try:
            link = await self._live(label)
        except (ToolServerError, UsageError) as error:
            # What the server wrote may hold users' text.
            _log.warning("%s", str(error).partition("\n")[0])
            raise ToolError(
                "The tool's server is not available, so the call was not made."
            ) from None
        params = types.CallToolRequestParams(name=name, arguments=arguments)
        request = types.ClientRequest(types.CallToolRequest(params=params))
        try:
            # Not `call_tool`, which reports finished work as failed if its result is off-schema.
            result = await link.ask(lambda s: s.send_request(request, types.CallToolResult))
        except McpError as error:
            raise ToolError(self._hidden(str(error))) from None
        except NoAnswerError as error:
            reason = self._hidden(str(error))
            _log.warning('The MCP server "%s" gave no result for %s: %s.', label, name, reason)
            raise OutcomeUnknownError(
                f"The tool's server gave no result: {reason}. "
                "The call may have taken effect, so do not repeat it."
            ) from None
        if result.isError:
            raise ToolError(self._hidden(result_text(result)) or "The tool reported an error.")
        return result_text(result)

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self._links))

    async def _live(self, label: str) -> Link:
        """A ping finds a dead server before a call is sent, so no call has to be sent again."""
        if link := self._link:
            try:
                with contextlib.suppress(McpError):
                    await link.ask(Session.send_ping)
                return link
            except NoAnswerError:
                link.retire()
                if self._link is link:
                    self._link = None
        if self._link:
            return self._link
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._open(label))
            self._opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        # Others wait for it too, and a start may take longer than one call's timeout.
        return await asyncio.shield(self._opening)

    async def _open(self, label: str) -> Link:
        server, child = self._server, None
        if server.command:
            self._secrets = {n: os.environ[n] for n in server.pass_env if n in os.environ}
            child = Child(server.command, self._folder, self._secrets)
        link = Link(
            child.streams() if child else http_streams(server.url or "", self._token(label))
        )
        self._links.add(link)
        link.task.add_done_callback(lambda _: self._links.discard(link))
        try:
            async with asyncio.timeout(START_SECONDS):
                await link.ask(Session.initialize)
        except TimeoutError:
            reason = f"it did not answer in {START_SECONDS:g} s"
        except (NoAnswerError, McpError, RuntimeError) as error:
            reason = " ".join(self._hidden(str(error)).split())[:_TAIL_CHARS]
        else:
            self._link = link
            return link
        await link.close()
        raise ToolServerError(self._explain(label, reason, child))

    def _token(self, label: str) -> str:
        if (variable := self._server.token_env) is None:
            return ""
        token = os.environ.get(variable, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            fault = "holds characters that no token has" if token else "is not set"
            raise UsageError(f'the MCP server "{label}" needs a token, and {variable} {fault}.')
        self._secrets = {variable: token}
        return token

    def _explain(self, label: str, reason: str, child: Child | None) -> str:
        if child:
            what, fix = "did not start", '"command"'
        elif reason.endswith(("HTTP 401", "HTTP 403")):
            what, fix = "refused access", '"token_env" and the token in that variable'
        else:
            what, fix = "cannot be reached", '"url"'
        text = f'The MCP server "{label}" {what}: {reason}. Check its {fix} in tools.yaml.'
        lines = self._hidden(child.last_words).splitlines() if child else []
        # The indented lines of a stack trace say less than the line that names the error.
        kept = [line for line in lines if line[:1].strip() and not line.startswith("Traceback (")]
        tail = "\n".join((kept or lines)[-_TAIL_LINES:])[-_TAIL_CHARS:]
        return f"{text}\nIts last output:\n{textwrap.indent(tail, '  ')}" if tail else text

    def _hidden(self, text: str) -> str:
        for name, value in sorted(self._secrets.items(), key=lambda pair: -len(pair[1])):
            if len(value) >= _MIN_SECRET_CHARS:
                text = text.replace(value, f"[{name}]")
        return text


async def _list_tools(link: Link) -> dict[str, types.Tool]:
    """A page may be empty and still not be the last."""
    tools, params, cursors = dict[str, types.Tool](), None, set[str]()
    while True:
        page = await link.ask(lambda session, params=params: session.list_tools(params=params))
        tools |= {tool.name: tool for tool in page.tools}
        if not page.nextCursor or page.nextCursor in cursors:
            return tools
        cursors.add(page.nextCursor)
        params = types.PaginatedRequestParams(cursor=page.nextCursor)
