"""The JSON that the crew asks of models. Reading is lenient where the meaning is plain."""

from functools import cache
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, WithJsonSchema, create_model

from ..config.schema import Text
from .crewai.schema import IntentType


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Lines = Annotated[list[str], BeforeValidator(_listed)]


class Intent(BaseModel):
    model_config = ConfigDict(frozen=True)

    type: Annotated[IntentType, BeforeValidator(_lowered)]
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


@cache
def organized_with(data: type[BaseModel]) -> type[Organized]:
    return create_model("Organized", __base__=Organized, data=(data, ...))
