"""Tokens and money."""

from pydantic import BaseModel, ConfigDict


class Usage(BaseModel):
    """What model calls used. None means that some call's figure is unknown; it never means 0."""

    model_config = ConfigDict(frozen=True)

    model_calls: int = 0
    input_tokens: int | None = 0
    """Cached tokens included."""
    cached_input_tokens: int | None = 0
    output_tokens: int | None = 0
    """Reasoning tokens included."""
    cost_usd: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        pairs = ((name, value, getattr(other, name)) for name, value in vars(self).items())
        return Usage.model_validate(
            {name: None if a is None or b is None else a + b for name, a, b in pairs}
        )
