"""BM25, with statistics from only the data domains that are searched."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ..db.knowledge_read import CollectionReader, Passage
from .query import ParsedQuery, Word, expand_abbreviations, idf

_K1, _B = 1.5, 0.75
# The section's share of a passage's score: an answer's context often holds the question's words.
_SECTION_SHARE = 0.7
_SYNONYM_WEIGHT = 0.75
_PARTIAL_WORD_WEIGHT = 0.25
_MAX_TERMS = 64
_MAX_POSTINGS = 150_000
# Rarity assumes this many extra sections, since in a tiny collection every word looks common.
_PRIOR_SECTIONS = 30


class KeywordSearch:
    """One question against one collection, and the passages that have been looked at for it."""

    def __init__(self, reader: CollectionReader, query: ParsedQuery) -> None:
        self.reader, self.query = reader, query
        synonyms = query.synonym_terms
        self.frequencies = reader.frequencies([*query.emphasis, *synonyms])
        wanted = dict.fromkeys(synonyms & self.frequencies.keys(), _SYNONYM_WEIGHT) | dict(
            query.emphasis
        )
        for word in query.readings[0]:
            # Where no passage has 上班, a passage with 班 has some other word, such as 加班.
            if word.synonyms and word.pairs and self.frequencies.keys().isdisjoint(word.pairs):
                wanted[word.term] = _PARTIAL_WORD_WEIGHT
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
        self.load(self.reader.best_sections(self._rarest_terms(), _K1, _B, limit))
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
                # The best passage gets its section's whole score, and the others a share.
                credit = context * score / max(own) if score else 0
                self.scores[id] = _SECTION_SHARE * credit + (1 - _SECTION_SHARE) * score

    def abbreviations(self, id: int) -> dict[str, str]:
        """The question's unindexed character pairs that may abbreviate words of this passage."""
        pairs = {pair for word in self.query.readings[0] for pair in word.pairs}
        if not (unknown := pairs - self.frequencies.keys()):
            return {}
        passage = self.passages[id]
        return expand_abbreviations(unknown, f"{passage.title}\n{passage.heading}\n{passage.text}")

    def damping(self, counts: Counter[str], text_count: int) -> float:
        """The count at which a term earns half of its weight, in a text of this length."""
        return _K1 * (1 - _B + _B * counts.total() * text_count / max(self.reader.length, 1))

    def _rarity(self, word: Word) -> float:
        sections = self.reader.section_count + _PRIOR_SECTIONS
        count = max(self.frequencies.get(term, 1) for term in word.pairs or (word.term,))
        return word.weight * idf(count, sections) / idf(1, sections)

    def _rarest_terms(self) -> dict[str, float]:
        """The rarer terms choose the candidates, which bounds the work. All terms rank them."""
        chosen: dict[str, float] = {}
        postings = 0
        for term in sorted(self.frequencies, key=lambda t: (-self.weights[t], t))[:_MAX_TERMS]:
            postings += self.frequencies[term]
            if chosen and postings > _MAX_POSTINGS:
                break
            chosen[term] = self.weights[term]
        return chosen

    def _bm25(self, counts: Counter[str], text_count: int) -> float:
        damping = self.damping(counts, text_count)
        weights = self.weights.items()
        score = sum(
            weight * counts[t] / (counts[t] + damping) for t, weight in weights if t in counts
        )
        return score and score / sum(self.weights.values())
