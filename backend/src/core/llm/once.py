"""Slow set-up that must not hold up the engine's loop."""

import asyncio
from collections.abc import Callable, Hashable
from typing import TypeVar

from ..engine.loop import engine_loop

T = TypeVar("T")


def begin_once(work: Callable[..., T], *arguments: Hashable) -> asyncio.Future[T]:
    """Start `work(*arguments)` on a thread, unless that has been done before."""
    return engine_loop.shared(
        (work, arguments),
        lambda: asyncio.get_running_loop().run_in_executor(None, work, *arguments),
    )


async def once(work: Callable[..., T], *arguments: Hashable) -> T:
    # Shielded, since every run shares the future and any of them may be cancelled.
    return await asyncio.shield(begin_once(work, *arguments))
