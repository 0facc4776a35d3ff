"""How sure a search is that a passage bears on the question.

Three logistic models, fitted by `benchmarks/calibrate.py`, tell a question's own passage from the
best that a collection on other subjects offers. They look at the passage, never at its rank, so a
score means the same in every mode.
"""

import math
from collections.abc import Sequence
from typing import Literal

from .keyword import Keywords
from .query import Word, idf, is_chinese
from .vectors import Meaning

Evidence = Literal["words", "words_and_meaning", "meaning"]

WEIGHTS: dict[Evidence, tuple[float, ...]] = {
    "words": (-3.9, 8, 1.5, 0, 0),
    "words_and_meaning": (-5.9, 8, 1.5, 0, 0, 3),
    "meaning": (-4, 0, 7),
}

# Rarity is reckoned as if there were this many more sections: in five, every word is common.
_PRIOR_SECTIONS = 30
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
    # The larger the collection, the better its best passage matches by chance.
    size = math.log10(keywords.reader.section_count)
    similarity = meaning.similarity(id) if meaning else None
    readings = [(1, *_overlap(keywords, words, id), size) for words in keywords.query.readings]
    if similarity is None:
        return [("words", values) for values in readings]
    if is_chinese(keywords.query.text) != is_chinese(keywords.passages[id].text):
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


def _overlap(keywords: Keywords, words: Sequence[Word], id: int) -> tuple[float, float, float]:
    """The share of the question that the passage holds, and how much it holds and lacks."""
    sections = keywords.reader.section_count + _PRIOR_SECTIONS
    own, around = keywords.terms[id], keywords.section_terms[keywords.passages[id].section_id]
    held = lacking = 0.0
    for word in words:
        counts = (keywords.frequencies.get(term, 1) for term in word.pairs or (word.term,))
        weight = word.weight * idf(max(counts), sections) / idf(1, sections)
        found = max(word.found_in(own), _ELSEWHERE_IN_SECTION * word.found_in(around))
        held, lacking = held + weight * found, lacking + weight * (1 - found)
    return held and held / (held + lacking), math.log1p(held), math.log1p(lacking)
