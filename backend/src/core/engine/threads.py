"""Blocking work, kept off the engine's loop and out of the host's thread pool."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from .loop import engine_loop, in_own_thread

T = TypeVar("T")

_AT_ONCE = 8


async def in_pool(pool: str, work: Callable[[], T]) -> T:
    """For our own short work. Each kind has its limit, so searches never hold up the journal."""
    async with engine_loop.shared(("pool", pool), lambda: asyncio.Semaphore(_AT_ONCE)):
        return await asyncio.wrap_future(in_own_thread(work, f"crewyard-{pool}"))
