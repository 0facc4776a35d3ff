"""The difference between two versions of a file, as `git apply` reads it."""

import base64
import difflib
import hashlib
import io
import string
import zlib
from collections.abc import Iterator

from ..source import Source

_LENGTHS = string.ascii_uppercase + string.ascii_lowercase


def patch_for(path: str, old: Source | None, new: Source | None, mode: str) -> bytes:
    """In the file's own bytes. `path` is from the top of the repository."""
    before, after = (source.encode() if source else b"" for source in (old, new))
    if b"\0" not in before + after:
        return _text_patch(
            path, None if old is None else before, None if new is None else after, mode
        )
    # Git takes UTF-16 for binary.
    index = f"index {_blob_id(before)}..{_blob_id(after) if new else '0' * 40}\n"
    literal = f"GIT binary patch\nliteral {len(after)}\n{''.join(_base85(after))}\n"
    return (_header(path, True, new is not None, mode) + index + literal).encode()


def diff_for(path: str, old: Source | None, new: Source | None, mode: str) -> str:
    """To be read. For a UTF-8 file it is the patch itself."""
    before, after = (source and source.as_utf8().encode() for source in (old, new))
    return _text_patch(path, before, after, mode).decode()


def _text_patch(path: str, before: bytes | None, after: bytes | None, mode: str) -> bytes:
    # Git needs a tab to see where a name with a space ends.
    names = [
        "/dev/null" if data is None else _name(side, path) + "\t" * (" " in path)
        for side, data in (("a", before), ("b", after))
    ]
    old, new = (io.BytesIO(data or b"").readlines() for data in (before, after))
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, names[0].encode(), names[1].encode())
    ended = (x if x.endswith(b"\n") else x + b"\n\\ No newline at end of file\n" for x in lines)
    return _header(path, before is not None, after is not None, mode).encode() + b"".join(ended)


def _header(path: str, existed: bool, exists: bool, mode: str) -> str:
    change = "" if existed and exists else f"{'new' if exists else 'deleted'} file mode {mode}\n"
    return f"diff --git {_name('a', path)} {_name('b', path)}\n{change}"


def _name(side: str, path: str) -> str:
    escaped = path.replace("\\", "\\\\").replace('"', '\\"')
    return f"{side}/{path}" if escaped == path else f'"{side}/{escaped}"'


def _blob_id(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def _base85(data: bytes) -> Iterator[str]:
    packed = zlib.compress(data)
    for start in range(0, len(packed), len(_LENGTHS)):
        piece = packed[start : start + len(_LENGTHS)]
        yield f"{_LENGTHS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n"
