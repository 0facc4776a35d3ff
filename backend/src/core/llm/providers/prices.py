"""What tokens cost: the provider's own figure, the catalog's prices, or those of genai-prices."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from ...config.catalog import CatalogModel, Provider
from ...engine.budget import Usage
from ...engine.loop import begin_once, once
from ..types import Tokens
from .endpoint import base_url

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_KNOWN_AS = {"bedrock": "aws", "vertex_ai": "google", "xai": "x-ai"}


class Prices:
    def __init__(self, provider: Provider, model_id: str, entry: CatalogModel | None) -> None:
        self._provider, self._model_id = provider, model_id
        given = entry and {
            "input_mtok": entry.input_price,
            "cache_read_mtok": entry.cached_input_price,
            "output_mtok": entry.output_price,
        }
        self._catalog_rates = {
            name: rate for name, rate in (given or {}).items() if rate is not None
        }
        self._catalog_is_complete = (
            "input_mtok" in self._catalog_rates and "output_mtok" in self._catalog_rates
        )

    def prepare(self) -> None:
        """Begin loading genai-prices, which is slow, while the model answers."""
        if not self._catalog_is_complete:
            begin_once(_listing, *self._listing_key())

    async def usage(self, tokens: Tokens) -> Usage:
        cost = tokens.reported_cost
        if cost is None and tokens.input is not None and tokens.output is not None:
            listing = (
                None if self._catalog_is_complete else await once(_listing, *self._listing_key())
            )
            cost = self._cost(tokens, listing)
        return Usage(
            model_calls=1,
            input_tokens=tokens.input,
            cached_input_tokens=None if tokens.input is None else tokens.cache_read,
            cache_write_tokens=None if tokens.input is None else tokens.cache_write,
            output_tokens=tokens.output,
            cost_usd=cost,
        )

    def cost(self, tokens: Tokens) -> float | None:
        return self._cost(tokens, None if self._catalog_is_complete else self.listing())

    def listing(self) -> "ModelInfo | None":
        """What genai-prices knows of the model. It blocks the first time."""
        return _listing(*self._listing_key())

    def _listing_key(self) -> tuple[str, str, str | None, str]:
        provider = self._provider
        return base_url(provider), provider.name, provider.base_url, self._model_id

    def _cost(self, tokens: Tokens, listing: "ModelInfo | None") -> float | None:
        rates = (_listed_rates(listing, tokens) if listing else {}) | self._catalog_rates
        if tokens.input is None or tokens.output is None:
            return None
        if "input_mtok" not in rates or "output_mtok" not in rates:
            return None
        plain = rates["input_mtok"]
        write = rates.get("cache_write_mtok", plain)
        return (
            max(0, tokens.input - tokens.cache_read - tokens.cache_write) * plain
            + tokens.cache_read * rates.get("cache_read_mtok", plain)
            + (tokens.cache_write - tokens.cache_write_1h) * write
            + tokens.cache_write_1h * rates.get("cache_write_1h_mtok", write)
            + tokens.output * rates["output_mtok"]
        ) / 1e6


def _listed_rates(listing: "ModelInfo", tokens: Tokens) -> dict[str, float]:
    """Pick the rates for one call. They depend on the date, the hour and the prompt's size."""
    context = {"service_tier": tokens.service_tier} if tokens.service_tier else None
    rates = {}
    for name, rate in vars(listing.get_prices(datetime.now(UTC), context)).items():
        if hasattr(rate, "tiers"):
            reached = [tier.price for tier in rate.tiers if (tokens.input or 0) > tier.start]
            rate = reached[-1] if reached else rate.base
        if rate is not None:
            rates[name] = float(rate)
    # An embedding model is listed with a price for its input alone.
    return {"output_mtok": 0.0} | rates if "embed" in listing.id else rates


@lru_cache(maxsize=2048)
def _listing(url: str, provider: str, catalog_url: str | None, model_id: str) -> "ModelInfo | None":
    """Find the model in genai-prices. The URL in use is tried first, as it shows who bills."""
    from genai_prices.data_snapshot import get_snapshot

    for provider_id, address in (
        (None, url),
        (_KNOWN_AS.get(provider, provider), None),
        (None, catalog_url),
    ):
        if provider_id or address:
            try:
                return get_snapshot().find_provider_model(model_id, None, provider_id, address)[1]
            except LookupError:
                continue
    return None
