"""What a caller asks of the crew, checked before anything is stored or spent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict

from ...config.schema import suggest
from ...engine.budget import Budget
from ...engine.checks import MAX_MESSAGE_CHARS, as_text, check_budget, checked_message
from ...errors import ConfigError, UsageError
from .template import CrewAITemplate

MAX_INPUT_CHARS = 1_000_000
MAX_HISTORY_TURNS = 50


@dataclass(frozen=True, slots=True)
class RunOptions:
    """The arguments of `Crew.run`, not yet checked."""

    message: str | None = None
    session_id: str | None = None
    tenant_id: str | None = None
    inputs: Mapping[str, Any] | None = None
    budget: Budget | None = None
    risk_profile: str | None = None
    history: Sequence[Sequence[str]] | None = None


class CrewRequest(BaseModel):
    model_config = ConfigDict(frozen=True)

    message: str
    inputs: dict[str, str] = {}
    budget: Budget | None = None
    risk_profile: str | None = None
    history: list[list[str]] | None = None
    scenario: str | None = None

    @property
    def values(self) -> dict[str, str]:
        """What fills the placeholders."""
        return {"message": self.message, **self.inputs} if self.message else self.inputs


def make_request(
    template: CrewAITemplate, options: RunOptions, scenario: str | None = None
) -> CrewRequest:
    inputs, budget = options.inputs, options.budget
    text = checked_message("" if options.message is None else options.message)
    if not isinstance(inputs, Mapping | None):
        raise UsageError(f"inputs must map names to values, not be {type(inputs).__name__}.")
    check_budget(budget)
    given = {str(name): as_text(value) for name, value in (inputs or {}).items()}
    given = template.workflow.inputs | given
    text = text if text.strip() else checked_message(given.get("message", ""))
    if sum(map(len, given.values())) > MAX_INPUT_CHARS:
        raise UsageError(f"The inputs are longer than {MAX_INPUT_CHARS:,} characters together.")
    if template.needs_message and not text.strip():
        raise UsageError("This crew needs a message, and it is empty.")
    request = CrewRequest(
        message=text,
        inputs=given,
        budget=budget,
        risk_profile=options.risk_profile,
        history=_history(options.history),
        scenario=scenario,
    )
    if missing := [name for name in template.inputs if name not in request.values]:
        unused = [name for name in given if name not in template.inputs]
        raise ConfigError(
            template.inputs[name].problem(
                f'the input "{name}" is missing. Give it with --input {name}=... or inputs=, '
                f"or write {{{{{name}}}}} for literal braces.{_near(name, unused)}"
            )
            for name in missing
        )
    return request


def _history(turns: Sequence[Sequence[str]] | None) -> list[list[str]] | None:
    if turns is None:
        return None
    recent = turns[-MAX_HISTORY_TURNS:] if isinstance(turns, list | tuple) else [None]
    if not all(isinstance(turn, list | tuple) and len(turn) == 2 for turn in recent):
        raise UsageError("history must be a list of (message, response) pairs.")
    return [
        [as_text(text)[:MAX_MESSAGE_CHARS] for text in turn]
        for turn in recent
        if turn and all(turn)
    ]


def _near(name: str, unused: list[str]) -> str:
    found = suggest(name, unused)
    return found.replace("Did you mean", "You gave").replace("?", ".") if "?" in found else ""
