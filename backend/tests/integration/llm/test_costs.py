import genai_prices
import pytest

from core.config.catalog import CatalogModel, LLMCatalog
from core.llm.registry import resolve_model
from support.hosted import CATALOG, call, completion
from support.model_server import in_turn

LISTED = [
    (model.provider, model.name)
    for model in CATALOG.models
    if model.provider in ("openai", "gemini", "deepseek", "moonshot", "zhipu", "openrouter")
    and model.capabilities is None
]


@pytest.fixture
def used(server):
    def used(name, catalog=CATALOG, tier=None, **usage):
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, **usage}
        server.handler = in_turn(completion({"content": "Hi"}, usage=usage, service_tier=tier))
        return call(name, catalog=catalog).usage

    return used


@pytest.mark.parametrize(("provider", "model"), LISTED)
def test_costs_agree_with_genai_prices_in_every_tier(used, provider, model):
    for prompt, tier in ((1000, None), (272_000, "default"), (272_001, None), (1000, "flex")):
        details = {"cached_tokens": 600, "cache_write_tokens": 50}
        usage = used(
            f"{provider}/{model}", tier=tier, prompt_tokens=prompt, prompt_tokens_details=details
        )
        expected = genai_prices.calc_price(
            genai_prices.Usage(
                input_tokens=prompt, cache_read_tokens=600, cache_write_tokens=50, output_tokens=100
            ),
            model,
            provider_id=provider.replace("zhipu", "zhipuai"),
            price_context=tier and {"service_tier": tier},
        )
        assert usage.cost_usd == pytest.approx(float(expected.total_price), rel=1e-9)
        assert usage.cached_input_tokens == 600


def test_the_catalogs_prices_win(used):
    prices = {"input_price": 10, "cached_input_price": 1, "output_price": 20}
    entry = CatalogModel(provider="openai", name="gpt-4o-mini", context_tokens=1000, **prices)
    catalog = LLMCatalog(providers=CATALOG.providers, models=(entry,))
    assert used("openai/gpt-4o-mini", catalog, cached_tokens=400).cost_usd == pytest.approx(0.0084)
    assert resolve_model("gpt-4o-mini", catalog).price(1000, 100) == pytest.approx(0.012)


def test_unknown_is_none_and_self_hosted_is_zero(used):
    assert used("openai/my-own-model").cost_usd is None
    assert resolve_model("openai/my-own-model", CATALOG).price(1, 1) is None
    assert used("ollama").cost_usd == 0
    assert resolve_model("gpt-4o-mini", CATALOG).price(10**6, 10**6) == pytest.approx(0.75)


def test_a_reported_cost_wins(used):
    assert used("openrouter", cost=0.25).cost_usd == 0.25
    upstream = {"upstream_inference_cost": 5}
    assert used("openrouter", cost=0.25, is_byok=True, cost_details=upstream).cost_usd == 5.25


def test_reasoning_counted_only_in_the_total_is_output(used):
    assert used("gemini", total_tokens=1500).output_tokens == 500
    assert used("gemini", total_tokens=1500, completion_tokens=None).output_tokens == 500
