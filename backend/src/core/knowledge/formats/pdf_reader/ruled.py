"""Tables whose cells have lines around them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from .layout import Box, Grid, Line, Word, is_figure, lines_of, phrases_of, union

_SNAP = 2.5
_MAX_GRID = 50_000
_MAX_CELL_WORDS = 300


def ruled_tables(words: list[Word], across: list[Line], down: list[Line]) -> Iterator[Grid]:
    # The smallest first, so that a frame around the page does not take a table inside it.
    for rules in sorted(_networks(_joined(across), _joined(down)), key=_area):
        if grid := _ruled(words, *rules):
            yield grid
            taken = set(grid.words)
            words = [word for word in words if word not in taken]


def _joined(lines: list[Line]) -> list[Line]:
    """One line for those that touch or nearly do: each cell may draw its own borders."""
    groups: list[list[Line]] = []
    for line in sorted(lines):
        if not groups or line[0] - groups[-1][0][0] > _SNAP:
            groups.append([])
        groups[-1].append(line)
    joined: list[Line] = []
    for group in groups:
        at = group[0][0]
        for start, end in union(((start, end) for _, start, end in group), _SNAP):
            joined += [(at, start, end)] if end - start > 2 * _SNAP else []
    return joined


def _networks(across: list[Line], down: list[Line]) -> Iterator[tuple[list[Line], list[Line]]]:
    """The groups of lines that cross each other."""
    if len(across) * len(down) > 20 * _MAX_GRID:
        return  # a drawing
    groups: list[tuple[set[Line], list[Line]]] = []
    for line in down:
        x, top, bottom = line
        crossed = {
            (y, left, right)
            for y, left, right in across
            if top - 2 * _SNAP <= y <= bottom + _SNAP and left - 2 * _SNAP <= x <= right + _SNAP
        }
        touching = [group for group in groups if not crossed.isdisjoint(group[0])]
        groups = [group for group in groups if crossed.isdisjoint(group[0])]
        uprights = [line, *(other for group in touching for other in group[1])]
        groups += [(crossed.union(*(group[0] for group in touching)), uprights)] if crossed else []
    yield from ((sorted(group[0]), group[1]) for group in groups)


def _area(rules: tuple[list[Line], list[Line]]) -> float:
    xs, ys = _edges(rules[1], rules[0]), _edges(*rules)
    return (xs[-1] - xs[0]) * (ys[-1] - ys[0])


def _edges(lines: list[Line], crossing: list[Line]) -> list[float]:
    """Where a table has no outer border, the ends of the lines that cross show its edge."""
    edges = sorted({at for at, _, _ in lines})
    start, end = min(line[1] for line in crossing), max(line[2] for line in crossing)
    return [start] * (start < edges[0] - 3 * _SNAP) + edges + [end] * (end > edges[-1] + 3 * _SNAP)


def _ruled(words: list[Word], across: list[Line], down: list[Line]) -> Grid | None:
    xs, ys = _edges(down, across), _edges(across, down)
    if len(xs) < 3 or len(ys) < 2 or len(xs) * len(ys) > _MAX_GRID:
        return None
    owners = _boxes(xs, ys, across, down)
    inside = []
    for word in words:
        # Text that is too long for its cell runs over to the right.
        x = min((word.left + word.right) / 2, word.left + word.height)
        if box := owners.get((bisect_right(ys, word.middle) - 1, bisect_right(xs, x) - 1)):
            box.words.append(word)
            inside.append(word)
    boxes = [box for at, box in owners.items() if at == (box.row, box.column)]
    filled = [box for box in boxes if box.words]
    sparse = len({box.column for box in filled}) < 2 or len(filled) < max(3, 0.15 * len(boxes))
    if sparse or any(len(box.words) > _MAX_CELL_WORDS for box in filled):
        return None  # a chart, or a frame around prose
    if sum(map(_hides_columns, filled)) > 0.2 * len(filled):
        return None
    return Grid(_unruled_rows(filled), list(pairwise(xs)), True, inside)


def _boxes(
    xs: list[float], ys: list[float], across: list[Line], down: list[Line]
) -> dict[tuple[int, int], Box]:
    """The cell that each row and column belongs to. A missing line merges two."""
    drawn: dict[tuple[bool, float], list[Line]] = defaultdict(list)
    for upright, lines in ((False, across), (True, down)):
        for line in lines:
            drawn[upright, line[0]].append(line)

    def is_open(upright: bool, at: float, start: float, end: float) -> bool:
        return not any(a <= (start + end) / 2 <= b for _, a, b in drawn[upright, at])

    owners: dict[tuple[int, int], Box] = {}
    for row, (top, bottom) in enumerate(pairwise(ys)):
        for column in range(len(xs) - 1):
            if (row, column) in owners:
                continue
            right, end = column + 1, row + 1
            while (
                right < len(xs) - 1
                and (row, right) not in owners
                and is_open(True, xs[right], top, bottom)
            ):
                right += 1
            while end < len(ys) - 1 and all(
                is_open(False, ys[end], *span) for span in pairwise(xs[column : right + 1])
            ):
                end += 1
            box = Box([], row, column, end - row, right - column)
            owners |= {(r, c): box for r in range(row, end) for c in range(column, right)}
    return owners


def _hides_columns(box: Box) -> bool:
    """Whether figures stand side by side in the cell, as where only some columns are ruled."""
    lines = lines_of(box.words)
    return sum(sum(map(is_figure, phrases_of(line))) > 1 for line in lines) > len(lines) / 2


def _unruled_rows(boxes: list[Box]) -> list[Box]:
    """Where only the columns are ruled, each line with a figure is a row."""
    bands: dict[int, list[Box]] = defaultdict(list)
    for box in boxes:
        bands[box.row].append(box)
    split: list[Box] = []
    rows: list[int] = []
    for number in range(max(box.row + box.down for box in boxes)):
        band = bands[number]
        lines = [lines_of(box.words) for box in band]
        stacks = [own for own in lines if len(own) > 2 and all(map(is_figure, own))]
        top = rows[-1] if rows else 0
        if stacks and sum(len(own) > 2 for own in lines) > 1 and all(b.down == 1 for b in band):
            home = {word: box for box in band for word in box.words}
            parts = lines_of(home)
            for row, line in enumerate(parts, top):
                for box in band:
                    own = [word for word in line if home[word] is box]
                    split += [Box(own, row, box.column, 1, box.across)] if own else []
            bands[number] = []
            rows.append(top + len(parts))
        else:
            rows.append(top + 1)
    tops = [0, *rows]
    return split + [
        Box(b.words, tops[b.row], b.column, tops[b.row + b.down] - tops[b.row], b.across)
        for band in bands.values()
        for b in band
    ]
