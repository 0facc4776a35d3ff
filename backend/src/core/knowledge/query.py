"""Parse a question into weighted words, with the synonyms that a document might use for them."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass

from ..util.text import storable
from .chunking import split_sentences
from .synonyms import Synonyms, Thesaurus, packaged_synonyms
from .terms import UNSPACED, fold, run_terms, terms, tokens, word_terms
from .vocabulary import (
    CHINESE_ASKING,
    CHINESE_FILLERS,
    CHINESE_STOP_CHARACTERS,
    CHINESE_WEAK_WORDS,
    FILLERS,
    WEAK_WORDS,
)

_RUN = re.compile(f"[{UNSPACED}]+")
_ASKING = re.compile("|".join(CHINESE_ASKING))
_MAX_LEFT_OUT = 2

# Of a longer message only the two ends are read: that is where people put the question.
MAX_CHARACTERS = 2000
_MAX_QUESTIONS = 4
_WEAK_TERMS = frozenset(term for word in WEAK_WORDS | FILLERS for term in word_terms(word))
_WEAK_CHINESE = CHINESE_WEAK_WORDS | CHINESE_FILLERS
_WEAK_WEIGHT = 0.25
# A Chinese word has about two characters.
_CHARACTER_WEIGHT = 0.6
_SYNONYM_MATCH = 0.9
_CODE = re.compile(r"(?<![\w.#-])(?=[\w.#-]*\d)[\w.#-]{3,}", re.ASCII)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SPACED_WORD = re.compile(r"[^\W\d]{2,}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Word:
    """An English word, or a Chinese character with the pairs that it is part of."""

    term: str
    weight: float
    pairs: tuple[str, ...] = ()
    synonyms: Synonyms = ()
    """The synonyms of this word, or of the word that this character is part of."""

    @property
    def is_weak(self) -> bool:
        return self.weight <= _WEAK_WEIGHT

    def found_in(self, text_terms: Container[str]) -> float:
        if self.term in text_terms and (
            not self.pairs or any(pair in text_terms for pair in self.pairs)
        ):
            return 1
        if any(all(term in text_terms for term in synonym) for synonym in self.synonyms):
            return _SYNONYM_MATCH
        return 0.4 if self.term in text_terms else 0


@dataclass(frozen=True, slots=True)
class ParsedQuery:
    text: str
    emphasis: Mapping[str, float]
    """Each term's weight: more within a question in the message, and less for a weak word."""
    readings: tuple[tuple[Word, ...], ...]
    """The words of the whole message, then of each question in it."""

    @property
    def synonym_terms(self) -> set[str]:
        """The terms of its words' synonyms that it does not hold itself."""
        synonyms = (synonym for word in self.readings[0] for synonym in word.synonyms)
        return {term for synonym in synonyms for term in synonym} - self.emphasis.keys()

    @property
    def is_identifier(self) -> bool:
        """Whether it is little more than a code such as PO-42, which embeddings cannot match."""
        rest, codes = _CODE.subn(" ", self.text)
        return codes > 0 and sum(word.weight for word in _words(rest, Thesaurus(()))) < 1


def parse(text: str, thesaurus: Thesaurus | None = None) -> ParsedQuery:
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n\n{text[-MAX_CHARACTERS // 2 :]}"
    text = storable(text)
    sentences = split_sentences(text)
    asked = [s for s in sentences if len(sentences) > 1 and s.rstrip().endswith(("?", "？"))]
    parts = [text, *asked[-_MAX_QUESTIONS:]]
    counts = Counter(term for part in parts for term in set(terms(part)))
    emphasis = {term: n / 2 if term in _WEAK_TERMS else n for term, n in counts.items()}
    thesaurus = thesaurus or packaged_synonyms()
    return ParsedQuery(text, emphasis, tuple(_words(part, thesaurus) for part in parts))


def expand_abbreviations(pairs: Iterable[str], text: str) -> dict[str, str]:
    """Chinese shortens a word by leaving characters out, as 社保 for 社会保险. Map each pair to
    the words of the text that it may stand for."""
    text, found = fold(text), {}
    for pair in pairs:
        start = text.find(pair[0])
        while start >= 0 and pair not in found:
            end = text.find(pair[1], start + 2, start + 2 + _MAX_LEFT_OUT)
            if end > 0 and _RUN.fullmatch(text, start, end):
                found[pair] = text[start : end + 1]
            start = text.find(pair[0], start + 1)
    return found


def is_chinese(text: str) -> bool:
    """Chinese holds English names far more often than English holds Chinese."""
    if text.isascii():
        return False
    return len(_UNSPACED.findall(text)) > len(_SPACED_WORD.findall(text)) / 2


def idf(frequency: int, sections: int) -> float:
    return math.log(1 + (sections - frequency + 0.5) / (frequency + 0.5))


def _without_question_words(text: str) -> str:
    """Keep only the subject of a Chinese question: 年假 of 年假有几天."""
    if text.isascii():
        return text
    return _RUN.sub(lambda run: _ASKING.sub(" ", run[0]), fold(text))


def _words(text: str, thesaurus: Thesaurus) -> tuple[Word, ...]:
    words: list[Word] = []
    text = _without_question_words(text)
    synonyms = thesaurus.by_term(text)
    for token, unspaced in tokens(text):
        if unspaced:
            words += (word for piece in thesaurus.pieces(token) for word in _characters(*piece))
        else:
            for term in word_terms(token):
                weight = _WEAK_WEIGHT if term in _WEAK_TERMS else 1
                words.append(Word(term, weight, synonyms=synonyms.get(term, ())))
    return tuple(dict.fromkeys(words))


def _characters(run: str, synonyms: Synonyms | None) -> Iterator[Word]:
    """`synonyms` is None for a run that is not known to be one word."""
    indexed = set(run_terms(run))
    for at, character in enumerate(run):
        if character in CHINESE_STOP_CHARACTERS:
            continue
        around = (run[max(at - 1, 0) : at + 1], run[at : at + 2])
        pairs = tuple(pair for pair in around if len(pair) == 2 and pair in indexed)
        weak = not _WEAK_CHINESE.isdisjoint((character, *pairs) if synonyms is None else (run,))
        alone = synonyms is None and all(not CHINESE_STOP_CHARACTERS.isdisjoint(p) for p in pairs)
        weight = _CHARACTER_WEIGHT * (_WEAK_WEIGHT if weak else 1)
        yield Word(character, weight, () if alone else pairs, synonyms or ())
