"""Words and cells on a page. Distances are in points, from the top left."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

# In heights of a line: the gap between two columns, and between two figures.
_COLUMN_GAP = 0.75
_FIGURE_GAP = 0.4

_FIGURE = re.compile(r"[-+−–($€£¥￥\s]*\.?\d[\d,./:\s-]*[%)*\s]*|[$€£¥￥\s]*[-–—]+")
_CURRENCY = re.compile(r"[$€£¥￥]")
_LEADER = re.compile(r"[.·…_]+")
HAN = re.compile("[\u3400-\u9fff]")

Line = tuple[float, float, float]
"""A ruled line: where it is, and where it starts and ends along its length."""


@dataclass(slots=True, eq=False)
class Word:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    start: int
    """Where it is in the page's text."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


Phrase = list[Word]
"""Words on one line with no wide gap between them."""


@dataclass(slots=True)
class Box:
    """A cell."""

    words: list[Word]
    row: int
    column: int
    down: int = 1
    across: int = 1
    header: bool = False


@dataclass(slots=True)
class Grid:
    boxes: list[Box]
    columns: list[tuple[float, float]]
    ruled: bool
    words: list[Word] = field(default_factory=list)
    """All that it takes from the page, with the dots that lead to a figure."""


def text_of(words: Iterable[Word]) -> str:
    text, last = "", None
    for line in lines_of(words):
        for word in line:
            if last is not None:
                beside = word is not line[0] and word.left - last.right < word.height
                touching = beside and word.start == last.end
                wrapped = word is line[0] and _is_broken(last.text, word.text)
                text += "" if touching or wrapped else " "
            text, last = text + word.text, word
    return text


def _is_broken(before: str, after: str) -> bool:
    """Whether a line ends inside Chinese text, a hyphenated word or a figure."""
    if HAN.match(before[-1]) or HAN.match(after[0]):
        return True
    if before[-1] in "\x02\ufffe" or (len(before) > 1 and before[-1] == "-"):
        return True
    return re.fullmatch(r"-?\d{1,3}(?:,\d{3})+(?:\.\d\d)?", before + after) is not None


def lines_of(words: Iterable[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.middle):
        first = lines[-1][0] if lines else None
        if first is None or word.middle - first.middle > max(word.height, first.height) / 2:
            lines.append([])
        lines[-1].append(word)
    return [sorted(line, key=lambda word: word.left) for line in lines]


def phrases_of(line: list[Word]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for at, word in enumerate(line):
        beside = line[max(at - 1, 0) : at + 2]
        if _LEADER.fullmatch(word.text) and (
            len(word.text) > 2 or sum(other.text == word.text for other in beside) > 1
        ):
            continue
        last = phrases[-1][-1] if phrases else None
        apart = last is None or word.left - last.right > _COLUMN_GAP * word.height
        if last and _CURRENCY.fullmatch(last.text) and len(phrases[-1]) == 1:
            apart = False
        elif last and _CURRENCY.fullmatch(word.text) and is_figure(phrases[-1]):
            apart = at + 1 < len(line)
        elif last and not apart and _FIGURE.fullmatch(word.text) and is_figure(phrases[-1]):
            signed = _CURRENCY.match(word.text) is not None
            apart = signed or word.left - last.right > _FIGURE_GAP * word.height
        if apart:
            phrases.append([])
        phrases[-1].append(word)
    return phrases


def is_figure(phrase: Phrase) -> bool:
    return _FIGURE.fullmatch(" ".join(word.text for word in phrase)) is not None


def union(spans: Iterable[tuple[float, float]], slack: float = 0) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1] + slack:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged
