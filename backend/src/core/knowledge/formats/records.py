"""Files of many records: JSONL and CSV."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice, pairwise

from ...errors import UsageError
from ...util.text import storable
from ..chunking import Block
from .document import ParsedDocument, SkippedPart, check_characters, collect_blocks, text_of
from .tables import Tables, row_text

_MAX_ID = 500
_TEXT_KEYS = ("text", "content", "body")
_DELIMITERS = ",;\t|"
_DECLARED = re.compile(r"sep=(.)\n")
_SAMPLE_ROWS = 50
_SHAPE = 'Write {"_id": "...", "title": "...", "text": "..."} on each line.'

_Row = tuple[list[str], int, int]
"""A row's cells, its first line and its last line."""


def read_jsonl(data: bytes) -> Iterator[ParsedDocument | SkippedPart]:
    seen: dict[str, int] = {}
    for number, line in enumerate(text_of(data).split("\n"), 1):
        if not line.strip():
            continue
        try:
            name, title, text = _record(line)
        except ValueError as error:
            yield SkippedPart(f"{error} {_SHAPE}", number)
            continue
        if not (title or text):
            yield SkippedPart(f'has no "text". {_SHAPE}', number, name or None)
            continue
        name = name or f"line-{number}"
        if seen.setdefault(name, number) != number:
            yield SkippedPart(f'repeats the _id "{name}" of line {seen[name]}.', number)
        else:
            check_characters(len(text or title))
            yield ParsedDocument(
                [Block(text or title, number, number)], title, name=name, line=number
            )


def _record(line: str) -> tuple[str, str, str]:
    try:
        record = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON.") from None
    if not isinstance(record, dict):
        raise ValueError("is not a JSON object.")
    body = next((record[key] for key in _TEXT_KEYS if record.get(key) not in (None, "")), None)
    values = (record.get("_id", record.get("id")), record.get("title"), body)
    if any(isinstance(value, list | dict) for value in values):
        raise ValueError("has a list or an object where text belongs.")
    name, title, text = ("" if value is None else storable(str(value)).strip() for value in values)
    # A title alone is a document, unless the text seems to be there under another name.
    if not record.keys() & _TEXT_KEYS and (other := _longest_other(record, len(title))):
        raise ValueError(f'has no "text". Is it in {json.dumps(other[:40], ensure_ascii=False)}?')
    if len(name) > _MAX_ID:
        raise ValueError(f"has an _id of more than {_MAX_ID} characters.")
    return name, title, text


def _longest_other(record: dict[str, object], than: int) -> str:
    sizes = {
        storable(key): len(str(value))
        for key, value in record.items()
        if key not in ("_id", "id", "title", "url", "metadata") and isinstance(value, str | list)
    }
    return max((key for key in sizes if sizes[key] > than), key=sizes.__getitem__, default="")


def read_csv(data: bytes) -> Iterator[ParsedDocument]:
    """Each row is a passage, with its columns' names. Rows above the header are plain text."""
    text, delimiter = _with_delimiter(text_of(data))
    width = _shape(text, delimiter)[1]
    try:
        blocks = collect_blocks(_passages(_rows(text, delimiter, strict=True), width))
    except _BadQuotesError:
        # Databases and scripts write tab-separated values with no quoting: a quote is just text.
        if delimiter != "\t":
            raise
        blocks = collect_blocks(_passages(_rows(text, delimiter, strict=True, quoted=False), width))
    yield ParsedDocument(blocks)


def csv_rows(text: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells and first line, of a table whose first row names its columns."""
    header = text.lstrip().partition("\n")[0]
    text, delimiter = _with_delimiter(text, [m for m in _DELIMITERS if m in header] or _DELIMITERS)
    top = [len(cells) for cells, _, _ in islice(_rows(text, delimiter, strict=False), _SAMPLE_ROWS)]
    below = list(dropwhile(lambda width: width == 1, top))
    below = below[:-1] if below[-1:] == [1] else below  # a last line may be a footer
    has_title = len(set(below)) == 1 and (len(below) > 1 or len(top) == 2)
    if top[:1] == [1] and not (has_title and header.strip().lower() != "message"):
        delimiter = "\x1f"  # one column, whose commas nobody had a reason to quote
    return ((cells, first) for cells, first, _ in _rows(text, delimiter, strict=True))


def _with_delimiter(text: str, marks: Iterable[str] = _DELIMITERS) -> tuple[str, str]:
    if declared := _DECLARED.match(text):
        return text[declared.end() - 1 :], declared[1]
    return text, max(marks, key=lambda mark: _shape(text, mark))


class _BadQuotesError(UsageError):
    pass


def _passages(rows: Iterator[_Row], width: int) -> Iterator[Block]:
    top = list(islice(rows, _SAMPLE_ROWS))
    header = _header([cells for cells, _, _ in top], width)
    for cells, first, last in top[: max(header, 0)]:
        yield Block("; ".join(filter(None, cells)), first, last)
    names = top[header][0] if header >= 0 else []
    tables, body = Tables(), top[header + 1 :]
    for row in rows:
        tables.count(len(row[0]))
        body.append(row)
    width = max([len(names), *(len(cells) for cells, _, _ in body)])
    tables.count(sum(width - len(cells) for cells, _, _ in body))
    table = tables.new(names + [""] * (width - len(names)))
    for cells, first, last in body:
        whole = (*cells, *[""] * (width - len(cells)))
        text = row_text(table.columns, whole)
        yield Block(text, first, last, alone=True, table=table, cells=whole)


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


def _rows(text: str, delimiter: str, *, strict: bool, quoted: bool = True) -> Iterator[_Row]:
    """Strictly, a quote that is never closed is an error, not a cell that swallows the file."""
    # Spaces may follow a closing quote: the last of an odd number, or that of an empty cell.
    mark = re.escape(delimiter)
    closing = rf'(?<!")(?:"")*+"|(?<![^{mark}\n])""'
    padded = re.sub(rf'(?=")({closing}) +(?={mark}|$)', r"\1", text, flags=re.MULTILINE)
    lines = (line[0] for line in re.finditer(r".*\n|.+", padded))
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        lines, delimiter=delimiter, skipinitialspace=True, strict=strict, quoting=quoting
    )
    last = 0
    try:
        for row in reader:
            first, last = last + 1, reader.line_num
            if any(cells := [cell.strip() for cell in row]):
                yield cells, first, last
    except csv.Error as error:
        # That limit is the whole process's, so only the host may change it.
        if "field limit" in str(error):
            raise _BadQuotesError(
                f"has a cell of over {csv.field_size_limit():,} characters from line {last + 1}. "
                "Check its quotes, or save long texts as JSONL."
            ) from None
        raise _BadQuotesError(
            f"is not CSV from line {last + 1} ({error}). Check its quotes."
        ) from None
