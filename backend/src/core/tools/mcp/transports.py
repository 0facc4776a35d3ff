"""What the transports and the session have in common."""

import asyncio
import contextlib
import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import anyio
import httpx
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

# MERGED from tools.mcp.messages: What the transports and the session have in common.
MAX_MESSAGE_BYTES = 32 * 2**20
TOO_LARGE = f"it sent a message of over {MAX_MESSAGE_BYTES // 2**20} MB"
UNANSWERED = -39000
"""The code of an error made here, in place of an answer. It is outside JSON-RPC's own range."""

Incoming = MemoryObjectReceiveStream[SessionMessage | Exception]
Outgoing = MemoryObjectSendStream[SessionMessage]


class NoAnswerError(Exception):
    """The server is gone or cannot be understood. The message is a clause about it."""


def error_reply(request_id: types.RequestId, text: str, code: int = UNANSWERED) -> SessionMessage:
    error = types.ErrorData(code=code, message=text)
    reply = types.JSONRPCError(jsonrpc="2.0", id=request_id, error=error)
    return SessionMessage(types.JSONRPCMessage(reply))


def encode(message: SessionMessage) -> bytes:
    return message.message.model_dump_json(by_alias=True, exclude_none=True).encode()


# MERGED from tools.mcp.stdio: A server that is a child process. The SDK's own transport starts it through the host's child watcher, logs a traceback for each line of stdout that is not a message, and reads lines of any length.
_TAIL_BYTES = 16_384
_GRACE_SECONDS = 1.0


class Child:
    def __init__(self, command: Sequence[str], folder: Path, passed: Mapping[str, str]) -> None:
        self._command, self._folder, self._passed = command, folder, passed
        self._tail = b""
        self._ending = ""

    @property
    def last_words(self) -> str:
        """How it ended, and the last of what it wrote that was not a message."""
        return f"{self._tail.decode(errors='replace').strip()}\n{self._ending}".strip()

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Incoming, Outgoing]]:
        process, loop = self._start(), asyncio.get_running_loop()
        received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage](math.inf)
        lines = SimpleQueue[bytes | None]()

        def deliver(message: SessionMessage | None) -> None:
            with contextlib.suppress(anyio.ClosedResourceError):
                received.send_nowait(message) if message else received.close()

        async def forward() -> None:
            async for message in to_send:
                lines.put(encode(message) + b"\n")

        _in_thread(self._read, process.stdout, lambda m: loop.call_soon_threadsafe(deliver, m))
        _in_thread(_write, process.stdin, lines)
        listener = _in_thread(self._listen, process.stderr)
        forwarding = asyncio.create_task(forward())
        with received, incoming, outgoing, to_send:
            try:
                yield incoming, outgoing
            finally:
                forwarding.cancel()
                lines.put(None)
                if status := await _stop(process):
                    self._ending = self._ending or f"(exit status {status})"
                await _within_grace(lambda: not listener.is_alive())

    def _start(self) -> subprocess.Popen[bytes]:
        program, *arguments = self._command
        try:
            return subprocess.Popen(
                # Windows does not find npx.cmd by itself.
                [(sys.platform == "win32" and shutil.which(program)) or program, *arguments],
                cwd=self._folder,
                env={**get_default_environment(), **self._passed},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                # So that what it starts can be ended with it, and Ctrl-C is the host's alone.
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise NoAnswerError(f'"{program}" cannot be run ({reason})') from None

    def _read(self, pipe: Any, deliver: Callable[[SessionMessage | None], object]) -> None:
        with pipe:
            while line := pipe.readline(MAX_MESSAGE_BYTES + 1):
                if len(line) > MAX_MESSAGE_BYTES:
                    self._ending = f"({TOO_LARGE})"
                    break
                try:
                    text = line.decode("utf-8-sig", errors="replace")
                    deliver(SessionMessage(types.JSONRPCMessage.model_validate_json(text)))
                except ValidationError:
                    self._keep(line)
        deliver(None)

    def _listen(self, pipe: Any) -> None:
        with pipe:
            while chunk := pipe.read1():
                self._keep(chunk)

    def _keep(self, output: bytes) -> None:
        self._tail = (self._tail + output)[-_TAIL_BYTES:]


def _in_thread(work: Callable[..., None], *arguments: Any) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="crewyard-mcp-pipe", daemon=True)
    thread.start()
    return thread


def _write(pipe: Any, lines: SimpleQueue[bytes | None]) -> None:
    with contextlib.suppress(OSError), pipe:
        while line := lines.get():
            pipe.write(line)
            pipe.flush()


async def _stop(process: subprocess.Popen[bytes]) -> int | None:
    """Its input has been closed. Returns its exit status, if that was enough to end it."""

    def ended() -> bool:
        return process.poll() is not None

    await _within_grace(ended)
    status = process.returncode
    if sys.platform == "win32":
        process.kill()
        return status
    # The whole group, as a launcher such as npx may leave the real server behind.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        for number in (signal.SIGTERM, signal.SIGKILL):
            os.killpg(process.pid, number)
            await _within_grace(ended)
    return status


async def _within_grace(condition: Callable[[], bool]) -> None:
    """By polling, because no thread can be started while Python exits."""
    deadline = time.monotonic() + _GRACE_SECONDS
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.01)


# MERGED from tools.mcp.remote: A server on streamable HTTP. Left to itself, the SDK's transport ends every call in flight when one request fails, and waits for ever on an answer that broke off. So its client turns each failure into that request's answer.
_CONNECT_SECONDS = 10
_NOTICE_SECONDS = 3
_MAX_REASON_CHARS = 300
_JSON, _EVENTS = "application/json", "text/event-stream"
_EVENT_ID = re.compile(rb"^id: ?\S", re.MULTILINE)


@contextlib.asynccontextmanager
async def http_streams(url: str, token: str) -> AsyncIterator[tuple[Incoming, Outgoing]]:
    try:
        host = httpx.URL(url).host
    except (httpx.InvalidURL, ValueError):
        raise NoAnswerError("its url is not a valid address") from None
    client = _Client(
        headers={"Authorization": f"Bearer {token}"} if token else {},
        # How long a call may take is the tool's timeout to say.
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
        trust_env=host not in ("localhost", "127.0.0.1", "::1"),
    )
    async with client, streamable_http_client(url, http_client=client) as (incoming, outgoing, _):
        with incoming, outgoing:
            yield incoming, outgoing


class _Client(httpx.AsyncClient):
    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if request.method == "GET":
            return await super().send(request, **options)
        message = json.loads(await request.aread() or "{}")
        request_id = message.get("id") if "method" in message else None
        if request_id is None:
            # Later messages queue behind a notification, and the process's exit behind a DELETE.
            request.extensions["timeout"] = httpx.Timeout(_NOTICE_SECONDS).as_dict()
        try:
            response = await super().send(request, **options)
            if _moves_within_host(response):
                return response
            if request_id is not None:
                return await _checked(response, request_id)
            await response.aclose()
        except (httpx.HTTPError, NoAnswerError) as error:
            if request_id is not None:
                return _response(request, _JSON, content=_failure(request_id, error))
        return httpx.Response(202 if request.method == "POST" else 204, request=request)


def _moves_within_host(response: httpx.Response) -> bool:
    """The SDK follows these, such as /mcp to /mcp/."""
    if response.next_request is None or response.status_code not in (307, 308):
        return False
    old, new = response.request.url, response.next_request.url
    return new.netloc == old.netloc and new.scheme in (old.scheme, "https")


async def _checked(response: httpx.Response, request_id: types.RequestId) -> httpx.Response:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if response.status_code == 200 and kind == _EVENTS:
        return _response(response.request, kind, response, stream=_Events(response, request_id))
    async with contextlib.aclosing(response):
        if response.status_code not in (200, 400):
            raise NoAnswerError(f"it answered HTTP {response.status_code}")
        body = bytearray()
        async for chunk in response.aiter_bytes():
            _extend(body, chunk)
    try:
        message = types.JSONRPCMessage.model_validate_json(body).root
    except ValidationError:
        message = None
    if response.status_code == 400:
        # Such as a server that speaks only a newer revision, and says which.
        said = f" ({message.error.message})" if isinstance(message, types.JSONRPCError) else ""
        raise NoAnswerError(f"it answered HTTP 400{said[:_MAX_REASON_CHARS]}")
    if message is None:
        raise NoAnswerError("its answer is not MCP")
    return _response(response.request, _JSON, response, content=bytes(body))


class _Events(httpx.AsyncByteStream):
    """Whole events only, and then an error if the stream breaks or ends. The SDK stops reading
    at the answer, and takes up again a stream that ends after an event with an id."""

    def __init__(self, response: httpx.Response, request_id: types.RequestId) -> None:
        self._response, self._request_id = response, request_id

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pending, resumable = bytearray(), False
        try:
            async for chunk in self._response.aiter_bytes():
                _extend(pending, chunk)
                if pending.endswith((b"\n\n", b"\r\n\r\n", b"\r\r")):
                    resumable = resumable or bool(_EVENT_ID.search(pending))
                    yield bytes(pending)
                    pending.clear()
            yield bytes(pending) + b"\n\n"
            if not resumable:
                raise NoAnswerError("its stream ended with no answer")
        except (httpx.HTTPError, NoAnswerError) as error:
            yield b"data: " + _failure(self._request_id, error) + b"\n\n"

    async def aclose(self) -> None:
        await self._response.aclose()


def _extend(buffer: bytearray, chunk: bytes) -> None:
    buffer += chunk
    if len(buffer) > MAX_MESSAGE_BYTES:
        raise NoAnswerError(TOO_LARGE)


def _response(
    request: httpx.Request, kind: str, source: httpx.Response | None = None, **body: Any
) -> httpx.Response:
    session = source.headers.get("mcp-session-id") if source else None
    headers = {"content-type": kind} | ({"mcp-session-id": session} if session else {})
    return httpx.Response(200, headers=headers, request=request, **body)


def _failure(request_id: types.RequestId, error: Exception) -> bytes:
    ours = isinstance(error, NoAnswerError)
    text = str(error) if ours else f"the connection failed ({str(error) or type(error).__name__})"
    return encode(error_reply(request_id, text))
