"""Files of many records: JSONL and CSV."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, pairwise

from ...config.text import decode
from ...errors import UsageError
from ..chunking import Block
from .document import Document, Fault, storable, table_row

_MAX_ID = 500
_DECLARED = re.compile(r"sep=(.)\n")
_SAMPLE_ROWS = 50
_SHAPE = 'Write {"_id": "...", "title": "...", "text": "..."} on each line.'


def read_jsonl(data: bytes) -> Iterator[Document | Fault]:
    seen: dict[str, int] = {}
    for number, line in enumerate(decode(data).split("\n"), 1):
        if not line.strip():
            continue
        try:
            name, title, text = _record(line)
        except ValueError as error:
            yield Fault(f"{error} {_SHAPE}", number)
            continue
        name = name or f"line-{number}"
        if seen.setdefault(name, number) != number:
            yield Fault(f'repeats the _id "{name}" of line {seen[name]}.', number)
        else:
            yield Document([Block(text or title, number, number)], title, name=name, line=number)


def _record(line: str) -> tuple[str, str, str]:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON.") from None
    if not isinstance(record, dict):
        raise ValueError("is not a JSON object.")
    values = (record.get("_id", record.get("id")), record.get("title"), record.get("text"))
    if any(isinstance(value, list | dict) for value in values):
        raise ValueError("has a list or an object where text belongs.")
    name, title, text = ("" if value is None else storable(str(value)).strip() for value in values)
    if not (title or text):
        raise ValueError('has no "text".')
    if len(name) > _MAX_ID:
        raise ValueError(f"has an _id of more than {_MAX_ID} characters.")
    return name, title, text


def read_csv(data: bytes) -> Iterator[Document]:
    """Each row is a passage, with its columns' names. Rows above the header are plain text."""
    text = decode(data)
    if declared := _DECLARED.match(text):
        text, delimiter = text[declared.end() - 1 :], declared[1]
    else:
        delimiter = max(",;\t|", key=lambda mark: _shape(text, mark))
    width = _shape(text, delimiter)[1]
    rows = list(_rows(text, delimiter, strict=True))
    header = _header([cells for cells, _, _ in rows[:_SAMPLE_ROWS]], width)
    yield Document(
        [
            Block(
                table_row(rows[header][0] if 0 <= header < n else [], cells),
                first,
                last,
                alone=True,
            )
            for n, (cells, first, last) in enumerate(rows)
            if n != header
        ]
    )


def _header(rows: list[list[str]], width: int) -> int:
    """The first row that names most columns, or -1. One that only groups them is passed over."""
    for number, (row, below) in enumerate(pairwise(rows)):
        filled = sum(map(bool, row))
        numbers = any(character.isdigit() for cell in below for character in cell)
        groups = len(row) - filled > (not row[0]) and all(below) and not numbers
        if filled > max(1, width // 2) and not groups:
            return number
    return -1


def _shape(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows have the commonest width above one, and that width."""
    rows = islice(_rows(text[:100_000], delimiter, strict=False), _SAMPLE_ROWS)
    widths = Counter(len(cells) for cells, _, _ in rows if len(cells) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 1))


def _rows(text: str, delimiter: str, *, strict: bool) -> Iterator[tuple[list[str], int, int]]:
    """Strictly, a quote that is never closed is an error, not a cell that swallows the file."""
    padded = re.sub(rf'" +(?={re.escape(delimiter)}|$)', '"', text, flags=re.MULTILINE)
    lines = io.StringIO(padded)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    last = 0
    try:
        for row in reader:
            first, last = last + 1, reader.line_num
            if any(cells := [cell.strip() for cell in row]):
                yield cells, first, last
    except csv.Error as error:
        raise UsageError(f"is not CSV from line {last + 1} ({error}). Check its quotes.") from None
