"""The assistant's YAML, apart from its agents and tasks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator

from ..config.folder import config_file
from ..config.placeholders import names_in
from ..config.schema import Section, Text, load, suggest
from ..config.wording import Wording, WordingFile
from ..config.yaml_reader import Key, dotted, read_yaml
from ..errors import ConfigError

S = TypeVar("S", bound=Section)

FOLDER = "coding"


def _compiles(pattern: str) -> str:
    try:
        re.compile(f"(?:{pattern})")
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error.msg}.") from None
    return pattern


Patterns = tuple[Annotated[Text, AfterValidator(_compiles)], ...]


class CommandWords(Section):
    joiners: Patterns = ()
    proceed: Patterns = ()
    fine: Patterns = ()
    failed: Patterns = ()
    view_architecture: Patterns = ()
    view_plan: Patterns = ()
    update_architecture: Patterns = ()
    hints_of_failure: Patterns = ()
    hints_of_no_failure: Patterns = ()
    hints_of_question: Patterns = ()


class FileRules(Section):
    editor_servers: tuple[Text, ...] = ()
    skipped: tuple[Text, ...] = ()
    secret: tuple[Text, ...] = ()
    binary: tuple[Text, ...] = ()
    languages: dict[str, tuple[Text, ...]] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Rules:
    commands: CommandWords
    files: FileRules
    texts: dict[str, str]

    @cached_property
    def wording(self) -> Wording:
        return Wording(self.texts, {})

    def to_json(self) -> dict[str, Any]:
        return {"commands": self.commands.model_dump(), "texts": self.texts}

    def restored(self, stored: dict[str, Any]) -> "Rules":
        """What may be read is always today's rule."""
        return Rules(CommandWords(**stored["commands"]), self.files, self.texts | stored["texts"])


def load_rules(config_dir: Path | None) -> Rules:
    commands = _overlaid(config_dir, "commands.yaml", CommandWords)
    return Rules(commands, _overlaid(config_dir, "project.yaml", FileRules), _texts(config_dir))


def _overlaid(config_dir: Path | None, name: str, shape: type[S]) -> S:
    paths = (config_file(root, f"{FOLDER}/{name}") for root in (None, config_dir))
    packaged, own = (load(read_yaml(path), shape) for path in paths)
    return packaged.model_copy(update=own.model_dump(exclude_unset=True))


def _texts(config_dir: Path | None) -> dict[str, str]:
    paths = (config_file(root, f"{FOLDER}/wording.yaml") for root in (None, config_dir))
    packaged, own = map(read_yaml, paths)
    texts = {dotted(key): text for key, text in _entries(load(packaged, WordingFile))}
    for key, text in _entries(load(own, WordingFile)):
        if (usual := texts.get(dotted(key))) is None:
            own.report(key, f"unknown key.{suggest(dotted(key), texts)}")
        elif gaps := [name for name in names_in(text) if name not in names_in(usual)]:
            own.report(key, f"nothing fills {{{gaps[0]}}} here.{suggest(gaps[0], names_in(usual))}")
        texts[dotted(key)] = text
    if own.problems:
        raise ConfigError(own.problems)
    return texts


def _entries(file: WordingFile) -> Iterator[tuple[Key, str]]:
    yield from ((("prompts", name), text) for name, text in file.prompts.items())
    for language, notices in file.notices.items():
        yield from ((("notices", language, name), text) for name, text in notices.items())
