"""The task type of a message: the nearest centroid of TF-IDF vectors of the examples.

It is plain Python and trains in one pass, since it is built in every process and asked before
every run. `benchmarks/thought.py --split val` shows what a change to a constant does.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from ..knowledge.terms import LETTER, UNSPACED, fold, word_terms
from ..knowledge.vocabulary import CHINESE_STOP_CHARACTERS

Examples = tuple[tuple[str, tuple[str, ...]], ...]
"""Each task type's name, and its examples."""

# Of a long message only the two ends are read: that is where people say what they want.
_HEAD, _TAIL = 24, 12
_MAX_CHARACTERS = 400
_PREFIX, _NEIGHBOURS, _SKIP, _PAIR, _CHARACTER = 0.8, 0.5, 0.5, 0.3, 0.7
# A feature's tenth example says less than its first.
_REPEATS = 0.8
_SHARPNESS, _CHANCE = 40, 0.02

_TOKEN = re.compile(rf"[{UNSPACED}?]|{LETTER}+")
_UNSPACED = re.compile(f"[{UNSPACED}]")


class Guess(NamedTuple):
    task_type: str
    confidence: float


class WordClassifier:
    def __init__(self, examples: Examples) -> None:
        self.names = [name for name, _ in examples]
        groups = [[_features(text) for text in texts] for _, texts in examples]
        counts = Counter(feature for group in groups for found in group for feature in found)
        total = sum(map(len, groups)) or 1
        self._unseen = math.log(total) + 1
        idf = {feature: math.log(total / count) + 1 for feature, count in counts.items()}
        self._known: dict[str, tuple[float, list[tuple[int, float]]]] = {
            feature: (rarity, []) for feature, rarity in idf.items()
        }
        for index, group in enumerate(groups):
            for feature, weight in _centroid(group, idf).items():
                self._known[feature][1].append((index, weight))

    def scores(self, text: str) -> list[float]:
        """The cosine with each task type, in the order of `names`."""
        scores, squares, unseen = [0.0] * len(self.names), 0.0, (self._unseen, ())
        for feature, weight in _features(text).items():
            rarity, holders = self._known.get(feature, unseen)
            weight *= rarity
            squares += weight * weight
            for index, share in holders:
                scores[index] += weight * share
        length = math.sqrt(squares) or 1
        return [score / length for score in scores]

    def classify(self, text: str) -> Guess:
        # The more task types there are, the better the best of them matches by chance.
        by_chance = _CHANCE * math.log(len(self.names) + 2)
        return best_guess(self.names, self.scores(text), _SHARPNESS, by_chance)


@lru_cache(maxsize=8)
def word_classifier(examples: Examples) -> WordClassifier:
    return WordClassifier(examples)


def best_guess(
    names: Sequence[str], scores: Sequence[float], sharpness: float, none_of_them: float
) -> Guess:
    """A softmax in which "none of them" also competes, with a fixed score."""
    if not scores:
        return Guess("", 0)
    best = max(scores)
    rivals = sum(math.exp(sharpness * (score - best)) for score in (*scores, none_of_them))
    return Guess(names[scores.index(best)], round(1 / rivals, 3))


def ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n{text[-limit // 2 :]}"


def _centroid(group: Sequence[dict[str, float]], idf: dict[str, float]) -> dict[str, float]:
    held: defaultdict[str, list[float]] = defaultdict(list)
    for features in group:
        length = math.hypot(*(weight * idf[feature] for feature, weight in features.items()))
        for feature, weight in features.items():
            held[feature].append(weight * idf[feature] / length)
    sums = {feature: sum(each) * len(each) ** (_REPEATS - 1) for feature, each in held.items()}
    length = math.hypot(*sums.values())
    return {feature: weight / length for feature, weight in sums.items()}


def _features(text: str) -> dict[str, float]:
    """Unlike a search, this keeps "how", "can you" and 怎么: they tell asking from ordering."""
    tokens = _TOKEN.findall(fold(ends(text, _MAX_CHARACTERS)).lower().replace("'", ""))
    if len(tokens) > _HEAD + _TAIL:
        tokens = tokens[:_HEAD] + tokens[-_TAIL:]
    features: dict[str, float] = {}
    stems, telling = [], []
    for stem, weight, prefix in map(_word, tokens):
        stems.append(stem)
        features[stem] = weight
        if prefix:
            features[prefix] = _PREFIX
            telling.append(stem)
    for a, b in pairwise(["^", *stems, "$"] if stems else ()):
        # Two Chinese characters are usually a word.
        features[f"{a} {b}"] = 1 if _is_content(a) and _is_content(b) else _NEIGHBOURS
    for a, b in zip(stems, stems[2:], strict=False):
        features[f"{a}_{b}"] = _SKIP
    for at, a in enumerate(telling, 1):
        for b in telling[at : at + 2]:
            features[f"{a}+{b}" if a < b else f"{b}+{a}"] = _PAIR
    return features


def _is_content(stem: str) -> bool:
    return stem >= "\u3041" and len(stem) == 1 and stem not in CHINESE_STOP_CHARACTERS


@lru_cache(maxsize=20_000)
def _word(token: str) -> tuple[str, float, str]:
    """Its stem, its weight, and its first letters unless it is a stop word."""
    if _UNSPACED.match(token):
        return token, _CHARACTER, ""
    if token == "?":
        return token, _NEIGHBOURS, ""
    if not token.isalpha():
        return "0", 1, "<0"
    stems = word_terms(token)
    return (stems[0], 1, f"<{token[:4]}") if stems else (token, 1, "")
