"""Readers, by file suffix. Each takes the file's bytes, and raises UsageError if it cannot."""

from collections.abc import Callable, Iterator

from .document import ParsedDocument, SkippedPart
from .html import read_html
from .pdf import read_pdf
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
