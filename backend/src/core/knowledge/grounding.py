"""Check an answer against its passages, find its sources, and quote where it cannot stand."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from ..util.text import has_chinese
from .chunking import split_sentences
from .doubts import FigureCheck
from .results import Snippet
from .terms import fold, terms
from .vocabulary import WEAK_WORDS

# Not a word such as "However," that opens the sentence.
_CAPITALISED = re.compile(r"(?<![\w'-])(?!^\w+,)[A-Z][A-Za-z]+", re.ASCII)

_MAX_QUOTE_CHARS = 600

# The share of a sentence's words that a passage must have, to be the sentence's source.
_SOURCE_SHARE = 0.5
_WORD_FOR_WORD_SHARE = 0.75
_RUNNER_UP_SHARE = 0.25
_PREVIOUS_SENTENCE_WEIGHT = 0.3
_WEAK_WEIGHT = 0.5

_LEADS_IN = re.compile(r"[:：]\W*$|^\s*#")
_WEAK_TERMS = frozenset(terms(" ".join(WEAK_WORDS)))


class Evidence:
    def __init__(
        self,
        question: str,
        passages: Sequence[Snippet],
        also: Iterable[str] = (),
        *,
        earlier: Sequence[str] = (),
        word_for_word: bool = False,
    ) -> None:
        """`also` is whatever else an answer may draw on, such as tools' outputs.
        `earlier` holds the user's earlier messages.

        `word_for_word` is for a model that cannot be trusted to paraphrase: its names and most
        of its words must then be in the one sentence that best fits the question.
        """
        self.passages, self._question, self._word_for_word = passages, question, word_for_word
        whole = [(passage.text, passage) for passage in passages]
        texts = best_sentences(question, passages, 1) if word_for_word and passages else whole
        described = [f"{p.title}\n{p.heading}\n{text}" for text, p in texts]
        places = (re.split("[:#]", p.short_ref)[0] for p in passages)
        others = [*also, " ".join(places)]
        self._figures = FigureCheck(described, others, [*earlier, question])
        self._judged: tuple[list[str], list[str]] = ([], [])
        self._texts = (question, *earlier, *described, *others)

    def doubts(self, text: str) -> list[str]:
        """Its figures and addresses that nothing bears out."""
        return list(dict.fromkeys(figure for _, figure in self._figures.doubts(text)))

    def supports(self, text: str) -> bool:
        return self._kept(split_sentences(text)) == split_sentences(text)

    def supported_part(self, text: str, *, finished: bool = True) -> str:
        """The text without its unsupported sentences. Of an unfinished text, only sentences that
        have ended are judged."""
        sentences = split_sentences(text)
        if not finished:
            settled = len(sentences[-1].split()) > 1 or has_chinese(sentences[-1]) if text else True
            sentences = sentences[: -1 if settled else -2]
        kept = self._kept(sentences)
        # A lead-in such as "You should:" goes with what follows it.
        while kept and not (finished and kept == sentences) and _LEADS_IN.search(kept[-1]):
            kept.pop()
        if self._word_for_word and not set(terms("".join(kept))) - set(terms(self._question)):
            return ""  # The answer only repeats the question.
        return "".join(kept)

    def quotes(self, answer: str) -> list[tuple[str, Snippet]]:
        """The passages' sentences that best match the answer's unsupported ones."""
        wrong = (
            s for s in split_sentences(answer) if not (self._word_for_word or self.supports(s))
        )
        return best_sentences(" ".join((self._question, *wrong)), self.passages, 2)

    def _kept(self, sentences: list[str]) -> list[str]:
        # A stream asks again at every word, mostly with the same sentences.
        if sentences != self._judged[0]:
            doubted = {at for at, _ in self._figures.doubts("".join(sentences))}
            kept = [s for at, s in enumerate(sentences) if at not in doubted and self._is_close(s)]
            self._judged = (sentences, kept)
        return list(self._judged[1])

    def _is_close(self, sentence: str) -> bool:
        if not self._word_for_word:
            return True
        names = set(terms(" ".join(_CAPITALISED.findall(fold(sentence).strip())))) - _WEAK_TERMS
        words = set(terms(sentence)) - _WEAK_TERMS
        return names <= self._terms and len(words & self._terms) >= _WORD_FOR_WORD_SHARE * len(
            words
        )

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset(terms("\n".join(self._texts)))


def sources_of(
    text: str, passages: Sequence[Snippet], cited: Sequence[Snippet] = ()
) -> list[Snippet]:
    """The cited passages, and the source of each sentence that none of them accounts for."""
    sources, term_sets = list(cited), [set(terms(f"{p.heading} {p.text}")) for p in passages]
    for sentence in split_sentences(text):
        words = set(terms(sentence))
        shares = [len(words & theirs) / (len(words) or 1) for theirs in term_sets]
        covered = (share for share, p in zip(shares, passages, strict=True) if p in sources)
        if max(shares, default=0) >= _SOURCE_SHARE > max(covered, default=0):
            sources.append(passages[shares.index(max(shares))])
    return sources


def best_sentences(
    question: str, passages: Sequence[Snippet], most: int
) -> list[tuple[str, Snippet]]:
    """The sentences that have most of the question's rarer words, in reading order.

    One that stands next to a good sentence gains from it: "It is paid monthly" has no keyword.
    """
    candidates = [
        (" ".join(sentence.split()), passage)
        for passage in passages
        for sentence in split_sentences(passage.text)
        if sentence.strip() and not sentence.lstrip().startswith("#")
    ] or [(passages[0].text, passages[0])]
    wanted = set(terms(question))
    term_sets = [wanted.intersection(terms(sentence)) for sentence, _ in candidates]
    sentence_counts = Counter(term for words in term_sets for term in words)
    weights = {
        term: math.log(1 + len(term_sets) / count) * (_WEAK_WEIGHT if term in _WEAK_TERMS else 1)
        for term, count in sentence_counts.items()
    }
    # Sorted, so that the sums are the same in every process and a resumed run gets one prompt.
    own = [sum(weights[term] for term in sorted(words)) for words in term_sets]
    scores = []
    for index, (_, passage) in enumerate(candidates):
        follows = index > 0 and candidates[index - 1][1] is passage
        scores.append(
            passage.score
            * (own[index] + _PREVIOUS_SENTENCE_WEIGHT * (own[index - 1] if follows else 0))
        )
    ranked = sorted(range(len(scores)), key=lambda index: -scores[index])[:most]
    chosen = sorted(i for i in ranked if scores[i] >= _RUNNER_UP_SHARE * scores[ranked[0]])
    return [(_clipped(candidates[i][0]), candidates[i][1]) for i in chosen]


def _clipped(sentence: str) -> str:
    return sentence if len(sentence) <= _MAX_QUOTE_CHARS else f"{sentence[:_MAX_QUOTE_CHARS]}…"
