"""The policy's shape. Its defaults are in `search/policy.yaml`."""

from typing import Annotated

from pydantic import ConfigDict, Field

from ...config.schema import Section, Text

MAX_ARTICLES = 100

Share = Annotated[float, Field(ge=0, le=1)]
Words = Annotated[tuple[Annotated[Text, Field(max_length=200)], ...], Field(max_length=5000)]


class Policy(Section):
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
