"""PDF, through its text layer."""

import contextlib
import re
import threading
from collections.abc import Iterator
from typing import Any

from ...config.tokens import estimate_tokens
from ...errors import UsageError
from ..chunking import Block
from ..terms import UNSPACED
from .document import Document, Fault, check_characters, first_heading, storable

_MAX_PAGES = 10_000
_OCR = "Run it through OCR first."
_WRAPPED_CHINESE = re.compile(rf"(?<=[{UNSPACED}，、])\n(?=[{UNSPACED}])")
# PDFium's marks for a hyphen that only breaks a word at the end of a line.
_SOFT_HYPHEN = re.compile("[\x02\ufffe]\n?")

# PDFium must not be entered from two threads, even for different files.
_pdfium = threading.Lock()


def read_pdf(data: bytes) -> Iterator[Document | Fault]:
    import pypdfium2

    try:
        with _pdfium, contextlib.closing(pypdfium2.PdfDocument(data)) as pdf:
            pages, scanned = _pages(pdf)
            outline = _outline(pdf)
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise UsageError("needs a password" if locked else "is damaged, or not a PDF") from None
    blocks = [b for number, text in enumerate(pages, 1) for b in _blocks(text, number, outline)]
    if not blocks:
        raise UsageError(f"has no text: it looks scanned. {_OCR}")
    if scanned:
        numbers = ", ".join(map(str, scanned[:20])) + (", ..." if len(scanned) > 20 else "")
        yield Fault(f"has scanned pages, which were left out ({numbers}). {_OCR}")
    yield Document(blocks, first_heading(blocks), unit="page")


def _pages(pdf: Any) -> tuple[list[str], list[int]]:
    """Each page's text, and the numbers of the pages that have a picture and no text."""
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    if len(pdf) > _MAX_PAGES:
        raise UsageError(f"has more than the limit of {_MAX_PAGES:,} pages")
    pages: list[str] = []
    scanned: list[int] = []
    size = 0
    for index in range(len(pdf)):
        with contextlib.closing(pdf[index]) as page:
            pages.append(page.get_textpage().get_text_range())
            if not pages[-1].strip() and any(page.get_objects([FPDF_PAGEOBJ_IMAGE])):
                scanned.append(index + 1)
        check_characters(size := size + len(pages[-1]))
    return pages, scanned


def _outline(pdf: Any) -> dict[str, int]:
    levels: dict[str, int] = {}
    for mark in pdf.get_toc():
        # A writer that cuts titles short may leave half of a character.
        with contextlib.suppress(UnicodeDecodeError):
            levels[_squeeze(mark.get_title())] = min(mark.level + 1, 6)
    return levels


def _blocks(text: str, page: int, outline: dict[str, int]) -> Iterator[Block]:
    """A PDF has only lines. A paragraph ends where a sentence ends short of the margin."""
    text = _SOFT_HYPHEN.sub("", storable(text).replace("\r\n", "\n"))
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    full = 0.85 * max(map(estimate_tokens, lines), default=0)
    held = ""
    for line in lines:
        if level := outline.get(_squeeze(line)):
            if held:
                yield _paragraph(held, page)
            yield Block(line, page, page, level)
            held = ""
            continue
        short = estimate_tokens(line) < full
        held += f"\n{line}"
        if short and line.endswith((".", "!", "?", "。", "！", "？")):
            yield _paragraph(held, page)
            held = ""
    if held:
        yield _paragraph(held, page)


def _paragraph(text: str, page: int) -> Block:
    return Block(_WRAPPED_CHINESE.sub("", text.strip()), page, page)


def _squeeze(text: str) -> str:
    return "".join(text.split())
