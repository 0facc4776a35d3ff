"""What a caller asks of the crew, checked before anything is stored or spent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import date
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from ...config.schema import suggest
from ...engine.budget import Budget
from ...engine.checks import (
    MAX_MESSAGE_CHARS,
    as_text,
    check_budget,
    check_id,
    checked_message,
    checked_object,
)
from ...engine.files import File
from ...engine.nesting import outer_run, whose
from ...errors import ConfigError, UsageError
from ..data_shape import described
from .attachments import Attachment
from .conversation import MAX_TURNS
from .template import CrewAITemplate

MAX_INPUT_CHARS = 1_000_000
MAX_METADATA_BYTES = 65_536


@dataclass(frozen=True, slots=True)
class RunOptions:
    """The arguments of `Crew.run` that a run stores, not yet checked."""

    message: str | None = None
    session_id: str | None = None
    tenant_id: str | None = None
    inputs: Mapping[str, Any] | None = None
    budget: Budget | None = None
    risk_profile: str | None = None
    history: Sequence[Sequence[str]] | None = None
    user_id: str | None = None
    metadata: Mapping[str, Any] | None = None
    files: Iterable[Attachment] | None = None
    output_type: Any = None
    user_agent: str | None = None
    model: Any = None
    context: str | None = None
    """What a chat front end sent beside the conversation, such as its system message."""

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """From a method's own arguments, which have the same names."""
        return cls(**{field.name: arguments.get(field.name) for field in fields(cls)})

    def inheriting(self) -> Self:
        """Inside another run, with that run's tenant and user where none is given."""
        if outer_run() is None:
            return self
        tenant_id, user_id = whose(self.tenant_id, self.user_id)
        return replace(self, tenant_id=tenant_id, user_id=user_id)

    def asker(self) -> dict[str, Any]:
        """Who is asking, as any kind of crew stores it in its request."""
        check_id("user_id", self.user_id)
        given = {} if self.metadata is None else self.metadata
        metadata = checked_object("metadata", given, MAX_METADATA_BYTES)
        return {"user_id": self.user_id, "metadata": metadata}


class CrewRequest(BaseModel):
    model_config = ConfigDict(frozen=True)

    message: str
    inputs: dict[str, str] = {}
    budget: Budget | None = None
    risk_profile: str | None = None
    history: list[list[str]] | None = None
    scenario: str | None = None
    user_id: str | None = None
    metadata: dict[str, Any] = {}
    files: list[File] = []
    context: str | None = None
    output_schema: str | None = None
    output_type: str | None = None
    """The name of the Python type that the schema came from."""
    today: date | None = None
    """Where the run began. Agents are told this date however late they run."""

    @property
    def values(self) -> dict[str, str]:
        """What fills the placeholders."""
        has_message = self.message or self.files
        return {"message": self.message, **self.inputs} if has_message else self.inputs


def make_request(
    template: CrewAITemplate,
    options: RunOptions,
    scenario: str | None = None,
    files: Sequence[File] = (),
) -> CrewRequest:
    """`files` are those of the options, once they have been read."""
    inputs, budget = options.inputs, options.budget
    text = checked_message("" if options.message is None else options.message)
    if not isinstance(inputs, Mapping | None):
        raise UsageError(f"inputs must map names to values, not be {type(inputs).__name__}.")
    check_budget(budget)
    named = ((as_text(name), value) for name, value in (inputs or {}).items())
    given = {name: as_text(value, f'The input "{name}"') for name, value in named}
    given = template.workflow.inputs | given
    text = text if text.strip() else checked_message(given.get("message", ""))
    if sum(map(len, given.values())) > MAX_INPUT_CHARS:
        raise UsageError(f"The inputs are longer than {MAX_INPUT_CHARS:,} characters together.")
    if template.needs_message and not (text.strip() or files):
        raise UsageError("This crew needs a message, and it is empty.")
    schema, name = (None, None) if options.output_type is None else described(options.output_type)
    request = CrewRequest(
        message=text,
        inputs=given,
        budget=budget,
        risk_profile=options.risk_profile,
        history=_history(options.history),
        scenario=scenario,
        files=list(files),
        context=options.context and as_text(options.context),
        output_schema=schema,
        output_type=name,
        today=date.today(),
        **options.asker(),
    )
    require_inputs(template, request)
    return request


def require_inputs(template: CrewAITemplate, request: CrewRequest) -> None:
    if missing := [name for name in template.inputs if name not in request.values]:
        unused = [name for name in request.inputs if name not in template.inputs]
        raise ConfigError(
            template.inputs[name].problem(
                f'the input "{name}" is missing. Give it with --input {name}=... or inputs=, '
                f"or write {{{{{name}}}}} for literal braces.{_near(name, unused)}"
            )
            for name in missing
        )


def _history(turns: Sequence[Sequence[str]] | None) -> list[list[str]] | None:
    if turns is None:
        return None
    recent = turns[-MAX_TURNS:] if isinstance(turns, list | tuple) else [None]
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
