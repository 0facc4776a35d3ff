"""Tables of every format. A reader says where the cells are; this module expands merged ones,
finds the title and the header, and gives a block for each row."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile

from ...errors import UsageError
from ..chunking import MAX_HEADING, Block, Table
from .document import check_characters

MAX_CELLS = 10_000_000
_MAX_TITLE_ROWS = 10
_MAX_HEADER_ROWS = 5
_SAMPLE_ROWS = 30
_LONG_NAME = 25

_FIGURE = re.compile(
    r"(?!(?:19|20)\d\d$)[-+−–(\s]*(?:[A-Z]{0,2}[$€£¥￥₹])?[-+−(\s]*\.?\d[\d,.\s]*[%)€\s]*"
    r"|[$€£¥￥₹]?\s*[-–—]+|[Nn]/[Aa]"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?: [\d:]+)?")
_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥￥₹]")
_CLOSING = re.compile(r"[)%]{1,2}")


@dataclass(slots=True, eq=False)
class Cell:
    text: str
    row: int
    column: int
    down: int = 1
    across: int = 1
    header: bool = False
    """Whether the file marks it as a header."""
    bold: bool = False


_EMPTY = Cell("", -1, -1)
_Row = list[Cell]
"""A cell for each column. A merged cell is the same object in each of its places."""


class Tables:
    """Numbers the tables of one document, and holds them all to the limit on cells."""

    def __init__(self) -> None:
        self._number = self._cells = self._characters = 0

    def count(self, cells: int) -> None:
        self._cells += cells
        if self._cells > MAX_CELLS:
            raise UsageError(
                f"has tables of more than the limit of {MAX_CELLS:,} cells, with empty and "
                "merged ones. Split it into files."
            )

    def new(self, columns: Iterable[str], caption: str = "") -> Table:
        self._number += 1
        return Table(self._number, tuple(columns), caption)

    def blocks(
        self,
        cells: Iterable[Cell],
        place: Callable[[int], tuple[int, int]] = lambda row: (row, row),
        *,
        caption: str = "",
        expect_header: bool = False,
    ) -> Iterator[Block]:
        """`place` gives the first and last line, or page, of a row. `expect_header` is for
        formats in which even a table of one or two columns of words usually has a header."""
        numbers, rows = self._grid(cells)
        starts = [at for at in range(1, len(rows) - 2) if _starts_another(rows, at)]
        for start, end in pairwise((0, *starts, len(rows))):
            own = _filled(cell for row in rows[start:end] for cell in row) if starts else []
            grid = self._grid(own) if starts else (numbers, rows)
            yield from self._blocks(*grid, place, caption, expect_header)

    def _blocks(
        self,
        numbers: list[int],
        rows: list[_Row],
        place: Callable[[int], tuple[int, int]],
        caption: str,
        expect_header: bool,
    ) -> Iterator[Block]:
        titles, start = _top(rows, expect_header)
        if start == len(rows) or (len(rows[0]) == 1 and start == titles):
            titles = start = len(rows)  # a box, a list or a lone row, which is prose
        above = [
            Block(" ".join(cell.text for cell in _filled(row)), *place(number))
            for number, row in zip(numbers[:titles], rows, strict=False)
        ]
        if caption:
            above.insert(0, Block(caption, *place(numbers[0] if numbers else 0)))
        if start == len(rows):
            yield from above
            return
        caption = ", ".join(block.text for block in above)
        if len(caption) > MAX_HEADING:
            yield from above
        header = rows[titles:start]
        check_characters(sum(len(cell.text) for row in header for cell in row))
        names = ([row[at] for row in header] for at in range(len(rows[0])))
        table = self.new((" ".join(c.text for c in _filled(n)) for n in names), caption)
        # A long table repeats its header on each page.
        repeats = {_texts(row) for row in header}
        body = [at for at in range(start, len(rows)) if _texts(rows[at]) not in repeats]
        for at in body or range(start, len(rows)):
            row = rows[at]
            check_characters(sum(len(cell.text) for cell in row))  # before merged ones are copied
            whole = len(row) > 1 and row[0] is row[-1] and row[0].text
            text = whole or row_text(table.columns, _texts(row))
            self._characters += len(text)
            check_characters(self._characters)
            yield Block(text, *place(numbers[at]), table=table, cells=_texts(row))

    def _grid(self, cells: Iterable[Cell]) -> tuple[list[int], list[_Row]]:
        """The rows' numbers and the rows, without rows and columns that only make space."""
        filled = []
        for cell in cells:
            cell.text = " ".join(cell.text.replace("\u200b", "").split())
            if cell.text:
                filled.append(cell)
        filled = _with_signs_joined(sorted(filled, key=lambda cell: (cell.row, cell.column)))
        numbers = sorted({cell.row for cell in filled})
        columns = _columns(filled)
        self.count(len(numbers) * len(columns))
        rows = [[_EMPTY] * len(columns) for _ in numbers]
        for cell in filled:
            left = bisect_left(columns, cell.column)
            width = bisect_left(columns, cell.column + cell.across) - left
            top = bisect_left(numbers, cell.row)
            for row in rows[top : bisect_left(numbers, cell.row + cell.down, top)]:
                if row[left] is not _EMPTY:
                    self.count(width)  # cells that overlap would cost time without bound
                row[left : left + width] = [cell] * width
        return numbers, rows


def row_text(columns: Sequence[str], cells: Sequence[str]) -> str:
    """A row that can be understood away from its table."""
    pairs = zip(columns, cells, strict=True)
    return "; ".join(f"{column}: {cell}" if column else cell for column, cell in pairs if cell)


def is_value(text: str) -> bool:
    """A figure, a date or a dash in place of one. A year may as well name a column."""
    return _is_figure(text) or _DATE.fullmatch(text) is not None


def _is_figure(text: str) -> bool:
    return len(text) < 40 and _FIGURE.fullmatch(text) is not None


def _texts(row: _Row) -> tuple[str, ...]:
    return tuple([cell.text for cell in row])


def _filled(cells: Iterable[Cell]) -> list[Cell]:
    return [cell for cell in dict.fromkeys(cells) if cell.text]


def _with_signs_joined(cells: list[Cell]) -> list[Cell]:
    """Accounts put `$`, `)` and `%` in columns of their own, to line the digits up."""
    others = {
        cell.column
        for cell in cells
        if cell.across == 1 and not (_CURRENCY.fullmatch(cell.text) or _CLOSING.match(cell.text))
    }
    joined: list[Cell] = []
    for cell in cells:
        before = joined[-1] if joined and joined[-1].row == cell.row else _EMPTY
        if before.column not in others and _CURRENCY.fullmatch(before.text):
            cell.text = joined.pop().text + cell.text
        elif (
            before.text
            and _CLOSING.fullmatch(cell.text)
            and (cell.column not in others or ")" in cell.text)
        ):
            before.text += cell.text
            continue
        joined.append(cell)
    return joined


def _columns(cells: list[Cell]) -> list[int]:
    """The fewest columns that give each cell a place."""
    columns: list[int] = []
    for last, first in sorted({(cell.column + cell.across - 1, cell.column) for cell in cells}):
        if not columns or columns[-1] < first:
            columns.append(last)
    return columns


def _starts_another(rows: list[_Row], at: int) -> bool:
    """Forms stack tables in one frame: a title across it, then a header with other columns."""
    before, title, header = rows[at - 1 : at + 2]
    if title[0] is not title[-1] or not title[0].text or title[0].down > 1:
        return False
    merges = ([a is b is not _EMPTY for a, b in pairwise(row)] for row in (before, header))
    if next(merges) == next(merges) or before[0] is before[-1] or len(_filled(header)) < 2:
        return False
    below = rows[at + 1 : at + 8]
    worded = not any(is_value(cell.text) for cell in header)
    return worded and _names_values(below, 0, range(1, len(header)))


def _top(rows: list[_Row], expect_header: bool) -> tuple[int, int]:
    """Where the header starts, below any titles, and where the body starts."""
    if len(rows) < 2:
        return len(rows), len(rows)
    top = rows[: min(_MAX_TITLE_ROWS, len(rows) - 2)]
    light = len(list(takewhile(_may_be_title, top)))
    merged = len(list(takewhile(lambda row: row[0] is row[-1], top[:light])))
    for titles in (light, merged):
        if size := _header_size(rows[titles : titles + _SAMPLE_ROWS], expect_header):
            return titles, titles + size
    return merged, merged


def _may_be_title(row: _Row) -> bool:
    cells = _filled(row)
    spans = len(cells) < sum(cell is not _EMPTY for cell in row)
    if len(row) == 1 or any(cell.down > 1 and cell is not row[-1] for cell in cells):
        return False
    if spans:
        return len(cells) == 1 and row[0] is cells[0]
    if any(cell.header for cell in cells):
        return False
    if len(cells) == 1:
        return bool(row[0].text) or len(row) > 2 or len(cells[0].text) > _LONG_NAME
    return len(cells) == 2 and len(row) > 4 and bool(row[0].text and row[1].text)


def _header_size(rows: list[_Row], expect_header: bool) -> int:
    marked = len(list(takewhile(lambda row: all(c.header for c in _filled(row)), rows)))
    if 1 < marked < len(rows):
        return marked
    if not marked and not _is_header(rows, expect_header):
        return 0
    size = 1
    while size < min(_MAX_HEADER_ROWS, len(rows) - 1) and _continues_header(rows, size, marked):
        size += 1
    return size


def _is_header(rows: list[_Row], expect_header: bool) -> bool:
    first, cells = rows[0], _filled(rows[0])
    if first[0].header or (len(cells) == 1 < len(first) and first[0].text):
        return False
    if all(cell.bold for cell in cells) and not all(cell.bold for cell in _filled(rows[-1])):
        return True
    if any(_is_figure(cell.text) for cell in cells) or _DATE.fullmatch(first[0].text):
        return False
    if first[0].text.endswith((":", "：")) or not any(map(str.isalnum, first[0].text or "a")):
        return False  # a form's label, or a list's bullet
    if first[0].bold and not any(cell.bold for cell in cells[1:]) and rows[1][0].bold:
        return False
    # With two columns, the first row is as likely a name and its value.
    return expect_header or len(first) > 2 or _names_values(rows, 0, range(len(first)))


def _continues_header(rows: list[_Row], at: int, marked: int) -> bool:
    above, row = rows[at - 1], rows[at]
    if any(_is_figure(cell.text) for cell in row):
        return False
    if any(cell.text and cell is upper for cell, upper in zip(row, above, strict=True)):
        return True
    groups = defaultdict(set)
    for upper, cell in zip(above, row, strict=True):
        groups[upper].add(cell)
    grouped = any(upper.text and len(below) > 1 for upper, below in groups.items())
    if grouped and not row[0].text:
        return True
    gaps = any(a.text and not b.text for a, b in pairwise(above[1:])) or not above[0].text
    named = {row[n].text for n in range(1, len(row)) if _names_values(rows, at, range(n, n + 1))}
    if grouped or marked:
        return grouped and bool(named)
    # One word above figures may be a value, such as "unknown", but not with no label before it.
    years = not _YEAR.fullmatch(row[0].text) and all(_YEAR.match(r[0].text) for r in rows[at + 1 :])
    return len(named) > (0 if gaps or years or not row[0].text else 1)


def _names_values(rows: list[_Row], at: int, columns: range) -> bool:
    """Whether the row has words at the top of a column of figures or dates."""
    for column in columns:
        below = [text for text, _ in groupby(row[column].text for row in rows[at + 1 :]) if text]
        name = rows[at][column].text
        if name and not _is_figure(name) and sum(map(is_value, below)) > 0.7 * len(below):
            return not _DATE.fullmatch(name) or not _DATE.fullmatch(below[0])
    return False
