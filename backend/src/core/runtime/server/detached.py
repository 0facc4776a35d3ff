"""Runs that go on after their client has left, with their events for whoever comes back."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from ...engine.events import Event, Listener, notify
from ...engine.run import AttemptOptions
from ...engine.runner import Begin


@dataclass
class _Feed:
    events: list[Event] = field(default_factory=list)
    listeners: list[Listener] = field(default_factory=list)

    @contextmanager
    def heard_by(self, listeners: Sequence[Listener]) -> Iterator[None]:
        for event in self.events:
            notify(listeners, event)
        self.listeners += listeners
        try:
            yield
        finally:
            self.listeners = [each for each in self.listeners if each not in listeners]


class DetachedRuns:
    """Use it on the engine's loop."""

    def __init__(self) -> None:
        self._feeds: dict[str, _Feed] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def run(self, begin: Begin, attempt: AttemptOptions) -> Any:
        feed = _Feed()

        def hear(event: Event) -> None:
            self._feeds[event.run_id] = feed
            feed.events.append(event)
            notify(feed.listeners, event)

        def forget(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            self._feeds = {key: each for key, each in self._feeds.items() if each is not feed}
            if not task.cancelled():
                task.exception()  # it is stored with the run, and nobody may be waiting

        task = asyncio.create_task(begin(replace(attempt, listeners=[hear], streaming=True)))
        self._tasks.add(task)
        task.add_done_callback(forget)
        with feed.heard_by(attempt.listeners):
            await asyncio.wait([task])
        return task.result()

    def listening(self, run_id: str, listeners: Sequence[Listener]) -> AbstractContextManager[None]:
        """The events so far and from now on, if this process has the run."""
        return self._feeds.get(run_id, _Feed()).heard_by(listeners)

    async def wait(self, seconds: float) -> bool:
        """Whether all have ended."""
        return not (self._tasks and (await asyncio.wait(self._tasks, timeout=seconds))[1])
