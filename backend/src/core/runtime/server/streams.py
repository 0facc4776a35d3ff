"""Work that lasts only while its client is connected."""

import asyncio
from collections.abc import AsyncGenerator, Coroutine
from contextlib import aclosing, suppress
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from .errors import error_body, explain
from .limits import Refusal

T = TypeVar("T")

PING_SECONDS = 15.0
DOCUMENTED: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/event-stream": {"schema": {"type": "string"}}}}
}


def frame(data: Any, event: str | None = None) -> bytes:
    """One server-sent event. JSON has no raw line break, so the data is one line."""
    name = b"event: %s\n" % event.encode() if event else b""
    return b"%sdata: %s\n\n" % (name, to_json(data))


async def while_connected(request: Request, work: Coroutine[Any, Any, T]) -> T:
    """A server does not stop a handler whose client has gone. The body must have been read."""

    async def disconnect() -> None:
        while (await request.receive())["type"] != "http.disconnect":
            pass

    working, gone = asyncio.create_task(work), asyncio.create_task(disconnect())
    request.app.state.watches.add(gone)
    try:
        await asyncio.wait((working, gone), return_when=asyncio.FIRST_COMPLETED)
        if working.done():
            return working.result()
        if gone.cancelled():
            message = "The server is stopping, so the request was cancelled."
            # OpenAI's clients would send it again, and its tools would run twice.
            raise Refusal(503, "cancelled", message, {"X-Should-Retry": "false"})
        raise ClientDisconnect
    finally:
        request.app.state.watches.discard(gone)
        working.cancel()
        gone.cancel()


def cut_off(app: FastAPI) -> None:
    """End the work of every client that is still waiting, and tell each why."""
    for watch in app.state.watches:
        watch.cancel()


class EventStream(Response):
    """The headers wait for the first event or ping, so that an early failure has its HTTP
    status. A later one is the last event, named `error_event`."""

    media_type = "text/event-stream"

    def __init__(
        self, request: Request, frames: AsyncGenerator[bytes, None], error_event: str | None
    ) -> None:
        self.status_code, self.background = 200, None
        self.init_headers({"X-Accel-Buffering": "no"})
        self._request, self._frames, self._error_event = request, frames, error_event
        self._sending, self._started = asyncio.Lock(), False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await while_connected(self._request, self._relay(send))
        except ClientDisconnect:
            if not self._started:
                raise
        except Exception as error:
            if not self._started:
                raise
            body = error_body(self._request, *explain(self._request, error))
            with suppress(ClientDisconnect):
                await self._send(send, frame(body, self._error_event), more=False)

    async def _relay(self, send: Send) -> None:
        pinging = asyncio.create_task(self._ping(send))
        try:
            async with aclosing(self._frames):
                async for data in self._frames:
                    await self._send(send, data)
        finally:
            pinging.cancel()
        await self._send(send, b"", more=False)

    async def _ping(self, send: Send) -> None:
        """Proxies close a connection that stays silent."""
        while True:
            await asyncio.sleep(PING_SECONDS)
            await self._send(send, b": ping\n\n")

    async def _send(self, send: Send, data: bytes, more: bool = True) -> None:
        async with self._sending:
            try:
                if not self._started:
                    self._started = True
                    start = {"type": "http.response.start", "status": self.status_code}
                    await send(start | {"headers": self.raw_headers})
                await send({"type": "http.response.body", "body": data, "more_body": more})
            except OSError:
                raise ClientDisconnect from None
