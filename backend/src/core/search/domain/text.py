"""Text from the web, made fit to store, show and compare."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ...knowledge.terms import LETTER, UNSPACED, fold

# Controls, halves of surrogate pairs, and the marks that hide text or turn it round.
_UNSEEN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff"
    "\U000e0000-\U000e007f]"
)
_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+")
_LINE_BREAK = re.compile(r" ?\n[\n ]*")


def tidy(text: str, limit: int) -> str:
    """With its paragraphs, each on one line."""
    spaced = re.sub(r"[^\S\n]+", " ", _UNSEEN.sub("", text[: limit * 4]))
    return _LINE_BREAK.sub("\n", spaced).strip()[:limit]


def flat(text: str, limit: int) -> str:
    line = " ".join(_UNSEEN.sub("", text[: limit * 8]).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"


def unbroken(text: str, limit: int) -> str:
    """On one line, with its spaces as they are, as a file's name needs them."""
    return " ".join(_UNSEEN.sub("", text[:limit]).replace("\t", " ").splitlines()).strip()


def words(text: str) -> list[str]:
    """Folded, so that case, accents and Traditional forms make no difference. Each Chinese
    character is one."""
    return _WORD.findall(fold(text).lower())


@lru_cache(maxsize=8192)
def spelled(text: str) -> str:
    """A short text without what differs from one copy of it to the next."""
    return " ".join(words(text))


def first_held(phrases: Iterable[str], text: str) -> str | None:
    """The first phrase that the text holds as whole words, in the singular or with an s."""
    if not (phrases := [phrase for phrase in phrases if spelled(phrase)]):
        return None
    within = f" {' '.join(words(text))} "
    return next(
        (p for p in phrases if any(f" {spelled(p)}{s} " in within for s in ("", "s"))), None
    )
