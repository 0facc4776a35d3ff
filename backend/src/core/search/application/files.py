"""The search's YAML. It imports little, as `crewyard check` reads it too."""

from functools import cache
from pathlib import Path
from typing import Any

from ...agent.crewai.loading.team_files import Inputs
from ...config.folder import STATIC_ROOT
from ...config.schema import load
from ...config.yaml_reader import read_yaml
from ..domain.policy import Policy

POLICY_FILE = "search/policy.yaml"
FOLDER = "search"
TASK_INPUTS: Inputs = {
    "demand_analysis": ("demand", "today"),
    "query_expansion": ("topic", "number", "tried", "background"),
    "small_query_expansion": ("topic",),
    "content_filter": ("demand", "articles", "language"),
}


def with_defaults(settings: dict[str, Any]) -> Policy:
    """What was stored by an earlier release may lack a key."""
    return Policy.model_validate(defaults() | settings)


def read_settings(path: Path) -> dict[str, Any]:
    """The keys that a JSON or YAML file sets. Raises ConfigError."""
    document = read_yaml(path)
    own = {} if document.data is None else document.data
    if isinstance(own, dict):
        document.data = defaults() | own
    return load(document, Policy).model_dump(mode="json", include=set(own))


@cache
def defaults() -> dict[str, Any]:
    return load(read_yaml(STATIC_ROOT / POLICY_FILE), Policy).model_dump(mode="json")
