"""BM25, with the statistics of the shelves that are searched and no others."""

from collections import Counter, defaultdict

from ..db.knowledge_read import Passage, Reader
from .query import Query, idf

K1, B = 1.5, 0.75
# The section's share of a passage's score: an answer's context often holds the question's words.
_SECTION_SHARE = 0.7
_MAX_TERMS = 64
_MAX_POSTINGS = 150_000


class Keywords:
    """One question against one collection."""

    def __init__(self, reader: Reader, query: Query) -> None:
        self._reader = reader
        self.frequencies = reader.frequencies(list(query.counts))
        self._weights = {
            term: query.counts[term] * idf(frequency, reader.section_count)
            for term, frequency in self.frequencies.items()
        }

    def search(self, limit: int) -> list[tuple[Passage, float]]:
        reader = self._reader
        found = reader.sections(reader.best_sections(self._telling(), K1, B, limit))
        counts = {passage.id: Counter(passage.terms.split()) for passage in found}
        sections: dict[int, Counter[str]] = defaultdict(Counter)
        for passage in found:
            sections[passage.section_id].update(counts[passage.id])
        context = {id: self._bm25(held, reader.section_count) for id, held in sections.items()}
        scored = [
            (p, _SECTION_SHARE * context[p.section_id] + (1 - _SECTION_SHARE) * own)
            for p in found
            if (own := self._bm25(counts[p.id], reader.passage_count))
        ]
        return sorted(scored, key=lambda pair: -pair[1])

    def _telling(self) -> dict[str, float]:
        """The rarer terms choose the candidates, which bounds the work. All terms rank them."""
        chosen: dict[str, float] = {}
        postings = 0
        for term in sorted(self._weights, key=lambda t: -self._weights[t])[:_MAX_TERMS]:
            postings += self.frequencies[term]
            if chosen and postings > _MAX_POSTINGS:
                break
            chosen[term] = self._weights[term]
        return chosen

    def _bm25(self, held: Counter[str], among: int) -> float:
        damping = K1 * (1 - B + B * held.total() * among / self._reader.length)
        weights = self._weights.items()
        return sum(weight * held[t] / (held[t] + damping) for t, weight in weights if t in held)
