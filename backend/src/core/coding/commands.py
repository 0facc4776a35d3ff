"""What a message asks for, where its words alone say so."""

import re
import unicodedata
from typing import Literal

from pydantic import BaseModel, Field

from .rules import CommandWords, Patterns

Command = Literal[
    "request",
    "proceed",
    "revise",
    "update_architecture",
    "view_architecture",
    "view_plan",
    "question",
    "unclear",
]
VIEWS = ("view_architecture", "view_plan")
"""These change nothing, so they need not wait for another turn."""

_PLAIN_CHARS = 200
_SURE_ENOUGH = 0.5
_PUNCTUATION = r"[,.;:!\n\"“”。、~—]| - "


class Intent(BaseModel):
    command: Command
    reports_failure: bool = False
    confidence: float = Field(default=1, ge=0)

    @property
    def decided(self) -> Command:
        """Whatever else it says, a report of failure ticks nothing."""
        if self.command == "proceed" and self.reports_failure:
            return "revise"
        return self.command if self.confidence >= _SURE_ENOUGH else "unclear"


def plain_command(message: str, words: CommandWords) -> Command | None:
    if _any(words.update_architecture).match(message.strip()):
        return "update_architecture"
    if len(message) > _PLAIN_CHARS:
        return None
    kinds = {_kind(clause, words) for clause in _clauses(message, words)} - {"fine"}
    if kinds - {"proceed"} == {"failed"}:
        return "revise"
    plain: tuple[Command, ...] = ("proceed", "view_architecture", "view_plan")
    return next((command for command in plain if kinds == {command}), None)


def guessed_command(message: str, words: CommandWords, has_draft: bool) -> Command:
    """In place of a model that would do worse. In doubt it revises, which ticks nothing."""

    def hints(patterns: Patterns, *texts: str) -> bool:
        return any(_any(patterns).search(text) for text in texts)

    message, clauses = message.strip(), _clauses(message, words)
    goes_on = any(_kind(clause, words) == "proceed" for clause in clauses)
    rest = [c for c in clauses if _kind(c, words) not in ("proceed", "fine")]
    failed = hints(words.hints_of_failure, _any(words.hints_of_no_failure).sub("", message))
    if goes_on:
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


def _clauses(message: str, words: CommandWords) -> list[str]:
    # A Chinese keyboard may type full-width letters.
    message = unicodedata.normalize("NFKC", message).removeprefix("/")
    cut = re.sub(_PUNCTUATION, "\0", _any(words.joiners).sub("\0", message))
    clauses: list[str] = []
    for clause in filter(None, (" ".join(part.split()) for part in cut.split("\0"))):
        # Chinese has no spaces between words, so one beside a command is a pause.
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
