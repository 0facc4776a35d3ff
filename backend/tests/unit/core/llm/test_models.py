import subprocess
import sys

import pytest

from core.config.catalog import CatalogModel
from core.errors import UsageError
from core.llm.registry import default_model_name, resolve_model
from support.hosted import CATALOG


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("openai", "openai/gpt-5.6-luna"),
        ("gpt-4o-mini", "openai/gpt-4o-mini"),
        ("o3-mini", "openai/o3-mini"),
        ("claude-3-5-sonnet-latest", "anthropic/claude-3-5-sonnet-latest"),
        ("gpt-oss:20b", "ollama/gpt-oss:20b"),
        ("openrouter/anthropic/any", "openrouter/anthropic/any"),
        ("local", "local/HuggingFaceTB/SmolLM2-360M-Instruct"),
    ],
)
def test_names_resolve_with_no_key(given, name):
    assert resolve_model(given, CATALOG).name == name


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("opnai/gpt-4o", 'No provider "opnai".*Did you mean "openai"'),
        ("antropic", 'Did you mean "anthropic"'),
        ("vllm", "no default model"),
        ("", "provider/model"),
    ],
)
def test_faulty_names(given, words):
    with pytest.raises(UsageError, match=words):
        resolve_model(given, CATALOG)


def test_a_name_that_two_providers_list_is_not_guessed():
    twin = CatalogModel(provider="vllm", name="gpt-4o-mini", context_tokens=1)
    with pytest.raises(UsageError, match='"openai/gpt-4o-mini" or "vllm/gpt-4o-mini"'):
        resolve_model("gpt-4o-mini", CATALOG.model_copy(update={"models": (*CATALOG.models, twin)}))


def test_the_default_follows_the_first_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "")
    monkeypatch.setenv("VLLM_API_KEY", "k")
    assert default_model_name(CATALOG) == "local"
    monkeypatch.setenv("ZHIPU_API_KEY", "k")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "k")
    assert default_model_name(CATALOG) == "deepseek/deepseek-flash"


def test_resolving_imports_nothing_heavy():
    script = (
        "import sys; from core.config.catalog import *;"
        "from core.llm.registry import resolve_model;"
        "m = CatalogModel(provider='p', name='m', context_tokens=9);"
        "resolve_model('p/m', LLMCatalog(providers=[Provider(name='p')], models=[m]));"
        "print({'aiohttp', 'genai_prices'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
