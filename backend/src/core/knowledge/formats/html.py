"""HTML: the text that a reader would see, without menus and scripts."""

import re
from collections.abc import Iterator
from typing import Any

from ...errors import UsageError
from ...util.text import page_text
from ..chunking import Block
from .archive import integer
from .document import ParsedDocument, check_characters, check_parts, first_heading
from .equations import raised
from .tables import Cell, Tables

_HIDDEN_TAGS = frozenset(
    ("title", "script", "style", "noscript", "template", "nav", "svg", "iframe", "select")
)
_STRUCK_TAGS = frozenset(("del", "s", "strike"))
_BLOCK = re.compile(
    "h[1-6r]|p|div|pre|[uod]l|table|caption|section|article|main|aside|header|footer|blockquote"
    "|details|summary|figure|figcaption|address|form|body"
)
_TABLE_TAGS = frozenset(("caption", "thead", "tbody", "tfoot", "tr", "td", "th"))
_LINE = frozenset(("br", "li", "dt", "dd"))
_HIDING = re.compile(r"display\s*:\s*none|text-decoration[^;]{0,40}line-through", re.IGNORECASE)
_BOLD = re.compile(r"font-weight\s*:\s*(?:bold|[6-9]00)", re.IGNORECASE)
_EMPTY_TAG = re.compile(r"<(?!br\b)([\w:-]++)([^<>]*)/>")
# Browsers allow no more.
_MAX_COLSPAN = 1000
_SPACE = re.compile(r"\s+")
# Browsers show what follows these, and libxml2 drops it.
_EARLY_END = re.compile(r"</(?:body|html)>", re.IGNORECASE)
# libxml2 stops counting here.
_LAST_LINE = 65_535


def read_html(data: bytes) -> Iterator[ParsedDocument]:
    blocks, title = html_blocks(page_text(data, None), Tables())
    yield ParsedDocument(blocks, first_heading(blocks) or title)


def without_empty_tags(xhtml: str) -> str:
    """To an HTML parser, `<script/>` or `<title/>` would swallow the rest of the page."""
    return _EMPTY_TAG.sub(r"<\1\2></\1>", xhtml)


def html_blocks(text: str, tables: Tables) -> tuple[list[Block], str]:
    """The page's blocks, and its title."""
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_parts(text.count("<"), "tags")
    root = etree.fromstring(_EARLY_END.sub("", text).encode(), parser)
    if parser.error_log.filter_from_fatals():
        raise UsageError("is nested too deeply to be read whole")
    if root is None:
        return [], ""
    for power in root.iter("sup"):
        if power.text and power.text.isprintable():
            power.text = raised(power.text)
    page = _Page(tables)
    walk = etree.iterwalk(root, events=("start", "end", "pi"))
    for event, element in walk:
        if event == "start":
            if _is_hidden(element) or page.open(element):
                walk.skip_subtree()
        else:
            page.close(element)
    page.end_block()
    return page.blocks, " ".join((root.findtext("head/title") or "").split())


def _is_hidden(element: Any) -> bool:
    hidden = element.get("hidden") is not None or _HIDING.search(element.get("style", ""))
    return element.tag in _HIDDEN_TAGS or element.tag in _STRUCK_TAGS or bool(hidden)


def _texts(cell: Any) -> Iterator[str]:
    from lxml import etree  # pyright: ignore[reportAttributeAccessIssue]

    walk = etree.iterwalk(cell, events=("start", "end", "pi"))
    for event, element in walk:
        if element.tag in ("p", "div", "td", "th", *_LINE):
            yield " "
        if event != "start":
            yield "" if element is cell else element.tail or ""
        elif _is_hidden(element):
            walk.skip_subtree()
        else:
            yield element.text or ""


def _text(cell: Any) -> str:
    return " ".join("".join(_texts(cell)).split())


def _rows(parent: Any) -> Iterator[Any]:
    """A table's own rows. A footer comes last, wherever it is written."""
    for child in sorted(parent.iterchildren("*"), key=lambda child: child.tag == "tfoot"):
        if child.tag != "table" and not _is_hidden(child):
            yield from [child] if child.tag == "tr" else _rows(child)


def _row_cells(row: Any) -> list[Any]:
    """A struck cell keeps its place, and a hidden one does not."""
    cells = row.iterchildren("td", "th")
    return [c for c in cells if not _is_hidden(c) or "line-through" in c.get("style", "")]


def _holds_page(element: Any) -> bool:
    return next(element.iterdescendants("table", "h1", "h2", "h3"), None) is not None


def _is_layout(table: Any, rows: list[Any]) -> bool:
    """Whether the table arranges the page, and so holds no data."""
    if table.get("role") in ("presentation", "none") or len(rows) < 2:
        return True
    # A browser shows what has strayed outside the cells, so it must not be lost.
    for parent in {table, *rows, *(row.getparent() for row in rows)}:
        others = (c for c in parent.iterchildren("*") if c.tag not in _TABLE_TAGS)
        loose = (parent.text, *(child.tail for child in parent))
        if any(text and text.strip() for text in loose) or any(
            _text(other) for other in others if other.find("tr") is None
        ):
            return True
    if any(row.find("th") is not None for row in rows):
        return all(len(_row_cells(row)) < 2 for row in rows) and _holds_page(table)
    filled = (sum(bool(_text(cell)) for cell in _row_cells(row)) for row in rows)
    return _holds_page(table) or all(count < 2 for count in filled)


def _is_bold(cell: Any, text: str) -> bool:
    for element in (cell.getparent(), *cell.iter("*")):
        bold = element.tag in ("b", "strong") or _BOLD.search(element.get("style", ""))
        if bold and (element.tag == "tr" or _text(element) == text):
            return True
    return False


def _cells(rows: list[Any], tables: Tables) -> Iterator[Cell]:
    hanging: list[Cell] = []
    for number, row in enumerate(rows):
        if number and row.getparent() is not rows[number - 1].getparent():
            for cell in hanging:  # no cell reaches from the head into the body
                cell.down = min(cell.down, number - cell.row)
        hanging = [cell for cell in hanging if cell.row + cell.down > number]
        tables.count(len(hanging))
        taken = sorted(hanging, key=lambda cell: -cell.column)
        column = 0
        for element in _row_cells(row):
            while taken and taken[-1].column <= column:
                above = taken.pop()
                column = max(column, above.column + above.across)
            text = _text(element)
            down = integer(element.get("rowspan"), 1) or len(rows)
            across = min(integer(element.get("colspan"), 1) or 1, _MAX_COLSPAN)
            header = element.tag == "th" or row.getparent().tag == "thead"
            bold = bool(text) and _is_bold(element, text)
            yield (cell := Cell(text, number, column, down, across, header, bold))
            hanging += [cell] if down > 1 else []
            column += across


class _Page:
    def __init__(self, tables: Tables) -> None:
        self.blocks: list[Block] = []
        self._parts: list[str] = []
        self._line = self._first = self._last = self._preformatted = 0
        self._tables = tables
        self._size = 0

    def open(self, element: Any) -> bool:
        """Whether the element has been read whole, children included."""
        tag = element.tag
        self._line = max(self._line, min(element.sourceline or 0, _LAST_LINE - 1))
        if (tag == "table" and self._table(element)) or (tag == "tr" and self._row(element)):
            return True
        if _BLOCK.fullmatch(tag) or tag in ("tr", "td", "th"):
            self.end_block()
        elif tag in _LINE:
            self._parts.append("\n- " if tag == "li" else "\n")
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

    def _table(self, table: Any) -> bool:
        rows = list(_rows(table))
        if _is_layout(table, rows):
            return False
        self.end_block()
        cells = list(_cells(rows, self._tables))
        places = [self._lines(row) for row in rows]
        caption = " ".join(map(_text, table.iterchildren("caption")))
        self.blocks += self._tables.blocks(cells, places.__getitem__, caption=caption)
        return True

    def _lines(self, row: Any) -> tuple[int, int]:
        first = max(self._line, min(row.sourceline or 0, _LAST_LINE - 1))
        self._line = first + "".join(row.itertext()).count("\n")
        inner = (min(cell.sourceline or 0, _LAST_LINE - 1) for cell in row)
        last = max([first, *inner]) if first < _LAST_LINE - 1 else self._line
        self._line += (row.tail or "").count("\n")
        return first, last

    def _row(self, row: Any) -> bool:
        """In a table that lays out the page, cells side by side become one line."""
        if _holds_page(row) or any(
            (text or "").strip() for text in (row.text, *(c.tail for c in row))
        ):
            return False
        cells = list(row.iterchildren("*"))
        texts = [text for cell in cells if (text := _text(cell))]
        if len(texts) < 2:
            return False
        self.end_block()
        is_item = not any(map(str.isalpha, texts[0])) and len(texts[0]) < 5
        self._write((" " if is_item else "; ").join(texts))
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
