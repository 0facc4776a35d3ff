"""A server that is a child process.

The SDK's own transport starts it through the host's child watcher, logs a traceback for each
line of stdout that is not a message, and reads lines of any length.
"""

import asyncio
import contextlib
import math
import os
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
from mcp import types
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from .messages import MAX_MESSAGE_BYTES, TOO_LARGE, Incoming, NoAnswerError, Outgoing, encode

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
