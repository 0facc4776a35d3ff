"""Excel workbooks: the tables on each visible sheet. A formula gives its saved value."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from ...errors import UsageError
from ...util.text import storable
from ..chunking import Block
from .archive import MAX_PART_BYTES, MAX_UNPACKED_BYTES, Archive, attribute, opened
from .document import ParsedDocument, SkippedPart, check_characters, check_parts, collect_blocks
from .tables import Cell, Tables, is_value

_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3}\d{1,7}:[A-Z]{1,3}\d{1,7})""")
_NO_RESULT = re.compile(
    rb'<c (?![^<>]*t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>',
)
_CURRENCY = re.compile(r"(?<!\[)[$€£¥￥₹]")
# How a workbook spells a control character, such as a carriage return.
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
# openpyxl fills each row up to its last cell. Passing over these costs next to nothing.
_BLANKS_PER_CELL = 20


def read_excel(data: bytes) -> Iterator[ParsedDocument | SkippedPart]:
    with opened(data, ".xlsx", "Excel") as archive:
        merged, unsaved = _survey(archive)
        blocks = collect_blocks(_blocks(data, merged))
    if unsaved:
        yield SkippedPart(
            f"has formulas with no saved result ({unsaved:,}), which were left out. "
            "Open it in Excel and save it."
        )
    yield ParsedDocument(blocks, unit="row")


def _survey(archive: Archive) -> tuple[dict[str, list[bytes]], int]:
    """Hold what openpyxl will unpack to the limits, and find what it does not tell when it reads
    a stream: each sheet's merged ranges, and how many formulas have no result."""
    book = archive.links("")["officeDocument"]
    links = archive.links(book)
    sheets = {
        links.get(attribute(sheet, "id"), "").lower(): sheet.get("name")
        for sheet in archive.xml(book).iterfind("{*}sheets/{*}sheet")
        if sheet.get("state", "visible") == "visible"
    }
    merged: dict[str, list[bytes]] = {}
    cells = unsaved = 0
    for name in archive:
        if name in sheets:
            text = archive.read(name, MAX_UNPACKED_BYTES)
            check_parts(cells := cells + text.count(b"</c>"), "filled cells")
            merged[sheets[name]] = _MERGED.findall(text)
            unsaved += len(_NO_RESULT.findall(text)) if b"</f>" in text else 0
        elif name.endswith((".xml", ".rels")) and "pivotcache" not in name:
            streamed = "sheets/" in name or "sharedstrings" in name or "calcchain" in name
            archive.read(name, MAX_UNPACKED_BYTES if streamed else MAX_PART_BYTES)
    return merged, unsaved


def _blocks(data: bytes, merged: dict[str, list[bytes]]) -> Iterator[Block]:
    tables = Tables()
    for name, cells in _sheets(data, merged, tables).items():
        part = f"sheet={name}"
        if cells:
            yield Block(name, cells[0].row, cells[0].row, level=1, part=part)
        for region in (region for side in _side_by_side(cells) for region in _stacked(side)):
            alone = len({cell.column for cell in region}) == 1
            for block in tables.blocks(region, expect_header=not alone or _is_list(region)):
                yield replace(block, part=part)


def _sheets(data: bytes, merged: dict[str, list[bytes]], tables: Tables) -> dict[str, list[Cell]]:
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            visible = (sheet for sheet in book.worksheets if sheet.title in merged)
            return {sheet.title: _cells(sheet, merged[sheet.title], tables) for sheet in visible}
    except UsageError:
        raise
    except Exception as error:  # openpyxl lets every parser's own errors through
        raise ValueError from error


def _cells(sheet: Any, merged: list[bytes], tables: Tables) -> list[Cell]:
    from openpyxl.utils import range_boundaries

    ranges: list[Any] = [range_boundaries(text.decode()) for text in merged]
    spans: dict[tuple[int, int], tuple[int, int]] = {
        (y, x): (max(y2 - y, 0) + 1, max(x2 - x, 0) + 1) for x, y, x2, y2 in ranges
    }
    sheet.reset_dimensions()  # some programs write wrong ones
    cells: list[Cell] = []
    covered: dict[int, int] = {}
    size = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        tables.count(1 + len(row) // _BLANKS_PER_CELL)
        for column, cell in enumerate(row, 1):
            # LibreOffice keeps what a cell held before it was merged, out of sight.
            if cell.value is None or covered.get(column, 0) >= number:
                continue
            if text := _shown(cell.value, cell.number_format or "").strip():
                font = cell.font
                text += " (struck out)" if font.strike else ""
                down, across = spans.get((number, column), (1, 1))
                cells.append(Cell(text, number, column, down, across, bold=bool(font.b)))
                if down * across > 1:
                    tables.count(across // _BLANKS_PER_CELL)
                    covered |= dict.fromkeys(range(column, column + across), number + down - 1)
                size += len(text)
        check_characters(size)
    return cells


def _shown(value: Any, pattern: str) -> str:
    """A number keeps its unit and all its digits, and a date is in ISO form."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if not isinstance(value, int | float):
        return storable(_ESCAPE.sub(lambda code: chr(int(code[1], 16)), str(value)))
    if "%" in _LITERAL.sub("", pattern):
        return f"{value * 100:.13g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"
    if set(pattern) == {"0"} and text.isdigit():
        return text.zfill(len(pattern))
    sign = _CURRENCY.search(pattern)
    return f"{'-' * (value < 0)}{sign[0]}{text.lstrip('-')}" if sign else text


def _is_list(cells: list[Cell]) -> bool:
    """One column is a table if its entries are short, and otherwise notes."""
    return len(cells) > 2 and all(len(cell.text) < 60 for cell in cells)


def _side_by_side(cells: list[Cell]) -> Iterator[list[Cell]]:
    """An empty column parts two tables if they start or end on different rows, or share the name
    of a column. Otherwise it only makes space."""
    groups: list[list[Cell]] = []
    end = -1
    for cell in sorted(cells, key=lambda cell: cell.column):
        if cell.column > end:
            groups.append([])
        groups[-1].append(cell)
        end = max(end, cell.column + cell.across)
    side = groups[0][:] if groups else []
    for left, right in pairwise(groups):
        if _are_apart(left, right):
            yield side
            side = []
        side += right
    yield side


def _are_apart(left: list[Cell], right: list[Cell]) -> bool:
    one, other = ([row for row in _rows(side) if len(row) > 1] for side in (left, right))
    if len(one) < 2 or len(other) < 2:
        return False
    if not {row[0].row for row in one} & {row[0].row for row in other}:
        return True
    labelled = sum(is_value(row[0].text) for row in other) < len(other) / 2
    shifted = (one[0][0].row, one[-1][0].row) != (other[0][0].row, other[-1][0].row)
    return one[0][0].text == other[0][0].text or (labelled and shifted)


def _rows(cells: list[Cell]) -> list[list[Cell]]:
    ordered = sorted(cells, key=lambda cell: (cell.row, cell.column))
    return [list(row) for _, row in groupby(ordered, key=lambda cell: cell.row)]


def _stacked(cells: list[Cell]) -> Iterator[list[Cell]]:
    """After an empty row, a new header starts a new table, and other rows go on with the old."""
    table: list[Cell] = []
    lone: list[Cell] = []
    last: list[Cell] = []
    end, columns = 0, set()
    for row in _rows(cells):
        parted = bool(lone) or row[0].row > end
        end = max(end, *(cell.row + cell.down for cell in row))
        if len(row) == 1 and parted:
            lone += row  # a title, a note or the name of a group of rows
            continue
        if parted and last and _starts_table(row, last, columns):
            yield table
            table, columns = [], set()
        table += lone + row
        columns |= {cell.column for cell in row}
        lone, last = [], row if len(row) > 1 else last
    yield from (table, lone) if last else (table + lone,)


def _starts_table(row: list[Cell], last: list[Cell], columns: set[int]) -> bool:
    if any(is_value(cell.text) for cell in row):
        return not columns & {cell.column for cell in row}
    values = {cell.column for cell in last if is_value(cell.text)}
    over_values = any(cell.column in values for cell in row)
    return over_values or all(c.bold for c in row) or any(c.column not in columns for c in row)
