"""A connection to an MCP server: opened when needed, and again after the server dies."""

import asyncio
import contextlib
import contextvars
import json
import logging
import math
import os
import textwrap
from base64 import b64decode
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

import anyio
from anyio.abc import ObjectSendStream
from mcp import ClientSession, McpError, types
from mcp.shared.message import SessionMessage
from pydantic import AliasPath, BaseModel, Field, RootModel, ValidationError, model_validator

from ...engine.files import picture_type
from ...errors import OutcomeUnknownError, ToolError, ToolServerError, UsageError
from ..allowlist import McpServer
from ..outcomes import WithPictures
from .transports import (
    NO_ANSWER_CODE,
    Incoming,
    NoAnswerError,
    Outgoing,
    ServerProcess,
    error_reply,
    http_streams,
)

T = TypeVar("T")
R = TypeVar("R", bound=BaseModel)
_Transport = contextlib.AbstractAsyncContextManager[tuple[Incoming, Outgoing]]

START_SECONDS = 60.0
_CLIENT = types.Implementation(name="crewyard", version=version("crewyard"))
_CLOSED = "it closed the connection"
_STREAM_CLOSED = (anyio.ClosedResourceError, anyio.BrokenResourceError)
_TAIL_LINES, _TAIL_CHARS = 8, 1500
_MIN_SECRET_CHARS = 6

_log = logging.getLogger("crewyard")


class McpConnection:
    """Shared by every crew and run. Each passes its own name for the server, as `label`."""

    def __init__(self, server: McpServer, folder: Path) -> None:
        self._server, self._folder = server, folder
        self._runner: _SessionRunner | None = None
        self._opening: asyncio.Task[_SessionRunner] | None = None
        self._runners: set[_SessionRunner] = set()
        self._secrets: dict[str, str] = {}

    async def tools(self, label: str) -> dict[str, types.Tool]:
        try:
            # Longer than the limit on opening, whose error explains more.
            async with asyncio.timeout(START_SECONDS + 10):
                return await _list_tools(await self._connected(label))
        except (NoAnswerError, McpError, TimeoutError) as error:
            reason = self._redact(str(error)) or "it did not answer in time"
        raise ToolServerError(f'The MCP server "{label}" did not list its tools: {reason}.')

    async def call(
        self, label: str, name: str, arguments: dict[str, Any], *, as_task: bool = False
    ) -> str:
        try:
            runner = await self._connected(label)
        except (ToolServerError, UsageError) as error:
            # Only the first line is logged, as the server's output may hold users' text.
            _log.warning("%s", str(error).partition("\n")[0])
            raise ToolError(
                "The tool's server is not available, so the call was not made."
            ) from None
        params = types.CallToolRequestParams(name=name, arguments=arguments)
        try:
            result = await (_call_as_task if as_task else _call_plainly)(runner, params)
        except McpError as error:
            raise ToolError(self._redact(str(error))) from None
        except NoAnswerError as error:
            reason = self._redact(str(error))
            _log.warning('The MCP server "%s" gave no result for %s: %s.', label, name, reason)
            raise OutcomeUnknownError(
                f"The tool's server gave no result: {reason}. "
                "The call may have taken effect, so do not repeat it."
            ) from None
        if result.isError:
            raise ToolError(self._redact(result_text(result)) or "The tool reported an error.")
        return result_text(result)

    async def close(self) -> None:
        await asyncio.gather(*(runner.close() for runner in self._runners))

    async def _connected(self, label: str) -> "_SessionRunner":
        """A ping finds a dead server before a call is sent, so no call has to be sent again."""
        if runner := self._runner:
            try:
                with contextlib.suppress(McpError):
                    await runner.send(ClientSession.send_ping)
                return runner
            except NoAnswerError:
                runner.close_when_idle()
                if self._runner is runner:
                    self._runner = None
        if self._runner:
            return self._runner
        if self._opening is None or self._opening.done():
            self._opening = asyncio.create_task(self._open(label))
            self._opening.add_done_callback(lambda task: task.cancelled() or task.exception())
        # Shielded, since other calls wait for it too, and it may outlast this call's timeout.
        return await asyncio.shield(self._opening)

    async def _open(self, label: str) -> "_SessionRunner":
        server, process = self._server, None
        if server.command:
            self._secrets = {n: os.environ[n] for n in server.pass_env if n in os.environ}
            process = ServerProcess(server.command, self._folder, self._secrets)
        runner = _SessionRunner(
            process.streams() if process else http_streams(server.url or "", self._token(label))
        )
        self._runners.add(runner)
        runner.task.add_done_callback(lambda _: self._runners.discard(runner))
        try:
            async with asyncio.timeout(START_SECONDS):
                await runner.send(ClientSession.initialize)
        except TimeoutError:
            reason = f"it did not answer in {START_SECONDS:g} s"
        except (NoAnswerError, McpError, RuntimeError) as error:
            reason = " ".join(self._redact(str(error)).split())[:_TAIL_CHARS]
        else:
            self._runner = runner
            return runner
        await runner.close()
        raise ToolServerError(self._explain(label, reason, process))

    def _token(self, label: str) -> str:
        if (variable := self._server.token_env) is None:
            return ""
        token = os.environ.get(variable, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            fault = "holds characters that no token has" if token else "is not set"
            raise UsageError(f'the MCP server "{label}" needs a token, and {variable} {fault}.')
        self._secrets = {variable: token}
        return token

    def _explain(self, label: str, reason: str, process: ServerProcess | None) -> str:
        if process:
            what, fix = "did not start", '"command"'
        elif reason.endswith(("HTTP 401", "HTTP 403")):
            what, fix = "refused access", '"token_env" and the token in that variable'
        else:
            what, fix = "cannot be reached", '"url"'
        text = f'The MCP server "{label}" {what}: {reason}. Check its {fix} in tools.yaml.'
        lines = self._redact(process.last_output).splitlines() if process else []
        # The indented lines of a stack trace say less than the line that names the error.
        kept = [line for line in lines if line[:1].strip() and not line.startswith("Traceback (")]
        tail = "\n".join((kept or lines)[-_TAIL_LINES:])[-_TAIL_CHARS:]
        return f"{text}\nIts last output:\n{textwrap.indent(tail, '  ')}" if tail else text

    def _redact(self, text: str) -> str:
        for name, value in sorted(self._secrets.items(), key=lambda pair: -len(pair[1])):
            if len(value) >= _MIN_SECRET_CHARS:
                text = text.replace(value, f"[{name}]")
        return text


class _ToolResult(types.CallToolResult):
    """The protocol requires `content`, but some servers send `structuredContent` alone."""

    @model_validator(mode="before")
    @classmethod
    def _allow_no_content(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("structuredContent") is not None:
            return given | {"content": given.get("content") or []}
        return given


class _StartedTask(BaseModel):
    """The SDK's own type requires a `ttl` that the SDK's own server leaves out."""

    id: str = Field(validation_alias=AliasPath("task", "taskId"))


_TaskOrResult = RootModel[_StartedTask | _ToolResult]


async def _call_plainly(
    runner: "_SessionRunner", params: types.CallToolRequestParams
) -> types.CallToolResult:
    # `call_tool` would report finished work as failed if its result is off-schema.
    return await runner.send(_asking(types.CallToolRequest(params=params), _ToolResult))


async def _call_as_task(
    runner: "_SessionRunner", params: types.CallToolRequestParams
) -> types.CallToolResult:
    """The server answers with a task's id. A request for its result waits until it has ended."""
    start = types.CallToolRequest(params=params.model_copy(update={"task": types.TaskMetadata()}))
    started = (await runner.send(_asking(start, _TaskOrResult))).root
    if isinstance(started, _ToolResult):  # such as a refusal of the arguments
        return started
    wait = types.GetTaskPayloadRequest(params=types.GetTaskPayloadRequestParams(taskId=started.id))
    try:
        return await runner.send(_asking(wait, _ToolResult))
    except asyncio.CancelledError:
        stop = types.CancelTaskRequest(params=types.CancelTaskRequestParams(taskId=started.id))
        runner.send_in_background(_asking(stop, types.EmptyResult))
        raise
    except McpError as error:
        # The server accepted the call, so this is no refusal. It may have lost the task.
        raise NoAnswerError(f"its task failed ({error})") from None


def _asking(request: Any, shape: type[R]) -> Callable[[ClientSession], Awaitable[R]]:
    return lambda session: session.send_request(types.ClientRequest(request), shape)


def result_text(result: types.CallToolResult) -> str:
    pictures = [_picture(block) for block in result.content]
    parts = [_block_text(b) for b, data in zip(result.content, pictures, strict=True) if not data]
    structured = result.structuredContent
    if structured is not None and not _repeats(structured, parts):
        parts.append(json.dumps(structured, ensure_ascii=False))
    text = WithPictures("\n".join(parts))
    text.pictures = tuple(filter(None, pictures))
    return text


class _RequestRecorder(ObjectSendStream[SessionMessage]):
    """The session's outgoing stream, which notes the id of the request that each task sends.

    `ClientSession` neither tells the server when a request is cancelled nor reveals its id.
    """

    def __init__(self, outgoing: Outgoing, ids: dict[Any, types.RequestId]) -> None:
        self._outgoing, self._ids = outgoing, ids

    async def send(self, item: SessionMessage) -> None:
        if isinstance(request := item.message.root, types.JSONRPCRequest):
            self._ids[asyncio.current_task()] = request.id
        await self._outgoing.send(item)

    async def aclose(self) -> None:
        await self._outgoing.aclose()


class _SessionRunner:
    """Runs one `ClientSession` on a task of its own, as one task must both enter and leave it."""

    def __init__(self, transport: _Transport) -> None:
        self._session: ClientSession | None = None
        self._opened, self._closing = asyncio.Event(), asyncio.Event()
        self._replies, self._inbox = anyio.create_memory_object_stream[Any](math.inf)
        self._requests: set[asyncio.Task[Any]] = set()
        self._request_ids: dict[asyncio.Task[Any], types.RequestId] = {}
        self._close_when_idle = False
        self._failure_reason = _CLOSED
        # It outlives the run that happened to open it, and must not carry that run's context.
        self.task = asyncio.create_task(self._run(transport), context=contextvars.Context())

    async def send(self, request: Callable[[ClientSession], Awaitable[T]]) -> T:
        """Send one request, once. Raises McpError if the server refuses it, else NoAnswerError."""
        await self._opened.wait()
        if (session := self._session) is None:
            raise NoAnswerError(self._failure_reason)
        task = self._track(request(session))
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            if task in self._request_ids:
                self._track(self._cancel_request(session, self._request_ids[task]))
            else:
                task.cancel()
            raise
        if task.cancelled() or isinstance(error := task.exception(), _STREAM_CLOSED):
            raise NoAnswerError(self._failure_reason)
        if isinstance(error, ValidationError):
            raise NoAnswerError("its answer is not MCP")
        if isinstance(error, McpError) and error.error.code == NO_ANSWER_CODE:
            raise NoAnswerError(error.error.message)
        return task.result()

    def send_in_background(self, request: Callable[[ClientSession], Awaitable[Any]]) -> None:
        if self._session:
            self._track(request(self._session))

    def close_when_idle(self) -> None:
        """Close once the requests in flight have ended."""
        self._close_when_idle = True
        if not self._requests:
            self._closing.set()

    async def close(self) -> None:
        self._closing.set()
        await asyncio.wait([self.task])

    async def _run(self, transport: _Transport) -> None:
        try:
            async with transport as (incoming, outgoing):
                recorder = cast(Outgoing, _RequestRecorder(outgoing, self._request_ids))
                async with ClientSession(self._inbox, recorder, client_info=_CLIENT) as session:
                    self._session = session
                    self._opened.set()
                    relay = asyncio.create_task(self._relay(incoming, outgoing))
                    try:
                        await self._closing.wait()
                        await self._drain()
                    finally:
                        relay.cancel()
        except NoAnswerError as error:
            self._failure_reason = str(error)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            self._failure_reason = f"the connection failed ({type(error).__name__})"
        finally:
            self._session = None
            self._opened.set()
            self._replies.close()
            self._inbox.close()
            for task in self._requests:
                task.cancel()

    async def _relay(self, incoming: Incoming, outgoing: Outgoing) -> None:
        """Pass only replies to the session. It reports messages that it does not know through
        `logging.warning`, which would put a handler on the host's root logger."""
        with contextlib.suppress(*_STREAM_CLOSED):
            async for item in incoming:
                message = None if isinstance(item, Exception) else item.message.root
                if isinstance(message, types.JSONRPCRequest):
                    await outgoing.send(_reply_to(message))
                elif str(getattr(message, "id", "")).isdecimal():
                    self._replies.send_nowait(item)
        self._closing.set()

    async def _drain(self) -> None:
        """Fail the requests in flight. A reply that is already queued still comes first."""
        self._session = None
        if self._requests:
            for request_id in self._request_ids.values():
                self._replies.send_nowait(error_reply(request_id, _CLOSED))
            await asyncio.wait(self._requests, timeout=0.2)

    async def _cancel_request(self, session: ClientSession, request_id: types.RequestId) -> None:
        # The task is ended with an error reply. If it were cancelled just as the real reply
        # arrived, the whole session would end.
        self._replies.send_nowait(error_reply(request_id, "it was cancelled"))
        params = types.CancelledNotificationParams(requestId=request_id)
        await session.send_notification(
            types.ClientNotification(types.CancelledNotification(params=params))
        )

    def _track(self, work: Any) -> asyncio.Task[Any]:
        def forget(task: asyncio.Task[Any]) -> None:
            self._requests.discard(task)
            self._request_ids.pop(task, None)
            if not task.cancelled():
                task.exception()  # Otherwise asyncio logs it if the caller has left.
            if self._close_when_idle:
                self.close_when_idle()

        task = asyncio.create_task(work)
        self._requests.add(task)
        task.add_done_callback(forget)
        return task


def _reply_to(request: types.JSONRPCRequest) -> SessionMessage:
    if request.method != "ping":
        return error_reply(request.id, "This client offers only ping.", types.METHOD_NOT_FOUND)
    pong = types.JSONRPCResponse(jsonrpc="2.0", id=request.id, result={})
    return SessionMessage(types.JSONRPCMessage(pong))


async def _list_tools(runner: _SessionRunner) -> dict[str, types.Tool]:
    """Read every page. Neither an empty page nor an empty cursor ends the listing."""
    tools, params, cursors = dict[str, types.Tool](), None, set[str]()
    while True:
        try:
            page = await runner.send(
                lambda session, params=params: session.list_tools(params=params)
            )
        except (McpError, NoAnswerError):
            # Some servers send an empty cursor to mean the end, and refuse it when it comes back.
            if params and params.cursor == "":
                return tools
            raise
        tools |= {tool.name: tool for tool in page.tools}
        if page.nextCursor is None or page.nextCursor in cursors:
            return tools
        cursors.add(page.nextCursor)
        params = types.PaginatedRequestParams(cursor=page.nextCursor)


def _picture(block: types.ContentBlock) -> bytes | None:
    try:
        data = b64decode(block.data) if isinstance(block, types.ImageContent) else b""
    except ValueError:
        return None
    return data if picture_type(data) else None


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
