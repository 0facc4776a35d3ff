"""A queued run's events, on their way from its worker to the database."""

import asyncio
from dataclasses import replace

from ..config.hashing import canonical_json
from ..db.queue import add_progress
from ..db.records import RunRecord
from .events import Event
from .store import Store

_GATHER_SECONDS = 0.1


class Progress:
    """A hook. Events are written a moment's worth at a time, and never hold up the run."""

    def __init__(self, store: Store, record: RunRecord) -> None:
        self._store, self._record = store, record
        self._events: list[Event] = []
        self._written = 0

    def __call__(self, event: Event) -> None:
        events = self._events
        if not events:
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.flush)
        if events and events[-1].type == event.type == "text" and not event.replace:
            events[-1] = replace(events[-1], text=events[-1].text + event.text)
        else:
            events.append(event)

    def flush(self) -> None:
        """Writes commit in order, so what is flushed before the run ends is seen before its end."""
        events, self._events = self._events, []
        if events:
            fields = ("type", "name", "status", "text", "replace")
            body = canonical_json([{f: v for f in fields if (v := getattr(e, f))} for e in events])
            self._written = number = self._written + 1
            written = self._store.write(lambda c: add_progress(c, self._record, number, body))
            written.add_done_callback(asyncio.Future.exception)
