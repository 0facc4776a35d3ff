"""Readers, by file suffix. Each takes the file's bytes, and raises UsageError if it cannot."""

from collections.abc import Callable, Iterator

from .document import ParsedDocument, SkippedPart, storable, text_of
from .html import read_html
from .pdf import ScannedError, read_pdf
from .plain import read_markdown, read_plain
from .records import read_csv, read_jsonl
from .word import read_word

READERS: dict[str, Callable[[bytes], Iterator[ParsedDocument | SkippedPart]]] = {
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".txt": read_plain,
    ".rst": read_plain,
    ".html": read_html,
    ".htm": read_html,
    ".pdf": read_pdf,
    ".docx": read_word,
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
            if isinstance(part, SkippedPart):
                lines.append(f"[It {part.reason}]")
            else:
                lines += [f"{'#' * block.level} {block.text}".lstrip() for block in part.blocks]
    except ScannedError:
        return ""
    return storable("\n".join(lines))
