"""How much a client may send, and how often."""

import threading
import time

from .refusals import too_many

MB = 2**20
# The longest message and inputs fit, even with every character written as \uXXXX.
MAX_BODY_BYTES = 8 * MB
MAX_ANONYMOUS_BYTES = 64 * 2**10

# The chat page asks for this several times a second while an answer streams.
LIGHT_ROUTES = {"/web/markdown": 0.05}


class RateLimit:
    """A token bucket for each tenant. A whole minute's requests may come at once."""

    def __init__(self, per_minute: int) -> None:
        self._size = per_minute
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def take(self, tenant_id: str, weight: float = 1) -> None:
        with self._lock:
            now, per_second = time.monotonic(), self._size / 60
            tokens, then = self._buckets.get(tenant_id, (self._size, now))
            tokens = min(self._size, tokens + (now - then) * per_second)
            if tokens < weight:
                raise too_many(f"{self._size:,} requests a minute", (weight - tokens) / per_second)
            self._buckets[tenant_id] = (tokens - weight, now)
