"""Which of a project's files are not for a model's eyes."""

import contextlib
import fnmatch
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import cast

from pathspec import GitIgnoreSpec, RegexPattern

from ...config.text import decode
from ...errors import UsageError
from .disk import read_bytes

_MAX_IGNORE_BYTES = 2**20


def name_test(patterns: Iterable[str]) -> re.Pattern[str]:
    """For names of files, in any case. A pattern that starts with `!` is an exception."""
    listed = list(patterns)
    spared = "".join(f"(?!{fnmatch.translate(p[1:])})" for p in listed if p.startswith("!"))
    named = "|".join(fnmatch.translate(p) for p in listed if not p.startswith("!"))
    return re.compile(f"{spared}(?:{named or '(?!)'})", re.IGNORECASE)


class GitIgnores:
    """Every `.gitignore` from the repository's top down, and its `info/exclude`."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._rules: dict[str, Sequence[tuple[int, GitIgnoreSpec]]] = {}

    def ignores(self, path: str, is_folder: bool) -> bool:
        """`path` is from the top, and its folders are known not to be ignored."""
        for start, spec in self._in_force(path[: path.rfind("/") + 1]):
            if (verdict := _verdict(spec, path[start:] + "/" * is_folder)) is not None:
                return verdict
        return False

    def _in_force(self, folder: str) -> Sequence[tuple[int, GitIgnoreSpec]]:
        """Nearest first."""
        if folder not in self._rules:
            above = self._in_force(folder[: folder.rfind("/", 0, -1) + 1]) if folder else ()
            names = [".gitignore"] if folder else [".gitignore", ".git/info/exclude"]
            specs = (_read(f"{self._top}/{folder}{name}") for name in names)
            self._rules[folder] = [*((len(folder), spec) for spec in specs if spec), *above]
        return self._rules[folder]


def _verdict(spec: GitIgnoreSpec, path: str) -> bool | None:
    """Of the last pattern that matches the path itself. pathspec also goes by the folders that it
    is in, so `!build/` would bring back all that other files ignore there."""
    if spec.check_file(path).include is None:
        return None
    for pattern in reversed(cast(Sequence[RegexPattern], spec.patterns)):
        matches = pattern.regex.finditer(path) if pattern.regex else ()
        if found := next(reversed(list(matches)), None):
            at_end, within = found.end() == len(path), str(pattern.pattern).rstrip().endswith("/**")
            if not at_end if within else at_end or found.lastgroup is None:
                return pattern.include
    return None


def _read(path: str) -> GitIgnoreSpec | None:
    try:
        data = read_bytes(path, _MAX_IGNORE_BYTES)
        return _compiled(decode(data)) if data else None
    except UsageError:
        return None


@lru_cache(maxsize=256)
def _compiled(text: str) -> GitIgnoreSpec:
    """Git passes over a line that is not a pattern."""
    try:
        return GitIgnoreSpec.from_lines(text.split("\n"))
    except (ValueError, re.error):
        valid = []
        for line in text.split("\n"):
            with contextlib.suppress(ValueError, re.error):
                GitIgnoreSpec.from_lines([line])
                valid.append(line)
        return GitIgnoreSpec.from_lines(valid)
