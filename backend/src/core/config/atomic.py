"""Replace a file whole or not at all, even when two write at once."""

import errno
import os
import stat
import uuid
from collections.abc import Callable
from pathlib import Path


def replace_file(path: Path, data: bytes, still_wanted: Callable[[], bool] = lambda: True) -> bool:
    """With the old file's mode. `still_wanted` has the last word. Raises OSError."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    old = path.stat() if path.exists() else None
    if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise PermissionError(errno.EACCES, "it is read-only")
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


def _copy_rights(old: os.stat_result, draft: Path) -> None:
    # As root, in a container, the file must stay its owner's to edit.
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        os.chown(draft, old.st_uid, old.st_gid)
    draft.chmod(stat.S_IMODE(old.st_mode))
