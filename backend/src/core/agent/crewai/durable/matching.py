"""Find a call's place in the journal, although the project's code is not quite deterministic.

A call matches a recorded one that is equal, or else one that differs only in what a clock, a new
id or a memory address gives. A replay has diverged if a recorded call remains that nothing reaches.
"""

import asyncio
import calendar
import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rapidfuzz.distance import Prefix

from ....db.records import Entry
from ....engine.run import Run
from ....util.hashing import canonical_json, digest
from .scope import Scope

_POLL_SECONDS = 0.01
# How long a call waits for parallel work to take its own entries: when nothing seems to be
# going on, and at most.
_QUIET_BEFORE_MATCH, _QUIET_BEFORE_DIVERGING, _MAX_WAIT_SECONDS = 0.05, 1.0, 15.0
_QUOTED_CHARS = 40

_MONTH = f"(?:{'|'.join(filter(None, (*calendar.month_name, *calendar.month_abbr)))})"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_CLOCK = (
    r"(?:19|20)\d\d[-/._]\d\d?[-/._]\d\d?(?:[T _]\d\d[-_]?\d\d(?:[-_]?\d\d)?(?![\d:]))?",
    r"\d\d?[-/.]\d\d?[-/.](?:19|20)\d\d",
    r"(?:\d{4} ?年 ?)?\d\d? ?月 ?\d\d? ?日|\d\d?[时点]\d\d?分(?:\d\d?秒)?",
    r"(?:星期|周)[一二三四五六日天]",
    rf"(?:{_DAY} {_MONTH},?|{_MONTH}(?: +{_DAY},?)?) (?:19|20)\d\d|{_MONTH} +{_DAY}(?!\d)",
    rf"(?:{'|'.join((*calendar.day_name, *calendar.day_abbr))})(?![a-z])",
    r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?",
    r"datetime\.date(?:time)?\([\d, ]+",
    r"20\d\d[01]\d[0-3]\d(?:[-_T]?\d{4}(?:\d\d(?:[._]?\d{3,6})?)?)?(?![\da-f])",
    # Since 1970, in seconds down to nanoseconds.
    r"(?:1[6-9]|2[01])\d{8}(?:\.\d+|(?:\d{3}){0,3})(?![\da-f])",
)
_IDS = (
    r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}",
    r"0x[\da-f]{6,}",
    r"call_\d{9,}",
    r"(?=\d*[a-f])(?=[a-f]*\d)[\da-f]{8,}(?![a-z])",
)
_ID = re.compile("|".join(_IDS))
_VOLATILE = re.compile(rf"(?<!\d)(?:{'|'.join((*_IDS, *_CLOCK))})")


def masked(text: str) -> str:
    return _VOLATILE.sub("…", text)


def ids_in(text: str) -> list[str]:
    return _ID.findall(text)


@dataclass(frozen=True, eq=False)
class _Shape:
    """A request, split into what may change between attempts and a hash of the rest."""

    fixed: str
    volatile: list[str]

    def shared_with(self, other: "_Shape") -> int:
        return sum(a == b for a, b in zip(self.volatile, other.volatile, strict=False))


class Matcher:
    """Use it on the engine's loop, apart from `working`."""

    def __init__(self, run: Run) -> None:
        self._run, self._journal = run, run.journal
        self.working: set[object] = set()
        """The strands that are under way."""
        self._waiting: dict[object, frozenset[object]] = {}
        self._rivals: set[_Shape] = set()
        self._shapes: dict[str, _Shape] = {}
        self._last_match = 0.0
        self.misses: list[Entry] = []
        """New calls that were made while recorded ones were still ahead."""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """The year alone is a common input. Only the years of this run can be the clock's."""
        first, now = (time.localtime(t).tm_year for t in (self._run.record.created_at, time.time()))
        years = "|".join(map(str, range(first, now + 1)))
        return re.compile(rf"{_VOLATILE.pattern}|(?<!\d)(?:{years})(?!\d)")

    def ahead(self) -> list[Entry]:
        """The recorded calls that the project has yet to come to."""
        calls = self._journal.unreached("model", "tool", "input")
        return [e for e in calls if "/" not in e.step and e.status not in ("new", "failed")]

    def is_volatile(self, request: Any) -> bool:
        return self._pattern.search(canonical_json(request)) is not None

    def differ_by_clock(self, old: Any, new: Any) -> bool:
        return len({self._shape(canonical_json(each)).fixed for each in (old, new)}) == 1

    async def entry(self, scope: Scope, kind: str, name: str, request: Any) -> Entry:
        """The call's entry. After a near match, its request is the recorded one."""
        journal, step = self._journal, scope.journal_step
        if kind in journal.past_kinds and not journal.has_next(kind, step, name, request):
            near = await self._nearest(scope, kind, name, request)
            request = json.loads(near.request) if near else request
        known = kind in journal.past_kinds and journal.has_next(kind, step, name, request)
        entry = journal.entry(kind, step, name, request)
        if known:
            self._last_match = time.monotonic()
        elif kind in ("model", "tool", "input") and not scope.within and self.ahead():
            self.misses.append(entry)
        return entry

    async def remain(self, scope: Scope, since: float = 0.0) -> bool:
        """Whether calls that began after `since` are ahead, which no parallel work will reach."""

        def any_left() -> bool:
            return any(entry.started_at >= since for entry in self.ahead())

        await self._wait_for_others(scope, any_left, _QUIET_BEFORE_DIVERGING)
        return any_left()

    def divergence(self) -> tuple[str, dict[str, str]] | None:
        """The notice that says where the replay left the journal, with its values."""
        if not (ahead := self.ahead()):
            return None
        for new in self.misses:
            for old in (e for e in ahead if (e.kind, e.name) == (new.kind, new.name)):
                was, now = masked(old.request), masked(new.request)
                same = Prefix.similarity(was, now)
                quote = slice(max(0, same - _QUOTED_CHARS // 2), same + _QUOTED_CHARS)
                texts = {"old": was[quote], "new": now[quote]}
                return "diverged_at", {"step": new.step, "name": new.name, **texts}
        return "diverged_short", {"step": ahead[0].step, "name": ahead[0].name}

    async def _nearest(self, scope: Scope, kind: str, name: str, request: Any) -> Entry | None:
        def in_place() -> list[Entry]:
            place = (scope.journal_step, name)
            return [e for e in self._journal.unreached(kind) if (e.step, e.name) == place]

        def candidates() -> list[Entry]:
            return [e for e in in_place() if self._shape_of(e).fixed == own.fixed]

        if not in_place():
            return None
        own = self._shape(canonical_json(request))
        # Parallel calls may differ in nothing but a date or an id. Each must get its own entry.
        self._rivals.add(own)
        try:
            await self._wait_for_others(scope, lambda: bool(candidates()), _QUIET_BEFORE_MATCH)
        finally:
            self._rivals.discard(own)
        rivals = [rival for rival in self._rivals if rival.fixed == own.fixed]
        scores = [(own.shared_with(self._shape_of(entry)), entry) for entry in candidates()]
        free = [
            (score, entry)
            for score, entry in scores
            if all(rival.shared_with(self._shape_of(entry)) <= score for rival in rivals)
        ]
        return max(free, key=lambda pair: pair[0])[1] if free else None

    async def _wait_for_others(
        self, scope: Scope, worth_it: Callable[[], bool], quiet: float
    ) -> None:
        mark, began = object(), time.monotonic()
        self._waiting[mark] = scope.strands
        try:
            while worth_it():
                idle = time.monotonic() - max(began, self._last_match)
                busy = self.working.copy().difference(*self._waiting.values())
                if idle > _MAX_WAIT_SECONDS:
                    self.working -= busy  # they are at something else, and need not be waited for
                if idle > quiet and not busy:
                    return
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            del self._waiting[mark]

    def _shape_of(self, entry: Entry) -> _Shape:
        if entry.request_hash not in self._shapes:
            self._shapes[entry.request_hash] = self._shape(entry.request)
        return self._shapes[entry.request_hash]

    def _shape(self, request: str) -> _Shape:
        return _Shape(digest(self._pattern.sub("…", request)), self._pattern.findall(request))
