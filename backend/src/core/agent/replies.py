"""The JSON that the crew asks of models. Reading is lenient where the meaning is plain."""

from functools import lru_cache
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, create_model

from ..config.schema import Text
from .crewai.schema import IntentType


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


Lines = Annotated[list[str], BeforeValidator(_listed)]


class Intent(BaseModel):
    model_config = ConfigDict(frozen=True)

    type: IntentType | str
    """A built-in type, or one of the intents in workflow.yaml."""
    confidence: Annotated[float | None, WithJsonSchema({"type": "number"})] = None
    plan: Lines = []


class Organized(BaseModel):
    response: Annotated[Text, WithJsonSchema({"type": "string"})]
    citations: Annotated[
        list[Any],
        BeforeValidator(_listed),
        WithJsonSchema({"type": "array", "items": {"type": "integer"}}),
    ] = []
    next_steps: Lines = []


class Verdict(BaseModel):
    valid: bool
    feedback: Annotated[str | None, WithJsonSchema({"type": "string"})] = None


@lru_cache(maxsize=64)
def intent_among(own: tuple[str, ...]) -> type[Intent]:
    """Reads the Intent agent's reply, whose type is a built-in one or one of the team's own."""
    names = {name.lower(): name for name in (*get_args(IntentType), *own)}

    def named(value: Any) -> Any:
        return names.get(text := value.strip().lower(), text) if isinstance(value, str) else value

    choices: Any = Literal[tuple(names.values())]
    return create_model(
        "Intent", __base__=Intent, type=(Annotated[choices, BeforeValidator(named)], ...)
    )
