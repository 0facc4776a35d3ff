"""The terms by which text is indexed and searched."""

import re
import threading
import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import Stemmer

from .vocabulary import (
    ACRONYMS,
    CHINESE_STOP_CHARACTERS,
    CHINESE_STOP_PHRASES,
    IRREGULAR,
    STOP_WORDS,
)

# Scripts that are written without spaces between words: kana and Han.
UNSPACED = "\u3041-\u30fa\u30fc\u3400-\u9fff\U00020000-\U0003134f"
LETTER = rf"[^\W_{UNSPACED}]"

_MAX_WORD = 64
_TOKEN = re.compile(
    rf"([{UNSPACED}]+)|({LETTER}+(?:(?:[-_.']|(?<=\d),(?=\d{{3}}\b)){LETTER}+)*(?:\+\+|#(?!\w))?)"
)
_PART = re.compile(r"\d+(?:\.\d+)+|[^-_.']+")
_VERSION = re.compile(r"v(\d+(?:\.\d+)+)")
_INITIALS = re.compile(r"(?:[a-z]\.)+[a-z]")
_CLITIC = re.compile(r"^(?:can|won|shan|ain)'t$|(?:n't|'s|'re|'ve|'ll|'d|'m)$")
_STOP_PHRASE = re.compile("|".join(CHINESE_STOP_PHRASES))
_HAN = re.compile("[\u3400-\u9fff]")

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


def terms(text: str) -> list[str]:
    """Stemmed words without stop words; for Chinese, characters and pairs of them."""
    found: list[str] = []
    for token, unspaced in tokens(text):
        found += run_terms(token) if unspaced else word_terms(token)
    return found


def tokens(text: str) -> Iterator[tuple[str, bool]]:
    """Each word or run of Chinese, and whether it is the latter."""
    all_capitals = text.isupper() and text.count(" ") > 1
    # Not `findall`, during which no other thread runs: 0.1 s for a million characters.
    for run, word in map(re.Match.groups, _TOKEN.finditer(fold(text))):
        if word:
            yield (word if word in ACRONYMS and not all_capitals else word.lower()), False
        else:
            yield from ((piece, True) for piece in _STOP_PHRASE.split(run) if piece)


def fold(text: str) -> str:
    """The text without accents, full-width forms or Traditional characters. Case is kept."""
    return text if text.isascii() else text.translate(_FOLDED)


def run_terms(run: str) -> list[str]:
    stop = CHINESE_STOP_CHARACTERS
    pairs = [a + b for a, b in pairwise(run) if a not in stop or b not in stop]
    return [character for character in run if character not in stop] + pairs


@lru_cache(maxsize=100_000)
def word_terms(word: str) -> tuple[str, ...]:
    if word in ACRONYMS:
        return (word.lower(),)
    word = _CLITIC.sub("", word[:_MAX_WORD]).replace(",", "")
    if _INITIALS.fullmatch(word):
        return (word.replace(".", ""),)
    if version := _VERSION.fullmatch(word):
        return word, version[1]
    parts = _PART.findall(word)
    found = [_stem(part) for part in parts if part not in STOP_WORDS]
    # A code such as PO-42 is also a term as a whole, however it is joined.
    if len(parts) > 1 and any(map(str.isdigit, word)):
        found.append("".join(parts))
    return tuple(found)


def _stem(word: str) -> str:
    with _stemming:
        return _stemmer.stemWord(IRREGULAR.get(word, word))


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


class _Folded(dict[int, str]):
    """One character at a time, so that a word folds alike in a question and in a document."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character) == "Cf":
            folded = ""
        elif unicodedata.category(character) in ("No", "So", "Cs"):
            # Spelled out, ½ and ™ would run into the word before them.
            folded = character if character.isdigit() else " "
            folded = unicodedata.normalize("NFKC", folded)
        else:
            parts = unicodedata.normalize("NFKD", character.replace("’", "'"))
            folded = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", parts))
        self[code] = _simplifier().convert(folded) if _HAN.match(folded) else folded
        return self[code]


_FOLDED = _Folded()
