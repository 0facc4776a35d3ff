"""The base class and field types that request bodies share."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticSerializationError, to_json

from ....engine.checks import MAX_ID_CHARS, MAX_MESSAGE_CHARS
from ..errors import too_large

Seconds = Annotated[float, Field(gt=0, le=86_400)]


def within_limit(text: str) -> str:
    if len(text) > MAX_MESSAGE_CHARS:
        raise too_large("The message", f"{MAX_MESSAGE_CHARS:,} characters")
    return text


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must be printable characters")
    return text


Id = Annotated[str, Field(min_length=1, max_length=MAX_ID_CHARS), AfterValidator(_printable)]
Text = Annotated[
    str, Field(json_schema_extra={"maxLength": MAX_MESSAGE_CHARS}), AfterValidator(within_limit)
]


class Body(BaseModel):
    # Strict, so that the text "false" is never taken for a decision.
    model_config = ConfigDict(extra="forbid", strict=True)

    tenant_id: Id | None = Field(default=None, description="If given, it must be the key's.")

    @model_validator(mode="before")
    @classmethod
    def _storable(cls, data: Any) -> Any:
        try:
            to_json(data if isinstance(data, dict) else None)
        except PydanticSerializationError:
            raise ValueError("is nested too deeply, or holds half a surrogate pair") from None
        return data
