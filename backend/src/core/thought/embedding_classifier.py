"""Classify the task type by embeddings as well as by words, if the templates name a model."""

import logging
from functools import lru_cache

import numpy as np

from ..db.database import Database
from ..errors import ModelError
from ..knowledge.embeddings import find_embedder
from ..util.text import storable
from .task_types import Examples, Prediction, best_prediction, clip_middle, word_classifier

_SHARPNESS, _NONE_OF_THEM = 16, 0.5
_MAX_CHARACTERS = 400
_TIMEOUT_SECONDS = 1

logger = logging.getLogger("crewyard")


class EmbeddingClassifier:
    def __init__(self, examples: Examples, model: str, database: Database) -> None:
        self._words = word_classifier(examples)
        self._embedder = find_embedder(model, database)
        means = np.array([self._embedder.embed(texts).mean(axis=0) for _, texts in examples])
        self._centroids = means / np.linalg.norm(means, axis=1, keepdims=True).clip(1e-12)

    def classify(self, text: str) -> Prediction:
        if not text.strip():
            return self._words.classify(text)
        try:
            read = storable(clip_middle(text, _MAX_CHARACTERS))
            vector = self._embedder.embed([read], _TIMEOUT_SECONDS)[0]
        except (ModelError, TimeoutError) as error:
            logger.warning("The task type goes by words alone (%s).", type(error).__name__)
            return self._words.classify(text)
        scores = self._centroids @ vector + np.array(self._words.scores(text))
        return best_prediction(self._words.names, scores.tolist(), _SHARPNESS, _NONE_OF_THEM)


@lru_cache(maxsize=8)
def embedding_classifier(examples: Examples, model: str, database: Database) -> EmbeddingClassifier:
    """Slow the first time: every example is embedded."""
    return EmbeddingClassifier(examples, model, database)
