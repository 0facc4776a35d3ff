"""The assistant's rules from YAML, and recognising a message's command by their word lists."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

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
AskedCommand = Literal[
    "request",
    "proceed",
    "revise",
    "update_architecture",
    "view_architecture",
    "view_plan",
    "question",
    "unclear",
]
"""Those that the Intent agent chooses among."""
Command = Literal[AskedCommand, "view_wishes", "clear_wishes", "pin", "unpin"]
VIEWS = ("view_architecture", "view_plan", "view_wishes")
"""Read-only commands, which need not wait for another turn to end."""

_MAX_COMMAND_CHARS = 200
_MIN_CONFIDENCE = 0.5
_PUNCTUATION = r"[,.;:!\n\"“”。、~—]| - "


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
    view_wishes: Patterns = ()
    update_architecture: Patterns = ()
    clear_wishes: Patterns = ()
    pin: Patterns = ()
    unpin: Patterns = ()
    hints_of_failure: Patterns = ()
    hints_of_no_failure: Patterns = ()
    hints_of_question: Patterns = ()
    hints_of_request: Patterns = ()
    hints_of_wish: Patterns = ()
    hints_of_architecture: Patterns = ()
    hints_of_nothing: Patterns = ()


class FileRules(Section):
    instructions: tuple[Text, ...] = ()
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
        """The rules that a run stored. File access always follows the current rules."""
        return Rules(CommandWords(**stored["commands"]), self.files, self.texts | stored["texts"])


def load_rules(config_dir: Path | None) -> Rules:
    commands = _overlaid(config_dir, "commands.yaml", CommandWords)
    texts = dict(load_wording(config_dir, f"{FOLDER}/wording.yaml").texts)
    return Rules(commands, _overlaid(config_dir, "project.yaml", FileRules), texts)


class CodingIntent(BaseModel):
    model_config = ConfigDict(title="Intent")  # the title is part of the prompt

    command: AskedCommand
    reports_failure: bool = False
    confidence: float = Field(default=1, ge=0)

    @property
    def decided(self) -> Command:
        """The command to run. A message that reports a failure never ticks a task."""
        if self.command == "proceed" and self.reports_failure:
            return "revise"
        return self.command if self.confidence >= _MIN_CONFIDENCE else "unclear"


class IntentWithScope(CodingIntent):
    """Runs of prompt version 1 were asked for the shape without it."""

    standing_wish: bool | None = None


def with_argument(message: str, words: CommandWords) -> tuple[Command, str] | None:
    """A command of one line, and what its pattern captured."""
    kinds: tuple[Command, ...] = ("view_wishes", "clear_wishes", "unpin", "pin")
    text = message.strip().removeprefix("/").rstrip(".。!！")
    for kind in kinds if len(text) <= _MAX_COMMAND_CHARS else ():
        if found := _any(getattr(words, kind)).fullmatch(text):
            return kind, next(filter(None, found.groups()), "").strip("\"'`")
    return None


def plain_command(message: str, words: CommandWords) -> Command | None:
    if found := with_argument(message, words):
        return found[0]
    if _any(words.update_architecture).match(message.strip()):
        return "update_architecture"
    if len(message) > _MAX_COMMAND_CHARS:
        return None
    kinds = {_kind(clause, words) for clause in _clauses(message, words)} - {"fine"}
    if kinds - {"proceed"} == {"failed"}:
        return "revise"
    plain: tuple[Command, ...] = ("proceed", "view_architecture", "view_plan")
    return next((command for command in plain if kinds == {command}), None)


def guessed_command(message: str, words: CommandWords, has_draft: bool) -> Command:
    """Guess the command without a model. If in doubt choose "revise", which ticks nothing."""

    def hints(patterns: Patterns, *texts: str) -> bool:
        return any(_any(patterns).search(text) for text in texts)

    message, clauses = message.strip(), _clauses(message, words)
    proceeds = any(_kind(clause, words) == "proceed" for clause in clauses)
    rest = [c for c in clauses if _kind(c, words) not in ("proceed", "fine")]
    failed = hints(words.hints_of_failure, _any(words.hints_of_no_failure).sub("", message))
    if proceeds:
        harmless = (*words.hints_of_wish, *words.hints_of_no_failure)
        return "proceed" if not failed and all(hints(harmless, c) for c in rest) else "revise"
    if all(hints(words.hints_of_nothing, clause) for clause in rest):
        return "unclear"
    is_request = hints(words.hints_of_request, message)
    if not is_request and hints(words.hints_of_question, message):
        return "question"
    if hints(words.hints_of_architecture, *rest):
        return "update_architecture"
    about_the_draft = not is_request and (failed or hints(words.hints_of_wish, rest[0]))
    return "revise" if has_draft and about_the_draft else "request"


def _overlaid(config_dir: Path | None, name: str, shape: type[S]) -> S:
    paths = (config_file(root, f"{FOLDER}/{name}") for root in (None, config_dir))
    packaged, own = (load(read_yaml(path), shape) for path in paths)
    return packaged.model_copy(update=own.model_dump(exclude_unset=True))


def _clauses(message: str, words: CommandWords) -> list[str]:
    # A Chinese keyboard may type full-width letters.
    message = unicodedata.normalize("NFKC", message).removeprefix("/")
    cut = re.sub(_PUNCTUATION, "\0", _any(words.joiners).sub("\0", message))
    clauses: list[str] = []
    for clause in filter(None, (" ".join(part.split()) for part in cut.split("\0"))):
        # Chinese has no spaces between words, so a space beside a command ends a clause.
        pieces = re.split(r"(?<=[\u4e00-\u9fff]) | (?=[\u4e00-\u9fff])", clause)
        clauses += pieces if any(_kind(piece, words) for piece in pieces) else [clause]
    return clauses


def _kind(clause: str, words: CommandWords) -> str | None:
    kinds = ("proceed", "fine", "failed", "view_architecture", "view_plan")
    fine = f"(?:{_any(words.fine).pattern})"
    padded = (
        f"(?:{fine} ?){{0,3}}(?:{_any(getattr(words, kind)).pattern})(?: ?{fine})?"
        for kind in kinds
    )
    return next(
        (k for k, p in zip(kinds, padded, strict=True) if re.fullmatch(p, clause, re.I)), None
    )


def _any(patterns: Patterns) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{each})" for each in patterns) or "(?!)", re.IGNORECASE)
