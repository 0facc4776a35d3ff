"""Questions that take several hops: from the best passages, through the entities in them."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from ..config.text import has_chinese
from .entities import head, mentions, spelling, words
from .keyword import Keywords
from .results import Link
from .terms import terms

_HOPS = 2
_STARTS = 4
# A name that more passages share says little about any of them.
_MAX_SHARERS = 12
_CUE_WORDS = 8
# Stems that begin alike count as one cue, such as "director" and "direct".
_CUE_LETTERS = 5


@dataclass(frozen=True, slots=True)
class Trail:
    """How a passage was reached."""

    passage_id: int
    rank: float
    link: Link = "matched"
    entity: str | None = None
    strength: float = 1
    """How likely it is that the question means this link."""
    before: "Trail | None" = None

    def steps(self) -> list["Trail"]:
        return [*(self.before.steps() if self.before else ()), self]


@dataclass(frozen=True, slots=True)
class _Name:
    text: str
    at: int


def named_subjects(keywords: Keywords) -> dict[str, float]:
    """The titles and headings that the question names, each with how surely it does so."""
    question = keywords.query.text
    proper = mentions(question) if not has_chinese(question) else set()
    total = sum(keywords.weights.values())
    found: dict[str, float] = {}
    for name in _subjects_in(keywords, words(question)):
        own = set(terms(spelling(name.text)))
        share = sum(keywords.weights.get(term, 0) for term in own) / (total or 1)
        # Where the asker uses capitals, words without them are only words.
        sure = any(other in name.text and 2 * len(other) > len(name.text) for other in proper)
        weight = 1 if sure else min(1, 2 * share) * (0.3 if proper else 1)
        if weight >= 0.25:
            found[name.text] = weight
    return found


def walk(
    keywords: Keywords, ranks: Mapping[int, float], named: Mapping[str, float], deadline: float
) -> dict[int, Trail]:
    """The passages of `ranks`, and those that links lead to, ranked anew."""
    top = max(ranks.values(), default=0) or 1
    own = {id: max(rank / top, 0) for id, rank in ranks.items()}
    trails = {id: Trail(id, rank) for id, rank in own.items()}
    for name, id, fit in _holders(keywords, list(named), subject=True):
        rank = own.get(id, 0) + named[name] * fit
        if id not in trails or rank > trails[id].rank:
            trails[id] = Trail(id, rank, "named", name)
    followed: set[int] = set()
    for hop in range(_HOPS):
        reached = (t for t in trails.values() if len(t.steps()) == hop + 1)
        for start in sorted(reached, key=lambda t: (-t.rank, t.passage_id))[:_STARTS]:
            if time.monotonic() > deadline:
                raise TimeoutError
            followed.add(start.passage_id)
            for link, name, id, strength in _links(keywords, start):
                rank = start.rank * strength
                rank += 0.2 * own.get(id, 0) * (start.rank - rank)
                if id not in followed and (id not in trails or rank > trails[id].rank):
                    trails[id] = Trail(id, rank, link, name, strength, start)
    return trails


def _links(keywords: Keywords, start: Trail) -> Iterator[tuple[Link, str, int, float]]:
    reader, passage = keywords.reader, keywords.passages[start.passage_id]
    asked = f" {' '.join(words(keywords.query.text))} "
    text = words(passage.text)
    held = reader.entities_of(passage.id)
    subjects = {n.text: n for n in reversed(_subjects_in(keywords, text))}
    sharers = reader.count_entities({head(name) for name in (*held, *subjects)}, subject=False)
    title = set(terms(passage.title))
    cues = {term[:_CUE_LETTERS] for term in keywords.weights if term not in title}

    def is_new(id: int, name: str) -> bool:
        return keywords.passages[id].section_id != passage.section_id and f" {name} " not in asked

    for name, id, fit in _holders(keywords, list(subjects), subject=True):
        if is_new(id, name):
            at, length = subjects[name].at, name.count(" ") + 1
            near = text[max(at - _CUE_WORDS, 0) : at]
            near_terms = terms(spelling(" ".join(near)))
            cued = any(term[:_CUE_LETTERS] in cues for term in near_terms)
            # One word without a capital is seldom meant as a title.
            form = 1 if length > 1 or name in held else 0.5
            rarity = min(1, 1.5 / math.log10(10 + 4 * sharers.get(name, 0)))
            yield "about", name, id, (0.9 if cued else 0.7) * form * rarity * fit

    seen = [keywords.terms[step.passage_id] for step in start.steps()]
    open_ = {t: w for t, w in keywords.weights.items() if not any(t in terms for terms in seen)}
    rare = [name for name in held if 0 < sharers.get(name, 0) <= _MAX_SHARERS]
    rare.sort(key=len, reverse=True)
    for name, id, _ in _holders(keywords, rare, subject=False):
        # A shared name is worth following only to what the question still lacks.
        gain = sum(weight for term, weight in open_.items() if term in keywords.terms[id])
        if is_new(id, name):
            share = gain / sum(open_.values()) if gain else 0
            yield "shared", name, id, (0.45 + 0.45 * share) / max(sharers[name] - 1, 1) ** 0.15


def _holders(
    keywords: Keywords, names: list[str], *, subject: bool
) -> Iterator[tuple[str, int, float]]:
    """Each name with each of its passages, and how that one fits the question beside the others."""
    if not names:
        return
    pairs = keywords.reader.find_entities({name: head(name) for name in names}, subject=subject)
    keywords.load(id for _, id in pairs)
    for name in names:
        ids = sorted((id for n, id in pairs if n == name), key=lambda id: -keywords.scores[id])
        yield from ((name, id, 0.75**place) for place, id in enumerate(ids))


def _subjects_in(keywords: Keywords, text: list[str]) -> list[_Name]:
    """The subjects whose names the words spell, in order. A longer name hides one inside it."""
    heads = {*text, *map(" ".join, pairwise(text))}
    counts = keywords.reader.count_entities(heads, subject=True)
    lengths = sorted({name.count(" ") + 1 for name in counts}, reverse=True)
    found: list[_Name] = []
    end = 0
    for at in range(len(text)):
        for length in lengths:
            if (
                end < at + length <= len(text)
                and (name := " ".join(text[at : at + length])) in counts
            ):
                found.append(_Name(name, at))
                end = at + length
                break
    return [name for name in found if counts[name.text] <= _MAX_SHARERS]
