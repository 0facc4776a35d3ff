"""Text to vectors, with the local model or an endpoint of the catalog."""

import asyncio
import importlib.util
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..db.catalog import read_catalog
from ..db.database import Database
from ..engine.loop import engine_loop
from ..errors import MissingExtraError, ModelError
from ..llm import hub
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

_loading = threading.Lock()


@dataclass(frozen=True, slots=True)
class Embedder:
    name: str
    """As it is recorded with a collection."""
    load: Callable[[], Encode]
    """Gets ready, which is slow the first time: the local model is downloaded and built."""
    window: int = MAX_TOKENS

    def embed(self, texts: Sequence[str], timeout: float | None = None) -> np.ndarray:
        """A row of length 1 for each short text. It blocks; the timeout is for an endpoint."""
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
    from ..llm.models import find_model

    catalog = read_catalog(database)
    provider, model_id, _ = find_model(name, catalog)
    name = f"{provider.name}/{model_id}"

    def load() -> Encode:
        from ..llm.embeddings import embed

        return lambda texts, timeout: engine_loop.wait(
            asyncio.wait_for(embed(name, catalog, list(texts)), timeout)
        )

    return Embedder(name, load)


def _load_local() -> Encode:
    if not all(map(importlib.util.find_spec, ("onnx", "onnxruntime", "tokenizers"))):
        raise MissingExtraError("The local embedding model", "local")
    with _loading:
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
