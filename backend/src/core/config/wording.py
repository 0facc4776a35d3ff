"""Crewyard's own words, from `runtime/wording.yaml` or an application's `wording.yaml`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import MappingProxyType

from pydantic import Field

from ..errors import ConfigError
from ..util.language import Language
from .folder import STATIC_ROOT, config_file
from .placeholders import fill, names_in
from .schema import Section, Text, load, suggest
from .yaml_reader import Origin, YamlDocument, dotted, read_yaml

WORDING_FILE = "runtime/wording.yaml"


class WordingFile(Section):
    prompts: dict[str, Text] = Field(default_factory=dict)
    """What models are told."""
    notices: dict[Language, dict[str, Text]] = Field(default_factory=dict)
    """What users are told, by language."""


@dataclass(frozen=True)
class Wording:
    """Keys are `prompts.NAME` and `notices.LANGUAGE.NAME`."""

    texts: Mapping[str, str]
    origins: Mapping[str, Origin]

    def prompt(self, name: str, /, **values: object) -> str:
        return fill(self.texts[f"prompts.{name}"], values)

    def notice(self, language: Language, name: str, /, **values: object) -> str:
        return fill(self.texts[f"notices.{language}.{name}"], values)

    def updated(self, other: "Wording") -> "Wording":
        return Wording(
            MappingProxyType({**self.texts, **other.texts}),
            MappingProxyType({**self.origins, **other.origins}),
        )


@cache
def packaged_wording(file: str = WORDING_FILE) -> Wording:
    return _flatten(read_yaml(STATIC_ROOT / file))


def load_wording(config_dir: Path | None, file: str = WORDING_FILE) -> Wording:
    path = config_file(config_dir, file)
    return wording_in(None if path == STATIC_ROOT / file else read_yaml(path), file)


def wording_in(document: YamlDocument | None, file: str = WORDING_FILE) -> Wording:
    """The packaged words, overridden by the document's."""
    packaged = packaged_wording(file)
    if document is None:
        return packaged
    own, problems = _flatten(document), []
    for key, text in own.texts.items():
        if key not in packaged.texts:
            problems.append(own.origins[key].problem(f"unknown key.{suggest(key, packaged.texts)}"))
            continue
        known = names_in(packaged.texts[key])
        for name in (name for name in names_in(text) if name not in known):
            fix = suggest(name, known) or f" Write {{{{{name}}}}} for literal braces."
            problems.append(own.origins[key].problem(f"nothing fills {{{name}}} here.{fix}"))
    if problems:
        raise ConfigError(problems)
    return packaged.updated(own)


def _flatten(document: YamlDocument) -> Wording:
    file = load(document, WordingFile)
    texts: dict[tuple[str, ...], str] = {("prompts", k): text for k, text in file.prompts.items()}
    for language, notices in file.notices.items():
        texts |= {("notices", language, k): text for k, text in notices.items()}
    origins = {dotted(key): Origin(document.file, document.line(key), dotted(key)) for key in texts}
    return Wording(
        MappingProxyType({dotted(key): text for key, text in texts.items()}),
        MappingProxyType(origins),
    )
