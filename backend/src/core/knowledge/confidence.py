"""How sure a search is that a passage bears on the question.

Three logistic models, fitted by `benchmarks/calibrate.py`, tell a question's own passage from the
best that a collection on other subjects offers. They look at the passage, never at its rank, so a
score means the same in every mode.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from .keyword import Keywords
from .query import Word, is_chinese
from .terms import fold, terms
from .vectors import Meaning

Evidence = Literal["words", "words_and_meaning", "meaning"]

WEIGHTS: dict[Evidence, tuple[float, ...]] = {
    "words": (-2.48, 5.9, 3.63, 4.92, -1.63, -2.92, -1.31, 2.88, -1.07),
    "words_and_meaning": (-3.69, 4.12, 2.48, 3.24, -1.79, -2.6, -1.4, 1.38, -0.26, 4.0),
    "meaning": (-4.41, -1.69, 9.15),
}

# Past this size, the judged sets show chance matches getting no better.
_MAX_SECTIONS = 1000
# A few sentences hold few characters to match by chance, so that allowance fades below this size.
_LEAST_FITTED_SIZE = math.log10(16)
_ELSEWHERE_IN_SECTION = 0.5


def confidence(keywords: Keywords, meaning: Meaning | None, id: int) -> float:
    """For a message that holds several questions, that of the one which the passage fits best."""
    odds = max(
        sum(weight * value for weight, value in zip(WEIGHTS[evidence], values, strict=True))
        for evidence, values in features(keywords, meaning, id)
    )
    return 1 / (1 + math.exp(-max(odds, -30)))


def features(
    keywords: Keywords, meaning: Meaning | None, id: int
) -> list[tuple[Evidence, tuple[float, ...]]]:
    size = math.log10(min(keywords.reader.section_count, _MAX_SECTIONS))
    chinese = is_chinese(keywords.query.text)
    similarity = meaning.similarity(id) if meaning else None
    readings: list[tuple[float, ...]] = []
    for words in keywords.readings:
        coverage, stress, named = _overlap(keywords, words, id)
        # Chance gives partial matches, the more so in a large collection and among characters.
        gap = 1 - coverage
        chance = (
            gap * size,
            gap * chinese * min(1, size / _LEAST_FITTED_SIZE),
            gap * chinese * size,
        )
        # Neither says much of single characters.
        phrases, unknown = (0, 0) if chinese else _wording(keywords, words, id)
        readings.append((1, coverage, stress, named, *chance, phrases, unknown * size))
    if similarity is None:
        return [("words", values) for values in readings]
    if chinese != is_chinese(keywords.passages[id].text):
        return [("meaning", (1, size, similarity)), *(("words", values) for values in readings)]
    return [("words_and_meaning", (*values, similarity)) for values in readings]


def descending(scores: Sequence[float]) -> list[float]:
    """The nearest scores that never rise down the ranking: neighbours out of order are averaged."""
    pools: list[tuple[float, int]] = []
    for score in scores:
        total, count = score, 1
        while pools and pools[-1][0] / pools[-1][1] < total / count:
            above = pools.pop()
            total, count = total + above[0], count + above[1]
        pools.append((total, count))
    return [total / count for total, count in pools for _ in range(count)]


def _overlap(
    keywords: Keywords, words: Sequence[tuple[Word, float]], id: int
) -> tuple[float, float, float]:
    """The share of the question that the passage holds, how much it dwells on those words, and
    how far the question names its title or heading."""
    passage, own = keywords.passages[id], keywords.terms[id]
    around = keywords.section_terms[passage.section_id]
    damping = keywords.damping(own, keywords.reader.passage_count)
    short = keywords.abbreviations(id)
    has, asked = {*own, *short}, {*keywords.weights, *terms(" ".join(short.values()))}
    held = stress = 0.0
    for word, weight in words:
        found, count = word.found_in(has), max(own[word.term], 1)
        held += weight * max(found, _ELSEWHERE_IN_SECTION * word.found_in(around))
        stress += weight * found * count / (count + damping)
    named = 0.0
    for text in filter(None, (passage.title, passage.heading.rpartition(" > ")[2])):
        if title := set(terms(text)):
            share = len(title & asked) / len(title)
            title.update(pair for pair, full in short.items() if full in fold(text))
            worth = sum(weight * word.found_in(title) for word, weight in words)
            named = max(named, share * math.log1p(worth))
    return held and held / sum(weight for _, weight in words), math.log1p(stress), named


def _wording(
    keywords: Keywords, words: Sequence[tuple[Word, float]], id: int
) -> tuple[float, float]:
    """How much of the question the passage has in the same order, and the share of it that the
    whole collection lacks."""
    text = f" {keywords.passages[id].terms} "
    phrases = sum(min(u, w) for (a, u), (b, w) in pairwise(words) if f" {a.term} {b.term} " in text)
    unknown = sum(weight * (1 - word.found_in(keywords.frequencies)) for word, weight in words)
    return math.log1p(phrases), unknown and unknown / sum(weight for _, weight in words)
