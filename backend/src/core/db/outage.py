"""Which failures of PostgreSQL pass by themselves, and how long to wait for that."""

import time

from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from ..errors import StorageError

PATIENCE_SECONDS = 30.0
RETRY_SECONDS = 0.25

# A lost connection, a deadlock, a shutdown or start-up, too many connections, a session that was
# ended for idling in a transaction, and a standby that has not been promoted yet.
_PASSING = ("08", "40", "57P", "53300", "25P03", "25006")


def is_passing(error: BaseException) -> bool:
    if not isinstance(error, StorageError):
        return False
    if isinstance(error.__cause__, PoolTimeoutError):
        return True
    cause = getattr(error.__cause__, "orig", error.__cause__)
    if not hasattr(cause, "sqlstate"):
        return False
    if state := getattr(cause, "sqlstate", None):
        return state.startswith(_PASSING)
    return any(kind.__name__ == "OperationalError" for kind in type(cause).__mro__)


class Patience:
    """One outage is waited for once, however many reads and writes meet it."""

    def __init__(self) -> None:
        self.seconds = PATIENCE_SECONDS
        self._since: float | None = None
        self._last = 0.0

    def bears(self, error: BaseException) -> bool:
        if not is_passing(error):
            return False
        now = time.monotonic()
        if self._since is None or now - self._last > self.seconds:
            self._since = now
        self._last = now
        return now - self._since < self.seconds

    def reset(self) -> None:
        self._since = None
