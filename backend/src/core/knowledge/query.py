"""A question, and how much of it a passage covers."""

import math
import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass

from .formats.document import storable
from .rewording import Wordings, chinese_pieces, english_wordings, without_asking
from .sentences import split_sentences
from .terms import UNSPACED, run_terms, terms, tokens, word_terms
from .vocabulary import (
    CHINESE_FILLERS,
    CHINESE_STOP_CHARACTERS,
    CHINESE_WEAK_WORDS,
    FILLERS,
    WEAK_WORDS,
)

# Of a longer message only the two ends are read: that is where people put the question.
MAX_CHARACTERS = 2000
_MAX_QUESTIONS = 4
_WEAK_TERMS = frozenset(term for word in WEAK_WORDS | FILLERS for term in word_terms(word))
_WEAK_CHINESE = CHINESE_WEAK_WORDS | CHINESE_FILLERS
_WEAK = 0.25
# A Chinese word has about two characters.
_CHARACTER = 0.6
_REWORDED = 0.9
_CODE = re.compile(r"(?<![\w.#-])(?=[\w.#-]*\d)[\w.#-]{3,}", re.ASCII)
_UNSPACED = re.compile(f"[{UNSPACED}]")
_SPACED_WORD = re.compile(r"[^\W\d]{2,}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Word:
    """An English word, or a Chinese character with the pairs that it is part of."""

    term: str
    weight: float
    pairs: tuple[str, ...] = ()
    others: Wordings = ()
    """Other ways to say the word that it is, or is part of."""

    @property
    def is_weak(self) -> bool:
        return self.weight <= _WEAK

    def found_in(self, held: Container[str]) -> float:
        if self.term in held and (not self.pairs or any(pair in held for pair in self.pairs)):
            return 1
        if any(all(term in held for term in other) for other in self.others):
            return _REWORDED
        return 0.4 if self.term in held else 0


@dataclass(frozen=True, slots=True)
class Query:
    text: str
    emphasis: Mapping[str, float]
    """By term: more for one in a question within the message, and less for a weak word."""
    readings: tuple[tuple[Word, ...], ...]
    """The words of the whole message, then of each question in it."""

    @property
    def other_terms(self) -> set[str]:
        """Those of its words' synonyms, less its own."""
        others = (other for word in self.readings[0] for other in word.others)
        return {term for other in others for term in other} - self.emphasis.keys()

    @property
    def is_identifier(self) -> bool:
        """Little more than a code such as PO-42 or v1.2, whose meaning no model knows."""
        rest, codes = _CODE.subn(" ", self.text)
        return codes > 0 and sum(word.weight for word in _words(rest)) < 1


def parse(text: str) -> Query:
    if len(text) > MAX_CHARACTERS:
        text = f"{text[: MAX_CHARACTERS // 2]}\n\n{text[-MAX_CHARACTERS // 2 :]}"
    text = storable(text)
    sentences = split_sentences(text)
    asked = [s for s in sentences if len(sentences) > 1 and s.rstrip().endswith(("?", "？"))]
    parts = [text, *asked[-_MAX_QUESTIONS:]]
    counts = Counter(term for part in parts for term in set(terms(part)))
    emphasis = {term: n / 2 if term in _WEAK_TERMS else n for term, n in counts.items()}
    return Query(text, emphasis, tuple(_words(part) for part in parts))


def is_chinese(text: str) -> bool:
    """Chinese holds English names far more often than English holds Chinese."""
    if text.isascii():
        return False
    return len(_UNSPACED.findall(text)) > len(_SPACED_WORD.findall(text)) / 2


def idf(frequency: int, sections: int) -> float:
    return math.log(1 + (sections - frequency + 0.5) / (frequency + 0.5))


def _words(text: str) -> tuple[Word, ...]:
    words: list[Word] = []
    text = without_asking(text)
    others = english_wordings(text)
    for token, unspaced in tokens(text):
        if unspaced:
            words += (word for piece in chinese_pieces(token) for word in _characters(*piece))
        else:
            for term in word_terms(token):
                weight = _WEAK if term in _WEAK_TERMS else 1
                words.append(Word(term, weight, others=others.get(term, ())))
    return tuple(dict.fromkeys(words))


def _characters(run: str, others: Wordings | None) -> Iterator[Word]:
    """`others` is None for a run that is not known to be one word."""
    indexed = set(run_terms(run))
    for at, character in enumerate(run):
        if character in CHINESE_STOP_CHARACTERS:
            continue
        around = (run[max(at - 1, 0) : at + 1], run[at : at + 2])
        pairs = tuple(pair for pair in around if len(pair) == 2 and pair in indexed)
        weak = not _WEAK_CHINESE.isdisjoint((character, *pairs) if others is None else (run,))
        alone = others is None and all(not CHINESE_STOP_CHARACTERS.isdisjoint(p) for p in pairs)
        weight = _CHARACTER * (_WEAK if weak else 1)
        yield Word(character, weight, () if alone else pairs, others or ())
