"""A model behind a provider's HTTP API."""

from ..config.catalog import Model, Provider
from .chat import ModelReply, ModelRequest, OnText
from .prices import Prices

_ASSUMED_CONTEXT_TOKENS = 32_768


class HostedModel:
    def __init__(self, provider: Provider, model_id: str, entry: Model | None) -> None:
        self.name = f"{provider.name}/{model_id}"
        self.context_tokens = entry.context_tokens if entry else _ASSUMED_CONTEXT_TOKENS
        listed = entry.capabilities if entry else None
        self.capabilities = frozenset(provider.capabilities if listed is None else listed)
        self._prices = Prices(provider, model_id, entry)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._prices.cost(input_tokens, output_tokens)
