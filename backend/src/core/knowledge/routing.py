"""`knowledge/routing.yaml`: how a search is routed, and what each tenant may see."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import Field, PositiveFloat, PositiveInt

from ..config.folder import config_file
from ..config.schema import Section, Text, load
from ..config.yaml_reader import read_yaml
from .redaction import Kind

Mode = Literal["keyword", "vector", "graph", "hybrid"]
Signal = Literal["identifier", "unknown_words", "named_subject"]

MODES: tuple[Mode, ...] = get_args(Mode)
ROUTING_FILE = "knowledge/routing.yaml"


class Rule(Section):
    mode: Mode
    reason: Text
    """Recorded with each search that this rule routes."""
    when: tuple[Signal, ...] = ()
    """All of these must hold for the question."""
    contains: tuple[Text, ...] = ()
    """The question must contain one of these, in any case."""

    def matches(self, question: str, signals: Collection[Signal]) -> bool:
        worded = any(phrase.casefold() in question.casefold() for phrase in self.contains)
        return (worded or not self.contains) and all(signal in signals for signal in self.when)


class Policy(Section):
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.6
    """A snippet that scores less is flagged `low_confidence`."""
    max_context_tokens: PositiveInt = 4000
    """The most text that a search returns, unless its caller says otherwise."""
    timeout_seconds: Annotated[PositiveFloat, Field(le=3600)] = 2
    """After this long, a search gives cached or keyword results."""
    modes: tuple[Mode, ...] = MODES
    """The modes that may be used."""
    domains: tuple[Text, ...] | None = None
    """The data domains that may be searched. Leave it out for all."""
    redact: tuple[Kind, ...] = get_args(Kind)
    """What is masked in results."""
    redact_patterns: dict[Text, re.Pattern[str]] = Field(default_factory=dict)
    """More to mask: a name, and a regular expression."""
    rules: tuple[Rule, ...] = ()
    """For mode `auto`: the first rule that matches, and whose mode can be used, decides."""

    def usable(self, has_vectors: bool, mix: bool) -> list[Mode]:
        lacking = {"vector": not has_vectors, "hybrid": not (has_vectors and mix)}
        return [mode for mode in self.modes if not lacking.get(mode)]


class Routing(Section):
    defaults: Policy = Policy()
    tenants: dict[Text, Policy] = Field(default_factory=dict)
    """By tenant id. A key given here replaces the same key of `defaults`."""

    def stored(self) -> str:
        """As JSON for `model_validate_json`. It keeps which keys were given, and their order."""
        return self.model_dump_json(exclude_unset=True)

    def policy(self, tenant_id: str) -> Policy:
        own = self.tenants.get(tenant_id, Policy())
        return self.defaults.model_copy(update={k: getattr(own, k) for k in own.model_fields_set})


def load_routing(config_dir: Path | None) -> Routing:
    """Raises ConfigError. A file that has no `rules` of its own gets the packaged ones."""
    routing = load(read_yaml(config_file(config_dir, ROUTING_FILE)), Routing)
    if "rules" in routing.defaults.model_fields_set or config_dir is None:
        return routing
    defaults = routing.defaults.model_copy(update={"rules": load_routing(None).defaults.rules})
    return routing.model_copy(update={"defaults": defaults})
