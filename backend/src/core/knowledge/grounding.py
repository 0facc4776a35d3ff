"""Hold an answer against the passages that it was meant to come from."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from ..config.text import has_chinese
from .claims import known_numbers, stated_names, stated_numbers
from .results import Snippet
from .sentences import split_sentences
from .terms import fold, terms
from .vocabulary import WEAK_WORDS

MAX_QUOTE_CHARS = 600

# The share of a sentence's words that a passage must have, to be the sentence's source.
_SOURCE_SHARE = 0.5
_WORD_FOR_WORD_SHARE = 0.75
_SECOND_QUOTE_SHARE = 0.5

_WEAK_TERMS = frozenset(terms(" ".join(WEAK_WORDS)))


class Evidence:
    def __init__(
        self,
        question: str,
        passages: Sequence[Snippet],
        also: Iterable[str] = (),
        *,
        word_for_word: bool = False,
    ) -> None:
        """`also` is whatever else an answer may draw on, such as tools' outputs.

        `word_for_word` is for a model that cannot be trusted to paraphrase: most of its words
        must then be in the evidence too, not only its numbers and names.
        """
        self.passages, self._question, self._word_for_word = passages, question, word_for_word
        described = (f"{p.title}\n{p.heading}\n{p.text}" for p in passages)
        places = (p.source_ref.rpartition("/")[2].partition(":")[0] for p in passages)
        self._text = fold("\n".join((question, *described, *places, *also)))
        self._verdicts: dict[str, bool] = {}

    def supports(self, sentence: str) -> bool:
        if sentence not in self._verdicts:
            self._verdicts[sentence] = self._judge(sentence)
        return self._verdicts[sentence]

    def supported_part(self, text: str, *, finished: bool = True) -> str:
        """The text up to its first unsupported sentence. Of an unfinished text, only sentences
        that later words cannot change are judged."""
        sentences = split_sentences(text)
        if not finished:
            settled = len(sentences[-1].split()) > 1 or has_chinese(sentences[-1]) if text else True
            sentences = sentences[: -1 if settled else -2]
        kept = []
        for sentence in sentences:
            if not self.supports(sentence):
                break
            kept.append(sentence)
        if self._word_for_word and not set(terms("".join(kept))) - set(terms(self._question)):
            return ""  # it has only said the question back
        return "".join(kept)

    def sources_of(self, text: str, cited: Sequence[Snippet] = ()) -> list[Snippet]:
        """The cited passages, and the source of each sentence that none of them accounts for."""
        sources, held = list(cited), [set(terms(f"{p.heading} {p.text}")) for p in self.passages]
        for sentence in split_sentences(text):
            words = set(terms(sentence))
            shares = [len(words & theirs) / (len(words) or 1) for theirs in held]
            covered = (s for s, p in zip(shares, self.passages, strict=True) if p in sources)
            if max(shares) >= _SOURCE_SHARE > max(covered, default=0):
                sources.append(self.passages[shares.index(max(shares))])
        return sources

    def best_sentences(self) -> list[tuple[str, Snippet]]:
        """The one or two sentences that have most of the question's rarer words."""
        candidates = [
            (" ".join(sentence.split()), passage)
            for passage in self.passages
            for sentence in split_sentences(passage.text)
            if sentence.strip() and not sentence.lstrip().startswith("#")
        ] or [(self.passages[0].text, self.passages[0])]
        wanted = set(terms(self._question))
        held = [wanted.intersection(terms(sentence)) for sentence, _ in candidates]
        holders = Counter(term for words in held for term in words)
        scores = [
            passage.score * sum(math.log(1 + len(held) / holders[term]) for term in words)
            for words, (_, passage) in zip(held, candidates, strict=True)
        ]
        first, *others = sorted(range(len(scores)), key=lambda index: -scores[index])
        close = [i for i in others[:1] if scores[i] >= _SECOND_QUOTE_SHARE * scores[first]]
        return [(_clipped(candidates[i][0]), candidates[i][1]) for i in sorted([first, *close])]

    def _judge(self, sentence: str) -> bool:
        if any(values.isdisjoint(self._numbers) for values in stated_numbers(sentence)):
            return False
        # A name that has been translated cannot be found, so across languages only numbers count.
        if has_chinese(sentence) in self._languages and not all(
            map(self._has_name, stated_names(sentence))
        ):
            return False
        words = set(terms(sentence)) - _WEAK_TERMS if self._word_for_word else set()
        return len(words & self._terms) >= _WORD_FOR_WORD_SHARE * len(words)

    def _has_name(self, name: str) -> bool:
        return name.lower() in self._words or (
            self._terms.issuperset(terms(name)) if name.isascii() else name in self._text
        )

    @cached_property
    def _numbers(self) -> frozenset[object]:
        return frozenset(known_numbers(self._text))

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset(terms(self._text))

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(self._text.lower().split())

    @cached_property
    def _languages(self) -> set[bool]:
        return {has_chinese(passage.text) for passage in self.passages}


def _clipped(sentence: str) -> str:
    return sentence if len(sentence) <= MAX_QUOTE_CHARS else f"{sentence[:MAX_QUOTE_CHARS]}…"
