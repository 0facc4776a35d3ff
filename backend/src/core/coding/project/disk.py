"""Bytes from and to regular files. An error's message does not name the file."""

import os
import stat
from collections.abc import Callable
from pathlib import Path

from ...config import atomic
from ...errors import UsageError

# Opening a FIFO would wait for a writer.
_READING = sum(getattr(os, f"O_{flag}", 0) for flag in ("RDONLY", "NONBLOCK", "NOFOLLOW", "BINARY"))


def read_bytes(path: Path | str, limit: int, *, head: bool = False) -> bytes | None:
    """None if there is no such file. With `head`, a longer file gives its first bytes."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise UsageError("is not a regular file.")
        with open(os.open(path, _READING), "rb") as file:  # noqa: PTH123
            data = file.read(limit + 1) or b""
    except FileNotFoundError:
        return None
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror}.") from None
    if len(data) > limit and not head:
        raise UsageError(f"is larger than the limit of {limit / 2**20:g} MB.")
    return data[:limit]


def replace_file(path: Path, data: bytes, still_wanted: Callable[[], bool] = lambda: True) -> bool:
    try:
        return atomic.replace_file(path, data, still_wanted)
    except OSError as error:
        raise UsageError(f"cannot be written: {error.strerror}.") from None
