"""Why a request failed, and the one policy for trying it again."""

import asyncio
import contextlib
import logging
import random
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from ...errors import ModelError

T = TypeVar("T")

MAX_REQUESTS = 3
FIRST_WAIT_SECONDS = 0.5
MAX_WAIT_SECONDS = 60

# Sent with a 429 by OpenAI, Moonshot and Zhipu, though waiting will not help.
_OUT_OF_CREDIT = (
    "insufficient_quota",
    "credit_balance_exhausted",
    "exceeded_current_quota_error",
    *("1113", "1304", "1308", "1309", "1310"),
)
# DashScope calls its limit on tokens a minute insufficient_quota, and links to this heading.
_PER_MINUTE = "#token-limit"
# What an error inside a 200 stands for, when it gives no status.
_STATUS_OF_TYPE = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}

_log = logging.getLogger("crewyard")


class RequestFailure(Exception):
    """One request gave no answer. The text may quote the provider, and so may hold the key."""

    def __init__(
        self,
        text: str,
        *,
        retry: bool,
        status: int | None = None,
        kind: type[ModelError] = ModelError,
    ) -> None:
        super().__init__(text)
        self.retry = retry
        self.status = status
        self.kind = kind
        self.wait: float | None = None
        self.requests = 1


def provider_failure(body: Any, status: int | None = None) -> RequestFailure:
    """Read an error's body. There is no status for an error that came inside a 200."""
    if isinstance(body, list) and body:
        body = body[0]
    error = body.get("error") or body if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": error}
    text = str(error.get("message") or error.get("detail") or "no reason given")
    if error.get("param") and str(error["param"]) not in text:
        text += f" ({error['param']})"
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):
        text += f": {metadata['raw']}"
    labels = [str(error.get(field)) for field in ("status_code", "code", "type")]
    if status is None:
        stated = (int(x) for x in labels if len(x) == 3 and x.isdecimal() and x[0] in "45")
        status = next(stated, _STATUS_OF_TYPE.get(labels[-1]))
    if status == 400 and ("API key not valid" in text or "pass a valid API key" in text):
        status = 401  # Gemini's way to refuse a key.
    passing = status is None or status in (408, 409, 429) or status >= 500
    spent = any(label in _OUT_OF_CREDIT for label in labels) and _PER_MINUTE not in text
    # Gemini sends no Retry-After. Its details hold the wait, rounded down, and the quota's name.
    details = str(error.get("details"))
    failure = RequestFailure(
        f"HTTP {status}: {text}" if status else text,
        retry=passing and not spent and "PerDay" not in details,
        status=status,
    )
    if delay := re.search(r"'retryDelay': '(\d{1,9})[.\d]*s'", details):
        failure.wait = int(delay[1]) + 1
    return failure


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that the provider asks us to wait."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if (seconds := float(headers[name]) * unit) >= 0:
                return seconds
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        when = parsedate_to_datetime(headers["retry-after"])
        return max(0.0, when.replace(tzinfo=when.tzinfo or UTC).timestamp() - time.time())
    return None


async def with_retries(name: str, attempt: Callable[[], Awaitable[T]]) -> T:
    requests = 0
    while True:
        requests += 1
        try:
            return await attempt()
        except RequestFailure as failure:
            failure.requests = requests
            if not failure.retry or requests == MAX_REQUESTS:
                raise
            if failure.wait is None:
                wait = FIRST_WAIT_SECONDS * 2 ** (requests - 1) * random.uniform(0.5, 1)
            elif failure.wait <= MAX_WAIT_SECONDS:
                wait = failure.wait * random.uniform(1, 1.2)
            else:
                raise
            _log.info("%s failed (status %s); retrying in %.1f s", name, failure.status, wait)
        await asyncio.sleep(wait)
