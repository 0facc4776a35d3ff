"""A run's journal. A resumed run starts again from its first step, and takes from here
whatever it has already done."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from ..db import runs
from ..db.blobs import add_blobs
from ..db.packing import Packer
from ..db.records import Entry, RunRecord
from ..db.statement import Steps
from ..db.writer import Work
from ..util.hashing import canonical_json, digest
from .store import Store

_BEGUN = ("started", "interrupted", "done")


class Journal:
    def __init__(self, store: Store, record: RunRecord, past: Iterable[Entry] = ()) -> None:
        self._store, self._record = store, record
        self._past = {(entry.request_hash, entry.occurrence): entry for entry in past}
        self._seen: Counter[str] = Counter()
        self._asked_afresh = False
        self.past_kinds = {entry.kind for entry in self._past.values()}
        self.ended_here = False
        """This attempt stored the run's end. One that was taken over writes nothing more."""
        self._packer = Packer()
        self._held_at = time.monotonic()

    @property
    def held_at(self) -> float:
        """When this attempt was last known to hold the run. Any thread may ask."""
        lease = self._store.leases.get(self._record.id)
        return max(self._held_at, lease.renewed if lease and lease.record is self._record else 0)

    def entry(self, kind: str, step: str, name: str, request: Any) -> Entry:
        """The record of this call from an earlier attempt, or a new one.

        The key is the request and how often it has been made. Arrival order would not do:
        parallel calls arrive in any order.
        """
        body = canonical_json(request)
        request_hash = _hash(kind, step, name, body)
        occurrence = self._seen[request_hash]
        self._seen[request_hash] += 1
        if found := self._past.get((request_hash, occurrence)):
            return found
        self._asked_afresh |= kind == "model"
        return Entry(self._record.id, request_hash, occurrence, kind, step, name, body, time.time())

    def has_next(self, kind: str, step: str, name: str, request: Any) -> bool:
        """Whether `entry` would find this call in an earlier attempt."""
        request_hash = _hash(kind, step, name, canonical_json(request))
        return (request_hash, self._seen[request_hash]) in self._past

    def is_replaying(self, kind: str) -> bool:
        """Whether this attempt has kept to an earlier one's path, with such calls still ahead."""
        return not self._asked_afresh and any(self.unreached(kind))

    def has_diverged(self, entry: Entry) -> bool:
        """Whether an earlier attempt ran this tool in this step, in a call that this attempt has
        not come to. Its model was then asked afresh, and may be asking for the same thing again."""
        return any(
            (past.step, past.name) == (entry.step, entry.name) and past.status in _BEGUN
            for past in self.unreached("tool")
        )

    def unreached_calls(self) -> list[Entry]:
        """Tool calls that were begun or approved earlier, and that this attempt has not come to."""
        return [past for past in self.unreached("tool") if past.status in (*_BEGUN, "approved")]

    async def save(
        self,
        entry: Entry,
        *,
        durable: bool = False,
        bill: Callable[[], None] | None = None,
        files: Mapping[str, bytes] | None = None,
        if_held: Work[object] | None = None,
    ) -> None:
        """Commit the entry, and raise if the run has since been cancelled or taken over.

        An outcome is stored even if the run has just ended, since it did happen. A start is not.
        `bill` is committed whatever has become of the run. `if_held` is committed only with the
        entry, and only while this attempt still holds the run.
        """
        packed, record = self._packer.pack(entry), self._record
        row = runs.row_of(entry, request=packed.request, result=packed.result)
        starts = entry.status == "started" or if_held is not None
        is_outcome = (entry.kind, entry.status) == ("tool", "done")
        blobs = add_blobs(record.id, packed.blobs | dict(files or {}))

        def work() -> Steps[tuple[bool, float]]:
            if bill:
                bill()
            at = time.monotonic()
            touched, *_ = yield [
                runs.touch(record, running=starts),
                *blobs,
                runs.save_entry(row, record.epoch, running=starts),
                *([runs.save_late_outcome(row)] if self.ended_here and is_outcome else ()),
            ]
            if (running := runs.is_running(touched)) and if_held:
                yield from if_held()
            return running, at

        key = record.id if if_held else None
        running, at = await self._store.write(work, durable=durable, key=key)
        if not running:
            raise await self._store.why_lost(record)
        self._held_at = max(self._held_at, at)
        self._packer.committed(entry, packed)

    def unreached(self, *kinds: str) -> Iterator[Entry]:
        """Earlier attempts' entries that this one has not come to, oldest first."""
        for past in self._past.values():
            if past.kind in kinds and past.occurrence >= self._seen[past.request_hash]:
                yield past


def _hash(kind: str, step: str, name: str, body: str) -> str:
    return digest(f"{kind}\0{step}\0{name}\0{body}")
