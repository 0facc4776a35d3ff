"""Embed text, locally or at an endpoint of the catalog, and compare it with stored vectors."""

import asyncio
import importlib.util
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..db.catalog import read_catalog
from ..db.database import Database
from ..db.knowledge_read import CollectionReader
from ..engine.loop import engine_loop
from ..errors import MissingExtraError, ModelError, UsageError
from ..llm import hub
from ..util.threads import lock_per_process
from .chunking import MAX_TOKENS, split_evenly

if TYPE_CHECKING:
    from .encoder import Encoder

_LOCAL_REPO = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LOCAL_NAME = f"local/{_LOCAL_REPO}"
_LOCAL_FILES = ("config.json", "tokenizer.json", "model.safetensors")
# It was trained on 128 of its own tokens, and a heading goes in front.
_LOCAL_WINDOW = 100
_MAX_CONTEXT = 160

Encode = Callable[[Sequence[str], float | None], Sequence[Any]]

_loading = lock_per_process()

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


@dataclass(frozen=True, slots=True)
class Embedder:
    name: str
    """The model's name, as it is recorded with a collection."""
    load: Callable[[], Encode]
    """Loads the model. The first call is slow, as the local one is downloaded and built."""
    window: int = MAX_TOKENS

    def embed(self, texts: Sequence[str], timeout: float | None = None) -> np.ndarray:
        """A unit vector for each short text. It blocks. Only an endpoint has a timeout."""
        return _unit(np.array(self.load()(texts, timeout), np.float32, ndmin=2))

    def embed_passages(self, passages: Sequence[tuple[str, str]]) -> np.ndarray:
        """A row for each heading and text: the mean of as many windows as the model needs."""
        groups = [self._windows(heading, text) for heading, text in passages]
        rows = self.embed([window for group in groups for window in group])
        starts = np.cumsum([0, *map(len, groups[:-1])])
        return _unit(np.add.reduceat(rows, starts))

    def _windows(self, heading: str, text: str) -> list[str]:
        pieces = split_evenly(text, self.window)
        return [f"{heading[-_MAX_CONTEXT:]}\n{piece}".strip() for piece in pieces]


def local_embedder() -> Embedder:
    """The bilingual model that needs no key. It is loaded on first use, once in a process."""
    return Embedder(_LOCAL_NAME, _load_local, _LOCAL_WINDOW)


def find_embedder(name: str, database: Database) -> Embedder:
    """`local`, or a provider/model of the catalog. Nothing is loaded or contacted yet."""
    if name in ("local", _LOCAL_NAME):
        return local_embedder()
    from ..llm.registry import find_model

    catalog = read_catalog(database)
    provider, model_id, _ = find_model(name, catalog)
    name = f"{provider.name}/{model_id}"

    def load() -> Encode:
        from ..llm.providers.embeddings import embed

        return lambda texts, timeout: engine_loop.wait(
            asyncio.wait_for(embed(name, catalog, list(texts)), timeout)
        )

    return Embedder(name, load)


def calibrate_cosines(embedder: Embedder) -> tuple[float, float]:
    """The model's usual cosines for unrelated and for related texts."""
    rows = embedder.embed([text for pair in _PROBES for text in pair])
    cosines = rows[0::2] @ rows[1::2].T
    matching = np.eye(len(_PROBES), dtype=bool)
    unrelated, related = float(cosines[~matching].mean()), float(cosines[matching].mean())
    return unrelated, max(related, unrelated + 0.05)


def require_model(collection: Any, name: str | None, dimensions: int | None = None) -> None:
    """Vectors of two models cannot be compared, so a collection keeps its first model."""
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
class VectorMatches:
    """A question's vector, and its cosines to the passages that have been looked at."""

    vector: np.ndarray
    cosines: dict[int, float]
    unrelated: float
    related: float

    def load(self, reader: CollectionReader, ids: Iterable[int]) -> None:
        if missing := [id for id in ids if id not in self.cosines]:
            self.cosines |= reader.cosines(self.vector, missing)

    def similarity(self, id: int) -> float | None:
        """About 0 for an unrelated passage and 1 for an answer, whatever the model."""
        if id not in self.cosines:
            return None
        return (self.cosines[id] - self.unrelated) / (self.related - self.unrelated)


def find_nearest(
    reader: CollectionReader, model: str, vector: np.ndarray, limit: int, deadline: float
) -> VectorMatches:
    collection: Any = reader.collection
    require_model(collection, model, len(vector))
    cosines = reader.nearest(vector, limit, deadline)
    return VectorMatches(vector, cosines, collection.unrelated, collection.related)


def _load_local() -> Encode:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "tokenizers"))):
        raise MissingExtraError("The local embedding model", "local")
    with _loading():
        encoder = _build(hub.download(_LOCAL_REPO, _LOCAL_FILES))
    return lambda texts, _timeout: [encoder.encode(text) for text in texts]


@cache
def _build(folder: Path) -> "Encoder":
    from .encoder import Encoder

    return Encoder(folder)


def _unit(rows: np.ndarray) -> np.ndarray:
    if not np.isfinite(rows).all():
        raise ModelError("The embedding model returned a vector that is not made of numbers.")
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
