"""A Flow's methods run again on a resume. What they left in its state, and what they returned, is
put back as it first was, so that a time or a random choice does not send it another way."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import BaseModel

from .scope import Scope
from .values import decode, encode_exactly

_RESULT = "its result"


class FlowState:
    """Use it on the Flow's own loop."""

    def __init__(self) -> None:
        self._last: dict[str, Any] = {}
        self._running: dict[object, bool] = {}
        """Each method that is running, and whether it has been alone so far."""
        self._is_noted = False
        self._noting: asyncio.Future[Any] | None = None

    async def run(self, scope: Scope, state: Any, method: Callable[[], Awaitable[Any]]) -> Any:
        """Methods that overlap share the state, so it is noted only before and after them all."""
        mark, alone = object(), not self._running
        self._running = dict.fromkeys(self._running, False) | {mark: alone}
        try:
            if alone and not self._is_noted:
                self._noting = asyncio.ensure_future(self._note(scope, "before", state(), {}))
            if self._noting and not self._noting.done():
                await asyncio.shield(self._noting)
            self._is_noted = False
            result = await method()
            if self._running[mark]:
                result = (await self._note(scope, "after", state(), {_RESULT: result}))[_RESULT]
                self._is_noted = True
            return result
        finally:
            del self._running[mark]

    async def _note(self, scope: Scope, when: str, state: Any, more: dict[str, Any]) -> Any:
        fields = vars(state) if isinstance(state, BaseModel) else state
        now = encode_exactly(fields)
        changed = {name: data for name, data in now.items() if self._last.get(name, ...) != data}
        changed |= encode_exactly(more)
        first = await scope.project.aon_engine(_first_values(scope, when, changed, now))
        self._last = now | first
        for name, data in first.items():
            (more if name == _RESULT else fields)[name] = decode(data)
        return more


async def _first_values(
    scope: Scope, when: str, changed: dict[str, Any], state: dict[str, Any]
) -> dict[str, Any]:
    """The values to put back. Once no recorded call depends on them, today's are stored instead."""
    project, now = scope.project, state | changed
    entry, matcher = (
        project.run.journal.entry("state", scope.journal_step, when, None),
        project.matcher,
    )
    if entry.status != "done" or not matcher.ahead() or matcher.misses:
        entry.complete(changed)
        await project.run.journal.save(entry)
        return {}
    first = {name: data for name, data in entry.result.items() if now.get(name, data) != data}
    odd = [name for name in first if not matcher.differ_by_clock(first[name], now[name])]
    if project.is_trial:  # the edit that is being tried may be what has changed them
        return {name: data for name, data in first.items() if name not in odd}
    if odd and when == "after":
        project.warn("restored", step=scope.step, fields=", ".join(odd))
    return first
