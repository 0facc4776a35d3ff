"""Read and check `llm_catalog.yaml` and `user_agent_catalog.yaml`, without a database."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import NonNegativeFloat, PositiveInt

from ..errors import ConfigError, Problem
from .folder import config_file
from .model_settings import ModelSettings
from .schema import Section, Text, suggest, validate
from .yaml_reader import Key, YamlDocument, read_yaml

Capability = Literal["tools", "json_schema", "json_object", "images", "pdf", "small", "embeddings"]
Quirk = Literal[
    "max_completion_tokens",
    "no_tool_choice",
    "random_seed",
    "reasoning_content",
    "small_embedding_batches",
    "thought_signature",
]
Cloud = Literal["azure", "aws", "google"]

PROVIDER_ALIASES = {
    "aws": "bedrock",
    "azure_openai": "azure",
    "claude": "anthropic",
    "google": "gemini",
    "hosted_vllm": "vllm",
    "ollama_chat": "ollama",
    "vertex": "vertex_ai",
}
"""The prefixes that CrewAI projects use."""

LLM_CATALOG = "database/llm_catalog.yaml"
USER_AGENT_CATALOG = "database/user_agent_catalog.yaml"

_MAX_INTEGER = 2**31 - 1
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Some keys are valid names too (hf_..., AIza...), but no name has a long run like this one.
_RANDOM_RUN = re.compile(r"(?=[A-Z]*[a-z0-9])(?=[a-z]*[A-Z0-9])[A-Za-z0-9]{20}")

_Entry = tuple[Key, dict[str, Any]]


class Provider(Section):
    name: Text
    """The part of a model's name before the slash."""
    protocol: Literal["openai", "responses", "chat_completions", "anthropic", "local"] = "openai"
    """With openai, it is Responses at OpenAI's own addresses and Chat Completions elsewhere."""
    cloud: Cloud | None = None
    """Use that cloud's paths, and with no key, its identity library."""
    base_url: Text | None = None
    base_url_env: Text | None = None
    """A variable that overrides `base_url`."""
    api_key_env: Text | None = None
    """The variable that holds the key. The key itself is never stored."""
    api_key_required: bool = True
    default_model: Text | None = None
    max_concurrency: PositiveInt = 1024
    """How many requests one process may have in flight."""
    capabilities: tuple[Capability, ...] = ("tools", "json_schema", "json_object")
    """What is assumed of a model that gives none of its own."""
    quirks: tuple[Quirk, ...] = ()
    """How the provider departs from plain Chat Completions."""


class CatalogModel(ModelSettings):
    provider: Text
    name: Text
    """The provider's own id for the model."""
    context_tokens: PositiveInt | None = None
    """Default: what genai-prices gives."""
    max_output_tokens: PositiveInt | None = None
    capabilities: tuple[Capability, ...] | None = None
    input_price: NonNegativeFloat | None = None
    """US dollars per million tokens, like the other prices."""
    cached_input_price: NonNegativeFloat | None = None
    output_price: NonNegativeFloat | None = None
    fallbacks: tuple[Text, ...] = ()
    """Models to try in turn when this one fails, as provider/model."""
    retires: date | None = None
    """When its provider shuts it down. `crewyard check` warns of it."""


class LLMCatalog(Section):
    providers: tuple[Provider, ...] = ()
    models: tuple[CatalogModel, ...] = ()


class UserAgent(Section):
    name: Text
    tenant_id: Text | None = None
    """Leave it out for every tenant. A tenant's own entry wins."""
    user_id: Text | None = None
    """Leave it out for every user of the tenant. A user's own entry wins."""
    agent: Text = "execution"
    """The agent in agents.yaml that this overrides."""
    role: Text | None = None
    goal: Text | None = None
    backstory: Text | None = None
    model: Text | None = None
    """For the whole crew."""
    tools: tuple[Text, ...] | None = None


class UserAgentCatalog(Section):
    agents: tuple[UserAgent, ...] = ()


@dataclass(frozen=True)
class CatalogFiles:
    """Both files with their lines. A catalog is None where its file has the wrong shape."""

    llm: LLMCatalog | None
    user_agents: UserAgentCatalog | None
    llm_document: YamlDocument
    user_agent_document: YamlDocument

    @property
    def problems(self) -> list[Problem]:
        documents = (self.llm_document, self.user_agent_document)
        return [p for d in documents for p in sorted(d.problems, key=lambda p: p.line)]

    def checked(self) -> tuple[LLMCatalog, UserAgentCatalog]:
        if self.llm is None or self.user_agents is None or self.problems:
            raise ConfigError(self.problems)
        return self.llm, self.user_agents


def read_catalog_files(config_dir: Path | None) -> CatalogFiles:
    """Collect problems instead of raising them."""
    llm = read_yaml(config_file(config_dir, LLM_CATALOG))
    users = read_yaml(config_file(config_dir, USER_AGENT_CATALOG))
    files = CatalogFiles(validate(llm, LLMCatalog), validate(users, UserAgentCatalog), llm, users)
    for document, section in ((llm, "providers"), (users, "agents")):
        # Seeding from a file that was emptied by accident would delete every unedited row.
        if document.readable and document.data is None:
            document.report((), f'the file is empty. Restore it, or write "{section}: []".')
    # These checks use the raw data, so that one schema error does not hide the others.
    providers, models = list(_entries(llm, "providers")), list(_entries(llm, "models"))
    agents = list(_entries(users, "agents"))
    _check_entries(llm, providers, ("name",))
    _check_entries(llm, models, ("provider", "name"))
    _check_entries(users, agents, ("name", "tenant_id", "user_id"))
    for key, provider in providers:
        _check_provider(llm, key, provider)
    if llm.readable:
        names = _ModelNames(providers, models)
        for key, model in models:
            _check_model(llm, key, model, names)
        for key, agent in agents:
            if fault := names.fault(agent.get("model")):
                users.report((*key, "model"), fault)
    return files


def value_fault(field: str, value: Any) -> str | None:
    """What is wrong with one value of an entry or a row. It may be a key, so it is not quoted."""
    if isinstance(value, int) and value > _MAX_INTEGER:
        return f"is too large. The limit is {_MAX_INTEGER:,}."
    if not isinstance(value, str) or not value:
        return None
    if "\x00" in value:
        return "holds a NUL character. Remove it."
    if field.endswith("_env") and (not _VARIABLE.fullmatch(value) or _RANDOM_RUN.search(value)):
        example = "MY_API_KEY" if field == "api_key_env" else "MY_BASE_URL"
        return (
            f"must be the bare name of an environment variable, such as {example}. "
            "Put the value in that variable, not here."
        )
    return _url_fault(value) if field == "base_url" else None


class _ModelNames:
    def __init__(self, providers: list[_Entry], models: list[_Entry]) -> None:
        self.defaults = {
            str(p["name"]): p.get("default_model") for _, p in providers if "name" in p
        }
        self.listed = [model.get("name") for _, model in models]

    def fault(self, reference: Any) -> str | None:
        if not isinstance(reference, str) or not reference:
            return None
        provider, slash, model = reference.strip().partition("/")
        provider = (
            provider if provider in self.defaults else PROVIDER_ALIASES.get(provider, provider)
        )
        if provider in self.defaults:
            usable = model or self.defaults[provider]
            return None if usable else f'"{provider}" has no default model. Write {provider}/MODEL.'
        if self.listed.count(reference) == 1:
            return None
        if slash:
            return f'no provider "{provider}".{suggest(provider, self.defaults)}'
        return f'no model "{reference}". Write it as provider/model.'


def _url_fault(url: str) -> str | None:
    try:
        parts = urlsplit(url)
        whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        parts, whole = None, False
    if parts is None or not whole or re.search(r"[\s{}]", url):
        return "must be a whole URL, such as https://llm.example.com/v1."
    if parts.username or parts.password or re.search("(?i)(key|token|secret)=", parts.query):
        return "must not hold a key or a password. Name the key's variable in api_key_env."
    if path := re.search("/(chat/completions|responses)/?$", parts.path):
        return f'must end before "/{path[1]}", which is added to it.'
    return None


def _entries(document: YamlDocument, section: str) -> Iterator[_Entry]:
    items = document.data.get(section) if isinstance(document.data, dict) else None
    listed: list[Any] = items if isinstance(items, list) else []
    for index, item in enumerate(listed):
        if isinstance(item, dict):
            fields = {k: v.strip() if isinstance(v, str) else v for k, v in item.items()}
            for name in ("name", "provider", "tenant_id", "user_id", "api_key_env", "base_url"):
                if spelling := document.spellings.get((section, index, name)):
                    fields[name] = spelling
            yield (section, index), fields


def _check_entries(
    document: YamlDocument, entries: list[_Entry], identity: tuple[str, ...]
) -> None:
    seen: dict[str, Key] = {}
    for key, fields in entries:
        first = seen.setdefault(repr([fields.get(name) for name in identity]), key)
        if first != key and fields.get("name"):
            message = f'"{fields["name"]}" is already listed on line {document.line(first)}.'
            document.report((*key, "name"), f"{message} Remove or rename one.")
        for field, value in fields.items():
            if fault := value_fault(field, value):
                document.report((*key, field), fault)


def _check_provider(document: YamlDocument, key: Key, provider: dict[str, Any]) -> None:
    if isinstance(name := provider.get("name"), str) and re.search(r"[/\s]", name):
        document.report((*key, "name"), "cannot hold a slash or a space. Use one word.")
    if provider.get("protocol") == "local" or provider.get("cloud"):
        return
    if not (provider.get("base_url") or provider.get("base_url_env")):
        document.report(key, 'has no address. Add "base_url: https://...".')
    if provider.get("api_key_required", True) and not provider.get("api_key_env"):
        document.report(key, 'has no key. Add "api_key_env: NAME" or "api_key_required: false".')


def _check_model(
    document: YamlDocument, key: Key, model: dict[str, Any], names: _ModelNames
) -> None:
    provider, fallbacks = model.get("provider"), model.get("fallbacks")
    if isinstance(provider, str) and provider and provider not in names.defaults:
        hint = suggest(provider, names.defaults)
        document.report((*key, "provider"), f'no provider "{provider}".{hint}')
    for index, fallback in enumerate(fallbacks if isinstance(fallbacks, list) else ()):
        if fallback == f"{provider}/{model.get('name')}":
            document.report((*key, "fallbacks", index), "is this model itself. Name another.")
        elif fault := names.fault(fallback):
            document.report((*key, "fallbacks", index), fault)
