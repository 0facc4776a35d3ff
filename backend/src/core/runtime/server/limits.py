"""The server's own reasons to turn a request away."""

import math
import threading
import time

from starlette.exceptions import HTTPException


# MERGED from runtime.server.refusals: The server's own reasons to turn a request away.
class Refusal(HTTPException):
    """An HTTPException, since FastAPI lets nothing else through while it reads a body."""

    def __init__(
        self, status: int, code: str, message: str, headers: dict[str, str] | None = None
    ) -> None:
        super().__init__(status, message, headers)
        self.code = code


class SignInRequired(Refusal):
    def __init__(self, message: str) -> None:
        super().__init__(401, "unauthorized", message, {"WWW-Authenticate": "Bearer"})


def too_large(what: str, limit: str) -> Refusal:
    return Refusal(413, "too_large", f"{what} is over the limit of {limit}.")


def too_many(what: str, wait: float) -> Refusal:
    seconds = math.ceil(wait)
    message = f"This tenant is at its limit of {what}. Try again in {seconds} s."
    return Refusal(429, "rate_limited", message, {"Retry-After": str(seconds)})


# MERGED from runtime.server.limits: How much a client may send, and how often.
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
