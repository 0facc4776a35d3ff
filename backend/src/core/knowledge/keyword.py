"""BM25, with the statistics of the shelves that are searched and no others."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..db.knowledge_read import CollectionReader, Passage
from .query import Query, Word, idf, spelled_out

K1, B = 1.5, 0.75
# The section's share of a passage's score: an answer's context often holds the question's words.
_SECTION_SHARE = 0.7
_SYNONYM = 0.75
_HALF_A_WORD = 0.25
_MAX_TERMS = 64
_MAX_POSTINGS = 150_000
# Rarity is reckoned as if there were this many more sections: in five, every word is common.
_PRIOR_SECTIONS = 30


class Keywords:
    """One question against one collection, and the passages that have been looked at for it."""

    def __init__(self, reader: CollectionReader, query: Query) -> None:
        self.reader, self.query = reader, query
        others = query.other_terms
        self.frequencies = reader.frequencies([*query.emphasis, *others])
        wanted = dict.fromkeys(others & self.frequencies.keys(), _SYNONYM) | dict(query.emphasis)
        for word in query.readings[0]:
            # Where no passage has 上班, a passage with 班 has some other word, such as 加班.
            if word.others and word.pairs and self.frequencies.keys().isdisjoint(word.pairs):
                wanted[word.term] = _HALF_A_WORD
        self.weights = {
            term: emphasis * idf(self.frequencies.get(term, 1), max(reader.section_count, 1))
            for term, emphasis in sorted(wanted.items())
        }
        self.readings = [[(word, self._rarity(word)) for word in words] for words in query.readings]
        """Each reading's words, with their worth as evidence: 1 for a word of a single section."""
        self.passages: dict[int, Passage] = {}
        self.scores: dict[int, float] = {}
        """BM25, as a share of the most that this question could get."""
        self.terms: dict[int, Counter[str]] = {}
        self.section_terms: dict[int, Counter[str]] = defaultdict(Counter)

    def search(self, limit: int) -> dict[int, float]:
        """The score of each passage that matches, in the best `limit` sections."""
        self.load(self.reader.best_sections(self._telling(), K1, B, limit))
        return {id: score for id, score in self.scores.items() if score}

    def load(self, ids: Iterable[int]) -> None:
        """Fetch and score these passages, with the rest of their sections."""
        missing = [id for id in ids if id not in self.passages]
        sections: dict[int, list[int]] = defaultdict(list)
        for passage in self.reader.sections(missing) if missing else ():
            self.passages[passage.id] = passage
            self.terms[passage.id] = Counter(passage.terms.split())
            self.section_terms[passage.section_id].update(self.terms[passage.id])
            sections[passage.section_id].append(passage.id)
        for section, members in sections.items():
            context = self._bm25(self.section_terms[section], self.reader.section_count)
            own = [self._bm25(self.terms[id], self.reader.passage_count) for id in members]
            for id, score in zip(members, own, strict=True):
                # The best passage speaks for its section, and the others in proportion.
                credit = context * score / max(own) if score else 0
                self.scores[id] = _SECTION_SHARE * credit + (1 - _SECTION_SHARE) * score

    def abbreviations(self, id: int) -> dict[str, str]:
        """The question's pairs that no passage holds, and that this one may have in full."""
        pairs = {pair for word in self.query.readings[0] for pair in word.pairs}
        if not (unknown := pairs - self.frequencies.keys()):
            return {}
        passage = self.passages[id]
        return spelled_out(unknown, f"{passage.title}\n{passage.heading}\n{passage.text}")

    def damping(self, held: Counter[str], among: int) -> float:
        """The count at which a term earns half of its weight, in a text of this length."""
        return K1 * (1 - B + B * held.total() * among / max(self.reader.length, 1))

    def _rarity(self, word: Word) -> float:
        sections = self.reader.section_count + _PRIOR_SECTIONS
        count = max(self.frequencies.get(term, 1) for term in word.pairs or (word.term,))
        return word.weight * idf(count, sections) / idf(1, sections)

    def _telling(self) -> dict[str, float]:
        """The rarer terms choose the candidates, which bounds the work. All terms rank them."""
        chosen: dict[str, float] = {}
        postings = 0
        for term in sorted(self.frequencies, key=lambda t: (-self.weights[t], t))[:_MAX_TERMS]:
            postings += self.frequencies[term]
            if chosen and postings > _MAX_POSTINGS:
                break
            chosen[term] = self.weights[term]
        return chosen

    def _bm25(self, held: Counter[str], among: int) -> float:
        damping = self.damping(held, among)
        weights = self.weights.items()
        score = sum(weight * held[t] / (held[t] + damping) for t, weight in weights if t in held)
        return score and score / sum(self.weights.values())
