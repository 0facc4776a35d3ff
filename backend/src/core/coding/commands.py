"""What a message asks for, where its words alone say so."""

import re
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
_PUNCTUATION = r"[,.;:!\n\"“”，。；：！、…~～—]| - "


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
    """In place of a model that would do worse."""
    goes_on = any(_kind(clause, words) == "proceed" for clause in _clauses(message, words))
    failed = _any(words.hints_of_failure).search(_any(words.hints_of_no_failure).sub("", message))
    if not goes_on and _any(words.hints_of_question).search(message.strip()):
        return "question"
    if failed and (goes_on or has_draft):
        return "revise"
    if goes_on:
        return "proceed"
    return (
        "request" if {_kind(c, words) for c in _clauses(message, words)} - {"fine"} else "unclear"
    )


def _clauses(message: str, words: CommandWords) -> list[str]:
    cut = re.sub(_PUNCTUATION, "\0", _any(words.joiners).sub("\0", message.removeprefix("/")))
    # Chinese has no spaces between words, so one there is a pause.
    cut = re.sub(r"(?<=[\u4e00-\u9fff])\s+|\s+(?=[\u4e00-\u9fff])", "\0", cut)
    return [clause for part in cut.split("\0") if (clause := " ".join(part.split()))]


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
