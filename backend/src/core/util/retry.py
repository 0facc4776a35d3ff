"""The retry policy for HTTP requests: what is retried, and how long to wait in between.

A caller raises `RequestFailure` from each failed attempt, and chooses only its limits.
"""

import asyncio
import contextlib
import itertools
import logging
import random
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import TypeVar

T = TypeVar("T")

MAX_REQUESTS = 3
FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 60

_log = logging.getLogger("crewyard")


class RequestFailure(Exception):
    """One request failed. The text may quote the server, and so may hold a secret."""

    def __init__(self, text: str, *, retry: bool, status: int | None = None) -> None:
        super().__init__(text)
        self.retry = retry
        self.status = status
        self.wait: float | None = None
        """The seconds that the server asked us to wait."""
        self.timed_out = False
        """The server took the request, and may have worked on it."""
        self.requests = 1
        """How many requests have been made, this one included."""


async def with_retries(
    name: str,
    attempt: Callable[[], Awaitable[T]],
    *,
    max_requests: int = MAX_REQUESTS,
    max_wait: float = MAX_WAIT_SECONDS,
) -> T:
    """Return the first result of `attempt`, or raise its last failure. `name` is for the log."""
    requests = itertools.count(1)
    while True:
        try:
            return await attempt()
        except RequestFailure as failure:
            wait = _wait_or_raise(name, failure, next(requests), max_requests, max_wait)
        await asyncio.sleep(wait)


def with_retries_blocking(
    name: str,
    attempt: Callable[[], T],
    *,
    max_requests: int = MAX_REQUESTS,
    max_wait: float = MAX_WAIT_SECONDS,
) -> T:
    """`with_retries` for a thread that has no event loop."""
    requests = itertools.count(1)
    while True:
        try:
            return attempt()
        except RequestFailure as failure:
            wait = _wait_or_raise(name, failure, next(requests), max_requests, max_wait)
        time.sleep(wait)


def http_failure(status: int, headers: Mapping[str, str]) -> RequestFailure:
    """The failure for a response that is not a success."""
    failure = RequestFailure(f"HTTP {status}", retry=is_transient(status), status=status)
    failure.wait = retry_after(headers) if failure.retry else None
    return failure


def is_transient(status: int) -> bool:
    """Whether the same request may succeed later."""
    return status in (408, 409, 429) or status >= 500


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the server asks us to wait. `headers` is read by lower-case names."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        when = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, when.replace(tzinfo=when.tzinfo or UTC).timestamp() - time.time())
    return None


def _wait_or_raise(
    name: str, failure: RequestFailure, requests: int, max_requests: int, max_wait: float
) -> float:
    """The server's own wait, or else exponential backoff, both with jitter."""
    failure.requests = requests
    if not failure.retry or requests >= max_requests or (failure.wait or 0) > max_wait:
        raise failure
    if failure.wait is None:
        wait = FIRST_WAIT_SECONDS * 2 ** (requests - 1) * random.uniform(0.5, 1)
    else:
        wait = failure.wait * random.uniform(1, 1.2)
    _log.info("%s failed (status %s); retrying in %.1f s", name, failure.status, wait)
    return wait
