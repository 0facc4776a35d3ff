"""Which model each agent runs on: from the host's choice, the YAML, or what a run has stored."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from ...config.catalog import LLMCatalog
from ...config.model_settings import overlaid_settings
from ...errors import ConfigError, MissingKeyError, UsageError
from ...llm.model import AgentModel, Model, UnavailableModel, access_of, settings_of
from ...llm.registry import default_model_name, find_model, resolve_model
from ...llm.types import ChatModel
from . import adapter
from .schema import BasicAgent
from .template import CrewAITemplate

ModelArgument = Any
"""A name, a `Model`, a `ChatModel` of the host's own, or a `crewai.LLM`."""
ModelChoice = Model | ChatModel
Models = dict[str, AgentModel]
"""By the agent's name."""

_OBJECT = ("object",)
_PROTOCOL = ("name", "context_tokens", "capabilities", "price", "complete")
_CREWAIS_VARIABLES = ("MODEL", "MODEL_NAME", "OPENAI_MODEL_NAME")


def as_choice(given: ModelArgument, catalog: LLMCatalog) -> ModelChoice | None:
    if isinstance(given, str):
        return Model(given) if given.strip() else None
    if isinstance(given, Model | None):
        return given
    if hasattr(given, "complete"):
        if missing := [name for name in _PROTOCOL if not hasattr(given, name)]:
            raise UsageError(f"{type(given).__name__} is no ChatModel, as it has no {missing[0]}.")
        return given
    if any(kind.__name__ == "BaseLLM" for kind in type(given).__mro__) and hasattr(given, "call"):
        adapter.load()
        from .adapter.llm import CrewAIModel

        return CrewAIModel(given, catalog)
    raise UsageError(
        'model must be a name such as "openai/gpt-5.6-luna", a Model or a crewai.LLM, '
        f"not {type(given).__name__}."
    )


def model_finder(catalog: LLMCatalog, own: Iterable[ChatModel] = ()) -> Callable[[str], ChatModel]:
    """A function from a name to a model: one of `own`, or else the catalog's, made once."""
    known = {model.name: model for model in own}
    return lambda name: known.get(name) or known.setdefault(name, resolve_model(name, catalog))


def choose_models(
    template: CrewAITemplate, catalog: LLMCatalog, forced: ModelChoice | None, default: str | None
) -> Models:
    """`forced` overrides the YAML's `llm`. A mere name does not override a user agent's model.
    `default` is for agents that name none. It may block."""
    named, chats, problems = model_finder(catalog), dict[str, ChatModel](), []
    if forced is not None and (not isinstance(forced, Model) or forced.api_key or forced.base_url):
        # A resume finds a crew's own `ChatModel` again by its name, or else the catalog's.
        return _all_on(forced, template, catalog, hasattr(forced, "holds_a_key"))
    name = forced.name if isinstance(forced, Model) else None
    if template.stock:
        default = default or next(filter(None, map(os.environ.get, _CREWAIS_VARIABLES)), None)
    for agent in template.working_agents:
        own, origin = template.agents[agent].llm, template.origins.get(f"agents.{agent}.llm")
        if own and origin and (name is None or origin.is_row):
            try:
                chats[agent] = named(own)
            except UsageError as error:
                fix = "" if origin.is_row else " --model overrides it."
                problems.append(origin.problem(f"{error}{fix}"))
        else:
            chats[agent] = named(name or default or default_model_name(catalog))
    if problems:
        raise ConfigError(dict.fromkeys(problems))
    models = {agent: agent_model(chat, template.agents[agent]) for agent, chat in chats.items()}
    if isinstance(forced, Model):
        return with_choice(models, replace(forced, name=None), template, catalog)
    return models


def with_choice(
    models: Mapping[str, AgentModel],
    choice: ModelChoice,
    template: CrewAITemplate,
    catalog: LLMCatalog,
) -> Models:
    """Under one run's `model=`. It may block."""
    if not isinstance(choice, Model) or choice.name:
        return _all_on(choice, template, catalog, True)
    changed = {}
    for agent, model in models.items():
        if choice.headers:
            if model.from_host or not _is_listed(model.name, catalog):
                raise UsageError(f"{model.name} has headers of its own. Give them with its name.")
            chat = resolve_model(model.name, catalog, choice)
            model = replace(model, chat=chat, from_host=access_of(choice))
        changed[agent] = replace(
            model,
            settings=overlaid_settings(model.settings, settings_of(choice)),
            hosts_settings=overlaid_settings(model.hosts_settings, settings_of(choice)),
        )
    return changed


def agent_model(
    chat: ChatModel,
    agent: BasicAgent | None,
    hosts_settings: Mapping[str, Any] | None = None,
    from_host: Iterable[str] = (),
    context_tokens: int | None = None,
) -> AgentModel:
    hosts = hosts_settings or {}
    settings = overlaid_settings(agent.settings if agent else {}, hosts)
    return AgentModel(chat, context_tokens or chat.context_tokens, settings, hosts, (*from_host,))


def stored_model(
    stored: Mapping[str, Any], agent: BasicAgent, named: Callable[[str], ChatModel]
) -> AgentModel:
    """From `AgentModel.stored`. One that needs the host never falls back to the host's own key."""
    name, from_host = stored["name"], stored.get("from_host", ())
    if from_host:
        reason = "It ran on a key or an object that the host gave. Name a model with --model."
        chat = UnavailableModel(name, reason, frozenset(stored["capabilities"]))
    else:
        chat = named(name)
    return agent_model(chat, agent, stored.get("settings"), from_host, stored["context_tokens"])


def lacks_host(models: Mapping[str, AgentModel]) -> bool:
    return any(isinstance(model.chat, UnavailableModel) for model in models.values())


def with_access(
    models: Mapping[str, AgentModel], choice: ModelChoice | None, catalog: LLMCatalog
) -> Models | None:
    """A stored run's models, on the choice's key and address. None if it is not theirs: a key
    must never go to another provider than its own."""
    found = {}
    for agent, model in models.items():
        if not isinstance(choice, Model):
            chat = choice if choice and choice.name == model.name else None
        elif set(model.from_host) <= set(access_of(choice)) and _has_provider(
            choice, model, catalog
        ):
            chat = resolve_model(model.name, catalog, choice) if access_of(choice) else model.chat
        else:
            chat = None
        if chat is None:
            return None
        found[agent] = replace(model, chat=chat)
    return found


def needs_its_model(models: Mapping[str, AgentModel]) -> UsageError:
    model = max(models.values(), key=lambda model: model.from_host)
    if not model.from_host:
        return UsageError(f"The run began on {model.name}, and ends on it. Leave model= out.")
    what = " and ".join(model.from_host)
    return MissingKeyError(
        f"The run began on {model.name} with its own {what}, which is never stored. Pass that "
        "model= again, or give create_crew a model= that finds it, as workers need."
    )


def shared_chats(models: Mapping[str, AgentModel]) -> list[ChatModel]:
    """Those that any stored run which names them may use."""
    return [model.chat for model in models.values() if not model.from_host]


def _all_on(
    choice: ModelChoice, template: CrewAITemplate, catalog: LLMCatalog, needs_object: bool
) -> Models:
    if isinstance(choice, Model):
        chat = resolve_model(choice.name or "", catalog, choice)
        settings, from_host = settings_of(choice), access_of(choice)
    else:
        chat, settings, from_host = choice, {}, _OBJECT if needs_object else ()
    agents = template.working_agents
    return {a: agent_model(chat, template.agents[a], settings, from_host) for a in agents}


def _has_provider(choice: Model, model: AgentModel, catalog: LLMCatalog) -> bool:
    provider = model.name.partition("/")[0]
    return choice.name is None or find_model(choice.name, catalog)[0].name == provider


def _is_listed(name: str, catalog: LLMCatalog) -> bool:
    return any(provider.name == name.partition("/")[0] for provider in catalog.providers)
