"""Guarded access to a project's files.

Ignored, secret and binary files, and those outside the project, are never shown to a model. Errors
do not name the file: callers add that with `errors_naming`.
"""

import contextlib
import fnmatch
import os
import re
import stat
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import cast

from pathspec import GitIgnoreSpec, RegexPattern

from ...errors import RunConflictError, UsageError
from ...util import text
from ...util.text import decode, detect_encoding
from ..rules import FileRules
from ..source import TextFile

# Without O_NONBLOCK, opening a FIFO would wait for a writer.
READ_FLAGS = sum(
    getattr(os, f"O_{flag}", 0) for flag in ("RDONLY", "NONBLOCK", "NOFOLLOW", "BINARY")
)

_MAX_IGNORE_BYTES = 2**20
MAX_FILE_BYTES = 8 * 2**20
MAX_FILES = 500_000
_HEAD_BYTES = 4096
_PRIVATE_KEY = re.compile(r"-----BEGIN[ A-Z]*PRIVATE KEY[ A-Z]*-----\s*(?:\\n)?[\w+/:, -]{20}")

PLAN = "docs/todo-list.org"
ARCHITECTURE = "docs/architecture.mermaid"
MAX_BYTES = 2 * 2**20
_TRIES = 5


class Tree:
    """Paths are from the project's root, with `/`. It is made for one turn, and reads each
    `.gitignore` and the list of all files once."""

    def __init__(self, root: Path, rules: FileRules) -> None:
        self.root = root
        top = next((f for f in (root, *root.parents) if os.path.lexists(f / ".git")), root)
        self.prefix = "".join(f"{part}/" for part in root.relative_to(top).parts)
        """The root's path from the top of the git repository."""
        self._git, self._ignore_prefix = _GitIgnores(top), self.prefix
        parts = root.relative_to(top).parts
        # Inside an ignored folder, as under a home folder's "*", the rules above mean nothing.
        if any(self._git.ignores("/".join(parts[: n + 1]), True) for n in range(len(parts))):
            self._git, self._ignore_prefix = _GitIgnores(root), ""
        self._skipped, self._secret = _name_pattern(rules.skipped), _name_pattern(rules.secret)
        self._binary = tuple(f".{suffix.lower()}" for suffix in rules.binary)
        self._walk_lock, self._all = threading.Lock(), None

    def inside(self, given: str) -> str:
        """Resolve a path, following links. Raises UsageError if it leaves the project."""
        try:
            path = Path(os.path.realpath(self.root / given))
            if not given.isprintable() or len(path.parts) > 200:
                raise ValueError
        except (ValueError, OSError):
            raise UsageError("is not a valid path.") from None
        if not path.is_relative_to(self.root):
            raise UsageError("is outside the project.")
        return "/".join(path.relative_to(self.root).parts)

    def permitted(self, given: str) -> str:
        """Like `inside`, but for a path from a model: secret and ignored ones are refused."""
        path = self.inside(given := given.strip().replace("\\", "/"))
        if self._secret.match(given.rpartition("/")[2]):
            raise UsageError("may hold secrets.")
        parts = path.split("/") if path else []
        for depth, name in enumerate(parts, 1):
            is_folder = depth < len(parts) or os.path.isdir(self.root / path)  # noqa: PTH112
            if self._secret.match(name) and not (is_folder and "." not in name):
                raise UsageError("may hold secrets.")
            if self._is_ignored("/".join(parts[:depth]), is_folder):
                raise UsageError("is ignored.")
        return path

    def read(self, path: str) -> TextFile | None:
        """Read a permitted file, or return None if it does not exist."""
        if path.lower().endswith(self._binary):
            raise UsageError("is not a text file.")
        if (data := read_bytes(self.root / path, MAX_FILE_BYTES)) is None:
            return None
        if _PRIVATE_KEY.search((source := TextFile.of(data)).text):
            raise UsageError("may hold secrets.")
        return source

    def entries(self, folder: str) -> tuple[list[str], list[str]]:
        """A permitted folder's folders and files, by name. No link to a folder is followed. The
        caller must check each file with `shows`, which is too slow to run on them all."""
        folders, files, start = [], [], f"{folder}/" if folder else ""
        try:
            with os.scandir(f"{self.root}/{folder}") as found:
                for entry in found:
                    listed = folders if entry.is_dir(follow_symlinks=False) else files
                    listed.append(start + entry.name)
        except OSError as error:
            raise UsageError(f"cannot be listed: {error.strerror}.") from None
        return sorted(filter(self._shows_folder, folders)), sorted(files)

    def files(self) -> Iterator[str]:
        """Every file, the shallowest first. The caller must check each with `shows`."""
        waiting, count = deque([""]), 0
        while waiting and count < MAX_FILES:
            try:
                folders, files = self.entries(waiting.popleft())
            except UsageError:
                continue
            waiting += folders
            count += len(files) + len(folders)
            yield from files

    def all_files(self) -> list[str]:
        """Searches that run at once share one walk."""
        with self._walk_lock:
            if self._all is None:
                self._all = list(self.files())
            return self._all

    def hides_name(self, file: str) -> bool:
        name = file.rpartition("/")[2]
        return name.lower().endswith(self._binary) or self._secret.match(name) is not None

    def lists(self, file: str) -> bool:
        """`shows`, as far as the path tells."""
        return (
            not self.hides_name(file) and file.isprintable() and not self._is_ignored(file, False)
        )

    def shows(self, file: str) -> bool:
        if not self.lists(file):
            return False
        try:
            linked = os.path.islink(f"{self.root}/{file}")  # noqa: PTH114
            real = self.permitted(file) if linked else file
            head = read_bytes(f"{self.root}/{real}", _HEAD_BYTES, head=True)
            if head is None:
                return False
            return b"\0" not in head or detect_encoding(head).startswith(("utf-16", "utf-32"))
        except UsageError:
            return False

    def _shows_folder(self, folder: str) -> bool:
        name = folder.rpartition("/")[2]
        secret = "." in name and self._secret.match(name)
        return name.isprintable() and not secret and not self._is_ignored(folder, True)

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        name = path.rpartition("/")[2]
        always = name.lower() == ".git" or self._skipped.match(name)
        return bool(always) or self._git.ignores(self._ignore_prefix + path, is_folder)


@dataclass(frozen=True)
class ManagedFile:
    """The plan or the architecture diagram: the only files that the assistant writes."""

    tree: Tree
    name: str

    def read(self) -> TextFile:
        with errors_naming(self.name):
            return TextFile.of(read_bytes(self._path(), MAX_BYTES) or b"")

    def change(self, make: Callable[[TextFile], TextFile]) -> TextFile:
        """`make` is given the file as it is now, and again if the user saves it meanwhile."""
        with errors_naming(self.name):
            for _ in range(_TRIES):
                if (changed := self._try_change(make)) is not None:
                    return changed
        raise RunConflictError(f"{self.name} keeps changing, so it was not written.")

    def _try_change(self, make: Callable[[TextFile], TextFile]) -> TextFile | None:
        path = self._path()
        old = read_bytes(path, MAX_BYTES)
        changed = make(TextFile.of(old or b""))
        if (data := changed.encode()) == (old or b""):
            return changed
        if len(data) > MAX_BYTES:
            raise UsageError(f"would pass the limit of {MAX_BYTES // 2**20} MB.")
        if TextFile.of(data).lines != changed.lines:
            raise UsageError("would no longer be known by its encoding. Save it as UTF-8.")
        return (
            changed
            if replace_file(path, data, lambda: read_bytes(path, MAX_BYTES) == old)
            else None
        )

    def _path(self) -> Path:
        """A link may lead to a file of the same kind in the project, but never to source."""
        real = Path(self.tree.inside(self.name))
        if real.suffix not in (Path(self.name).suffix, ".mmd") or ".git" in real.parts:
            raise UsageError(f"is a link to {real}, which is another kind of file.")
        return self.tree.root / real


@contextmanager
def errors_naming(path: object) -> Iterator[None]:
    """Put the file's name before a message that lacks it."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{path} {str(error).removesuffix('.')}.") from None


def read_bytes(path: Path | str, limit: int, *, head: bool = False) -> bytes | None:
    """None if there is no such file. With `head`, a longer file gives its first bytes."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            raise UsageError("is not a regular file.")
        with open(os.open(path, READ_FLAGS), "rb") as file:  # noqa: PTH123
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
        return text.replace_file(path, data, still_wanted)
    except OSError as error:
        raise UsageError(f"cannot be written: {error.strerror}.") from None


class _GitIgnores:
    """Every `.gitignore` from the repository's top down, and its `info/exclude`."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._rules: dict[str, Sequence[tuple[int, GitIgnoreSpec]]] = {}

    def ignores(self, path: str, is_folder: bool) -> bool:
        """`path` is from the top, and its folders are known not to be ignored."""
        for start, spec in self._rules_for(path[: path.rfind("/") + 1]):
            if (ignored := _last_match(spec, path[start:] + "/" * is_folder)) is not None:
                return ignored
        return False

    def _rules_for(self, folder: str) -> Sequence[tuple[int, GitIgnoreSpec]]:
        """The rules that apply in a folder, the nearest file's first."""
        if folder not in self._rules:
            above = self._rules_for(folder[: folder.rfind("/", 0, -1) + 1]) if folder else ()
            names = [".gitignore"] if folder else [".gitignore", ".git/info/exclude"]
            specs = (_read_gitignore(f"{self._top}/{folder}{name}") for name in names)
            self._rules[folder] = [*((len(folder), spec) for spec in specs if spec), *above]
        return self._rules[folder]


def _name_pattern(patterns: Iterable[str]) -> re.Pattern[str]:
    """Match file names, ignoring case. A pattern that starts with `!` is an exception."""
    listed = list(patterns)
    exceptions = "".join(f"(?!{fnmatch.translate(p[1:])})" for p in listed if p.startswith("!"))
    named = "|".join(fnmatch.translate(p) for p in listed if not p.startswith("!"))
    return re.compile(f"{exceptions}(?:{named or '(?!)'})", re.IGNORECASE)


def _last_match(spec: GitIgnoreSpec, path: str) -> bool | None:
    """Whether the last pattern that matches the path itself ignores it. pathspec also matches its
    parent folders, so `!build/` would bring back all that other files ignore there."""
    if spec.check_file(path).include is None:
        return None
    for pattern in reversed(cast(Sequence[RegexPattern], spec.patterns)):
        matches = pattern.regex.finditer(path) if pattern.regex else ()
        if found := next(reversed(list(matches)), None):
            at_end, within = found.end() == len(path), str(pattern.pattern).rstrip().endswith("/**")
            if not at_end if within else at_end or found.lastgroup is None:
                return pattern.include
    return None


def _read_gitignore(path: str) -> GitIgnoreSpec | None:
    try:
        data = read_bytes(path, _MAX_IGNORE_BYTES)
        return _parse_gitignore(decode(data)) if data else None
    except UsageError:
        return None


@lru_cache(maxsize=256)
def _parse_gitignore(text: str) -> GitIgnoreSpec:
    """Like git, skip any line that is not a valid pattern."""
    try:
        return GitIgnoreSpec.from_lines(text.split("\n"))
    except (ValueError, re.error):
        valid = []
        for line in text.split("\n"):
            with contextlib.suppress(ValueError, re.error):
                GitIgnoreSpec.from_lines([line])
                valid.append(line)
        return GitIgnoreSpec.from_lines(valid)
