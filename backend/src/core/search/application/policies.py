"""The layers that a policy is made of. Only the runner uses this."""

import json
import logging
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError
from rapidfuzz.fuzz import ratio

from ...config.folder import STATIC_ROOT, config_file
from ...db.search_policies import Version
from ...errors import UsageError
from ..domain.policy import Policy
from .files import POLICY_FILE, defaults, read_settings, with_defaults

# The later wins.
_PREFIXES = ("PIPELINE_", "SEARCH_AGENT_")
_NEAR_MISS = 85

_log = logging.getLogger("crewyard")


class LoadedPolicy(BaseModel):
    version: int | None
    """The latest saved version that went into it."""
    policy: Policy
    origins: dict[str, str]
    """For each key that is not at its default, what set it."""


def layered(
    config_dir: Path | None,
    versions: Sequence[Version],
    strategy_file: Path | None,
    timeout: float | None,
) -> LoadedPolicy:
    """Defaults, the config folder, saved versions, the strategy file, variables, the argument."""
    own = config_file(config_dir, POLICY_FILE)
    layers = [] if own == STATIC_ROOT / POLICY_FILE else [(str(own), read_settings(own))]
    layers += [(f"version {each.version}", each.settings) for each in versions]
    layers += [(str(strategy_file), read_settings(strategy_file))] if strategy_file else []
    layers += _from_environment()
    layers += [("timeout", {"timeout_seconds": timeout})] if timeout else []
    values, origins = dict[str, Any](), dict[str, str]()
    for origin, settings in layers:
        _checked(settings, origin)
        values |= settings
        origins |= dict.fromkeys(settings, origin)
    version = max((each.version for each in versions), default=None)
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
            if (key := name.removeprefix(prefix).lower()) in Policy.model_fields:
                layers.append((name, {key: _value(name, key, text.strip())}))
            elif meant := _nearest(key):
                _log.warning("%s is ignored. Did you mean %s%s?", name, prefix, meant.upper())
    return layers


def _nearest(key: str) -> str | None:
    alike = (
        k for k in Policy.model_fields if k.startswith(f"{key}_") or ratio(k, key) > _NEAR_MISS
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
