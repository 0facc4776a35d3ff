"""What every reader of a format returns."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..chunking import Block, Unit


@dataclass(frozen=True, slots=True)
class Document:
    blocks: Sequence[Block]
    title: str = ""
    unit: Unit = "line"
    name: str = ""
    """The id of a record, in a file that holds many."""
    line: int | None = None
    """The line of that record."""


@dataclass(frozen=True, slots=True)
class Fault:
    """A part of a file that was left out, while the rest went in."""

    reason: str
    line: int | None = None
