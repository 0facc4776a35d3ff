"""Tokens and money."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict

# Rounded far below any price, so that sums show no binary noise.
Dollars = Annotated[float, AfterValidator(lambda usd: round(usd, 12))]


class Usage(BaseModel):
    """What model calls used. None means that some call's figure is unknown; it never means 0."""

    model_config = ConfigDict(frozen=True)

    model_calls: int = 0
    input_tokens: int | None = 0
    """Cached tokens included."""
    cached_input_tokens: int | None = 0
    output_tokens: int | None = 0
    """Reasoning tokens included."""
    cost_usd: Dollars | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        pairs = ((name, value, getattr(other, name)) for name, value in vars(self).items())
        return Usage.model_validate(
            {name: None if a is None or b is None else a + b for name, a, b in pairs}
        )
