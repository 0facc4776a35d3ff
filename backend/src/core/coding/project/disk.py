"""Bytes from and to regular files. An error's message does not name the file."""

import os
import stat
import uuid
from collections.abc import Callable
from pathlib import Path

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
    """Whole or not at all, with the old file's mode. `still_wanted` has the last word."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        old = path.stat() if path.exists() else None
        if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
            raise UsageError("is read-only.")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                if old:
                    _copy_rights(old, draft)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if wanted := still_wanted():
                draft.replace(path)
            return wanted
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"cannot be written: {error.strerror}.") from None


def _copy_rights(old: os.stat_result, draft: Path) -> None:
    # As root, in a container, the file must stay its owner's to edit.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.chown(draft, old.st_uid, old.st_gid)
    draft.chmod(stat.S_IMODE(old.st_mode))
