"""One page of a PDF: its prose, its tables and what is filled into its form."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from statistics import median_low
from typing import Any

import pypdfium2.raw as raw

from .aligned import aligned_tables, may_hold_table
from .layout import Grid, Line, Word, lines_of, text_of
from .ruled import ruled_tables

# A page with more is a map or a chart.
_MAX_SEGMENTS = 60_000
_MAX_THICKNESS = 3
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_BOLD = re.compile(rb"bold|black|heavy", re.IGNORECASE)

_Turn = Callable[[float, float], tuple[float, float]]


def read_page(page: Any, form: Any) -> list[str | dict[str, Any]]:
    """Prose and tables, in the order of reading."""
    letters = page.get_textpage()
    text = letters.get_text_range()
    # PDFium leaves some characters out of the text, and counts others twice.
    placed = text if len(text) == letters.count_chars() else _characters(letters)
    turn = _upright(letters, placed)
    across, down = _rules(page, turn) if text.strip() else ([], [])
    if not (down or form or may_hold_table(text)):
        return [text]
    words = list(_words(letters, placed, turn, ruled=bool(down)))
    fields = list(_fields(page, form, turn, words)) if form else []
    values = [value for _, value in fields]
    grids = list(ruled_tables(words + values, across, down))
    taken = {word for grid in grids for word in grid.words}
    grids += aligned_tables([word for word in words + values if word not in taken])
    taken = {word for grid in grids for word in grid.words}
    filled = "".join(f"\n{name}: {value.text}" for name, value in fields if value not in taken)
    if not grids:
        return [text + filled]
    prose = [word for word in words if word not in taken]
    kept = list(placed)
    for word in taken.difference(values):
        kept[word.start : word.end] = [""] * len(word.text)
    parts: list[str | dict[str, Any]] = []
    start = 0
    for at, top, bottom, grid in sorted((_place(g, prose) for g in grids), key=lambda p: p[:2]):
        parts += [_prose(kept[start:at]), _table(grid, letters, top, bottom)]
        start = at
    for part in parts:
        if isinstance(part, dict):
            top, bottom = part["span"]
            part["above"] = [*map(text_of, lines_of(w for w in prose if w.middle < top))]
            part["below"] = [*map(text_of, lines_of(w for w in prose if w.middle > bottom))]
    return [*parts, _prose(kept[start:]) + filled]


def _prose(characters: list[str]) -> str:
    text = "".join(characters)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


def _characters(letters: Any) -> str:
    codes = (raw.FPDFText_GetUnicode(letters.raw, at) for at in range(letters.count_chars()))
    return "".join(chr(code) if 0 < code < 0x110000 else " " for code in codes)


def _upright(letters: Any, text: str) -> _Turn:
    """Turns the page's points so that its text runs to the right, and y runs down."""
    step = len(text) // 15 + 1
    sample = [at for at in range(0, len(text), step) if not text[at].isspace()]
    angles = [raw.FPDFText_GetCharAngle(letters.raw, at) for at in sample]
    quarters = median_low([round(angle / (math.pi / 2)) % 4 for angle in angles] or [0])
    cos, sin = ((1, 0), (0, 1), (-1, 0), (0, -1))[quarters]
    return lambda x, y: (x * cos - y * sin, -(x * sin + y * cos))


def _corners(box: Any, turn: _Turn) -> tuple[float, float, float, float]:
    (x1, y1), (x2, y2) = turn(box.left, box.top), turn(box.right, box.bottom)
    return min(x1, x2), min(y1, y2), max(x1, x2), max(y1, y2)


def _words(letters: Any, text: str, turn: _Turn, *, ruled: bool) -> Iterator[Word]:
    box, handle = raw.FS_RECTF(), letters.raw

    def word(start: int, end: int) -> Word:
        raw.FPDFText_GetLooseCharBox(handle, start, box)
        left, top, right, bottom = _corners(box, turn)
        if end > start + 1:
            raw.FPDFText_GetLooseCharBox(handle, end - 1, box)
            last = _corners(box, turn)
            left, right = min(left, last[0]), max(right, last[2])
            top, bottom = min(top, last[1]), max(bottom, last[3])
        return Word(text[start:end], left, top, right, max(bottom, top + 1), start)

    for match in _WORD.finditer(text):
        start, end = match.span()
        # Chinese has no spaces, and PDFium puts none between two cells of it.
        if max(match[0]) >= "\u2e80" and (
            ruled or _is_parted(word(start, end), word(start, start + 1))
        ):
            yield from (word(at, at + 1) for at in range(start, end))
        else:
            yield word(start, end)


def _is_parted(whole: Word, first: Word) -> bool:
    wide = whole.right - whole.left > (len(whole.text) + 1) * first.height
    return wide or whole.height > 1.5 * first.height


def _rules(page: Any, turn: _Turn) -> tuple[list[Line], list[Line]]:
    """The lines across the page and those down it. A thin filled box is a line too."""
    across: list[Line] = []
    down: list[Line] = []
    budget = _MAX_SEGMENTS
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    count = raw.FPDFPage_CountObjects(page.raw)
    objects = (raw.FPDFPage_GetObject(page.raw, at) for at in range(count))
    for path, outer in _paths(objects, turn):
        if (budget := budget - raw.FPDFPath_CountSegments(path)) < 0:
            return [], []
        raw.FPDFPath_GetDrawMode(path, fill, stroke)
        for points in _outlines(path, _moved(path, outer)):
            xs, ys = zip(*points, strict=True)
            corners = [(min(xs), min(ys)), (max(xs), max(ys))]
            for (x1, y1), (x2, y2) in pairwise(points if stroke.value else corners):
                if abs(y2 - y1) <= _MAX_THICKNESS < abs(x2 - x1):
                    across.append(((y1 + y2) / 2, min(x1, x2), max(x1, x2)))
                elif abs(x2 - x1) <= _MAX_THICKNESS < abs(y2 - y1):
                    down.append(((x1 + x2) / 2, min(y1, y2), max(y1, y2)))
    return across, down


def _paths(objects: Iterator[Any], turn: _Turn) -> Iterator[tuple[Any, _Turn]]:
    for item in objects:
        kind = raw.FPDFPageObj_GetType(item)
        if kind == raw.FPDF_PAGEOBJ_PATH:
            yield item, turn
        elif kind == raw.FPDF_PAGEOBJ_FORM:
            count = raw.FPDFFormObj_CountObjects(item)
            inner = [raw.FPDFFormObj_GetObject(item, at) for at in range(count)]
            yield from _paths(iter(inner), _moved(item, turn))


def _moved(item: Any, outer: _Turn) -> _Turn:
    raw.FPDFPageObj_GetMatrix(item, m := raw.FS_MATRIX())
    a, b, c, d, e, f = m.a, m.b, m.c, m.d, m.e, m.f
    return lambda x, y: outer(a * x + c * y + e, b * x + d * y + f)


def _outlines(path: Any, turn: _Turn) -> Iterator[list[tuple[float, float]]]:
    """Each run of straight lines."""
    x, y = ctypes.c_float(), ctypes.c_float()
    points: list[tuple[float, float]] = []
    for at in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            yield from [points] if len(points) > 1 else []
            points = []
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        points.append(turn(x.value, y.value))
    yield from [points] if len(points) > 1 else []


def _fields(page: Any, form: Any, turn: _Turn, words: list[Word]) -> Iterator[tuple[str, Word]]:
    """Each field that is filled in, with its label."""
    box = raw.FS_RECTF()
    for at in range(raw.FPDFPage_GetAnnotCount(page.raw)):
        widget = raw.FPDFPage_GetAnnot(page.raw, at)
        kind = raw.FPDFAnnot_GetFormFieldType(form, widget)
        ticks = kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
        shown = kind > raw.FPDF_FORMFIELD_PUSHBUTTON and not (
            raw.FPDFAnnot_GetFlags(widget) & raw.FPDF_ANNOT_FLAG_HIDDEN
            or raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD
            or (ticks and not raw.FPDFAnnot_IsChecked(form, widget))
        )
        if shown and (text := _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)):
            raw.FPDFAnnot_GetRect(widget, box)
            value = Word(text, *_corners(box, turn), start=-1)
            name = (
                _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
                or ("" if ticks else _label(value, words))
                or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)
            )
            yield name.rstrip(":："), value
        raw.FPDFPage_CloseAnnot(widget)


def _string(getter: Any, form: Any, widget: Any) -> str:
    buffer = ctypes.create_string_buffer(size := getter(form, widget, None, 0))
    getter(form, widget, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return " ".join(buffer.raw[:-2].decode("utf-16-le", "replace").split())


def _label(field: Word, words: list[Word]) -> str:
    """The words printed just left of a field, whose own name may be one such as `f1_07`."""
    beside = [w for w in words if field.top < w.middle < field.bottom and w.left < field.left]
    label: list[Word] = []
    for word in sorted(beside, key=lambda word: -word.left):
        if (label[-1] if label else field).left - word.right > word.height * (1 if label else 8):
            break
        label.append(word)
    return text_of(label).strip("._ ")


def _place(grid: Grid, prose: list[Word]) -> tuple[int, float, float, Grid]:
    """Where the table belongs in the page's text, which is not always drawn from the top down."""
    top = min(word.top for word in grid.words)
    bottom = max(word.bottom for word in grid.words)
    start = min((word.start for word in grid.words if word.start >= 0), default=0)
    before = next((word for word in reversed(prose) if word.start < start), None)
    if before and 0 < top - before.middle < 6 * before.height:
        return start, top, bottom, grid
    above = lines_of(word for word in prose if word.middle < top)
    return (max(word.end for word in above[-1]) if above else 0), top, bottom, grid


def _table(grid: Grid, letters: Any, top: float, bottom: float) -> dict[str, Any]:
    font = ctypes.create_string_buffer(200)

    def is_bold(word: Word) -> bool:
        found = raw.FPDFText_GetFontInfo(letters.raw, word.start, font, len(font), None)
        return 0 < found <= len(font) and _BOLD.search(font.value) is not None

    cells = [
        (
            _prose([text_of(b.words)]),
            b.row,
            b.column,
            b.down,
            b.across,
            b.header,
            is_bold(b.words[0]),
        )
        for b in grid.boxes
    ]
    return {"cells": cells, "columns": grid.columns, "ruled": grid.ruled, "span": (top, bottom)}
