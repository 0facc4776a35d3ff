"""Search the text of a project's files. With RE2, no pattern can make a match run away."""

import fnmatch
import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import re2

from ...errors import ToolError, UsageError
from ...util.text import decode, storable
from .tree import MAX_FILE_BYTES, READ_FLAGS, Tree

MAX_MATCHES = 100
MAX_SECONDS = 10.0
_MAX_PROGRAM = 2000
_PIECE_BYTES = 2**16
_SHOWN_CHARS = 240


class Match(NamedTuple):
    path: str
    line: int
    text: str


def compiled(query: str, case_sensitive: bool) -> tuple[Any, bool]:
    """And whether it had to be taken as plain text, as `load(` is."""
    options, query = re2.Options(), storable(query)
    options.case_sensitive, options.log_errors = case_sensitive, False
    if not 0 < len(query) <= _MAX_PROGRAM // 2:
        raise ToolError(f"The query must be 1 to {_MAX_PROGRAM // 2:,} characters.")
    try:
        pattern, is_literal = re2.compile(f"(?m){query}".encode(), options), False
    except re2.error:
        pattern, is_literal = re2.compile(re2.escape(query.encode()), options), True
    if pattern.programsize > _MAX_PROGRAM:
        raise ToolError("The pattern is too complex. Use fewer or smaller repeats.")
    return pattern, is_literal


def matches(tree: Tree, pattern: Any, include: str, exclude: str) -> Iterator[Match]:
    """Raises TimeoutError once the time is up."""
    deadline, wanted, unwanted = time.monotonic() + MAX_SECONDS, _globs(include), _globs(exclude)
    for path in tree.all_files():
        if (wanted and not wanted.match(path)) or (unwanted and unwanted.match(path)):
            continue
        # Few files match, so the slower checks on a file are made only of those.
        data = b"" if tree.hides_name(path) else _text_bytes(f"{tree.root}/{path}")
        if any(map(pattern.search, _pieces(data, deadline))) and tree.shows(path):
            with suppress(UsageError):
                yield from _in_lines(tree, path, pattern, deadline)


def _in_lines(tree: Tree, path: str, pattern: Any, deadline: float) -> Iterator[Match]:
    for number, line in enumerate(source.lines if (source := tree.read(path)) else (), 1):
        for piece in _pieces(line.encode(), deadline):
            if found := pattern.search(piece):
                start = max(0, found.start() - _SHOWN_CHARS // 2)
                shown = piece[start:].decode(errors="ignore").strip()[:_SHOWN_CHARS]
                yield Match(path, number, shown)
                break


def _pieces(data: bytes, deadline: float) -> Iterator[bytes]:
    """Cut at line ends where there are any, so that the clock is looked at often."""
    start = 0
    while start < len(data):
        if time.monotonic() > deadline:
            raise TimeoutError
        end = start + _PIECE_BYTES
        end = end if end >= len(data) else data.rfind(b"\n", start, end) + 1 or end
        yield data[start:end]
        start = end


def _text_bytes(path: str) -> bytes:
    """As UTF-8. Empty for a link, and for what cannot be read as text."""
    try:
        file = os.open(path, READ_FLAGS)
        try:
            data = os.read(file, _PIECE_BYTES)
            data += os.read(file, MAX_FILE_BYTES) if len(data) == _PIECE_BYTES else b""
        finally:
            os.close(file)
        data = data if data.isascii() and b"\0" not in data else decode(data).encode()
    except (OSError, UsageError):
        return b""
    return data.replace(b"\r\n", b"\n")


def _globs(text: str) -> re.Pattern[str] | None:
    """Such as `*.py`, `src/**/*.{ts,tsx}` or `docs`, with commas between them."""
    forms = []
    for glob in re.findall(r"(?:\{[^}]*\}|[^,])+", text[:500]):
        before, _, rest = glob.strip().partition("{")
        options, _, after = rest.partition("}")
        for option in options.split(","):
            one = f"{before}{option}{after}".removeprefix("./").replace("**/", "*").strip("/")
            forms += (f"{start}{one}{end}" for start in ("", "*/") for end in ("", "/*"))
    return re.compile("|".join(map(fnmatch.translate, forms))) if forms else None
