"""The rate of requests to each host, over all the searches of this process."""

import asyncio
import time
from dataclasses import dataclass, field

from ...engine.loop import engine_loop
from ...llm.retry import MAX_WAIT_SECONDS
from .base import SourceError

_HOSTS_REMEMBERED = 1000
_LONGEST_REST = 3600


@dataclass(slots=True)
class Pace:
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _not_before: float = 0.0
    _resting_until: float = 0.0

    @staticmethod
    def of(host: str, port: int | None) -> "Pace":
        paces = engine_loop.shared(Pace, dict[tuple[str, int | None], Pace])
        if len(paces) > _HOSTS_REMEMBERED:
            for idle in [key for key, pace in paces.items() if pace._is_idle]:
                del paces[idle]
        return paces.setdefault((host, port), Pace())

    async def wait(self, per_second: float) -> None:
        async with self._turn:
            while (left := max(self._not_before, self._resting_until) - time.monotonic()) > 0:
                if self._resting_until - time.monotonic() > MAX_WAIT_SECONDS:
                    raise SourceError(f"HTTP 429, and asked to wait {left:.0f} s", 429)
                await asyncio.sleep(left)
            self._not_before = time.monotonic() + 1 / per_second

    def rest(self, seconds: float) -> None:
        """Retry-After holds for every request to the host, not only the one that got it."""
        until = time.monotonic() + min(seconds, _LONGEST_REST)
        self._resting_until = max(self._resting_until, until)

    @property
    def _is_idle(self) -> bool:
        until = max(self._not_before, self._resting_until)
        return not self._turn.locked() and until < time.monotonic()
