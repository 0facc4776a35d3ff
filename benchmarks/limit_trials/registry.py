"""A trial takes a size, makes its input in the current folder, and returns what is to be timed:
a function, or a context manager that gives one."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from core.errors import CrewyardError, ToolError
from core.search.sources.base import SourceError

MB = 2**20
REFUSALS = (CrewyardError, ToolError, SourceError)
LIMITS, GROWTH = [], []


@dataclass(frozen=True)
class Trial:
    name: str
    """The row of docs/reference/limits.md, and after a colon the kind of input."""
    limit: int
    says: str | None
    """A pattern for the refusal. With None, the trial returns how much was kept."""
    sizes: tuple[int, int]
    prepare: Callable

    def verdict(self, result):
        if self.says:
            return "refused" if re.search(self.says, str(result)) else None
        return "bounded" if isinstance(result, int) and 0 < result <= self.limit else None


def limit(name, value, says=None, far=10):
    def register(prepare):
        LIMITS.append(Trial(name, value, says, (value + 1, int(value * far)), prepare))
        return prepare

    return register


def grows(name, usual):
    def register(prepare):
        GROWTH.append((name, usual, prepare))
        return prepare

    return register


def pdf_readers(pid):
    """The ids of the processes that are reading PDFs for this one."""
    found = []
    with suppress(OSError):  # one has just ended
        for listed in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listed.read_text().split():
                if b"pdf_program" in Path(f"/proc/{child}/cmdline").read_bytes():
                    found.append(child)
    return found
