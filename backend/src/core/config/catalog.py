"""The shapes of `llm_catalog.yaml` and `user_agent_catalog.yaml`, and of their rows."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveInt

from .schema import Section, Text

Capability = Literal["tools", "json_schema", "json_object", "small", "embeddings"]
Quirk = Literal[
    "max_completion_tokens",
    "no_tool_choice",
    "reasoning_content",
    "small_embedding_batches",
    "thought_signature",
]


class Provider(Section):
    name: Text
    """The part of a model's name before the slash."""
    protocol: Literal["openai", "anthropic", "local"] = "openai"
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


class Model(Section):
    provider: Text
    name: Text
    """The provider's own id for the model."""
    context_tokens: PositiveInt
    max_output_tokens: PositiveInt | None = None
    capabilities: tuple[Capability, ...] | None = None
    input_price: NonNegativeFloat | None = None
    """US dollars per million tokens, like the other prices."""
    cached_input_price: NonNegativeFloat | None = None
    output_price: NonNegativeFloat | None = None
    fallbacks: tuple[Text, ...] = ()
    """Models to try in turn when this one fails, as provider/model."""


class LLMCatalog(Section):
    providers: tuple[Provider, ...] = ()
    models: tuple[Model, ...] = ()


class UserAgent(Section):
    name: Text
    tenant_id: Text | None = None
    """Leave it out for every tenant. A tenant's own entry wins."""
    agent: Text = "execution"
    """The agent in agents.yaml that this overrides."""
    role: Text | None = None
    goal: Text | None = None
    backstory: Text | None = None
    model: Text | None = None
    tools: tuple[Text, ...] | None = None


class UserAgentCatalog(Section):
    agents: tuple[UserAgent, ...] = ()
