"""A model that runs in this process, with no key."""

import contextlib
import functools
import logging
from typing import Any

from ...config.catalog import Model, Provider
from ...errors import ModelError, UsageError
from ..chat import ModelReply, ModelRequest, OnText
from .server import server_for
from .wire import Answer, loop_start, request_body

_ASSUMED_CONTEXT_TOKENS = 8192
_SMALL_OUTPUT_TOKENS = 512
_OUTPUT_TOKENS = 2048


class LocalModel:
    """Nothing is read, downloaded or loaded before the first request."""

    def __init__(self, provider: Provider, model_id: str, entry: Model | None) -> None:
        self.name = f"{provider.name}/{model_id}"
        self.context_tokens = entry.context_tokens if entry else _ASSUMED_CONTEXT_TOKENS
        listed = entry.capabilities if entry else None
        self.capabilities = frozenset(provider.capabilities if listed is None else listed)
        usual = _SMALL_OUTPUT_TOKENS if "small" in self.capabilities else _OUTPUT_TOKENS
        self._max_tokens = (entry and entry.max_output_tokens) or usual
        self._model_id = model_id
        self._is_starter = model_id == provider.default_model and "SmolLM2" in model_id

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return 0.0

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        if request.tools and "tools" not in self.capabilities:
            raise UsageError(
                f"{self.name} cannot call tools. Use another model or, if this one was trained "
                'to, give it "capabilities: [tools, json_schema]" in llm_catalog.yaml.'
            )
        if self._is_starter:
            _introduce(self.name)
        server = server_for(self._model_id, self.context_tokens)
        answer = Answer()
        body = request_body(request, self._max_tokens)
        async with contextlib.aclosing(server.stream(body)) as chunks:
            async for chunk in chunks:
                if "error" in chunk:
                    raise self._failure(chunk["error"])
                before = answer.text
                answer.add(chunk)
                if answer.text == before:
                    continue
                if (start := loop_start(answer.text)) is not None:
                    answer.text, answer.finish = answer.text[:start], "length"
                    break
                if on_text:
                    on_text(answer.text.lstrip())
        if answer.finish is None:
            raise ModelError(f"{self.name} stopped before the end of its answer.")
        return answer.reply(self.name)

    def _failure(self, error: dict[str, Any]) -> ModelError:
        if error.get("type") == "exceed_context_size_error":
            return ModelError(
                f"The prompt has {error['n_prompt_tokens']:,} tokens, and the context of "
                f"{self.name} holds {error['n_ctx']:,}. Send less, or use a larger model."
            )
        return ModelError(f"{self.name} failed: {error.get('message')}")


@functools.cache
def _introduce(name: str) -> None:
    logging.getLogger("crewyard").warning(
        "Using %s, a small English model for trying things out. For real work, set a provider's "
        "key, such as OPENAI_API_KEY, or name a model with --model or CREWYARD_MODEL "
        "(see: crewyard models).",
        name,
    )
