"""What tokens cost: the catalog's prices, else those of genai-prices, else unknown."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ..config.catalog import Model, Provider

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


class Prices:
    def __init__(self, provider: Provider, model_id: str, entry: Model | None) -> None:
        self._key = (provider.name, provider.base_url, model_id)
        self._fixed: tuple[float, float, float] | None = None
        if entry and entry.input_price is not None and entry.output_price is not None:
            cached = entry.cached_input_price
            cached = entry.input_price if cached is None else cached
            self._fixed = (entry.input_price, cached, entry.output_price)

    def cost(self, input_tokens: int, output_tokens: int) -> float | None:
        if self._fixed:
            return (input_tokens * self._fixed[0] + output_tokens * self._fixed[2]) / 1e6
        return None
