"""The shape of an eval file, and a past run as one of its cases."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from ..agent.crewai.loading.shapes import IntentType, one_or_more
from ..agent.crewai.result import Grounding
from ..config.schema import Section, Text, load
from ..config.yaml_reader import Document, read_yaml
from ..errors import ConfigError

MAX_REPEATS = 100

Texts = Annotated[tuple[Text, ...], one_or_more(Text)]


class Expectations(Section):
    status: Literal["completed", "needs_clarification", "awaiting_approval"] | None = None
    intent: IntentType | None = None
    grounding: Grounding | None = None
    """With "supported", a quoted fallback fails the case."""
    tools: Texts = ()
    """Each must have been called, and not have failed."""
    no_tools: Annotated[tuple[Text, ...] | Literal[True], one_or_more(Text, keep=True)] = ()
    """None of these may have been asked for. With true, no tool at all."""
    contains: Texts = ()
    """Each must be in the response, in any letter case."""
    not_contains: Texts = ()
    cites: Texts = ()
    """Each must be part of some citation's source_ref."""
    max_cost_usd: NonNegativeFloat | None = None
    max_model_calls: NonNegativeInt | None = None
    rubric: Text | None = None
    """A statement about the response, for a model to judge."""


class Exchange(Section):
    user: Text
    assistant: Text


class Case(Section):
    name: Text
    message: Text | None = None
    inputs: dict[str, str] = Field(default_factory=dict)
    tenant: Text | None = None
    risk_profile: Text | None = None
    history: tuple[Exchange, ...] = ()
    """What was said earlier in the session."""
    expect: Expectations


class CasesFile(Section):
    docs: Texts = ()
    """Files and folders to answer from, relative to this file."""
    collection: Text | None = None
    """In place of docs: a collection that `knowledge add` has filled."""
    scenario: Text | None = None
    """The id of the scenario to run the cases on."""
    judge: Text | None = None
    """The model that judges rubrics. Default: that of the last step's agent."""
    repeats: Annotated[PositiveInt, Field(le=MAX_REPEATS)] = 1
    cases: Annotated[tuple[Case, ...], Field(min_length=1)]


def read_cases(path: Path) -> tuple[CasesFile, Document]:
    document = read_yaml(path)
    file = load(document, CasesFile)
    if file.docs and file.collection:
        document.report(("collection",), "cannot be given together with docs. Remove one.")
    first: dict[str, int] = {}
    for index, case in enumerate(file.cases):
        if first.setdefault(case.name, index) != index:
            document.report(("cases", index, "name"), "is taken by an earlier case. Rename one.")
        if case.expect == Expectations():
            document.report(("cases", index, "expect"), "expects nothing, so it could never fail.")
    if document.problems:
        raise ConfigError(document.problems)
    return file, document


def as_list_item(case: Case, indent: int) -> str:
    data: list[Any] = [case.model_dump(mode="json", exclude_defaults=True)]
    text = yaml.safe_dump(data, allow_unicode=True, sort_keys=False, width=100)
    return "".join(" " * indent + line + "\n" for line in text.rstrip("\n").split("\n"))
