"""A run's events, for a consumer on any loop."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from dataclasses import replace
from typing import Any

from .events import Event
from .loop import engine_loop
from .run import Attempt

Begin = Callable[[Attempt], Coroutine[Any, Any, Any]]
"""Its result has a `run_id` and a `status`."""


class EventStream:
    """The run starts when the first event is asked for. Leaving the loop cancels it, even while
    a variable still holds the stream, which a bare async generator would not do."""

    def __init__(self, begin: Begin, attempt: Attempt) -> None:
        self._events = _events(begin, attempt)

    async def __aiter__(self) -> AsyncIterator[Event]:
        async with contextlib.aclosing(self._events):
            async for event in self._events:
                yield event

    async def __anext__(self) -> Event:
        return await anext(self._events)

    async def aclose(self) -> None:
        await self._events.aclose()


async def _events(begin: Begin, attempt: Attempt) -> AsyncGenerator[Event, None]:
    loop, events = asyncio.get_running_loop(), asyncio.Queue[Event | None]()

    def relay(event: Event | None) -> None:
        with contextlib.suppress(RuntimeError):  # the consumer's loop has closed
            loop.call_soon_threadsafe(events.put_nowait, event)

    attempt = replace(attempt, caller_loop=loop, hooks=[relay], streaming=True)
    running = engine_loop.submit(begin(attempt))
    running.add_done_callback(lambda _: relay(None))
    try:
        while event := await events.get():
            yield event
        result = running.result()
        yield Event("result", result.run_id, status=result.status, result=result)
    finally:
        running.cancel()
