"""The only two files that the assistant writes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ...errors import RunConflictError, UsageError
from ..source import Source
from .disk import read_bytes, replace_file
from .tree import Tree, about

PLAN = "docs/todo-list.org"
ARCHITECTURE = "docs/architecture.mermaid"
MAX_BYTES = 2 * 2**20

_TRIES = 5


@dataclass(frozen=True)
class Document:
    tree: Tree
    name: str

    def read(self) -> Source:
        with about(self.name):
            return Source.of(read_bytes(self._path(), MAX_BYTES) or b"")

    def change(self, make: Callable[[Source], Source]) -> Source:
        """`make` is given the file as it is now, and again if the user saves it meanwhile."""
        with about(self.name):
            for _ in range(_TRIES):
                if (changed := self._try(make)) is not None:
                    return changed
        raise RunConflictError(f"{self.name} keeps changing, so it was not written.")

    def _try(self, make: Callable[[Source], Source]) -> Source | None:
        path = self._path()
        old = read_bytes(path, MAX_BYTES)
        changed = make(Source.of(old or b""))
        if (data := changed.encode()) == (old or b""):
            return changed
        if len(data) > MAX_BYTES:
            raise UsageError(f"would pass the limit of {MAX_BYTES // 2**20} MB.")
        if Source.of(data).lines != changed.lines:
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
