"""Judges articles without a model: by matching words, by rules, and by detecting copies."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache

from ..knowledge.chunking import leading, split_sentences
from ..knowledge.query import Word, is_chinese, parse
from ..knowledge.terms import terms
from .models import MAX_TEXT, Candidate, Demand, DropReason, Hit, Query
from .policy import SearchPolicy
from .text import first_contained, normalized, words

CHARACTERS_READ = 8000

# A long article holds most words somewhere, so they must stand within a few sentences.
_SENTENCES_TOGETHER = 4
_TITLE_SHARE = 0.2
_OTHER_WORDING = 0.9
# The factor for a hit that a scoring source returned for another query, but not this one.
_NOT_RETURNED = 0.7
_LABEL = "sponsored|advertisement|ad|promoted|广告|(?:商业)?推广|赞助"
_MARKED_AS_ADVERT = re.compile(
    rf"[\[【(（](?:{_LABEL})[\]】)）]|^(?:{_LABEL}) ?(?:[:：|｜丨]|$)", re.IGNORECASE | re.MULTILINE
)
# A label counts only this near the start. Later it marks an advert inside a real article.
_LABEL_WITHIN_CHARS = 30
_PHRASE_WORDS = 3
_WORDS_COMPARED = 2000
# Fewer phrases, or a shorter title, may be the same by chance.
_MIN_PHRASES = 12
_MIN_TITLE_WORDS = 4
# Under the same title, this much of the shorter text in the longer makes it a copy.
_SHARED_UNDER_ONE_TITLE = 0.6


def match_of(candidate: Candidate, queries: Sequence[Query], characters: int) -> float:
    """How well the article matches the queries, from 0 to 1. A source's own score counts too, since
    the source knows which words are rare, and perhaps what they mean."""
    hit = candidate.hit
    title = set(terms(hit.title))
    held = [set(terms(sentence)) for sentence in _sentences(hit, characters)]
    starts = range(max(1, len(held) - _SENTENCES_TOGETHER + 1))
    windows = [title.union(*held[at : at + _SENTENCES_TOGETHER]) for at in starts]

    def match(query: Query) -> float:
        body = max(coverage(query.text, window) for window in windows)
        own = (1 - _TITLE_SHARE) * body + _TITLE_SHARE * coverage(query.text, title)
        if (score := candidate.scores.get(query)) is None:
            return own * (_NOT_RETURNED if candidate.scores else 1)
        if is_chinese(query.text) != is_chinese(hit.body[:characters]):
            return score
        return own + _source_share(query.text) * (score - own)

    others = (_OTHER_WORDING * match(query) for query in queries[1:] if query.faithful)
    return round(max([match(queries[0]), *others]), 4)


def coverage(query: str, held: Container[str]) -> float:
    asked = _query_words(query)
    found = sum(word.weight * word.found_in(held) for word in asked)
    return found and found / sum(word.weight for word in asked)


def best_sentence(hit: Hit, queries: Sequence[Query]) -> str:
    """The sentence that best matches the queries. Empty if none shares a word with them."""
    found = _by_match(_sentences(hit), queries) or _by_match([hit.title], queries)
    return found[0].strip() if found else ""


def excerpt(hit: Hit, queries: Sequence[Query], tokens: int) -> str:
    """The opening, which says what an article is, and then what best answers the queries."""
    opening = leading(hit.body, tokens // 2)
    rest = split_sentences(hit.body[len(opening) : CHARACTERS_READ])
    further = leading(" ".join(s.strip() for s in _by_match(rest, queries) or rest), tokens // 2)
    return f"{opening} … {further}" if further else opening


def broken_rule(
    hit: Hit, demand: Demand, policy: SearchPolicy, *, final: bool
) -> DropReason | None:
    """Why to drop the hit, if at all. Unless `final`, its page may yet supply a date and a text."""
    if hit.published:
        if hit.published < (demand.since or hit.published):
            return "period"
        if hit.published > (demand.until or hit.published):
            return "period"
    elif final and (demand.since or demand.until) and not policy.keep_undated:
        return "undated"
    whole = f"{hit.title}\n{hit.account}\n{hit.summary}\n{hit.text}"
    # An article may well mention what the demand leaves out. It must not be about it.
    if first_contained(policy.blocked_words, whole) or first_contained(demand.exclude, hit.title):
        return "blocked"
    # Articles on "buy now, pay later" cannot help saying it.
    pitches = (
        phrase for phrase in policy.advert_words if not first_contained([phrase], demand.topic)
    )
    if demand.no_adverts and (
        _MARKED_AS_ADVERT.search(f"{hit.title}\n{hit.body[:_LABEL_WITHIN_CHARS]}.")
        or first_contained(pitches, whole)
    ):
        return "advert"
    # The policy's minimum screens out teasers and error pages, which collections do not have.
    least = max(demand.min_words, 0 if hit.source_ref else policy.min_words)
    # A text that was cut for its length is long enough.
    if final and 0 < len(hit.text) < MAX_TEXT and len(words(hit.text)) < least:
        return "short"
    return None


def find_copies(
    kept: Sequence[Candidate], new: Sequence[Candidate], similarity: float
) -> list[tuple[Candidate, Candidate]]:
    """Pair each new copy with its original: one that was kept, or else the earliest full text."""
    originals, copies = [_fingerprint(candidate) for candidate in kept], []
    for candidate in sorted(new, key=lambda c: (not c.hit.text, c.hit.published or date.max)):
        own = _fingerprint(candidate)
        if original := next((o for o in originals if _is_copy(o, own, similarity)), None):
            copies.append((candidate, original.candidate))
        else:
            originals.append(own)
    return copies


def _source_share(query: str) -> float:
    """The weight of the source's score, which grows with the query's length. A short topic needs
    nearly all of its words to match, while no article has all the words of a long one."""
    length = sum(word.weight for word in _query_words(query))
    return min(0.6, max(0.1, 0.1 * (length - 3)))


def _by_match(sentences: Sequence[str], queries: Sequence[Query]) -> list[str]:
    def match(sentence: str) -> float:
        held = set(terms(sentence))
        return max(coverage(query.text, held) for query in queries if query.faithful)

    matches = {sentence: match(sentence) for sentence in sentences}
    return sorted(filter(matches.get, matches), key=lambda sentence: -matches[sentence])


def _sentences(hit: Hit, characters: int = CHARACTERS_READ) -> list[str]:
    lines = hit.body[:characters].split("\n")
    return [sentence for line in lines for sentence in split_sentences(line)]


@lru_cache(maxsize=1024)
def _query_words(query: str) -> tuple[Word, ...]:
    return parse(query).readings[0]


@dataclass(frozen=True, slots=True)
class _Fingerprint:
    candidate: Candidate
    title: str
    phrases: frozenset[int]


def _fingerprint(candidate: Candidate) -> _Fingerprint:
    return _Fingerprint(candidate, normalized(candidate.hit.title), _phrases(candidate.hit.body))


def _phrases(text: str) -> frozenset[int]:
    held = words(text)[:_WORDS_COMPARED]
    return frozenset(
        map(hash, zip(*(held[start:] for start in range(_PHRASE_WORDS)), strict=False))
    )


def _is_copy(one: _Fingerprint, other: _Fingerprint, similarity: float) -> bool:
    a, b = one.candidate.hit, other.candidate.hit
    if one.candidate.key == other.candidate.key or (a.url and a.key == b.key):
        return True
    shared, sizes = len(one.phrases & other.phrases), (len(one.phrases), len(other.phrases))
    # A site may give every page the same summary.
    if a.text and b.text and min(sizes) >= _MIN_PHRASES and 2 * shared >= similarity * sum(sizes):
        return one.title == other.title or not _share_only_boilerplate(one, other)
    if one.title != other.title:
        return False
    if min(sizes) and shared >= _SHARED_UNDER_ONE_TITLE * min(sizes):
        return True
    days_apart = abs((a.published - b.published).days) if a.published and b.published else 0
    is_distinctive = len(one.title.split()) >= _MIN_TITLE_WORDS
    return not (a.text and b.text) and is_distinctive and days_apart <= 1


def _share_only_boilerplate(one: _Fingerprint, other: _Fingerprint) -> bool:
    """A site's boilerplate can be longer than its articles. True copies also share the sentences
    that their titles are about, and different articles do not."""
    lead = 0.0
    for this, that in ((one, other), (other, one)):
        hit = this.candidate.hit
        own, shared = _divided(hit, that.phrases)
        if len(words(own)) < _MIN_PHRASES:
            return False
        lead += coverage(hit.title, set(terms(own))) - coverage(hit.title, set(terms(shared)))
    return lead > 0


def _divided(hit: Hit, others: frozenset[int]) -> tuple[str, str]:
    """Split the text into its own sentences, and those whose phrases are mostly in `others`."""
    own, shared = list[str](), list[str]()
    for line in hit.text.split("\n"):
        for sentence in split_sentences(line) if line != hit.title else ():
            phrases = _phrases(sentence)
            (shared if 2 * len(phrases & others) >= len(phrases) else own).append(sentence)
    return " ".join(own), " ".join(shared)
