"""Start users' code where it cannot hold up the engine."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from ..engine.loop import BackgroundLoop
from ..engine.threads import in_own_thread

# For async tools of a run that was started from plain code. It is not the engine's loop,
# because a tool that blocks would then stop every deadline.
_tool_loop = BackgroundLoop("crewyard-tools")


class ToolExitError(Exception):
    """The tool called `sys.exit`, which would otherwise stop the loop that awaits it."""


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(
        type(function).__call__
    )


async def invoke(
    function: Callable[..., Any],
    loop: asyncio.AbstractEventLoop | None,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Cancelling this cancels an async function. A thread cannot be stopped, and runs on."""

    def call() -> Any:
        try:
            return function(*args, **kwargs)
        except (SystemExit, KeyboardInterrupt, StopIteration):
            raise ToolExitError from None

    async def finish(started: Any) -> Any:
        try:
            return await (call() if started is None else started)
        except SystemExit:
            raise ToolExitError from None

    started = None
    if not is_async(function):
        started = await asyncio.wrap_future(in_own_thread(call))
        # A plain decorator around an async function hands back its coroutine.
        if not inspect.isawaitable(started):
            return started
    return await asyncio.wrap_future(
        asyncio.run_coroutine_threadsafe(finish(started), loop or _tool_loop.loop)
    )
