"""Graph search: follow shared names from the best passages, for questions of several hops.

Names are found by their form alone. A name is its words, folded and joined by spaces.
"""

import math
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from ..util.text import has_chinese
from .keyword import KeywordSearch
from .results import Link
from .terms import LETTER, UNSPACED, fold, terms
from .vocabulary import CHINESE_SURNAMES, STOP_WORDS, WEAK_WORDS

_MAX_WORDS = 20
_WORD = re.compile(rf"[{UNSPACED}]|{LETTER}+")
_QUALIFIER = re.compile(r"\s*\([^()]*\)\s*$")
_NUMBERING = re.compile(r"^(?:\d+(?:\.\d+)*[.、)]|\d+(?:\.\d+)+|[一二三四五六七八九十]+、)\s*")
_CAPITALISED = rf"(?:[A-Z]\.|[A-Z](?:{LETTER}|-(?={LETTER}))*)"
_PROPER = re.compile(
    rf"(?<!{LETTER}){_CAPITALISED}(?:[ \n](?:(?:of|the|de|la|van|von|al) )*{_CAPITALISED})*"
)
_QUOTED = re.compile(r"[《「“]([^《》「」“”\n]{2,20})[》」”]")
# Chinese has no capitals. These cut it into phrases, at whose edges names are looked for.
_PHRASE_BREAK = re.compile(
    f"[^{UNSPACED}]+|[的了是在由为和与及向给叫]|属于|负责人?|经理|主管|总监|联系人?|担任|来自|加入"
)
_ORGANISATION = re.compile(
    ".{2,8}?(?:公司|集团|大学|学院|银行|医院|项目|团队|小组|中心|系统|平台|部)"
)

_HOPS = 2
_STARTS_PER_HOP = 4
# A name that more passages share says little about any of them.
_MAX_PASSAGES_PER_NAME = 12
# The strength of a link to a subject that the question's words point at, of one to any other
# subject, and the least of one through a shared name.
_CUED, _UNCUED, _SHARED = 0.8, 0.55, 0.25
_CUE_WORDS = 8
# Stems that begin alike count as one cue, such as "director" and "direct".
_CUE_LETTERS = 5


@dataclass(frozen=True, slots=True)
class GraphPath:
    """How a passage was reached."""

    passage_id: int
    rank: float
    link: Link = "matched"
    entity: str | None = None
    strength: float = 1
    """How likely it is that the question means this link."""
    before: "GraphPath | None" = None

    def steps(self) -> list["GraphPath"]:
        return [*(self.before.steps() if self.before else ()), self]


def walk(
    keywords: KeywordSearch, ranks: Mapping[int, float], named: Mapping[str, float], deadline: float
) -> dict[int, GraphPath]:
    """Rank the passages of `ranks` again, together with those that their links lead to."""
    top = max(ranks.values(), default=0) or 1
    own = {id: max(rank / top, 0) for id, rank in ranks.items()}
    paths = {id: GraphPath(id, rank) for id, rank in own.items()}
    for name, id, fit in _passages_with(keywords, list(named), subject=True):
        rank = own.get(id, 0) + named[name] * fit
        if id not in paths or rank > paths[id].rank:
            paths[id] = GraphPath(id, rank, "named", name)
    followed: set[int] = set()
    for hop in range(_HOPS):
        reached = (t for t in paths.values() if len(t.steps()) == hop + 1)
        for start in sorted(reached, key=lambda t: (-t.rank, t.passage_id))[:_STARTS_PER_HOP]:
            if time.monotonic() > deadline:
                raise TimeoutError
            followed.add(start.passage_id)
            for link, name, id, strength in _links(keywords, start):
                rank = start.rank * strength
                rank += 0.2 * own.get(id, 0) * (start.rank - rank)
                if id not in followed and (id not in paths or rank > paths[id].rank):
                    paths[id] = GraphPath(id, rank, link, name, strength, start)
    return paths


def named_subjects(keywords: KeywordSearch) -> dict[str, float]:
    """The titles and headings that the question names, each with how surely it does so."""
    question = keywords.query.text
    proper = mentions(question) if not has_chinese(question) else set()
    total = sum(keywords.weights.values())
    found: dict[str, float] = {}
    for name in _subjects_in(keywords, _words(question)):
        own = set(terms(spelling(name.text)))
        share = sum(keywords.weights.get(term, 0) for term in own) / (total or 1)
        # If the question capitalises some names, its lower-case words are unlikely to be names.
        sure = any(other in name.text and 2 * len(other) > len(name.text) for other in proper)
        weight = 1 if sure else min(1, 2 * share) * (0.3 if proper else 1)
        if weight >= 0.25:
            found[name.text] = weight
    return found


def name_of(text: str) -> str:
    return " ".join(_words(text))


def spelling(name: str) -> str:
    """The name as it is read, with no spaces inside Chinese."""
    return re.sub(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])", "", name)


def head(name: str) -> str:
    """The first two words, by which the names that a text may hold are looked up."""
    return " ".join(name.split(" ", 2)[:2])


def subjects(title: str) -> set[str]:
    """The names that a title goes by: "Mercury (planet)" is also "Mercury"."""
    title = _NUMBERING.sub("", fold(title))
    return _plausible_names({name_of(title), name_of(_QUALIFIER.sub("", title))})


def mentions(text: str) -> set[str]:
    text = fold(text)
    found = {*_proper_names(text), *_QUOTED.findall(text), *_chinese_names(text)}
    return _plausible_names({name_of(name) for name in found})


@dataclass(frozen=True, slots=True)
class _Name:
    text: str
    at: int


def _words(text: str) -> list[str]:
    """Split into words, with no stemming and no stop list. Each Chinese character is a word."""
    return _WORD.findall(fold(text).lower())


def _plausible_names(names: set[str]) -> set[str]:
    return {
        name
        for name in names
        if 2 < len(name) < 200 and name.count(" ") < _MAX_WORDS and not name.isdigit()
        if name not in STOP_WORDS and name not in WEAK_WORDS
    }


def _proper_names(text: str) -> Iterator[str]:
    for match in _PROPER.finditer(text):
        parts = match[0].split()
        before = text[max(match.start() - 3, 0) : match.start()].rstrip(" ")
        # The first word of a sentence has a capital anyway.
        opening = not before or before[-1] in ".!?\n-*"
        while parts and parts[0].lower() in STOP_WORDS:
            parts, opening = parts[1:], False
        if len(parts) > 1 or (
            parts and not (opening and parts[0].istitle() and parts[0].isalpha())
        ):
            yield " ".join(parts)
        if opening and len(parts) > 2:
            yield " ".join(parts[1:])


def _chinese_names(text: str) -> Iterator[str]:
    """Guess at names. A wrong one does little harm, since it links only passages that share it."""
    for phrase in () if text.isascii() else _PHRASE_BREAK.split(text):
        if organisation := _ORGANISATION.match(phrase):
            yield organisation[0]
        if len(phrase) > 1 and phrase[0] in CHINESE_SURNAMES:
            yield from (phrase[:2], phrase[:3])


def _links(keywords: KeywordSearch, start: GraphPath) -> Iterator[tuple[Link, str, int, float]]:
    """Each link out of a passage: its kind, its entity, where it leads and its strength."""
    passage = keywords.passages[start.passage_id]
    text, entities = _words(passage.text), keywords.reader.entities_of(passage.id)
    subjects = {name.text: name.at for name in reversed(_subjects_in(keywords, text))}
    heads = {head(name) for name in (*entities, *subjects)}
    mention_counts = keywords.reader.count_entities(heads, subject=False)
    asked = f" {name_of(keywords.query.text)} "

    def is_new(name: str, id: int) -> bool:
        return keywords.passages[id].section_id != passage.section_id and f" {name} " not in asked

    # What the question asks of the passage's subject, such as "director" of a film.
    own = set(terms(f"{passage.title}\n{passage.heading}"))
    cues = {
        word.term[:_CUE_LETTERS]
        for word in keywords.query.readings[0]
        if word.term not in own and not word.is_weak
    }
    for name, id, fit in _passages_with(keywords, list(subjects), subject=True):
        if is_new(name, id):
            before = text[max(subjects[name] - _CUE_WORDS, 0) : subjects[name]]
            cued = any(t[:_CUE_LETTERS] in cues for t in terms(spelling(" ".join(before))))
            # One word without a capital is seldom meant as a title.
            form = 1 if " " in name or name in entities else 0.5
            rarity = min(1, 1.5 / math.log10(10 + 4 * mention_counts.get(name, 0)))
            yield "about", name, id, (_CUED if cued else _UNCUED) * form * rarity * fit

    # A shared name is worth following as far as it leads to what the question still lacks.
    seen = [keywords.terms[step.passage_id] for step in start.steps()]
    lacking = [pair for pair in keywords.readings[0] if max(map(pair[0].found_in, seen)) < 1]
    wanted = max(sum(weight for _, weight in lacking), 1)
    rare = [name for name in entities if 0 < mention_counts.get(name, 0) <= _MAX_PASSAGES_PER_NAME]
    for name, id, _ in _passages_with(keywords, sorted(rare, key=len, reverse=True), subject=False):
        if is_new(name, id):
            gain = sum(weight * word.found_in(keywords.terms[id]) for word, weight in lacking)
            strength = _SHARED + (_CUED - _SHARED) * gain / wanted
            yield "shared", name, id, strength / max(mention_counts[name] - 1, 1) ** 0.3


def _passages_with(
    keywords: KeywordSearch, names: list[str], *, subject: bool
) -> Iterator[tuple[str, int, float]]:
    """Each name with each of its passages, and a weight that falls with the passage's rank."""
    if not names:
        return
    pairs = keywords.reader.find_entities({name: head(name) for name in names}, subject=subject)
    keywords.load(id for _, id in pairs)
    for name in names:
        ids = sorted((id for n, id in pairs if n == name), key=lambda id: -keywords.scores[id])
        yield from ((name, id, 0.75**place) for place, id in enumerate(ids))


def _subjects_in(keywords: KeywordSearch, text: list[str]) -> list[_Name]:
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
    return [name for name in found if counts[name.text] <= _MAX_PASSAGES_PER_NAME]
