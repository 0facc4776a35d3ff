"""The shape of a file of eval cases."""

from datetime import date
from pathlib import Path
from typing import Annotated

from pydantic import Field, JsonValue, PositiveInt

from ..config.schema import SchemaText, Section, Text, load
from ..config.yaml_reader import YamlDocument, read_yaml
from ..errors import ConfigError
from .expectations import Expectations, Texts

MAX_REPEATS = 100


class Exchange(Section):
    user: Text
    assistant: Text


class Case(Section):
    name: Text
    run: Text | None = None
    """The run that it was made from. `tune` takes tools' results from there."""
    message: Text | None = None
    inputs: dict[str, str] = Field(default_factory=dict)
    json_inputs: dict[str, JsonValue] | None = None
    """For a durable app: the inputs that are numbers, lists and the like, and not text."""
    tenant: Text | None = None
    user_id: Text | None = None
    metadata: dict[str, JsonValue] | None = None
    user_agent: Text | None = None
    files: Texts | None = None
    """They come with the message. The paths are relative to this file."""
    output_schema: SchemaText | None = None
    today: date | None = None
    """The date that the agents are told. Default: the real one, or in a replay the recorded one."""
    risk_profile: Text | None = None
    context: Text | None = None
    """A chat front end's system message."""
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


def read_cases(path: Path) -> tuple[CasesFile, YamlDocument]:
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
