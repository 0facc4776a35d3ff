"""PDF, through its text layer. PDFium runs in a process of its own, `pdf_program.py`."""

import importlib.util
import json
import os
import re
import signal
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...errors import UsageError
from ...util.language import estimate_tokens
from ...util.text import storable
from ..chunking import Block
from ..terms import UNSPACED
from .document import MAX_CHARACTERS, ParsedDocument, SkippedPart, check_characters, first_heading
from .tables import Cell, Tables, is_value

_MAX_PAGES = 10_000
_MAX_MEMORY = 512 * 2**20
"""Allowed on top of twice the file's size, as PDFium keeps a copy of each picture."""
_MAX_SECONDS = 120
_MAX_AT_ONCE = 2
_PROGRAM = Path(__file__).with_name("pdf_program.py")
_OCR = "Run it through OCR first."
_REMAKE = "Split it, or print it to a new PDF."
_WRAPPED_CHINESE = re.compile(rf"(?<=[{UNSPACED}，、])\n(?=[{UNSPACED}])")
# PDFium's marks for a hyphen that only breaks a word at the end of a line.
_SOFT_HYPHEN = re.compile("[\x02\ufffe]\n?")
_CONTINUED = re.compile(r"\bcont(?:inued|'?d|\.)|[续續]", re.IGNORECASE)
_DIGITS = re.compile(r"[\d\s]+")

_readers = threading.BoundedSemaphore(_MAX_AT_ONCE)


class ScannedError(UsageError):
    """The PDF is whole, but has only pictures."""


def read_pdf(data: bytes) -> Iterator[ParsedDocument | SkippedPart]:
    found = _extract(data)
    if "error" in found:
        locked = "password" in found["error"].lower()
        raise UsageError("needs a password" if locked else "is damaged, or not a PDF")
    if found["count"] > _MAX_PAGES:
        raise UsageError(f"has more than the limit of {_MAX_PAGES:,} pages")
    check_characters(found["characters"])
    pages, scanned = found["pages"], found["scanned"]
    outline = {_squeeze(title): min(level + 1, 6) for title, level in found["outline"]}
    blocks = list(_content(pages, outline))
    if not blocks:
        raise ScannedError(f"has no text: it looks scanned. {_OCR}")
    if scanned:
        numbers = ", ".join(map(str, scanned[:20])) + (", ..." if len(scanned) > 20 else "")
        yield SkippedPart(f"has scanned pages, which were left out ({numbers}). {_OCR}")
    yield ParsedDocument(blocks, first_heading(blocks), unit="page")


def _extract(data: bytes) -> dict[str, Any]:
    # PDFium looks no further for the header, so there is no need to start a process.
    if b"%PDF" not in data[:1028]:
        return {"error": "no header"}
    spec = importlib.util.find_spec("pypdfium2")
    if not (spec and spec.origin):
        raise UsageError("cannot be read without pypdfium2. Run: pip install pypdfium2")
    packages = Path(spec.origin).parents[1]
    limits = (_MAX_MEMORY + 2 * len(data), _MAX_PAGES, MAX_CHARACTERS)
    # -P keeps html.py beside the program from hiding Python's own; -S skips the host's start-up.
    command = map(str, (_python(), "-P", "-S", _PROGRAM, packages, os.getpid(), *limits))
    try:
        with _readers:
            done = subprocess.run([*command], input=data, capture_output=True, timeout=_MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise UsageError(f"takes more than the limit of {_MAX_SECONDS} s. {_REMAKE}") from None
    except OSError as error:
        raise UsageError(f"was not read, as Python cannot be started: {error}") from None
    # Ctrl-C while Python is still starting gives no signal's status.
    if done.returncode in (-signal.SIGINT, -signal.SIGTERM) or b"KeyboardInterrupt" in done.stderr:
        raise UsageError("was not read, as its reader was stopped. Add it again.")
    if done.returncode == 1:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise UsageError(f"was not read, as the PDF reader failed: {cause[:200]}")
    try:
        return json.loads(done.stdout)
    except ValueError:
        raise UsageError(
            f"needs more than the limit of {_MAX_MEMORY // 2**20} MB of memory, or is so damaged "
            f"that the PDF reader crashed. {_REMAKE}"
        ) from None


def _python() -> Path:
    """Under a server that embeds Python, such as uWSGI, `sys.executable` is that server."""
    own = Path(sys.executable or "")
    named = "python.exe" if os.name == "nt" else f"bin/python3.{sys.version_info.minor}"
    return own if own.name.lower().startswith("python") else Path(sys.base_exec_prefix, named)


@dataclass
class _Table:
    """A table, with the page of each row."""

    cells: list[Cell] = field(default_factory=list)
    pages: list[int] = field(default_factory=list)
    first: dict[str, Any] = field(default_factory=dict)
    """The part on its first page."""

    def edges(self, part: dict[str, Any]) -> list[int]:
        """Which edges of the table's columns a part has, or none if it has others."""
        own, other = self.first["columns"], part["columns"]
        if part["ruled"] != self.first["ruled"]:
            return []
        same = list(range(len(own) + 1))
        if len(own) == len(other) and (
            _repeats_header(self, part)
            or all(
                a[0] < b[1] and b[0] < a[1] and not part["ruled"]
                for a, b in zip(own, other, strict=True)
            )
            or part is self.first
        ):
            return same
        # Left and right pages may have different margins.
        shift = own[-1][1] - other[-1][1]
        found = [
            min(range(len(own)), key=lambda at: abs(own[at][0] - shift - left)) for left, _ in other
        ]
        near = all(abs(own[at][0] - shift - c[0]) < 6 for at, c in zip(found, other, strict=True))
        return [*found, len(own)] if near and not found[0] and len({*found}) == len(found) else []

    def add(self, part: dict[str, Any], page: int) -> None:
        self.first = self.first or part
        edges = self.edges(part)
        top, rows = len(self.pages), 0
        for text, row, column, down, across, header, bold in part["cells"]:
            column, across = edges[column], edges[column + across] - edges[column]
            text = _SOFT_HYPHEN.sub("", storable(text))
            self.cells.append(Cell(text, top + row, column, down, across, header, bold))
            rows = max(rows, row + down)
        self.pages += [page] * rows

    def place(self, row: int) -> tuple[int, int]:
        return self.pages[row], self.pages[row]


def _content(pages: list[list[Any]], outline: dict[str, int]) -> Iterator[Block]:
    margins = _margins(pages)
    found: list[Block | _Table] = []
    last: dict[str, Any] | None = None
    table = _Table()
    for number, parts in enumerate(pages, 1):
        own = sorted((p for p in parts if isinstance(p, dict)), key=lambda part: part["span"])
        goes_on = bool(own and last and _goes_on(table, last, own[0], margins))
        before = table
        for part in parts:
            if isinstance(part, str):
                found += _blocks(part, number, outline)
                continue
            if goes_on and part is own[0]:
                current = before
            else:
                found.append(current := _Table())
            current.add(part, number)
            table = current if part is own[-1] else table
        last = own[-1] if own else None
    tables = Tables()
    for item in found:
        yield from [item] if isinstance(item, Block) else tables.blocks(item.cells, item.place)


def _margins(pages: list[list[Any]]) -> set[str]:
    """Running heads and feet, without their digits: lines beside tables on most such pages."""
    beside = [
        {_DIGITS.sub("", line) for table in tables for line in table["above"] + table["below"]}
        for parts in pages
        if (tables := [part for part in parts if isinstance(part, dict)])
    ]
    counts = Counter(line for lines in beside for line in lines)
    return {line for line, count in counts.items() if count > max(1, 0.4 * len(beside))}


def _goes_on(table: _Table, last: dict[str, Any], part: dict[str, Any], margins: set[str]) -> bool:
    """Whether the first table of a page is the rest of the last one of the page before."""
    if not table.edges(part):
        return False
    for line in last["below"] + part["above"]:
        words = _DIGITS.sub("", line)
        if any(map(str.isalpha, words)) and words not in margins and not _CONTINUED.search(line):
            return False
    first = _first_row(part)
    headed = len(first) > 1 and all(bold and not is_value(text) for text, bold in first)
    return not headed or _repeats_header(table, part)


def _first_row(part: dict[str, Any]) -> list[tuple[str, bool]]:
    top = min(cell[1] for cell in part["cells"])
    return [(_squeeze(cell[0]), cell[-1]) for cell in part["cells"] if cell[1] == top]


def _repeats_header(table: _Table, part: dict[str, Any]) -> bool:
    top = {_squeeze(cell[0]) for cell in table.first["cells"] if cell[1] < 5}
    return all(text in top for text, _ in _first_row(part))


def _blocks(text: str, page: int, outline: dict[str, int]) -> Iterator[Block]:
    """A PDF has only lines. A paragraph ends where a sentence ends short of the margin."""
    text = _SOFT_HYPHEN.sub("", storable(text).replace("\r\n", "\n"))
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    full = 0.85 * max(map(estimate_tokens, lines), default=0)
    pending = ""
    for line in lines:
        if level := outline.get(_squeeze(line)):
            if pending:
                yield _paragraph(pending, page)
            yield Block(line, page, page, level)
            pending = ""
            continue
        short = estimate_tokens(line) < full
        pending += f"\n{line}"
        if short and line.endswith((".", "!", "?", "。", "！", "？")):
            yield _paragraph(pending, page)
            pending = ""
    if pending:
        yield _paragraph(pending, page)


def _paragraph(text: str, page: int) -> Block:
    return Block(_WRAPPED_CHINESE.sub("", text.strip()), page, page)


def _squeeze(text: str) -> str:
    return "".join(text.split())
