"""The policy's shape. Its defaults are in `search/policy.yaml`."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from ..agent.crewai.template_loader import TaskInputs
from ..config.folder import STATIC_ROOT
from ..config.schema import Section, Text, load
from ..config.yaml_reader import read_yaml

# MERGED from search.domain.policy: The policy's shape. Its defaults are in `search/policy.yaml`.
MAX_ARTICLES = 100

Share = Annotated[float, Field(ge=0, le=1)]
Words = Annotated[tuple[Annotated[Text, Field(max_length=200)], ...], Field(max_length=5000)]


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

    timeout_seconds: float = Field(gt=0, lt=1e9)
    max_model_calls: int | None = Field(ge=0)
    max_tokens: int | None = Field(ge=0)
    max_cost_usd: float | None = Field(ge=0)

    concurrency: int = Field(ge=1, le=64)
    requests_per_second: float = Field(ge=0.01)
    fetch_timeout_seconds: float = Field(gt=0, le=600)
    max_fetch_mb: float = Field(gt=0, le=100)


# MERGED from search.application.files: The search's YAML. It imports little, as `crewyard check` reads it too.
POLICY_FILE = "search/policy.yaml"
FOLDER = "search"
TASK_INPUTS: TaskInputs = {
    "demand_analysis": ("demand", "today"),
    "query_expansion": ("topic", "number", "tried", "background"),
    "small_query_expansion": ("topic",),
    "content_filter": ("demand", "articles", "language"),
}


def with_defaults(settings: dict[str, Any]) -> SearchPolicy:
    """What was stored by an earlier release may lack a key."""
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
