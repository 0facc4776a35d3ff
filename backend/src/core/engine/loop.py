"""The event loops and threads that Crewyard owns.

Every run lives on one background loop, whichever thread or loop asked for it. So connection
pools and limits are shared without locks, and nothing that a run does can stall the host's loop.
Blocking work goes to threads of our own, never to the host's pool.
"""

import asyncio
import atexit
import contextlib
import os
import threading
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar

from ..errors import UsageError
from ..util.recent import Recent
from ..util.threads import lock_per_process, start_thread

T = TypeVar("T")

_CLOSE_SECONDS = 10
_THREADS_PER_POOL = 8

resumable: ContextVar[list[str] | None] = ContextVar("crewyard_resumable", default=None)
"""A run whose caller leaves is cancelled for good. The command line sets this to a list, so that
Ctrl-C leaves the run resumable instead. The list collects the ids of the runs under way."""

threads_left_behind = threading.Event()
"""Set when a run that owns its process has stopped early. The command line then does not wait for
the project's threads, which may be in a request that nobody needs any more."""


def in_own_thread(work: Callable[[], T], name: str) -> Future[T]:
    """Do the work on a new daemon thread. Unlike a ThreadPoolExecutor, this never delays the
    process's exit, and still works after the main thread has ended."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    start_thread(partial(copy_context().run, run), name)
    return future


class _OwnThreads(ThreadPoolExecutor):
    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return in_own_thread(lambda: fn(*args, **kwargs), "crewyard-helper")


class BackgroundLoop:
    """A loop on a daemon thread, started on first use, and afresh in a forked child."""

    def __init__(self, name: str) -> None:
        self._name, self._starting = name, lock_per_process()
        self._reset()
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    @property
    def loop(self) -> asyncio.AbstractEventLoop:
        with self._starting():
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._loop.set_default_executor(_OwnThreads())
                self._thread = start_thread(partial(self._run, self._loop), self._name)
            return self._loop

    @property
    def is_current(self) -> bool:
        return threading.current_thread() is self._thread

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start the work with the caller's context variables. Cancelling the future cancels it."""
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        """Block until the work is done. Ctrl-C cancels it."""
        if self.is_current:
            work.close()
            raise UsageError("A blocking call would wait for itself here. Await its async form.")
        future = self.submit(work)
        try:
            return future.result()
        finally:
            future.cancel()

    async def call(self, work: Coroutine[Any, Any, T]) -> T:
        """Await the work from any loop."""
        return await (work if self.is_current else asyncio.wrap_future(self.submit(work)))

    def shared(
        self, key: object, make: Callable[[], T], close: Callable[[T], Awaitable[Any]] | None = None
    ) -> T:
        """One object per key for the life of this loop, closed at exit. Call it on the loop."""
        if key not in self._shared:
            self._shared[key] = (make(), close)
        return self._shared[key][0]

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        while loop is self._loop:
            # A task that raises one of these stops the loop, which all other work needs.
            with contextlib.suppress(KeyboardInterrupt, SystemExit):
                loop.run_forever()

    def _reset(self) -> None:
        # A child keeps its parent's objects alive: collecting them would close shared sockets.
        self._inherited = vars(self).copy()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._shared: dict[object, tuple[Any, Callable[[Any], Awaitable[Any]] | None]] = {}

    def _close(self) -> None:
        async def close_all() -> None:
            closing = [close(value) for value, close in self._shared.values() if close]
            await asyncio.gather(*closing, return_exceptions=True)

        if self._loop is not None:
            with contextlib.suppress(TimeoutError):
                self.submit(close_all()).result(_CLOSE_SECONDS)


engine_loop = BackgroundLoop("crewyard-engine")


async def in_pool(pool: str, work: Callable[[], T]) -> T:
    """Do short blocking work on a thread. Each named pool has its own limit, so that searches
    never hold up the journal."""
    async with engine_loop.shared(("pool", pool), lambda: asyncio.Semaphore(_THREADS_PER_POOL)):
        return await asyncio.wrap_future(in_own_thread(work, f"crewyard-{pool}"))


def begin_once(work: Callable[..., T], *arguments: Hashable) -> asyncio.Future[T]:
    """Start `work(*arguments)` on a thread, unless it is under way or has already succeeded."""
    futures: Recent[asyncio.Future[T]] = engine_loop.shared(begin_once, Recent)
    future = futures.get(key := (work, arguments))
    if future is None or (future.done() and future.exception()):
        future = asyncio.get_running_loop().run_in_executor(None, work, *arguments)
    return futures.put(key, future)


async def once(work: Callable[..., T], *arguments: Hashable) -> T:
    """The result of slow set-up that all runs share."""
    # Shielded, since any of the runs that wait for it may be cancelled.
    return await asyncio.shield(begin_once(work, *arguments))
