"""A collection's embedding model, and the similarity of a question to its passages."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..db.knowledge_read import Reader
from ..errors import UsageError
from .embedder import Embedder

# One model's cosine of 0.75 means "unrelated", and another's "the same". Each model is measured
# on these questions and answers, and its cosines are put on the scale that they give.
_PROBES = (
    ("When do the ferries stop running?", "The last boat leaves the harbour at 11 pm in summer."),
    ("Why did the bread not rise?", "Yeast dies in hot water, and the loaf then stays flat."),
    ("Who painted the chapel ceiling?", "The frescoes overhead are by a pupil of the old master."),
    ("How do I undo a commit?", "Run git revert to record a change that cancels an earlier one."),
    ("What do owls eat?", "They hunt mice, voles and small birds, mostly after dusk."),
    ("Is the deposit refundable?", "The landlord returns the deposit within a month of leaving."),
    ("How is anaemia treated?", "Iron tablets restore the red blood cells in most patients."),
    ("Who won the cup final?", "The visitors lifted the trophy after a penalty shoot-out."),
    ("火山为什么会喷发？", "地下岩浆的压力不断增大，最终冲破地壳涌出地表。"),
    ("小提琴有几根弦？", "这种弓弦乐器共有四根琴弦，按纯五度定音。"),
    ("利率上调对房贷有什么影响？", "央行加息之后，购房者每月的还款额会随之增加。"),
    ("水稻什么时候插秧？", "南方的早稻一般在清明前后移栽到田里。"),
)


def measure(embedder: Embedder) -> tuple[float, float]:
    """The model's usual cosines for unrelated and for related texts."""
    rows = embedder.embed([text for pair in _PROBES for text in pair])
    cosines = rows[0::2] @ rows[1::2].T
    matching = np.eye(len(_PROBES), dtype=bool)
    unrelated, related = float(cosines[~matching].mean()), float(cosines[matching].mean())
    return unrelated, max(related, unrelated + 0.05)


def require_model(collection: Any, name: str | None, dimensions: int | None = None) -> None:
    """Vectors of two models cannot be compared, so a collection keeps to its first."""
    if collection is None or collection.embeddings is None:
        return
    fix = "or remove every document and add them again."
    if collection.embeddings != name:
        raise UsageError(
            f'The collection "{collection.name}" has vectors from {collection.embeddings}, '
            f"not from {name or 'no model'}. Use that model, {fix}"
        )
    if dimensions not in (None, collection.dimensions):
        raise UsageError(
            f"{name} now gives {dimensions} dimensions, and the collection "
            f'"{collection.name}" has {collection.dimensions}. Restore the model, {fix}'
        )


@dataclass
class Meaning:
    """A question's vector, and its cosines to the passages that have been looked at."""

    vector: np.ndarray
    cosines: dict[int, float]
    unrelated: float
    related: float

    def load(self, reader: Reader, ids: Iterable[int]) -> None:
        if missing := [id for id in ids if id not in self.cosines]:
            self.cosines |= reader.cosines(self.vector, missing)

    def similarity(self, id: int) -> float | None:
        """About 0 for an unrelated passage and 1 for an answer, whatever the model."""
        if id not in self.cosines:
            return None
        return (self.cosines[id] - self.unrelated) / (self.related - self.unrelated)


def find_nearest(
    reader: Reader, model: str, vector: np.ndarray, limit: int, deadline: float
) -> Meaning:
    collection: Any = reader.collection
    require_model(collection, model, len(vector))
    cosines = reader.nearest(vector, limit, deadline)
    return Meaning(vector, cosines, collection.unrelated, collection.related)
