"""The four modes: from a question to ranked passages, each with its confidence."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..db.knowledge_read import Passage
from .confidence import confidence, descending
from .entities import spelling
from .graph import Trail, walk
from .keyword import Keywords
from .results import Step
from .routing import Mode
from .vectors import Meaning

# What a unit of similarity is worth beside BM25's share of its maximum.
_MEANING_WEIGHT = 0.2


@dataclass(frozen=True, slots=True)
class Hit:
    passage: Passage
    score: float
    path: tuple[tuple[Passage, Step], ...] = ()


def rank(
    mode: Mode,
    keywords: Keywords,
    matches: Mapping[int, float],
    meaning: Meaning | None,
    named: Mapping[str, float],
    limit: int,
    deadline: float,
) -> list[Hit]:
    """`matches` is the result of the keyword search, and `meaning` that of the vector search."""
    ranks = dict(matches)
    if meaning is not None:
        keywords.load(meaning.cosines)
        nearest = list(meaning.cosines)
        if mode == "vector":
            ranks = {id: meaning.cosines[id] for id in nearest}
        else:
            meaning.load(keywords.reader, matches)
            ranks = {
                id: keywords.scores[id] + _MEANING_WEIGHT * (meaning.similarity(id) or 0)
                for id in (*matches, *nearest)
            }
    trails: dict[int, Trail] = {}
    if mode == "graph" or (mode == "hybrid" and named):
        trails = walk(keywords, ranks, named, deadline)
        ranks = {id: trail.rank for id, trail in trails.items()}
    best = sorted(ranks, key=lambda id: (-ranks[id], id))[:limit]
    if meaning is not None:
        meaning.load(keywords.reader, best)
    paths = [_path(keywords, meaning, trails.get(id) or Trail(id, 0)) for id in best]
    scores = descending([path[-1][1].confidence for path in paths])
    return [
        Hit(keywords.passages[id], round(score, 4), path if trails else ())
        for id, score, path in zip(best, scores, paths, strict=True)
    ]


def _path(
    keywords: Keywords, meaning: Meaning | None, trail: Trail
) -> tuple[tuple[Passage, Step], ...]:
    """A passage is as sure as the one that led to it and the link between them, or as itself."""
    steps: list[tuple[Passage, Step]] = []
    sure = 0.0
    for step in trail.steps():
        sure = max(sure * step.strength, confidence(keywords, meaning, step.passage_id))
        passage = keywords.passages[step.passage_id]
        told = Step(
            source_ref=passage.source_ref,
            link=step.link,
            entity=step.entity and spelling(step.entity),
            confidence=round(sure, 4),
        )
        steps.append((passage, told))
    return tuple(steps)
