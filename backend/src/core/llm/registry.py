"""From a model's name to the model and its fallbacks. Nothing here touches the network."""

import logging
import os
import re

from ..config.catalog import PROVIDER_ALIASES, CatalogModel, LLMCatalog, Provider
from ..config.schema import suggest
from ..errors import ModelError, UsageError
from .files import as_taken_by
from .model import Model, access_of
from .providers.breaker import has_fallback
from .providers.hosted import HostedModel, ToolsRefusedError
from .providers.prices import Prices
from .types import ChatModel, ModelReply, ModelRequest, OnText

_log = logging.getLogger("crewyard")

# CrewAI's YAML often names a model without its provider.
_FAMILIES = {
    "openai": re.compile(r"(ft:)?(gpt-(?!oss)|chatgpt-|o\d+(-|$)|text-embedding-)"),
    "anthropic": re.compile(r"claude-"),
    "gemini": re.compile(r"gemini-"),
    "deepseek": re.compile(r"deepseek-[^:]*$"),
    "moonshot": re.compile(r"kimi-[^:]*$"),
    "zhipu": re.compile(r"glm-[^:]*$"),
}


def default_model_name(catalog: LLMCatalog) -> str:
    """The default of the first provider whose key is set, else `local`."""
    for provider in catalog.providers:
        # Not by a key's other names: GOOGLE_API_KEY may well be meant for Maps.
        if provider.default_model and os.environ.get(provider.api_key_env or "", "").strip():
            return f"{provider.name}/{provider.default_model}"
    return "local"


def resolve_model(name: str, catalog: LLMCatalog, own: Model | None = None) -> ChatModel:
    """The named model, with the catalog's fallbacks behind it. On a key or an address of its `own`
    it has none, since they would run on the host's key."""
    chain: dict[tuple[str, str], ChatModel] = {}
    pending = [name]
    while pending:
        provider, model_id, entry = find_model(pending.pop(), catalog)
        if (provider.name, model_id) not in chain:
            chain[provider.name, model_id] = _build(
                provider, model_id, entry, None if chain else own
            )
            if entry and not (own and (own.api_key or own.base_url)):
                pending.extend(reversed(entry.fallbacks))
    first, *others = chain.values()
    return _FallbackChain(first, *others) if others else first


def find_model(name: str, catalog: LLMCatalog) -> tuple[Provider, str, CatalogModel | None]:
    """The provider, its own id for the model, and the catalog's entry if there is one."""
    providers = {provider.name: provider for provider in catalog.providers}
    name = name.strip()
    prefix, slash, model_id = name.partition("/")
    if prefix not in providers and not _owners(name, catalog):
        prefix = PROVIDER_ALIASES.get(prefix, prefix)
    if prefix in providers:
        provider = providers[prefix]
        model_id = model_id or provider.default_model
        if not model_id:
            raise UsageError(f'"{prefix}" has no default model. Name one, as {prefix}/MODEL.')
    elif owners := _owners(name, catalog):
        if len(owners) > 1:
            choices = " or ".join(f'"{owner.name}/{name}"' for owner in owners)
            raise UsageError(f'Several providers have the model "{name}". Write {choices}.')
        provider, model_id = owners[0], name
    elif slash:
        raise UsageError(
            f'No provider "{prefix}", in "{name}".{suggest(prefix, providers)} To add one, list it '
            "in llm_catalog.yaml and run: crewyard init-data"
        )
    else:
        known = [*providers, *(model.name for model in catalog.models)]
        raise UsageError(f'No model "{name}". Name one as provider/model.{suggest(name, known)}')
    listed = (m for m in catalog.models if (m.provider, m.name) == (provider.name, model_id))
    return provider, model_id, next(listed, None)


def prices_for(name: str, catalog: LLMCatalog) -> Prices:
    """For a model that another client calls, whose provider need not be in the catalog."""
    try:
        return Prices(*find_model(name, catalog))
    except UsageError:
        provider, _, model_id = name.partition("/") if "/" in name else name.rpartition("/")
        return Prices(Provider(name=provider or "unknown"), model_id, None)


class _FallbackChain:
    """Tries models in order. Its name, context size and price are those of the first."""

    def __init__(self, first: ChatModel, *others: ChatModel) -> None:
        self._first, self._others = first, others
        self.name = first.name
        self.capabilities = first.capabilities
        self.context_tokens = first.context_tokens

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self._first.price(input_tokens, output_tokens)

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        able = [m for m in self._others if "tools" in m.capabilities or not request.tools]

        async def ask(model: ChatModel, request: ModelRequest) -> ModelReply:
            token = has_fallback.set(bool(able) and model is not able[-1])
            try:
                return await model.complete(request, on_text)
            finally:
                has_fallback.reset(token)

        try:
            return await ask(self._first, request)
        except ToolsRefusedError:
            raise
        except ModelError as error:
            failures: list[Exception] = [error]
        for model in self._others:
            if model not in able:
                failures.append(ModelError(f"{model.name} cannot call tools."))
                continue
            _log.warning("%s failed; trying %s", self.name, model.name)
            try:
                reply = await ask(model, as_taken_by(model.capabilities, request))
            except (ModelError, UsageError) as error:
                failures.append(error)
            else:
                warning = f"{self.name} failed, so its fallback {model.name} answered."
                return reply.model_copy(update={"warnings": (warning, *reply.warnings)})
        raise type(failures[0])("\nFallback: ".join(map(str, failures)))


def _owners(model_id: str, catalog: LLMCatalog) -> list[Provider]:
    names = {model.provider for model in catalog.models if model.name == model_id}
    if not names and "/" not in model_id:
        names = {name for name, family in _FAMILIES.items() if family.match(model_id)}
    return [provider for provider in catalog.providers if provider.name in names]


def _build(
    provider: Provider, model_id: str, entry: CatalogModel | None, own: Model | None
) -> ChatModel:
    if provider.protocol == "local":
        from .local.model import LocalModel

        if own and access_of(own):
            raise UsageError(
                f"{provider.name} runs in this process, so it takes no {access_of(own)[0]}."
            )
        return LocalModel(provider, model_id, entry)
    return HostedModel(provider, model_id, entry, own)
