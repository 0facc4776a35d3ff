"""The search policy: its schema, and the layers of settings that it is built from. `crewyard check`
imports this module, so it must import little."""

import json
import logging
import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rapidfuzz.fuzz import ratio

from ..agent.crewai.template_loader import TaskInputs
from ..config.folder import STATIC_ROOT, config_file
from ..config.schema import Section, Text, load
from ..config.yaml_reader import read_yaml
from ..errors import UsageError

MAX_ARTICLES = 100

Share = Annotated[float, Field(ge=0, le=1)]
Words = Annotated[tuple[Annotated[Text, Field(max_length=200)], ...], Field(max_length=5000)]
POLICY_FILE = "search/policy.yaml"
FOLDER = "search"
TASK_INPUTS: TaskInputs = {
    "demand_analysis": ("demand", "today"),
    "query_expansion": ("topic", "number", "tried", "background"),
    "small_query_expansion": ("topic",),
    "content_filter": ("demand", "articles", "language"),
}
# Prefixes of the environment variables that set policy keys. The later prefix wins.
_PREFIXES = ("PIPELINE_", "SEARCH_AGENT_")
_MIN_TYPO_SIMILARITY = 85

_log = logging.getLogger("crewyard")


class SearchPolicy(Section):
    # A file holds only the keys that it changes.
    model_config = ConfigDict(json_schema_extra=lambda schema: schema.update(required=[]))

    target_count: int = Field(ge=1, le=MAX_ARTICLES)
    max_rounds: int = Field(ge=1, le=10)
    queries_per_round: int = Field(ge=1, le=20)
    pages_per_round: int = Field(ge=1, le=20)
    candidate_ratio: float = Field(ge=0, le=20)
    candidates_per_round: int = Field(ge=1, le=300)

    min_words: int = Field(ge=0)
    max_age_days: int | None = Field(ge=1, le=36_500)
    keep_undated: bool
    blocked_words: Words
    advert_words: Words
    duplicate_similarity: float = Field(gt=0, le=1)

    batch_size: int = Field(ge=1, le=50)
    min_relevance: Share
    min_match: Share
    account_weight: Share
    max_account_share: float = Field(gt=0, le=1)

    timeout_seconds: float = Field(gt=0, lt=1e9)
    max_model_calls: int | None = Field(ge=0)
    max_tokens: int | None = Field(ge=0)
    max_cost_usd: float | None = Field(ge=0)

    concurrency: int = Field(ge=1, le=64)
    requests_per_second: float = Field(ge=0.01)
    fetch_timeout_seconds: float = Field(gt=0, le=600)
    max_fetch_mb: float = Field(gt=0, le=100)


def with_defaults(settings: dict[str, Any]) -> SearchPolicy:
    """Fill in missing keys from the defaults. A policy from an earlier release may lack some."""
    return SearchPolicy.model_validate(defaults() | settings)


def read_settings(path: Path) -> dict[str, Any]:
    """The keys that a JSON or YAML file sets. Raises ConfigError."""
    document = read_yaml(path)
    own = {} if document.data is None else document.data
    if isinstance(own, dict):
        document.data = defaults() | own
    return load(document, SearchPolicy).model_dump(mode="json", include=set(own))


@cache
def defaults() -> dict[str, Any]:
    return load(read_yaml(STATIC_ROOT / POLICY_FILE), SearchPolicy).model_dump(mode="json")


class LoadedPolicy(BaseModel):
    version: int | None
    """The latest saved version that went into it."""
    policy: SearchPolicy
    origins: dict[str, str]
    """For each key that is not at its default, what set it."""


def load_policy(
    config_dir: Path | None,
    versions: Mapping[int, dict[str, Any]],
    strategy_file: Path | None,
    timeout: float | None,
) -> LoadedPolicy:
    """In rising priority: defaults, config folder, saved versions, strategy file, environment
    variables, and the timeout argument."""
    own = config_file(config_dir, POLICY_FILE)
    layers = [] if own == STATIC_ROOT / POLICY_FILE else [(str(own), read_settings(own))]
    layers += [(f"version {number}", settings) for number, settings in versions.items()]
    layers += [(str(strategy_file), read_settings(strategy_file))] if strategy_file else []
    layers += _from_environment()
    layers += [("timeout", {"timeout_seconds": timeout})] if timeout else []
    values, origins = dict[str, Any](), dict[str, str]()
    for origin, settings in layers:
        _checked(settings, origin)
        values |= settings
        origins |= dict.fromkeys(settings, origin)
    version = max(versions, default=None)
    return LoadedPolicy(version=version, policy=with_defaults(values), origins=origins)


def _checked(settings: dict[str, Any], origin: str) -> None:
    try:
        with_defaults(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        raise UsageError(f"{origin}: {fault['loc'][0]}: {fault['msg']}.") from None


def _from_environment() -> list[tuple[str, dict[str, Any]]]:
    """Other programs use these prefixes too, so an unknown name is no error."""
    layers = []
    for prefix in _PREFIXES:
        for name, text in sorted(os.environ.items()):
            if not name.startswith(prefix) or not text.strip():
                continue
            if (key := name.removeprefix(prefix).lower()) in SearchPolicy.model_fields:
                layers.append((name, {key: _value(name, key, text.strip())}))
            elif meant := _nearest(key):
                _log.warning("%s is ignored. Did you mean %s%s?", name, prefix, meant.upper())
    return layers


def _nearest(key: str) -> str | None:
    alike = (
        k
        for k in SearchPolicy.model_fields
        if k.startswith(f"{key}_") or ratio(k, key) > _MIN_TYPO_SIMILARITY
    )
    return next(alike, None)


def _value(name: str, key: str, text: str) -> Any:
    if not isinstance(defaults()[key], list):
        return None if text.lower() in ("null", "none") else text
    if not text.startswith("["):
        return [word for word in re.split("[,，]", text) if word.strip()]
    try:
        return json.loads(text)
    except ValueError:
        raise UsageError(f"{name} takes a JSON list, or words with commas between them.") from None
