"""HTML: the text that a reader would see, without menus and scripts."""

import re
from collections.abc import Iterator
from typing import Any

from ...errors import UsageError
from ...util.text import page_text
from ..chunking import Block
from .document import ParsedDocument, check_characters, check_parts, first_heading, table_row

_HIDDEN_TAGS = frozenset(
    ("title", "script", "style", "noscript", "template", "nav", "svg", "iframe", "select")
)
_BLOCK = re.compile(
    "h[1-6r]|p|div|pre|[uod]l|table|caption|section|article|main|aside|header|footer|blockquote"
    "|details|summary|figure|figcaption|address|form|body"
)
_LINE = frozenset(("br", "li", "dt", "dd"))
_HIDING = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_SPACE = re.compile(r"\s+")
# Browsers show what follows these, and libxml2 drops it.
_EARLY_END = re.compile(r"</(?:body|html)>", re.IGNORECASE)
# libxml2 stops counting here.
_LAST_LINE = 65_535


def read_html(data: bytes) -> Iterator[ParsedDocument]:
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    text = page_text(data, None).replace("\r\n", "\n").replace("\r", "\n")
    check_parts(text.count("<"), "tags")
    root = etree.fromstring(_EARLY_END.sub("", text).encode(), parser)
    if parser.error_log.filter_from_fatals():
        raise UsageError("is nested too deeply to be read whole")
    if root is None:
        return
    page = _Page()
    walk = etree.iterwalk(root, events=("start", "end", "pi"))
    for event, element in walk:
        if event == "start":
            if _is_hidden(element) or page.open(element):
                walk.skip_subtree()
        else:
            page.close(element)
    page.end_block()
    title = " ".join((root.findtext("head/title") or "").split())
    yield ParsedDocument(page.blocks, first_heading(page.blocks) or title)


def _is_hidden(element: Any) -> bool:
    hidden = element.get("hidden") is not None or _HIDING.search(element.get("style", ""))
    return element.tag in _HIDDEN_TAGS or bool(hidden)


def _texts(cell: Any) -> Iterator[str]:
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    walk = etree.iterwalk(cell, events=("start", "end", "pi"))
    for event, element in walk:
        if element.tag in ("p", "div", *_LINE):
            yield " "
        if event != "start":
            yield "" if element is cell else element.tail or ""
        elif _is_hidden(element):
            walk.skip_subtree()
        else:
            yield element.text or ""


class _Page:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._parts: list[str] = []
        self._line = self._first = self._last = self._preformatted = 0
        self._columns: list[str] = []
        self._size = 0

    def open(self, element: Any) -> bool:
        """Whether the element has been read whole, children included."""
        tag = element.tag
        self._line = max(self._line, min(element.sourceline or 0, _LAST_LINE - 1))
        if tag == "tr" and self._row(element):
            return True
        if _BLOCK.fullmatch(tag) or tag in ("tr", "td", "th"):
            self.end_block()
        elif tag in _LINE:
            self._parts.append("\n- " if tag == "li" else "\n")
        self._columns = [] if tag == "table" else self._columns
        self._preformatted += tag == "pre"
        self._write(element.text)
        return False

    def close(self, element: Any) -> None:
        tag = element.tag
        if isinstance(tag, str) and not _is_hidden(element):
            if _BLOCK.fullmatch(tag):
                self.end_block(int(tag[1]) if tag[1:].isdigit() else 0)
            self._preformatted -= tag == "pre"
        self._write(element.tail)

    def end_block(self, level: int = 0) -> None:
        text = "".join(self._parts)
        if not self._preformatted:
            lines = (" ".join(line.split()) for line in text.split("\n"))
            text = "\n".join(line for line in lines if line not in ("", "-"))
        if text.strip():
            text = text.strip("\n").rstrip("¶ ") if level else text.strip("\n")
            self._size += len(text)
            check_characters(self._size)
            self.blocks.append(Block(text, self._first, self._last, level))
        self._parts, self._first = [], 0

    def _row(self, row: Any) -> bool:
        """A row of data becomes one line. A table that lays out the page is read as the page."""
        if next(row.iterdescendants("table", "h1", "h2", "h3", *_HIDDEN_TAGS), None) is not None:
            return False
        cells = [cell for cell in row if cell.tag in ("td", "th") and not _is_hidden(cell)]
        values = [" ".join("".join(_texts(cell)).split()) for cell in cells]
        self.end_block()
        if len(cells) > 1 and all(cell.tag == "th" for cell in cells) and not self._columns:
            self._columns = values
        else:
            self._write(
                table_row(self._columns if len(self._columns) == len(cells) else [], values)
            )
            self._last = max([self._last, *(cell.sourceline or 0 for cell in cells)])
            self.end_block()
        return True

    def _write(self, text: str | None) -> None:
        if not text:
            return
        if words := text.strip():
            start = self._line + text[: text.index(words[0])].count("\n")
            self._first = self._first or start
            self._last = start + words.count("\n")
        self._line += text.count("\n")
        self._parts.append(text if self._preformatted else _SPACE.sub(" ", text))
