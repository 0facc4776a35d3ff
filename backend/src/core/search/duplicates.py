"""Copies of one article, under whatever links."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from ..knowledge.sentences import split_sentences
from ..knowledge.terms import terms
from .matching import coverage
from .models import Candidate, Hit
from .text import spelled, words

_PHRASE = 3
_WORDS_COMPARED = 2000
# Fewer phrases, or a shorter title, may be the same by chance.
_LEAST_PHRASES = 12
_LEAST_TITLE_WORDS = 4
# Under the same title, this much of the shorter text in the longer makes it a copy.
_SHARED_UNDER_ONE_TITLE = 0.6


@dataclass(frozen=True, slots=True)
class _Print:
    candidate: Candidate
    title: str
    phrases: frozenset[int]


def find_copies(
    kept: Sequence[Candidate], new: Sequence[Candidate], similarity: float
) -> list[tuple[Candidate, Candidate]]:
    """Each new copy with its original: one that was kept before, else the earliest whole one."""
    originals, copies = [_print(candidate) for candidate in kept], []
    for candidate in sorted(new, key=lambda c: (not c.hit.text, c.hit.published or date.max)):
        own = _print(candidate)
        if original := next((o for o in originals if _same(o, own, similarity)), None):
            copies.append((candidate, original.candidate))
        else:
            originals.append(own)
    return copies


def _print(candidate: Candidate) -> _Print:
    return _Print(candidate, spelled(candidate.hit.title), _phrases(candidate.hit.body))


def _phrases(text: str) -> frozenset[int]:
    held = words(text)[:_WORDS_COMPARED]
    return frozenset(map(hash, zip(*(held[start:] for start in range(_PHRASE)), strict=False)))


def _same(one: _Print, other: _Print, similarity: float) -> bool:
    a, b = one.candidate.hit, other.candidate.hit
    if one.candidate.key == other.candidate.key or (a.url and a.key == b.key):
        return True
    shared, sizes = len(one.phrases & other.phrases), (len(one.phrases), len(other.phrases))
    # A site may give every page the same summary.
    if a.text and b.text and min(sizes) >= _LEAST_PHRASES and 2 * shared >= similarity * sum(sizes):
        return one.title == other.title or not _share_only_boilerplate(one, other)
    if one.title != other.title:
        return False
    if min(sizes) and shared >= _SHARED_UNDER_ONE_TITLE * min(sizes):
        return True
    days_apart = abs((a.published - b.published).days) if a.published and b.published else 0
    is_telling = len(one.title.split()) >= _LEAST_TITLE_WORDS
    return not (a.text and b.text) and is_telling and days_apart <= 1


def _share_only_boilerplate(one: _Print, other: _Print) -> bool:
    """A site's standing text can outweigh its short articles. Copies share the part that their
    titles are about, while such articles each have that part to themselves."""
    lead = 0.0
    for this, that in ((one, other), (other, one)):
        hit = this.candidate.hit
        own, shared = _divided(hit, that.phrases)
        if len(words(own)) < _LEAST_PHRASES:
            return False
        lead += coverage(hit.title, set(terms(own))) - coverage(hit.title, set(terms(shared)))
    return lead > 0


def _divided(hit: Hit, others: frozenset[int]) -> tuple[str, str]:
    """The sentences that are mostly its own, and those that are mostly among the others."""
    own, shared = list[str](), list[str]()
    for line in hit.text.split("\n"):
        for sentence in split_sentences(line) if line != hit.title else ():
            phrases = _phrases(sentence)
            (shared if 2 * len(phrases & others) >= len(phrases) else own).append(sentence)
    return " ".join(own), " ".join(shared)
