"""Readers, by file suffix. Each takes the file's bytes, and raises UsageError if it cannot."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ...util.text import storable
from ..chunking import Block
from .document import ParsedDocument, Reader, SkippedPart, text_of
from .epub import read_epub
from .excel import read_excel
from .html import read_html
from .pdf import ScannedError, read_pdf
from .plain import read_markdown, read_plain
from .powerpoint import read_powerpoint
from .records import read_csv, read_jsonl
from .word import read_word


def _read_mail(data: bytes) -> Iterator[ParsedDocument | SkippedPart]:
    from .mail import read_mail

    # A forwarded message is parsed with the one around it, under the same limit on parts.
    return read_mail(data, {suffix: read for suffix, read in READERS.items() if suffix != ".eml"})


READERS: dict[str, Reader] = {
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".txt": read_plain,
    ".rst": read_plain,
    ".html": read_html,
    ".htm": read_html,
    ".pdf": read_pdf,
    ".docx": read_word,
    ".xlsx": read_excel,
    ".xlsm": read_excel,
    ".pptx": read_powerpoint,
    ".eml": _read_mail,
    ".epub": read_epub,
    ".csv": read_csv,
    ".tsv": read_csv,
    ".jsonl": read_jsonl,
}
_READ_AS_THEY_ARE = (read_markdown, read_plain, read_csv, read_jsonl)


def whole_text(data: bytes, suffix: str) -> str:
    """All of a file for a model to read. Text of any kind, such as code, is left as it is."""
    reader = READERS.get(suffix, read_plain)
    if reader in _READ_AS_THEY_ARE:
        return storable(text_of(data))
    lines = []
    try:
        for part in reader(data):
            lines += [f"[It {part.reason}]"] if isinstance(part, SkippedPart) else _markdown(part)
    except ScannedError:
        return ""
    return storable("\n".join(lines))


def _markdown(document: ParsedDocument) -> Iterator[str]:
    for (table, _), blocks in groupby(document.blocks, key=lambda block: (block.table, block.part)):
        if table is None:
            yield from map(_paragraph, (block for block in blocks if block.text))
        else:
            yield from (table.caption, _row(table.columns), _row("---" for _ in table.columns))
            yield from (_row(block.cells) for block in blocks)
            yield ""


def _paragraph(block: Block) -> str:
    return f"{'#' * block.level} {block.text}".lstrip()


def _row(cells: Iterable[str]) -> str:
    escaped = (" ".join(cell.split()).replace("|", r"\|") for cell in cells)
    return f"| {' | '.join(escaped)} |"
