"""The agents' replies. They are parsed leniently: a faulty item is dropped, and the rest kept."""

import math
from contextlib import suppress
from typing import Annotated, Any

from pydantic import (
    AliasChoices,
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)


def _or_none(value: Any, read: ValidatorFunctionWrapHandler) -> Any:
    with suppress(ValidationError):
        return read(value)
    return None


def _the_usable(values: Any, read: ValidatorFunctionWrapHandler) -> Any:
    listed = values if isinstance(values, list) else [values]
    return [item for value in listed[:200] for item in _or_none([value], read) or ()]


OrNone, Usable = WrapValidator(_or_none), WrapValidator(_the_usable)
Texts = Annotated[list[str], Usable]


class Analysis(BaseModel):
    topic: str
    count: Annotated[int | None, OrNone] = None
    period: Annotated[str | None, OrNone] = None
    since: Annotated[str | None, OrNone] = None
    until: Annotated[str | None, OrNone] = None
    in_depth: Annotated[bool, OrNone] = False
    no_adverts: Annotated[bool, OrNone] = False
    exclude: Texts = []


class AnalysisWithUnseen(Analysis):
    """Runs of prompt version 1 were asked for the shape without it."""

    model_config = ConfigDict(title="Analysis")

    unseen: Annotated[str | None, OrNone] = None


class Queries(BaseModel):
    english: Texts = Field(default=[], validation_alias=AliasChoices("english", "en", "queries"))
    chinese: Texts = Field(default=[], validation_alias=AliasChoices("chinese", "zh"))

    @model_validator(mode="before")
    @classmethod
    def _from_a_list(cls, value: Any) -> Any:
        return {"english": value} if isinstance(value, list) else value


class Judgement(BaseModel):
    # Strict modes allow no optional key.
    model_config = ConfigDict(json_schema_extra={"required": ["id", "relevance", "reason"]})

    id: int = Field(validation_alias=AliasChoices("id", "number", "index"))
    relevance: float = Field(validation_alias=AliasChoices("relevance", "score", "relevant"))
    reason: Annotated[str, OrNone] = ""


class Judgements(BaseModel):
    verdicts: Annotated[list[Judgement], Usable]

    @model_validator(mode="before")
    @classmethod
    def _from_a_list(cls, value: Any) -> Any:
        """Models leave out the wrapper, or give it another name."""
        if isinstance(value, dict) and "verdicts" not in value:
            lists = [each for each in value.values() if isinstance(each, list)]
            value = lists[0] if len(lists) == 1 else [value] if "id" in value else value
        return {"verdicts": value} if isinstance(value, list) else value

    def by_id(self, count: int) -> dict[int, tuple[float, str]]:
        """Relevance and reason for the ids from 1 to `count`, on a scale from 0 to 1."""
        # If the model numbered from 0, each verdict could belong to either of two articles.
        if {verdict.id for verdict in self.verdicts} == set(range(count)):
            return {}
        ours = [v for v in self.verdicts if 1 <= v.id <= count and 0 <= v.relevance <= 100]
        highest = max((verdict.relevance for verdict in ours), default=0)
        scale = 1 if highest < 2 else 10 ** math.ceil(math.log10(highest))
        return {v.id: (min(1, v.relevance / scale), v.reason or "") for v in reversed(ours)}
