"""Vectors from an OpenAI-compatible /embeddings endpoint."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from ...config.catalog import LLMCatalog
from ...errors import UsageError
from ...util.retry import RequestFailure
from ..registry import find_model
from .endpoint import Endpoint
from .wire import provider_failure

_BATCH = 64
_SMALL_BATCH = 10


class _Vector(BaseModel):
    index: int | None = None
    """Gemini leaves it out where it is 0."""
    embedding: list[float] = Field(min_length=1)


class _Vectors(BaseModel):
    data: list[_Vector]


async def embed(name: str, catalog: LLMCatalog, texts: Sequence[str]) -> list[list[float]]:
    """One vector for each text, in order. Await it on the engine's loop."""
    provider, model_id, entry = find_model(name, catalog)
    name = f"{provider.name}/{model_id}"
    listed = entry.capabilities if entry else None
    for_chat = model_id == provider.default_model if listed is None else "embeddings" not in listed
    if provider.protocol in ("anthropic", "local") or for_chat:
        raise UsageError(
            f"{name} gives no embeddings. Name a model such as openai/text-embedding-3-small."
        )
    endpoint = Endpoint(provider, name)
    size = _SMALL_BATCH if "small_embedding_batches" in provider.quirks else _BATCH
    vectors: list[list[float]] = []
    for start in range(0, len(texts), size):
        vectors += await _embed_batch(endpoint, model_id, list(texts[start : start + size]))
    return vectors


async def _embed_batch(endpoint: Endpoint, model_id: str, texts: list[str]) -> list[list[float]]:
    async def attempt() -> list[list[float]]:
        replies: list[Any] = []
        await endpoint.post("/embeddings", {"model": model_id, "input": texts}, replies.append)
        return _read(replies[0] if replies else None, len(texts))

    return await endpoint.call(attempt)


def _read(reply: Any, expected: int) -> list[list[float]]:
    if isinstance(reply, dict) and reply.get("error"):
        raise provider_failure(reply)
    try:
        items = sorted(_Vectors.model_validate(reply).data, key=lambda item: item.index or 0)
    except ValidationError:
        items = []
    if len(items) != expected or len({len(item.embedding) for item in items}) != 1:
        raise RequestFailure(f"the reply does not hold {expected} vectors of one size", retry=True)
    return [item.embedding for item in items]
