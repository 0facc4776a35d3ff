"""The shape of a scenario's file."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, PrivateAttr

from ..config.origin import Origin
from ..config.schema import Section, Text
from ..config.yaml_reader import YamlDocument, dotted
from ..util.language import Language
from .outputs import OutputType


def _id(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,64}", text):
        raise ValueError('must be up to 64 letters, digits, "_" or "-", as it goes in a URL.')
    return text


class ScenarioAgent(Section):
    role: Text
    goal: Text
    system_prompt: str | None = None
    """If it is not empty, it is the system prompt, in place of the role, goal and instructions."""
    instructions: tuple[Text, ...]


class Rag(Section):
    enabled: bool
    collection: Annotated[Text, Field(max_length=200)] | None = None
    """Each tenant has its own. Default: the scenario's id."""
    top_k: Annotated[int, Field(ge=1, le=100)] = 5
    samples: Text | None = None
    """A file or folder, relative to this file, that a tenant's collection starts with."""


class Output(Section):
    type: OutputType


class Audit(Section):
    enabled: bool


class Translation(Section):
    name: Text | None = None
    description: Text | None = None
    applicable_questions: tuple[Text, ...] | None = None
    examples: tuple[Text, ...] | None = None


class ScenarioConfig(Section):
    id: Annotated[Text, AfterValidator(_id)]
    name: Text
    description: Text
    applicable_questions: tuple[Text, ...] = ()
    """The kinds of question that it is for."""
    examples: tuple[Text, ...] = ()
    """Messages to try."""
    translations: dict[Language, Translation] = Field(default_factory=dict)
    agent: ScenarioAgent
    rag: Rag
    tools: tuple[Text, ...]
    """Names from tools.yaml."""
    output: Output
    audit: Audit

    _document: YamlDocument = PrivateAttr(default_factory=lambda: YamlDocument("<scenario>"))

    @property
    def collection(self) -> str:
        return self.rag.collection or self.id

    @property
    def samples_path(self) -> Path | None:
        return Path(self._document.file).parent / self.rag.samples if self.rag.samples else None

    def localized(self, language: Language) -> Self:
        """A copy with its display texts in that language, where the file has them."""
        words = self.translations.get(language, Translation())
        return self.model_copy(update={name: value for name, value in words if value is not None})

    def origin(self, *key: str) -> Origin:
        return Origin(self._document.file, self._document.line(key), dotted(key))
