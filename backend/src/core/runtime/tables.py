"""The tables that `crewyard batch` reads and writes: CSV, Excel and JSONL."""

import csv
import json
import os
import re
import uuid
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..agent.crewai.batch import Batch, BatchRow, Row
from ..engine.checks import as_text
from ..errors import StorageError, UsageError
from ..knowledge.formats.records import csv_rows
from ..util.text import as_csv_cell, read_text

MAX_BYTES = 256 * 2**20
"""Of a file, and of an Excel file once it is unpacked."""
SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl")
_MAX_EXCEL_CELL = 32_767
_TITLE_ROWS = 10
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_Cells = Sequence[Any]


def require_table(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"{path} is not a table. Its name must end with {', '.join(SUFFIXES)}.")


def read_rows(path: Path) -> Iterator[Row | UsageError]:
    """A row that cannot be read is given as the error, and a file that cannot be raises it."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".xlsx":
            yield from _named(_excel_rows(path))
        elif suffix == ".jsonl":
            yield from _json_rows(read_text(path, MAX_BYTES))
        else:
            yield from _named(csv_rows(read_text(path, MAX_BYTES)))
    except UsageError as error:
        raise UsageError(f"{path} {str(error).rstrip('.')}.") from None


def write_results(path: Path, batch: Batch[Any], fields: Sequence[str]) -> None:
    """Each row's own columns, then its result. `fields` are the data's, if they are known."""
    own, data, is_ascii = dict[str, None](), dict.fromkeys(fields), True
    for item in batch:
        own |= dict.fromkeys(_own_cells(item))
        data |= dict.fromkeys(_data_cells(item))
        shown = [item.row, item.response, _data_cells(item), _warnings(item)]
        is_ascii = is_ascii and as_text(shown).isascii()
    header = list(own)
    for name in ("status", "response", *data, "warnings", "error", "run_id"):
        while name in header:
            name = f"result_{name}"
        header.append(name)

    def cells(item: BatchRow[Any]) -> _Cells:
        given, typed = _own_cells(item), _data_cells(item)
        ends = (_warnings(item), item.error, item.run_id)
        result = (item.status, item.response, *map(typed.get, data), *ends)
        return [*map(given.get, own), *result]

    _replace(path, lambda to: _write(to, path.suffix.lower(), header, map(cells, batch), is_ascii))


def _warnings(item: BatchRow[Any]) -> str | None:
    return " ".join(item.result.warnings) or None if item.result else None


def require_writable(path: Path) -> None:
    """Before anything is spent."""
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"Cannot write {path}. Name another file with --out.")


def _json_rows(text: str) -> Iterator[Row | UsageError]:
    if re.match(r"\s*\[\s*[{\"]", text):
        raise UsageError("is one JSON list. JSONL has one object on each line")
    for number, line in enumerate(re.finditer(r".*\n?", text), 1):
        try:
            if line[0].strip():
                yield json.loads(line[0], strict=False)
        except (ValueError, RecursionError):
            yield UsageError(f"Line {number} is not JSON.")


def _named(rows: Iterator[tuple[_Cells, int]]) -> Iterator[Row | UsageError]:
    """From each row's cells and line. The first row names the columns."""
    if not (top := list(islice(rows, _TITLE_ROWS))):
        return
    given = ["" if cell is None else as_text(cell).strip() for cell in top[0][0]]
    below = max(sum(cell not in ("", None) for cell in cells) for cells, _ in top)
    if sum(map(bool, given)) == 1 < below and given[0].lower() != "message" and given[0]:
        raise UsageError(
            "must begin with a row that names its columns. Remove the title above it, or if it has "
            'only one column, name that "message"'
        )
    while given and not given[-1]:
        given.pop()
    names = [name or f"column_{number}" for number, name in enumerate(given, 1)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f'has two columns named "{twice}". Rename one')
    for cells, line in chain(top[1:], rows):
        if any(cell not in ("", None) for cell in cells[len(names) :]):
            yield UsageError(f"Row {line} has more cells than there are columns. Check its commas.")
        else:
            yield dict(zip(names, chain(cells, [None] * len(names)), strict=False))


def _excel_rows(path: Path) -> Iterator[tuple[_Cells, int]]:
    """The first visible sheet. A formula gives the value that Excel last saved for it."""
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_BYTES:
                raise UsageError(f"is larger than the limit of {MAX_BYTES // 2**20} MB, unpacked")
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
            sheet: Any = next(sheet for sheet in sheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()  # some programs write wrong ones
            for line, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                if any(cell not in ("", None) for cell in cells):
                    yield cells, line
    except UsageError:
        raise
    except OSError as error:
        raise UsageError(f"cannot be read: {error.strerror or error}") from None
    except Exception:  # openpyxl lets every parser's own errors through
        raise UsageError("is damaged, has a password, or is not an Excel workbook") from None


def _own_cells(item: BatchRow[Any]) -> dict[str, Any]:
    row = item.row
    return row if isinstance(row, dict) else {} if row is None else {"message": row}


def _data_cells(item: BatchRow[Any]) -> dict[str, Any]:
    data = item.result and item.result.data
    return data if isinstance(data, dict) else {} if data is None else {"data": data}


def _write(path: Path, suffix: str, header: _Cells, rows: Iterable[_Cells], is_ascii: bool) -> None:
    if suffix == ".xlsx":
        return _write_excel(path, chain([header], rows))
    # Without a byte order mark, Excel misreads text that is not ASCII.
    encoding = "utf-8" if is_ascii or suffix == ".jsonl" else "utf-8-sig"
    with path.open("w", encoding=encoding, newline="") as file:
        if suffix == ".jsonl":
            for row in rows:
                file.write(
                    json.dumps(dict(zip(header, row, strict=True)), ensure_ascii=False) + "\n"
                )
        else:
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows([as_csv_cell(_flat(c)) for c in row] for row in chain([header], rows))
    return None


def _write_excel(path: Path, rows: Iterable[_Cells]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = _NOT_XML.sub("", value)
        text = text if len(text) <= _MAX_EXCEL_CELL else f"{text[: _MAX_EXCEL_CELL - 1]}…"
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # or text that begins with "=" would be a formula
        return made

    for row in rows:
        sheet.append([cell(_flat(value)) for value in row])
    book.save(path)


def _flat(value: Any) -> Any:
    return as_text(value) if isinstance(value, dict | list) else value


def _replace(path: Path, write: Callable[[Path], None]) -> None:
    """An earlier table stays whole until the new one is."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        write(temporary)
        temporary.replace(path)
    except OSError as error:
        raise StorageError(
            f"Cannot write {path}: {error.strerror}. The results are kept, so run this again."
        ) from None
    finally:
        temporary.unlink(missing_ok=True)
