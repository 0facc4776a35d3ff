"""What every reader of a format returns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...errors import UsageError
from ...util.text import decode
from ..chunking import Block, Unit

MAX_BYTES = 256 * 2**20
# A document is one transaction, which other writers wait for.
MAX_CHARACTERS = 20_000_000
# The limit on lines or tags. Each takes a few hundred bytes of memory, however short it is.
MAX_PARTS = 3_000_000


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    blocks: Sequence[Block]
    title: str = ""
    unit: Unit = "line"
    name: str = ""
    """The id of a record, in a file that holds many."""
    line: int | None = None
    """The line of that record."""


@dataclass(frozen=True, slots=True)
class SkippedPart:
    """A part of a file that was left out, while the rest went in."""

    reason: str
    line: int | None = None
    name: str | None = None
    """The id of a record that has no text, whose last version is kept."""


Reader = Callable[[bytes], Iterator[ParsedDocument | SkippedPart]]


def text_of(data: bytes) -> str:
    text = decode(data, drop_nul=True)
    check_parts(text.count("\n"), "lines")
    return text


def check_parts(count: int, parts: str) -> None:
    if count > MAX_PARTS:
        raise UsageError(f"has more than the limit of {MAX_PARTS:,} {parts}. Split it into files.")


def check_characters(count: int) -> None:
    if count > MAX_CHARACTERS:
        raise UsageError(
            f"has a document of over {MAX_CHARACTERS:,} characters. Split it into files."
        )


def collect_blocks(blocks: Iterable[Block]) -> list[Block]:
    """Collect blocks, raising as soon as they are too long: a table repeats its header in every
    row, so a small file can grow without bound."""
    kept: list[Block] = []
    size = 0
    for block in blocks:
        check_characters(size := size + len(block.text))
        kept.append(block)
    return kept


def first_heading(blocks: list[Block]) -> str:
    """The document's title: a heading that opens it and that no other heading equals in rank."""
    if not blocks or not blocks[0].level:
        return ""
    return "" if any(0 < b.level <= blocks[0].level for b in blocks[1:]) else blocks[0].text
