"""How sure a search is that a passage bears on the question."""

import math
from collections.abc import Mapping

from .query import Query, idf


def confidence(query: Query, terms: str, frequencies: Mapping[str, int], sections: int) -> float:
    held = set(terms.split())
    best = 0.0
    for words in filter(None, query.readings):
        weights = [w.weight * idf(frequencies.get(w.term, 1), sections + 30) for w in words]
        found = [w.found_in(held) for w in words]
        coverage = sum(a * b for a, b in zip(weights, found, strict=True)) / sum(weights)
        matched = sum(w.weight * share for w, share in zip(words, found, strict=True))
        best = max(best, 1 / (1 + math.exp(3.9 - 8 * coverage - 0.6 * min(matched, 5))))
    return best
