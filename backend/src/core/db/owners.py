"""The process that runs a run, and whether it is still there."""

import contextlib
import os
import socket
import time
import uuid
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from .tables import tickets

LEASE_SECONDS = 10.0
TAKEOVER_SECONDS = 30.0
"""By then another worker would have taken over a dead worker's run."""


def new_owner() -> str:
    return f"{uuid.uuid4().hex[:12]}:{os.getpid()}:{_host()}"


def is_abandoned(run: Any) -> bool:
    """Whether the `owner` of a running run is surely gone. For a resume a wrong yes is safe,
    though wasteful: the new epoch fences the old owner out."""
    if time.time() - run.updated_at > LEASE_SECONDS:
        return True
    _, pid, host = (run.owner or "::").split(":", 2)
    if os.name != "posix" or host != _host():
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def interrupted(connection: Connection, runs: Iterable[Any]) -> set[str]:
    """The ids of those that are stored as running, and that nobody is running or about to."""
    gone = {run.id: run.updated_at for run in runs if run.status == "running" and is_abandoned(run)}
    if lately := [key for key, seen in gone.items() if time.time() - seen < TAKEOVER_SECONDS]:
        submitted = select(tickets.c.run_id).where(tickets.c.run_id.in_(lately))
        return gone.keys() - set(connection.scalars(submitted))
    return set(gone)


@cache
def _host() -> str:
    """Containers may share a host name, and each still have process ids of its own."""
    with contextlib.suppress(OSError):
        return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()
