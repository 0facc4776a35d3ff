"""Which files a path stands for, and their bytes."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import UsageError
from .formats import READERS
from .formats.document import MAX_BYTES
from .results import Skipped

_MAX_FILES = 200_000
# Hidden files, Word's lock files, and what package managers and archivers leave behind.
_IGNORED = (".", "~$", "node_modules", "__pycache__", "__MACOSX")


@dataclass(frozen=True, slots=True)
class Source:
    label: str
    """The path as it was given, which citations show."""
    path: Path
    """Its absolute form, by which the file is known again."""
    size: int

    def named_from(self, folder: Path) -> "Source":
        return replace(self, label=Path(os.path.relpath(self.label, folder)).as_posix())

    def read(self) -> bytes:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1) if self.size <= MAX_BYTES else None
        except OSError as error:
            raise UsageError(f"cannot be read: {error.strerror}") from None
        if data is None or len(data) > MAX_BYTES:
            raise UsageError(f"is larger than the limit of {MAX_BYTES // 2**20} MB. Split it.")
        return data


@dataclass(frozen=True, slots=True)
class InMemory(Source):
    data: bytes

    def read(self) -> bytes:
        return self.data


def locate(path: Path) -> Path:
    """Absolute, but a link to a file keeps its own name, whose suffix tells the format."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def find_sources(roots: Sequence[Path], skipped: list[Skipped]) -> list[Source]:
    found: dict[Path, Source] = {}
    for root in roots:
        if not os.path.exists(root):  # noqa: PTH110 (Path.exists raises for a name that is too long)
            raise UsageError(f'There is no file or folder "{root}".')
        for count, path in enumerate(_walk(root, skipped)):
            if count == _MAX_FILES:
                raise UsageError(f'"{root}" holds over {_MAX_FILES:,} files. Add it in parts.')
            try:
                source = _source(root, path)
                found.setdefault(source.path, source)
            except (UsageError, OSError) as error:
                skipped.append(_skipped(path, error))
    return list(found.values())


def _walk(root: Path, skipped: list[Skipped]) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    for folder, folders, names in os.walk(
        root, onerror=lambda error: skipped.append(_skipped(Path(error.filename), error))
    ):
        folders[:] = sorted(name for name in folders if not name.startswith(_IGNORED))
        links = [name for name in folders if Path(folder, name).is_symlink()]
        yield from (Path(folder, n) for n in sorted(names + links) if not n.startswith(_IGNORED))


def _source(root: Path, path: Path) -> Source:
    linked = path != root and path.is_symlink()
    if linked and not (path.is_file() and path.resolve().is_relative_to(root.resolve())):
        raise UsageError("is a link, but not to a file inside the folder. Add it by name.")
    if path.suffix.lower() not in READERS:
        raise UsageError(f"is not of a type that can be read ({' '.join(READERS)})")
    if not path.is_file():
        raise UsageError("is not a regular file")
    if _printable(locate(path)) != str(locate(path)):
        raise UsageError("has a name that is not UTF-8. Rename it.")
    return Source(path.as_posix(), locate(path), path.stat().st_size)


def _skipped(path: Path, error: Exception) -> Skipped:
    reason = f"cannot be read: {error.strerror}" if isinstance(error, OSError) else str(error)
    return Skipped(file=_printable(path), reason=reason)


def _printable(path: Path) -> str:
    return str(path).encode(errors="replace").decode()
