"""The message streams that an MCP session runs on: a child process, or streamable HTTP."""

import asyncio
import contextlib
import json
import math
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import httpx
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from ...engine.loop import in_pool
from ...util.network import ProxySettingError, httpx_options
from ...util.sse import EventSplitter
from ...util.threads import start_thread

MAX_MESSAGE_BYTES = 32 * 2**20
_TOO_LARGE = f"it sent a message of over {MAX_MESSAGE_BYTES // 2**20} MB"
NO_ANSWER_CODE = -39000
"""Marks an error reply that we made up for a missing one. It is outside JSON-RPC's range."""
_TAIL_BYTES = 16_384
_GRACE_SECONDS = 1.0
_CONNECT_SECONDS = 10
_NOTIFICATION_SECONDS = 3
_MAX_REASON_CHARS = 300
_JSON, _EVENTS = "application/json", "text/event-stream"

Incoming = MemoryObjectReceiveStream[SessionMessage | Exception]
Outgoing = MemoryObjectSendStream[SessionMessage]


class NoAnswerError(Exception):
    """The server is gone or cannot be understood. The message is a clause about it."""


def error_reply(
    request_id: types.RequestId, text: str, code: int = NO_ANSWER_CODE
) -> SessionMessage:
    error = types.ErrorData(code=code, message=text)
    reply = types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
    return SessionMessage(types.JSONRPCMessage(reply))


class ServerProcess:
    """A server that runs as a child process, and speaks on its stdin and stdout.

    The SDK's `stdio_client` cannot be used inside a host. It starts the process through asyncio's
    process-wide child watcher, and so fails if the host has changed that or the loop policy. It
    also reads a line of any length, in quadratic time, and hides the process and its exit status.
    """

    def __init__(self, command: Sequence[str], folder: Path, env: Mapping[str, str]) -> None:
        self._command, self._folder, self._env = command, folder, env
        self._tail = b""
        self._exit_note = ""

    @property
    def last_output(self) -> str:
        """The end of its output that was not MCP messages, and how it exited."""
        return f"{self._tail.decode(errors='replace').strip()}\n{self._exit_note}".strip()

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Incoming, Outgoing]]:
        process, loop = self._start(), asyncio.get_running_loop()
        received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage](math.inf)
        lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

        def deliver(message: SessionMessage | None) -> None:
            with contextlib.suppress(anyio.ClosedResourceError):
                received.send_nowait(message) if message else received.close()

        async def forward() -> None:
            async for message in to_send:
                lines.put(_encode(message) + b"\n")

        _in_thread(
            self._read_stdout, process.stdout, lambda m: loop.call_soon_threadsafe(deliver, m)
        )
        _in_thread(_write, process.stdin, lines)
        stderr_reader = _in_thread(self._read_stderr, process.stderr)
        forwarding = asyncio.create_task(forward())
        with received, incoming, outgoing, to_send:
            try:
                yield incoming, outgoing
            finally:
                forwarding.cancel()
                lines.put(None)
                if status := await _stop(process):
                    self._exit_note = self._exit_note or f"(exit status {status})"
                await _wait_until(lambda: not stderr_reader.is_alive())

    def _start(self) -> subprocess.Popen[bytes]:
        program, *arguments = self._command
        try:
            return subprocess.Popen(
                # Windows does not find npx.cmd by itself.
                [(sys.platform == "win32" and shutil.which(program)) or program, *arguments],
                cwd=self._folder,
                env={**get_default_environment(), **self._env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # Its own process group can be ended as a whole, and does not get Ctrl-C.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise NoAnswerError(f'"{program}" cannot be run ({reason})') from None

    def _read_stdout(self, pipe: Any, deliver: Callable[[SessionMessage | None], object]) -> None:
        with pipe:
            while line := pipe.readline(MAX_MESSAGE_BYTES + 1):
                if len(line) > MAX_MESSAGE_BYTES:
                    self._exit_note = f"({_TOO_LARGE})"
                    break
                try:
                    text = line.decode("utf-8-sig", errors="replace")
                    deliver(SessionMessage(types.JSONRPCMessage.model_validate_json(text)))
                except ValidationError:
                    self._keep_tail(line)
        deliver(None)

    def _read_stderr(self, pipe: Any) -> None:
        with pipe:
            while chunk := pipe.read1():
                self._keep_tail(chunk)

    def _keep_tail(self, output: bytes) -> None:
        self._tail = (self._tail + output)[-_TAIL_BYTES:]


@contextlib.asynccontextmanager
async def http_streams(url: str, token: str) -> AsyncIterator[tuple[Incoming, Outgoing]]:
    try:
        options = await in_pool("mcp", partial(httpx_options, str(httpx.URL(url))))
    except ProxySettingError as error:
        raise NoAnswerError(str(error).rstrip(".")) from None
    except (httpx.InvalidURL, ValueError):
        raise NoAnswerError("its url is not a valid address") from None
    client = _GuardedClient(
        headers={"Authorization": f"Bearer {token}"} if token else {},
        # There is no read timeout, since each tool has a timeout of its own.
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
        **options,
    )
    async with client, streamable_http_client(url, http_client=client) as (incoming, outgoing, _):
        with incoming, outgoing:
            yield incoming, outgoing


def _encode(message: SessionMessage) -> bytes:
    return message.message.model_dump_json(by_alias=True, exclude_none=True).encode()


def _in_thread(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    return start_thread(partial(work, *arguments), "crewyard-mcp-pipe")


def _write(pipe: Any, lines: queue.SimpleQueue[bytes | None]) -> None:
    with contextlib.suppress(OSError), pipe:
        while line := lines.get():
            pipe.write(line)
            pipe.flush()


async def _stop(process: subprocess.Popen[bytes]) -> int | None:
    """End a process whose input is closed. Return its exit status if it needed no signal."""

    def ended() -> bool:
        return process.poll() is not None

    await _wait_until(ended)
    status = process.returncode
    if sys.platform == "win32":
        process.kill()
        return status
    # Signal the whole group, as a launcher such as npx may leave the real server behind.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        for number in (signal.SIGTERM, signal.SIGKILL):
            os.killpg(process.pid, number)
            await _wait_until(ended)
    return status


async def _wait_until(condition: Callable[[], bool]) -> None:
    """Wait for at most the grace period. It polls, as no thread can start while Python exits."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


class _GuardedClient(httpx.AsyncClient):
    """Turns each failed request into an error reply to that request alone.

    Otherwise the SDK's transport ends every call in flight when one request fails, waits for ever
    for a reply that broke off, and reads a reply of any size.
    """

    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if request.method == "GET":
            return await super().send(request, **options)
        message = json.loads(await request.aread() or "{}")
        request_id = message.get("id") if "method" in message else None
        if request_id is None:
            # Later messages queue behind a notification, and the process's exit behind a DELETE.
            request.extensions["timeout"] = httpx.Timeout(_NOTIFICATION_SECONDS).as_dict()
        try:
            response = await super().send(request, **options)
            if moved := _same_host_redirect(response):
                await response.aclose()
                response = await super().send(moved, **options)
            if request_id is not None:
                return await _checked_response(response, request_id)
            await response.aclose()
        except (httpx.HTTPError, NoAnswerError) as error:
            if request_id is not None:
                return _response(request, _JSON, content=_failure_reply(request_id, error))
        return httpx.Response(202 if request.method == "POST" else 204, request=request)


def _same_host_redirect(response: httpx.Response) -> httpx.Request | None:
    """Such as from /mcp/ to /mcp. Older versions of the SDK follow none."""
    if (moved := response.next_request) is None or response.status_code not in (307, 308):
        return None
    old, new = response.request.url, moved.url
    return moved if new.netloc == old.netloc and new.scheme in (old.scheme, "https") else None


async def _checked_response(
    response: httpx.Response, request_id: types.RequestId
) -> httpx.Response:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if response.status_code == 200 and kind == _EVENTS:
        return _response(
            response.request, kind, response, stream=_GuardedEventStream(response, request_id)
        )
    async with contextlib.aclosing(response):
        if response.status_code not in (200, 400):
            raise NoAnswerError(f"it answered HTTP {response.status_code}")
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            _check_size(len(body))
    try:
        message = types.JSONRPCMessage.model_validate_json(body).root
    except ValidationError:
        message = None
    if response.status_code == 400:
        # The message helps: a server that speaks only a newer revision names it there.
        detail = f" ({message.error.message})" if isinstance(message, types.JSONRPCError) else ""
        raise NoAnswerError(f"it answered HTTP 400{detail[:_MAX_REASON_CHARS]}")
    if message is None:
        raise NoAnswerError("its answer is not MCP")
    return _response(response.request, _JSON, response, content=bytes(body))


class _GuardedEventStream(httpx.AsyncByteStream):
    """Passes whole events to the SDK, and then an error reply if the stream breaks or ends.

    The SDK stops reading at the real reply, so it sees the error only if there was none. After an
    event with an id, it resumes a stream that ends, so no error is added then.
    """

    def __init__(self, response: httpx.Response, request_id: types.RequestId) -> None:
        self._response, self._request_id = response, request_id

    async def __aiter__(self) -> AsyncIterator[bytes]:
        splitter, resumable = EventSplitter(), False
        try:
            chunks, ended = self._response.aiter_bytes(), False
            while not ended:
                chunk = await anext(chunks, b"")
                ended = not chunk
                _check_size(splitter.buffered_bytes + len(chunk))
                for event in splitter.feed(chunk):
                    resumable = resumable or bool(event.field(b"id"))
                    yield event.encode()
            if not resumable:
                raise NoAnswerError("its stream ended with no answer")
        except (httpx.HTTPError, NoAnswerError) as error:
            yield b"data: " + _failure_reply(self._request_id, error) + b"\n\n"

    async def aclose(self) -> None:
        await self._response.aclose()


def _check_size(size: int) -> None:
    if size > MAX_MESSAGE_BYTES:
        raise NoAnswerError(_TOO_LARGE)


def _response(
    request: httpx.Request, kind: str, source: httpx.Response | None = None, **body: Any
) -> httpx.Response:
    session = source.headers.get("mcp-session-id") if source else None
    headers = {"content-type": kind} | ({"mcp-session-id": session} if session else {})
    return httpx.Response(200, headers=headers, request=request, **body)


def _failure_reply(request_id: types.RequestId, error: Exception) -> bytes:
    ours = isinstance(error, NoAnswerError)
    text = str(error) if ours else f"the connection failed ({str(error) or type(error).__name__})"
    return _encode(error_reply(request_id, text))
