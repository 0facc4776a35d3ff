"""From a question as people say it to the words that a document would have."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import pairwise

from . import synonyms
from .terms import UNSPACED, fold, terms
from .vocabulary import CHINESE_ASKING

Wordings = tuple[tuple[str, ...], ...]
"""Each is the terms that a text must all hold, to say the same in other words."""

_RUN = re.compile(f"[{UNSPACED}]+")
_ASKING = re.compile("|".join(CHINESE_ASKING))
_MAX_LEFT_OUT = 2


def without_asking(text: str) -> str:
    """Of a Chinese question, what it is about: 年假 of 年假有几天."""
    if text.isascii():
        return text
    return _RUN.sub(lambda run: _ASKING.sub(" ", run[0]), fold(text))


def chinese_pieces(run: str) -> Iterator[tuple[str, Wordings | None]]:
    """The run, cut around the words that are known, so that no pair straddles their edges."""
    known, pattern = _chinese()
    return ((piece, known.get(piece)) for piece in pattern.split(run) if piece)


def english_wordings(text: str) -> dict[str, Wordings]:
    """By each term of a word or phrase in the text that has synonyms."""
    known, said = _english(), terms(text)
    phrases = (*said, *map(" ".join, pairwise(said)))
    return {term: known[phrase] for phrase in phrases if phrase in known for term in phrase.split()}


def spelled_out(pairs: Iterable[str], text: str) -> dict[str, str]:
    """Chinese shortens a word by leaving characters out, as 社保 for 社会保险. For each pair that
    may be short for something in the text, that."""
    text, found = fold(text), {}
    for pair in pairs:
        start = text.find(pair[0])
        while start >= 0 and pair not in found:
            end = text.find(pair[1], start + 2, start + 2 + _MAX_LEFT_OUT)
            if end > 0 and _RUN.fullmatch(text, start, end):
                found[pair] = text[start : end + 1]
            start = text.find(pair[0], start + 1)
    return found


@cache
def _chinese() -> tuple[dict[str, Wordings], re.Pattern[str]]:
    known = _groups(synonyms.CHINESE, str, lambda word: tuple(map("".join, pairwise(word))))
    return known, re.compile(f"({'|'.join(sorted(known, key=len, reverse=True))})")


@cache
def _english() -> dict[str, Wordings]:
    return _groups(synonyms.ENGLISH, lambda word: " ".join(terms(word)), lambda w: tuple(terms(w)))


def _groups(
    text: str, key: Callable[[str], str], wording: Callable[[str], tuple[str, ...]]
) -> dict[str, Wordings]:
    known: dict[str, Wordings] = defaultdict(tuple)
    for group in text.split(","):
        asked, _, answers = group.partition(">")
        for word in asked.split():
            known[key(word)] += tuple(wording(w) for w in (answers or asked).split() if w != word)
    return dict(known)
