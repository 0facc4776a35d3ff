"""Start users' code where it cannot hold up the engine."""

import asyncio
import inspect
import signal
import threading
from collections.abc import Callable
from typing import Any

from ..engine.loop import BackgroundLoop, in_own_thread

# For async tools of a run that was started from plain code. It is not the engine's loop,
# because a tool that blocks would then stop every deadline.
_tool_loop = BackgroundLoop("crewyard-tools")


class ToolExitError(Exception):
    """The tool raised SystemExit or KeyboardInterrupt, which would stop the loop that awaits it."""


class Invocation:
    """One call of a user's function. It either begins or is cancelled, never both."""

    def __init__(
        self,
        function: Callable[..., Any],
        loop: asyncio.AbstractEventLoop | None = None,
        may_begin: Callable[[], bool] = lambda: True,
    ) -> None:
        self._function, self._loop, self._may_begin = function, loop, may_begin
        self._deciding = threading.Lock()
        self._began: bool | None = None
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    def cancel_if_not_begun(self) -> bool:
        """Return True if the call had not begun. It then never will."""
        with self._deciding:
            self._began = bool(self._began)
            return not self._began

    async def run(
        self, arguments: dict[str, Any], finish: Callable[[Any], Any] = lambda v: v
    ) -> Any:
        """`finish` is applied to the result where the function ran, as it may run users' code too.

        Cancelling this cancels an async function. A thread cannot be stopped, and runs on.
        """

        def call() -> Any:
            with self._deciding:
                if self._began is None:
                    self._began = self._may_begin()
            if not self._began:
                raise asyncio.CancelledError
            try:
                value = self._function(**arguments)
                return value if inspect.isawaitable(value) else finish(value)
            except (SystemExit, KeyboardInterrupt, StopIteration):
                raise ToolExitError from None

        async def awaited(pending: Any) -> Any:
            try:
                return finish(await (pending or call()))
            except SystemExit:
                raise ToolExitError from None
            except KeyboardInterrupt:
                if _may_be_ctrl_c():
                    raise
                raise ToolExitError from None

        pending = None
        if not self.is_async:
            pending = await asyncio.wrap_future(in_own_thread(call, "crewyard-tool"))
            # A plain decorator around an async function hands back its coroutine.
            if not inspect.isawaitable(pending):
                return pending
        loop = self._loop or _tool_loop.loop
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(awaited(pending), loop))


def _may_be_ctrl_c() -> bool:
    """Python raises it on the main thread, unless `asyncio.run` or the host handles the signal."""
    is_unhandled = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    return is_unhandled and threading.current_thread() is threading.main_thread()
