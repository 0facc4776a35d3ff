"""`Model`, with which a host chooses a model, and `AgentModel`, which is what an agent runs on."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from ..config.catalog import Capability, value_fault
from ..config.model_settings import ModelSettings, ReasoningEffort, checked_headers
from ..config.schema import describe_faults
from ..errors import MissingKeyError, UsageError
from .types import ChatModel, ModelReply, ModelRequest, OnText

_ACCESS = ("api_key", "base_url", "headers")
_SETTINGS = ("temperature", "reasoning_effort", "seed", "extra_body")


@dataclass(frozen=True)
class Model:
    """A model by its `provider/model` name, with its own settings, address or key.

    `api_key`, `base_url` and `headers` are never stored. With no name, the settings and headers
    apply to the models that the crew already has.
    """

    name: str | None = None
    _: KW_ONLY
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = field(default=None, repr=False)
    headers: Mapping[str, str] | None = field(default=None, repr=False, hash=False)
    temperature: float | None = None
    reasoning_effort: ReasoningEffort | None = None
    max_tokens: int | None = None
    seed: int | None = None
    extra_body: Mapping[str, Any] | None = field(default=None, hash=False)

    def __post_init__(self) -> None:
        for name in ("name", "api_key", "base_url"):
            if (text := getattr(self, name)) is not None:
                if not (isinstance(text, str) and text.strip() and text.strip().isprintable()):
                    raise UsageError(f"A Model's {name} must be one line of text, or None.")
                object.__setattr__(self, name, text.strip())
        if self.name is None and (self.api_key or self.base_url):
            raise UsageError("A Model with an api_key or a base_url needs a name too.")
        if fault := value_fault("base_url", self.base_url):
            raise UsageError(f"A Model's base_url {fault.partition(' Name the')[0]}")
        if not (self.max_tokens is None or (type(self.max_tokens) is int and self.max_tokens > 0)):
            raise UsageError("A Model's max_tokens must be a whole number above 0.")
        if not isinstance(self.headers, Mapping | None):
            raise UsageError("A Model's headers must map names to texts.")
        try:
            checked_headers(self.headers or {})
            settings_of(self)
        except ValidationError as error:
            raise UsageError(f"A Model's {describe_faults(error)}") from None
        except ValueError as error:
            raise UsageError(f"A Model's headers: {error}") from None


def settings_of(model: Model) -> dict[str, Any]:
    """Those that are set, and that a run may store."""
    given = ModelSettings.model_validate({name: getattr(model, name) for name in _SETTINGS})
    limit = {"max_tokens": model.max_tokens} if model.max_tokens else {}
    return given.model_dump(exclude_none=True) | limit


def access_of(model: Model) -> tuple[str, ...]:
    """The names of the fields that are set, and that a run may not store."""
    return tuple(name for name in _ACCESS if getattr(model, name))


@dataclass(frozen=True, eq=False)
class AgentModel:
    """A `ChatModel` with what one agent asks it with."""

    chat: ChatModel
    context_tokens: int
    """Prompts are cut to fit it, so a stored run keeps the size that it began with."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The agent's own, under the host's."""
    hosts_settings: Mapping[str, Any] = field(default_factory=dict)
    from_host: tuple[str, ...] = ()
    """What a resume must get from the host again: fields of a `Model`, or its own "object"."""

    @property
    def name(self) -> str:
        return self.chat.name

    @property
    def capabilities(self) -> frozenset[Capability]:
        return frozenset(self.chat.capabilities)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return self.chat.price(input_tokens, output_tokens)

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        return await self.chat.complete(request, on_text)

    def stored(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"name": self.name, "context_tokens": self.context_tokens}
        if self.hosts_settings:
            stored["settings"] = dict(self.hosts_settings)
        if self.from_host:
            stored |= {"from_host": self.from_host, "capabilities": sorted(self.capabilities)}
        return stored


def with_settings(request: ModelRequest, model: ChatModel) -> ModelRequest:
    """They are part of the request, so that the workbench sees an edit to them."""
    if not (isinstance(model, AgentModel) and model.settings):
        return request
    settings = dict(model.settings)
    limit = min(filter(None, (request.max_tokens, settings.pop("max_tokens", 0))), default=None)
    return replace(request, max_tokens=limit, settings=settings)


@dataclass(frozen=True)
class UnavailableModel:
    """A stored run's model that cannot be asked from here. Its recorded answers still replay."""

    name: str
    reason: str
    capabilities: frozenset[Capability] = frozenset({"tools"})
    context_tokens: int = 128_000

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        return None

    async def complete(self, request: ModelRequest, on_text: OnText | None = None) -> ModelReply:
        raise MissingKeyError(f"{self.name} cannot be asked again. {self.reason}")
