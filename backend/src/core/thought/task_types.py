"""The task type of a message: the nearest centroid of TF-IDF vectors of the examples.

It is plain Python and trains in two passes, since it is built in every process and asked before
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
Vector = dict[str, float]

# Of a long message only the two ends are read: that is where people say what they want.
_HEAD, _TAIL = 24, 12
_MAX_CHARACTERS = 400
_PREFIX, _NEIGHBOURS, _SKIP, _PAIR, _CHARACTER = 0.8, 0.5, 0.5, 0.3, 0.7
# A feature's tenth example says less than its first.
_REPEATS = 0.8
_STEP, _TRAINING_SHARPNESS, _LEAST_ERROR = 1.0, 25, 0.05
_SHARPNESS, _CHANCE = 35, 0.022

_TOKEN = re.compile(rf"[{UNSPACED}?]|{LETTER}+")
_UNSPACED = re.compile(f"[{UNSPACED}]")


class Prediction(NamedTuple):
    task_type: str
    confidence: float


class WordClassifier:
    def __init__(self, examples: Examples) -> None:
        self.names = [name for name, _ in examples]
        groups = [[*map(_features, texts), _name_features(name)] for name, texts in examples]
        counts = Counter(feature for group in groups for found in group for feature in found)
        total = sum(map(len, groups)) or 1
        self._unseen = math.log(total) + 1
        self._rarity = {feature: math.log(total / count) + 1 for feature, count in counts.items()}
        self._weights: dict[str, dict[int, float]] = {feature: {} for feature in counts}
        vectors = [[self._vector(features) for features in group] for group in groups]
        own_parts = [self._add_centroid(index, group) for index, group in enumerate(vectors)]
        self._sharpen(vectors, own_parts)

    def scores(self, text: str) -> list[float]:
        """About the cosine with each task type, in the order of `names`."""
        return self._scores(self._vector(_features(text)))

    def classify(self, text: str) -> Prediction:
        # The more task types there are, the better the best of them matches by chance.
        by_chance = _CHANCE * math.log(len(self.names) + 2)
        return best_prediction(self.names, self.scores(text), _SHARPNESS, by_chance)

    def _vector(self, features: Vector) -> Vector:
        rarity, unseen = self._rarity.get, self._unseen
        vector = {feature: weight * rarity(feature, unseen) for feature, weight in features.items()}
        length = math.hypot(*vector.values())
        return {f: weight / length for f, weight in vector.items() if f in self._weights}

    def _scores(self, vector: Vector) -> list[float]:
        scores = [0.0] * len(self.names)
        for feature, value in vector.items():
            for index, weight in self._weights[feature].items():
                scores[index] += value * weight
        return scores

    def _add_centroid(self, index: int, group: Sequence[Vector]) -> list[float]:
        """Returns how much of each example's score comes from that example itself."""
        counts = Counter(feature for vector in group for feature in vector)
        sums: Vector = defaultdict(float)
        damping = {feature: count ** (_REPEATS - 1) for feature, count in counts.items()}
        for vector in group:
            for feature, value in vector.items():
                sums[feature] += value * damping[feature]
        length = math.hypot(*sums.values()) or 1
        for feature, value in sums.items():
            self._weights[feature][index] = value / length
        return [sum(v * v * damping[f] for f, v in vector.items()) / length for vector in group]

    def _sharpen(self, groups: Sequence[Sequence[Vector]], own_parts: list[list[float]]) -> None:
        """One gradient step of a softmax, with each example judged as if it were unseen."""
        corrections = []
        for index, group in enumerate(groups):
            for vector, own_part in zip(group, own_parts[index], strict=True):
                scores = self._scores(vector)
                scores[index] -= own_part
                odds = [math.exp(_TRAINING_SHARPNESS * score) for score in scores]
                total = sum(odds)
                errors = ((at, (at == index) - each / total) for at, each in enumerate(odds))
                corrections += [(vector, at, e) for at, e in errors if abs(e) > _LEAST_ERROR]
        step = _STEP / max(10, sum(map(len, groups)) / (len(groups) or 1))
        for vector, index, error in corrections:
            for feature, value in vector.items():
                weights = self._weights[feature]
                weights[index] = weights.get(index, 0) + step * error * value


@lru_cache(maxsize=8)
def word_classifier(examples: Examples) -> WordClassifier:
    return WordClassifier(examples)


def best_prediction(
    names: Sequence[str], scores: Sequence[float], sharpness: float, baseline: float
) -> Prediction:
    """A softmax in which "none of them" also competes, with a fixed score."""
    if not scores:
        return Prediction("", 0)
    best = max(scores)
    total = sum(math.exp(sharpness * (score - best)) for score in (*scores, baseline))
    return Prediction(names[scores.index(best)], round(1 / total, 3))


def clip_middle(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n{text[-limit // 2 :]}"


def _name_features(name: str) -> Vector:
    """A name such as `book_flight` is one more example, though not a whole message."""
    return {f: w for f, w in _features(name).items() if "^" not in f and "$" not in f}


def _features(text: str) -> Vector:
    """Unlike a search, this keeps "how", "can you" and 怎么: they tell asking from ordering."""
    tokens = _TOKEN.findall(fold(clip_middle(text, _MAX_CHARACTERS)).lower().replace("'", ""))
    if len(tokens) > _HEAD + _TAIL:
        tokens = tokens[:_HEAD] + tokens[-_TAIL:]
    features: Vector = {}
    stems, content_stems = [], []
    for stem, weight, prefix in map(_word, tokens):
        stems.append(stem)
        features[stem] = weight
        if prefix:
            features[prefix] = _PREFIX
            content_stems.append(stem)
    for a, b in pairwise(["^", *stems, "$"] if stems else ()):
        # Two Chinese characters are usually a word.
        features[f"{a} {b}"] = 1 if _is_content(a) and _is_content(b) else _NEIGHBOURS
    for a, b in zip(stems, stems[2:], strict=False):
        features[f"{a}_{b}"] = _SKIP
    for at, a in enumerate(content_stems, 1):
        for b in content_stems[at : at + 2]:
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
