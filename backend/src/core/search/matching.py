"""How far an article's words answer the queries. It orders the candidates for the model, and
stands in for the model where that cannot judge."""

import re
from collections.abc import Container, Sequence
from functools import lru_cache

from ..knowledge.chunking import leading
from ..knowledge.query import Word, is_chinese, parse
from ..knowledge.sentences import split_sentences
from ..knowledge.terms import terms
from .models import MAX_TEXT, Candidate, Demand, Hit, Query, Why
from .policy import SearchPolicy
from .text import first_held, words

# MERGED from search.domain.matching: How far an article's words answer the queries. It orders the candidates for the model, and stands in for the model where that cannot judge.
CHARACTERS_READ = 8000

# A long article holds most words somewhere, so they must stand within a few sentences.
_SENTENCES_TOGETHER = 4
_TITLE_SHARE = 0.2
_OTHER_WORDING = 0.9
# For a hit that such a source gave for another query, but not for this one.
_PASSED_OVER = 0.7


def match_of(candidate: Candidate, queries: Sequence[Query], characters: int) -> float:
    """From 0 to 1. The first query is the topic itself. A source that scores its hits knows which
    words are rare, and perhaps what they mean, so its score counts too."""
    hit = candidate.hit
    title = set(terms(hit.title))
    held = [set(terms(sentence)) for sentence in _sentences(hit, characters)]
    starts = range(max(1, len(held) - _SENTENCES_TOGETHER + 1))
    stretches = [title.union(*held[at : at + _SENTENCES_TOGETHER]) for at in starts]

    def match(query: Query) -> float:
        body = max(coverage(query.text, stretch) for stretch in stretches)
        own = (1 - _TITLE_SHARE) * body + _TITLE_SHARE * coverage(query.text, title)
        if (score := candidate.scores.get(query)) is None:
            return own * (_PASSED_OVER if candidate.scores else 1)
        if is_chinese(query.text) != is_chinese(hit.body[:characters]):
            return score
        return own + _source_share(query.text) * (score - own)

    others = (_OTHER_WORDING * match(query) for query in queries[1:] if query.faithful)
    return round(max([match(queries[0]), *others]), 4)


def coverage(query: str, held: Container[str]) -> float:
    asked = _asked(query)
    found = sum(word.weight * word.found_in(held) for word in asked)
    return found and found / sum(word.weight for word in asked)


def best_sentence(hit: Hit, queries: Sequence[Query]) -> str:
    """Empty if none has a word of the queries."""
    found = _by_match(_sentences(hit), queries) or _by_match([hit.title], queries)
    return found[0].strip() if found else ""


def excerpt(hit: Hit, queries: Sequence[Query], tokens: int) -> str:
    """The opening, which says what an article is, and then what best answers the queries."""
    opening = leading(hit.body, tokens // 2)
    rest = split_sentences(hit.body[len(opening) : CHARACTERS_READ])
    further = leading(" ".join(s.strip() for s in _by_match(rest, queries) or rest), tokens // 2)
    return f"{opening} … {further}" if further else opening


def _source_share(query: str) -> float:
    """A short topic needs nearly all of its words: a source is sure of "cold regions" for "heat
    pumps in cold regions". No article has all the words of a long one."""
    length = sum(word.weight for word in _asked(query))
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
def _asked(query: str) -> tuple[Word, ...]:
    return parse(query).readings[0]


# MERGED from search.domain.rules: The cheap rules, which come before any model.
_LABEL = "sponsored|advertisement|ad|promoted|广告|(?:商业)?推广|赞助"
_MARKED_AS_ADVERT = re.compile(
    rf"[\[【(（](?:{_LABEL})[\]】)）]|^(?:{_LABEL}) ?(?:[:：|｜丨]|$)", re.IGNORECASE | re.MULTILINE
)
# Further down, such a label marks the place of an advertisement in an honest article.
_OPENING = 30


def broken_rule(hit: Hit, demand: Demand, policy: SearchPolicy, *, final: bool) -> Why | None:
    """Until it is `final`, the article's page may yet give a date and a text."""
    if hit.published:
        if hit.published < (demand.since or hit.published):
            return "period"
        if hit.published > (demand.until or hit.published):
            return "period"
    elif final and (demand.since or demand.until) and not policy.keep_undated:
        return "undated"
    whole = f"{hit.title}\n{hit.account}\n{hit.summary}\n{hit.text}"
    # An article may well mention what the demand leaves out. It must not be about it.
    if first_held(policy.blocked_words, whole) or first_held(demand.exclude, hit.title):
        return "blocked"
    # Articles on "buy now, pay later" cannot help saying it.
    pitches = (phrase for phrase in policy.advert_words if not first_held([phrase], demand.topic))
    if demand.no_adverts and (
        _MARKED_AS_ADVERT.search(f"{hit.title}\n{hit.body[:_OPENING]}.")
        or first_held(pitches, whole)
    ):
        return "advert"
    # The policy's least length is against teasers and error pages, which collections do not have.
    least = max(demand.min_words, 0 if hit.source_ref else policy.min_words)
    # A text that was cut for its length is long enough.
    if final and 0 < len(hit.text) < MAX_TEXT and len(words(hit.text)) < least:
        return "short"
    return None
