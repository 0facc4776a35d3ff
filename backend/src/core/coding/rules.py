"""The assistant's YAML, apart from its agents and tasks."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator

from ..config.folder import config_file
from ..config.schema import Section, Text, load
from ..config.wording import Wording, load_wording
from ..config.yaml_reader import read_yaml

S = TypeVar("S", bound=Section)

FOLDER = "coding"

_SHARED = ("message", "language", "response_language", "plan", "architecture", "files")
_SHARED += ("requests", "notes", "task")
_FOR_CODE = (*_SHARED, "task_notes", "last_draft", "attached")
INPUTS = {
    **dict.fromkeys(
        ("intent", "plan", "architecture", "small_plan", "small_architecture"), _SHARED
    ),
    **dict.fromkeys(("draft", "answer", "small_draft", "small_answer"), _FOR_CODE),
}
"""The tasks of `tasks.yaml`, each with its placeholders."""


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
    hints_of_request: Patterns = ()
    hints_of_wish: Patterns = ()
    hints_of_architecture: Patterns = ()
    hints_of_nothing: Patterns = ()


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
    texts = dict(load_wording(config_dir, f"{FOLDER}/wording.yaml").texts)
    return Rules(commands, _overlaid(config_dir, "project.yaml", FileRules), texts)


def _overlaid(config_dir: Path | None, name: str, shape: type[S]) -> S:
    paths = (config_file(root, f"{FOLDER}/{name}") for root in (None, config_dir))
    packaged, own = (load(read_yaml(path), shape) for path in paths)
    return packaged.model_copy(update=own.model_dump(exclude_unset=True))
