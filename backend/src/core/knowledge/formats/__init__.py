"""Readers, by file suffix. Each takes the file's bytes, and raises UsageError if it cannot."""

from collections.abc import Callable, Iterator

from .document import Document, Fault
from .plain import read_markdown, read_text
from .records import read_jsonl

READERS: dict[str, Callable[[bytes], Iterator[Document | Fault]]] = {
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".txt": read_text,
    ".jsonl": read_jsonl,
}
