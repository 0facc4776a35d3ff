"""Roll versions out and back, and choose the one that a run gets."""

import logging
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from sqlalchemy import Connection

from ...db import versions
from ...db.database import Database
from ...db.versions import Rollout
from ...errors import CrewyardError, StorageError, UsageError
from ...util.hashing import digest
from ...util.recent import Recent
from ...util.threads import lock_per_process

C = TypeVar("C")

FRESH_SECONDS = 2.0
_RETRY_SECONDS = 30.0
_MAX_BUILT = 50


class ChangedMeanwhileError(UsageError):
    """Somebody else has published or rolled out since the caller looked."""

    code = "changed_meanwhile"


def checked_version(given: object) -> int | str | None:
    """A number, "live" or None."""
    if isinstance(given, str) and given.isascii() and given.isdigit() and len(given) < 10:
        given = int(given)
    if given is None or given == "live" or (type(given) is int and given > 0):
        return given  # pyright: ignore[reportReturnType]
    raise UsageError(f'A version is "live" or a number from 1, not {given!r}.')


def roll_out(
    connection: Connection, number: int, percent: float, author: str, seen: int | None = None
) -> Rollout:
    """Give the version this share of new sessions. `seen` is the serial that the caller saw."""
    if not 0 <= percent <= 100:
        raise UsageError(f"The percent must be from 0 to 100, not {percent:g}.")
    now = _locked(connection, seen)
    versions.read_files(connection, number)
    others, in_use = [n for n in now.history if n != number], sorted({*now.in_use, number})
    if percent < 100 and not others:
        raise UsageError(f"Version {number} is the only one that is live, so it has every session.")
    if percent < 100:
        after = Rollout(now.serial + 1, others, number, percent, in_use)
    else:
        # To go back to an older one is to roll back those that came after it.
        last = number if number < (now.live or 0) else max(in_use)
        history = [*(n for n in others if n <= last), number]
        after = Rollout(now.serial + 1, history, in_use=[n for n in in_use if n <= last])
    versions.log_rollout(connection, after, number, percent, author)
    return after


def roll_back(
    connection: Connection, number: int | None, author: str, seen: int | None = None
) -> tuple[int, Rollout]:
    """Take the version from every session. By default that is the candidate, or else the live
    one. Gives its number too."""
    now = _locked(connection, seen)
    if (number := number or now.candidate or now.live) is None:
        raise UsageError("No version has been published, so there is nothing to roll back.")
    if number not in now.in_use:
        raise UsageError(f"Version {number} is not rolled out.")
    if now.history == [number]:
        raise UsageError(f"Version {number} is live, and there is no earlier one to go back to.")
    history, in_use = ([n for n in each if n != number] for each in (now.history, now.in_use))
    after = replace(now, serial=now.serial + 1, history=history, in_use=in_use)
    after = replace(after, candidate=None, percent=0) if number == now.candidate else after
    versions.log_rollout(connection, after, number, None, author)
    return number, after


def _locked(connection: Connection, seen: int | None) -> Rollout:
    versions.lock_versions(connection)
    now = versions.read_rollout(connection)
    if seen not in (None, now.serial):
        author = versions.list_rollouts(connection)[0].author if now.serial else "Somebody"
        raise ChangedMeanwhileError(f"{author} has changed the rollout meanwhile.")
    return now


@dataclass
class LiveVersions(Generic[C]):
    """Follows the rollouts for one crew. Any thread may use it."""

    database: Database
    build: Callable[[int], C]
    _read: tuple[float, Rollout] = (-FRESH_SECONDS, Rollout())
    _built: Recent[C] = field(default_factory=lambda: Recent(_MAX_BUILT))
    _failed: dict[int, tuple[float, str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._building = lock_per_process()

    @property
    def last_seen(self) -> C | None:
        """The live version, if a run has needed it yet."""
        return self._built.get(self._read[1].live)

    def choose(
        self, tenant_id: str, session_id: str | None, user_id: str | None
    ) -> tuple[C | None, list[str]]:
        """The first version that this process can run, and a warning for each that it cannot.
        It blocks."""
        warnings = []
        for number in dict.fromkeys(self._wanted(tenant_id, session_id, user_id)):
            if (crew := self._crew(number)) is not None:
                return crew, warnings
            warnings.append(f"Version {number} cannot run here, so another was used. See the log.")
        return None, warnings

    def _wanted(self, tenant_id: str, session_id: str | None, user_id: str | None) -> Iterator[int]:
        now = self._rollout()
        if session_id is not None and now.history:
            with self.database.read_briefly() as connection:
                own = versions.version_of_session(connection, tenant_id, session_id)
            # Another process may have learnt of a rollout first.
            now = now if own is None or own in now.in_use else self._rollout(afresh=True)
            yield from [own] if own is not None and own in now.in_use else ()
        if now.candidate:
            whose = repr((now.candidate, tenant_id, session_id or user_id or random.random()))
            if int(digest(whose)[:8], 16) < now.percent / 100 * 16**8:
                yield now.candidate
        yield from reversed(now.history)

    def _rollout(self, afresh: bool = False) -> Rollout:
        if afresh or time.monotonic() - self._read[0] >= FRESH_SECONDS:
            began = time.monotonic()
            with self.database.read_briefly() as connection:
                self._read = began, versions.read_rollout(connection)
        return self._read[1]

    def _crew(self, number: int) -> C | None:
        if (crew := self._built.get(number)) is not None:
            return crew
        with self._building():
            retry_at, said = self._failed.get(number, (0, ""))
            if time.monotonic() < retry_at:
                return None
            try:
                return self._built.use(number, lambda: self.build(number))
            except StorageError:
                raise
            except CrewyardError as error:
                # Its cause, such as a tool server that is away, may pass.
                self._failed[number] = time.monotonic() + _RETRY_SECONDS, str(error)
                if str(error) != said:
                    log = logging.getLogger("crewyard")
                    log.error("Version %d cannot run in this process. %s", number, error)
                return None
