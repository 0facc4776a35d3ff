"""Rank passages in each of the four modes, and give each a confidence.

The confidence comes from three logistic models, fitted by `benchmarks/calibrate.py`. They look at
the passage and never at its rank, so a score means the same in every mode.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from ..db.knowledge_read import Passage
from .embeddings import VectorMatches
from .graph import GraphPath, spelling, walk
from .keyword import KeywordSearch
from .query import Word, is_chinese
from .results import Step
from .routing import Mode
from .terms import fold, terms

FeatureSet = Literal["words", "words_and_meaning", "meaning"]

WEIGHTS: dict[FeatureSet, tuple[float, ...]] = {
    "words": (-2.48, 5.9, 3.63, 4.92, -1.63, -2.92, -1.31, 2.88, -1.07),
    "words_and_meaning": (-3.69, 4.12, 2.48, 3.24, -1.79, -2.6, -1.4, 1.38, -0.26, 4.0),
    "meaning": (-4.41, -1.69, 9.15),
}

# Past this size, the judged sets show chance matches getting no better.
_MAX_SECTIONS = 1000
# A few sentences hold few characters to match by chance, so that allowance fades below this size.
_LEAST_FITTED_SIZE = math.log10(16)
_ELSEWHERE_IN_SECTION = 0.5

# What a unit of similarity is worth beside BM25's share of its maximum.
_VECTOR_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class RankedPassage:
    passage: Passage
    score: float
    path: tuple[tuple[Passage, Step], ...] = ()


def rank(
    mode: Mode,
    keywords: KeywordSearch,
    matches: Mapping[int, float],
    vectors: VectorMatches | None,
    named: Mapping[str, float],
    limit: int,
    deadline: float,
) -> list[RankedPassage]:
    """`matches` is the result of the keyword search, and `vectors` that of the vector search."""
    ranks = dict(matches)
    if vectors is not None:
        keywords.load(vectors.cosines)
        nearest = list(vectors.cosines)
        if mode == "vector":
            ranks = {id: vectors.cosines[id] for id in nearest}
        else:
            vectors.load(keywords.reader, matches)
            ranks = {
                id: keywords.scores[id] + _VECTOR_WEIGHT * (vectors.similarity(id) or 0)
                for id in (*matches, *nearest)
            }
    graph_paths: dict[int, GraphPath] = {}
    if mode == "graph" or (mode == "hybrid" and named):
        graph_paths = walk(keywords, ranks, named, deadline)
        ranks = {id: graph_path.rank for id, graph_path in graph_paths.items()}
    best = sorted(ranks, key=lambda id: (-ranks[id], id))[:limit]
    if vectors is not None:
        vectors.load(keywords.reader, best)
    paths = [_path(keywords, vectors, graph_paths.get(id) or GraphPath(id, 0)) for id in best]
    scores = descending([path[-1][1].confidence for path in paths])
    return [
        RankedPassage(keywords.passages[id], round(score, 4), path if graph_paths else ())
        for id, score, path in zip(best, scores, paths, strict=True)
    ]


def features(
    keywords: KeywordSearch, vectors: VectorMatches | None, id: int
) -> list[tuple[FeatureSet, tuple[float, ...]]]:
    size = math.log10(min(keywords.reader.section_count, _MAX_SECTIONS))
    chinese = is_chinese(keywords.query.text)
    similarity = vectors.similarity(id) if vectors else None
    readings: list[tuple[float, ...]] = []
    for words in keywords.readings:
        coverage, density, named = _overlap(keywords, words, id)
        # Chance gives partial matches, the more so in a large collection and among characters.
        gap = 1 - coverage
        chance = (
            gap * size,
            gap * chinese * min(1, size / _LEAST_FITTED_SIZE),
            gap * chinese * size,
        )
        # Neither feature is useful for single Chinese characters.
        phrases, unknown = (0, 0) if chinese else _phrases_and_unknown(keywords, words, id)
        readings.append((1, coverage, density, named, *chance, phrases, unknown * size))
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


def _confidence(keywords: KeywordSearch, vectors: VectorMatches | None, id: int) -> float:
    """From 0 to 1. Of several questions in one message, the best match counts."""
    odds = max(
        sum(weight * value for weight, value in zip(WEIGHTS[evidence], values, strict=True))
        for evidence, values in features(keywords, vectors, id)
    )
    return 1 / (1 + math.exp(-max(odds, -30)))


def _overlap(
    keywords: KeywordSearch, words: Sequence[tuple[Word, float]], id: int
) -> tuple[float, float, float]:
    """The share of the question that the passage holds, how densely it uses those words, and
    how far the question names its title or heading."""
    passage, own = keywords.passages[id], keywords.terms[id]
    around = keywords.section_terms[passage.section_id]
    damping = keywords.damping(own, keywords.reader.passage_count)
    short = keywords.abbreviations(id)
    has, asked = {*own, *short}, {*keywords.weights, *terms(" ".join(short.values()))}
    held = density = 0.0
    for word, weight in words:
        found, count = word.found_in(has), max(own[word.term], 1)
        held += weight * max(found, _ELSEWHERE_IN_SECTION * word.found_in(around))
        density += weight * found * count / (count + damping)
    named = 0.0
    for text in filter(None, (passage.title, passage.heading.rpartition(" > ")[2])):
        if title := set(terms(text)):
            share = len(title & asked) / len(title)
            title.update(pair for pair, full in short.items() if full in fold(text))
            worth = sum(weight * word.found_in(title) for word, weight in words)
            named = max(named, share * math.log1p(worth))
    return held and held / sum(weight for _, weight in words), math.log1p(density), named


def _phrases_and_unknown(
    keywords: KeywordSearch, words: Sequence[tuple[Word, float]], id: int
) -> tuple[float, float]:
    """How much of the question the passage has in the same order, and the share of it that the
    whole collection lacks."""
    text = f" {keywords.passages[id].terms} "
    phrases = sum(min(u, w) for (a, u), (b, w) in pairwise(words) if f" {a.term} {b.term} " in text)
    unknown = sum(weight * (1 - word.found_in(keywords.frequencies)) for word, weight in words)
    return math.log1p(phrases), unknown and unknown / sum(weight for _, weight in words)


def _path(
    keywords: KeywordSearch, vectors: VectorMatches | None, graph_path: GraphPath
) -> tuple[tuple[Passage, Step], ...]:
    """Each step's confidence is its own or, if higher, the last step's times the link's."""
    steps: list[tuple[Passage, Step]] = []
    so_far = 0.0
    for step in graph_path.steps():
        so_far = max(so_far * step.strength, _confidence(keywords, vectors, step.passage_id))
        passage = keywords.passages[step.passage_id]
        reported = Step(
            source_ref=passage.source_ref,
            link=step.link,
            entity=step.entity and spelling(step.entity),
            confidence=round(so_far, 4),
        )
        steps.append((passage, reported))
    return tuple(steps)
