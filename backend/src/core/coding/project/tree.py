"""A project's folder, without what is ignored, secret, binary or elsewhere."""

import os
import re
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...config.text import detect_encoding
from ...errors import UsageError
from ..rules import FileRules
from ..source import Source
from .disk import read_bytes
from .ignoring import GitIgnores, name_test

MAX_FILE_BYTES = 8 * 2**20
MAX_FILES = 500_000
_HEAD_BYTES = 4096
_PRIVATE_KEY = re.compile(r"-----BEGIN[ A-Z]*PRIVATE KEY[ A-Z]*-----\s*(?:\\n)?[\w+/:, -]{20}")


@contextmanager
def about(path: object) -> Iterator[None]:
    """Put the file's name before a message that lacks it."""
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{path} {str(error).removesuffix('.')}.") from None


class Tree:
    """Paths are from the project's root, with `/`. It is made for one turn, and reads each
    `.gitignore` and the list of all files once."""

    def __init__(self, root: Path, rules: FileRules) -> None:
        self.root = root
        top = next((f for f in (root, *root.parents) if os.path.lexists(f / ".git")), root)
        self.prefix = "".join(f"{part}/" for part in root.relative_to(top).parts)
        """From the top of the git repository to the root."""
        self._git, self._seen_as = GitIgnores(top), self.prefix
        parts = root.relative_to(top).parts
        # Inside an ignored folder, as under a home folder's "*", the rules above mean nothing.
        if any(self._git.ignores("/".join(parts[: n + 1]), True) for n in range(len(parts))):
            self._git, self._seen_as = GitIgnores(root), ""
        self._skipped, self._secret = name_test(rules.skipped), name_test(rules.secret)
        self._binary = tuple(f".{suffix.lower()}" for suffix in rules.binary)
        self._listing, self._all = threading.Lock(), None

    def inside(self, given: str) -> str:
        """Where a path leads, links followed. An error's message does not name it."""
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
        """Like `inside`, for a path that a model gave."""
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

    def read(self, path: str) -> Source | None:
        """A permitted file, if it exists."""
        if path.lower().endswith(self._binary):
            raise UsageError("is not a text file.")
        if (data := read_bytes(self.root / path, MAX_FILE_BYTES)) is None:
            return None
        if _PRIVATE_KEY.search((source := Source.of(data)).text):
            raise UsageError("may hold secrets.")
        return source

    def entries(self, folder: str) -> tuple[list[str], list[str]]:
        """A permitted folder's folders and files, by name. No link to a folder is followed. The
        files are yet to pass `shows`, which costs too much to ask of them all."""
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
        """The shallowest first. They are yet to pass `shows`."""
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
        with self._listing:
            if self._all is None:
                self._all = list(self.files())
            return self._all

    def shows(self, file: str) -> bool:
        name = file.rpartition("/")[2]
        if name.lower().endswith(self._binary) or self._secret.match(name):
            return False
        if not file.isprintable() or self._is_ignored(file, False):
            return False
        try:
            linked = os.path.islink(f"{self.root}/{file}")  # noqa: PTH114
            real = self.permitted(file) if linked else file
            head = read_bytes(f"{self.root}/{real}", _HEAD_BYTES, head=True)
            return head is not None and (b"\0" not in head or detect_encoding(head) != "utf-8")
        except UsageError:
            return False

    def _shows_folder(self, folder: str) -> bool:
        name = folder.rpartition("/")[2]
        secret = "." in name and self._secret.match(name)
        return name.isprintable() and not secret and not self._is_ignored(folder, True)

    def _is_ignored(self, path: str, is_folder: bool) -> bool:
        name = path.rpartition("/")[2]
        always = name.lower() == ".git" or self._skipped.match(name)
        return bool(always) or self._git.ignores(self._seen_as + path, is_folder)
