"""Hold requests back from a model that is down, and find out when it is back."""

import time
from contextvars import ContextVar

from ...util.retry import RequestFailure

FAILURES_TO_OPEN = 5
WAIT_SECONDS = 1.5
"""How long each try waits for its turn, if it has no fallback to go to."""
_GROWTH, _GROWS_FOR_SECONDS = 4, 10

has_fallback: ContextVar[bool] = ContextVar("crewyard_has_fallback", default=False)


class HeldBack(RequestFailure):
    """No request was sent."""


class Breaker:
    """Once open, it lets one request through a second after the last failure. While none fails,
    it lets through four times as many each second, as the first may take long to answer."""

    def __init__(self) -> None:
        self._failures = self._let_through = 0
        self._failed_at, self._last_failure = 0.0, ""

    @property
    def is_open(self) -> bool:
        return self._failures >= FAILURES_TO_OPEN

    def lets_through(self) -> bool:
        if not self.is_open:
            return True
        seconds = min(int(time.monotonic() - self._failed_at), _GROWS_FOR_SECONDS)
        if may := self._let_through < _GROWTH ** (seconds - 1) and seconds > 0:
            self._let_through += 1
        return may

    def note(self, failure: RequestFailure | None) -> None:
        """A refusal, or a limit on the rate, shows that the provider is there."""
        if failure and failure.retry and (failure.status or 500) >= 500 and failure.status != 501:
            self._failures, self._let_through = self._failures + 1, 0
            # Not its text, which may quote another run's request.
            self._last_failure = f"HTTP {failure.status}" if failure.status else "no answer"
            self._failed_at = time.monotonic()
        else:
            self._failures = 0

    def held_back(self) -> HeldBack:
        why = f"its last {self._failures} requests failed ({self._last_failure})"
        return HeldBack(f"it seems to be down, as {why}", retry=not has_fallback.get())
