"""One session with a server, from its handshake to its end."""

import asyncio
import contextlib
import contextvars
import math
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, TypeVar

import anyio
from mcp import ClientSession, McpError, types
from mcp.shared.message import SessionMessage
from pydantic import ValidationError

from .messages import UNANSWERED, Incoming, NoAnswerError, Outgoing, error_reply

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
