"""Tables with no lines between their columns, which show only in how their words line up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from statistics import median

from .layout import HAN, Box, Grid, Phrase, Word, is_figure, lines_of, phrases_of, union

# In heights of a line: the gap that ends a table, and the widest between the lines of one cell.
_TABLE_GAP = 2.5
_WRAP_GAP = 0.4
_YEAR = re.compile(r"(?:19|20)\d\d")
_SENTENCE_END = (".", "!", "?", "。", "！", "？")

_Row = list[Phrase]
_Span = tuple[float, float]


def may_hold_table(text: str) -> bool:
    """Asking where each word is takes several times as long as reading the page, so it is done
    only where three lines close together are not plainly prose."""
    odd = [at for at, line in enumerate(text.split("\n")) if not _is_prose(line.strip())]
    return any(last - first < 12 for first, last in zip(odd, odd[2:], strict=False))


def _is_prose(line: str) -> bool:
    words = line.split(" ")
    if "" in words or sum(word[-1].isdigit() for word in words) > 1 or words[-1][-1].isdigit():
        return False
    if len(words) < 3 and HAN.match(line):
        return "，" in line or "。" in line
    lower = sum(word[0].islower() for word in words) > len(words) / 2
    return lower and (len(words) > 7 or line.endswith(_SENTENCE_END))


def aligned_tables(words: list[Word]) -> Iterator[Grid]:
    for flow in _flows(words):
        yield from filter(None, map(_aligned, _runs(flow)))


def _flows(words: list[Word]) -> Iterator[list[Word]]:
    """The page's columns of text, each of which is drawn whole before the next."""
    start = 0
    for at, (before, word) in enumerate(pairwise(words), 1):
        if before.top - word.top > 8 * word.height:
            yield words[start:at]
            start = at
    yield words[start:]


def _span(phrase: Phrase) -> _Span:
    return phrase[0].left, phrase[-1].right


def _overlapped(phrase: Phrase, spans: Iterable[_Span]) -> list[int]:
    left, right = _span(phrase)
    return [at for at, (start, end) in enumerate(spans) if start < right and left < end]


def _runs(flow: list[Word]) -> Iterator[list[tuple[_Row, list[Word]]]]:
    """Lines that follow each other and have gaps, with a few short lines among them."""
    run: list[tuple[_Row, list[Word]]] = []
    lone = 0
    for line in lines_of(flow):
        if not (row := phrases_of(line)):
            continue
        if run:
            far = line[0].top - run[-1][1][0].bottom > _TABLE_GAP * line[0].height
            spans = map(_span, run[-1 - lone][0])
            prose = len(row) == 1 and (lone > 2 or len(_overlapped(row[0], spans)) > 1)
            if far or prose or _starts_header(row, run):
                yield run
                run = []
        if run or len(row) > 1:
            run.append((row, line))
            lone = lone + 1 if len(row) == 1 else 0
    yield run


def _starts_header(row: _Row, run: list[tuple[_Row, list[Word]]]) -> bool:
    """Whether the line names columns anew, some way below rows of figures."""
    first, above = row[0][0], run[-1][1][0]
    apart = len(row) > 1 and first.top - above.bottom > _WRAP_GAP * first.height
    if not apart or any(map(_is_value, row)):
        return False
    figures = [cells for cells, _ in run if _is_value(cells[-1]) and len(cells) > 1]
    if len(figures) < 2 or first.left < figures[-1][0][-1].right:
        return False
    return len(run[-1][0]) == 1 and bool(_overlapped(row[-1], [_span(figures[-1][-1])]))


def _is_value(phrase: Phrase) -> bool:
    """A year may as well name a column."""
    return is_figure(phrase) and not _YEAR.fullmatch(phrase[0].text)


def _aligned(run: list[tuple[_Row, list[Word]]]) -> Grid | None:
    rows = [row for row, _ in run]
    split = [row for row in rows if len(row) > 1]
    if len(split) < 3:
        return None
    spacing = _row_spacing(rows)
    end = rows.index(split[-1]) + 1
    while end < len(rows) and _wraps(rows[end], rows[end - 1], spacing, split[-1][0][-1].right):
        end += 1
    rows = rows[:end]
    columns = _columns(rows)
    if len(columns) < 2 or not _holds_data(split, columns):
        return None
    header = _header_size(rows, columns)
    boxes: list[list[Box]] = []
    for at, row in enumerate(rows):
        places = [_columns_of(phrase, columns) for phrase in row]
        taken = {box.column: _is_value(box.words) for box in boxes[-1]} if boxes else {}
        clash = any(
            _is_value(phrase) and (taken.get(over[0]) or (over[0] in taken and len(boxes) == 1))
            for phrase, over in zip(row, places, strict=True)
        )
        label = len(boxes) == 1 and places == [[0]] and 0 not in taken
        if at <= header or clash or label or not _wraps(row, rows[at - 1], spacing, columns[0][1]):
            boxes.append([])
        for phrase, over in zip(row, places, strict=True):
            same = (b for b in boxes[-1] if b.column <= over[-1] and over[0] < b.column + b.across)
            if box := next(same, None):
                box.words += phrase
            else:
                boxes[-1].append(Box([*phrase], len(boxes) - 1, over[0], 1, len(over), at < header))
    words = [word for _, line in run[:end] for word in line]
    return Grid([box for row in boxes for box in row], columns, False, words)


def _columns(rows: list[_Row]) -> list[_Span]:
    """None, if the gaps of the lines do not agree."""
    fullest = [[*map(_span, row)] for row in sorted(rows, key=len)[-20:]]
    phrases = [phrase for row in rows for phrase in row]
    # A phrase that reaches over a gap in other lines heads several columns.
    narrow = [p for p in phrases if sum(len(_overlapped(p, row)) > 1 for row in fullest) < 2]
    columns = union(map(_span, narrow))
    crowded = sum(
        any(_overlapped(a, columns)[-1:] == _overlapped(b, columns)[:1] for a, b in pairwise(row))
        for row in rows
    )
    if len(narrow) < 0.8 * len(phrases) or crowded > len(rows) / 3:
        return []
    # A centred name may stand clear of the short values that it heads.
    named = {at for phrase in rows[0] for at in _overlapped(phrase, columns)}
    used = {at for row in rows[1:] for phrase in row for at in _overlapped(phrase, columns)}
    joins = []
    for at in named - used:
        if beside := [n for n in (at - 1, at + 1) if n in used - named]:
            near = min(beside, key=lambda n: abs(sum(columns[n]) - sum(columns[at])))
            joins.append((columns[min(at, near)][0], columns[max(at, near)][1]))
    return union(columns + joins)


def _columns_of(phrase: Phrase, columns: list[_Span]) -> list[int]:
    nearest = min(range(len(columns)), key=lambda at: abs(columns[at][0] - phrase[0].left))
    return _overlapped(phrase, columns) or [nearest]


def _header_size(rows: list[_Row], columns: list[_Span]) -> int:
    """How many lines at the top have words above columns of figures."""
    top = list(takewhile(lambda row: not any(map(_is_value, row[1:] or row)), rows))
    cells = [(_columns_of(p, columns)[0], _is_value(p)) for row in rows[len(top) :] for p in row]
    counts = Counter(cells)
    figures = {at for at, _ in cells if counts[at, True] > 2 * counts[at, False]}
    heads = [any(figures.intersection(_columns_of(p, columns)) for p in row) for row in top]
    return len(heads) - heads[::-1].index(True) if any(heads) and len(top) < 10 else 0


def _gap(row: _Row, above: _Row) -> float:
    return (row[0][0].top - above[0][0].bottom) / row[0][0].height


def _row_spacing(rows: list[_Row]) -> float:
    """The usual gap between two rows."""
    full = max(2, median(map(len, rows)))
    gaps = sorted(_gap(b, a) for a, b in pairwise(rows) if min(len(a), len(b)) >= full)
    # Groups of rows may have more space between them.
    return gaps[len(gaps) // 3] if gaps else 0


def _wraps(row: _Row, above: _Row, spacing: float, first_column_end: float) -> bool:
    """Whether the line goes on with the cells of the line above it."""
    gap, first = _gap(row, above), row[0][0]
    if gap < spacing - 0.2 or gap > _WRAP_GAP:
        return gap <= _WRAP_GAP
    lower = first.text[0].islower()
    if any(map(_is_value, row)):
        return lower and len(above) == 1 and not above[0][-1].text.endswith(":")
    if first.left > first_column_end:
        return all(len(_overlapped(phrase, map(_span, row))) < 2 for phrase in above)
    return lower and len(row) < max(len(above), 2) and not above[0][0].text[0].islower()


def _holds_data(rows: Sequence[_Row], columns: list[_Span]) -> bool:
    """Lists, columns of prose and the gaps of justified text line up too."""
    by_column: dict[int, list[Phrase]] = defaultdict(list)
    for phrase in (phrase for row in rows for phrase in row):
        for at in _overlapped(phrase, columns)[:1]:
            by_column[at].append(phrase)
    used = {at: own for at, own in by_column.items() if len(own) > 1}
    if len(used) < max(2, 0.7 * len(columns)):
        return False
    figures = [at for at, own in used.items() if sum(map(is_figure, own)) >= 0.6 * len(own)]
    wordy = [at for at, own in used.items() if median(map(_length, own)) > 4]
    if len(wordy) > 1 and len(wordy) >= len(used) - len(wordy):
        return False
    if len(used) == 2:
        return max(used) in figures and len(rows) > 3
    if any(at > 0 for at in figures):
        return True
    return len(rows) > 3 and all(map(_line_up, used.values()))


def _line_up(phrases: list[Phrase]) -> bool:
    """Whether most start at one place, or have their middles there."""
    for places in ([p[0].left for p in phrases], [sum(_span(p)) / 2 for p in phrases]):
        usual = median(places)
        if sum(abs(place - usual) < 1.5 for place in places) > 0.6 * len(places):
            return True
    return False


def _length(phrase: Phrase) -> float:
    """In words. Two or three Chinese characters make one."""
    return sum(len(HAN.findall(word.text)) / 3 or 1 for word in phrase)
