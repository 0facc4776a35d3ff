"""What every reader of a format returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

from ..chunking import Block, Unit

# For a file, and for what a compressed one expands to.
MAX_BYTES = 256 * 2**20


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


def first_heading(blocks: list[Block]) -> str:
    """The document's title: a heading that opens it and that no other heading equals in rank."""
    if not blocks or not blocks[0].level:
        return ""
    return "" if any(0 < b.level <= blocks[0].level for b in blocks[1:]) else blocks[0].text


def table_row(columns: Sequence[str], cells: Sequence[str]) -> str:
    """A row that can be understood away from its table."""
    pairs = zip_longest(columns, cells, fillvalue="")
    return "; ".join(f"{column}: {cell}" if column else cell for column, cell in pairs if cell)


def storable(text: str) -> str:
    """Without NUL and halves of surrogate pairs, which no database takes."""
    return text.replace("\x00", "").encode(errors="replace").decode()
