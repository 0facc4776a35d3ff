"""Blocking work, kept off the engine's loop and out of the host's thread pool."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from .loop import engine_loop

T = TypeVar("T")

_POOL_THREADS = 8


async def in_pool(pool: str, work: Callable[[], T]) -> T:
    """For our own short work. Each kind has its pool, so searches never hold up the journal."""
    executor = engine_loop.shared(
        ("pool", pool), lambda: ThreadPoolExecutor(_POOL_THREADS, f"crewyard-{pool}")
    )
    return await asyncio.wrap_future(executor.submit(contextvars.copy_context().run, work))


def in_own_thread(work: Callable[[], T]) -> Future[T]:
    """For users' code, which may never return: it then holds no pool's slot, nor the exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="crewyard-tool", daemon=True).start()
    return future
