"""What a tool may know about the run that called it, and how it asks the user a question."""

import copy
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from ..config.settings import DEFAULT_TENANT
from ..engine.checks import checked_message
from ..engine.run import Run
from ..errors import UsageError


@dataclass(frozen=True, slots=True)
class RunContext:
    """The model can set none of it. After a resume, it still names the one who asked."""

    tenant_id: str
    run_id: str
    session_id: str | None
    idempotency_key: str
    """Unique to this call, and the same if it is run again after a crash."""
    user_id: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict, hash=False)
    deps: Any = field(default=None, repr=False, hash=False)


class Unanswered(BaseException):
    """Ends a tool whose question has no answer yet. `except Exception` does not stop it."""

    def __init__(self, question: str) -> None:
        self.question = question


current: ContextVar[RunContext] = ContextVar("crewyard_run_context")
asker: ContextVar[Callable[[str], str] | None] = ContextVar("crewyard_asker", default=None)
"""Gives the answer to a question, or pauses the run."""


def context_of(run: Run, idempotency_key: str) -> RunContext:
    record = run.record
    metadata = copy.deepcopy(record.request.get("metadata") or {})
    ids = (record.tenant_id, run.id, record.session_id, idempotency_key, record.user_id)
    return RunContext(*ids, metadata, run.deps)


def run_context() -> RunContext:
    """The context of the tool call, approval check or guardrail that is running now."""
    try:
        return current.get()
    except LookupError:
        raise _outside_a_tool("run_context") from None


# The docstring is what a model is told when this is given to it as a tool.
def ask_user(question: str) -> str:
    """Ask the user one short question, and wait for the answer. Use it only for what you need in
    order to go on, and cannot find in the conversation or with another tool."""
    if (ask := asker.get()) is None:
        raise _outside_a_tool("ask_user")
    return ask(checked_message(question, "question"))


def answering_from(answers: Iterable[Iterable[str]]) -> Callable[[str], str]:
    """An asker over (question, answer) pairs. An answer holds only for the question's very words,
    since a tool that is called again may find that things have changed."""
    left = [tuple(pair) for pair in answers]

    def ask(question: str) -> str:
        for index, (asked, _) in enumerate(left):
            if asked == question:
                return left.pop(index)[1]
        raise Unanswered(question)

    return ask


@contextmanager
def tool_context(
    *,
    tenant_id: str = DEFAULT_TENANT,
    session_id: str | None = None,
    user_id: str | None = None,
    metadata: Mapping[str, Any] | None = None,
    deps: Any = None,
    answer: Callable[[str], str] | None = None,
) -> Iterator[RunContext]:
    """Provide a `run_context()` for a test that calls a tool directly. `answer` stands in for the
    user whom `ask_user` asks."""
    ids = (tenant_id, uuid.uuid4().hex, session_id, uuid.uuid4().hex, user_id)
    context = RunContext(*ids, dict(metadata or {}), deps)
    tokens = current.set(context), asker.set(answer)
    try:
        yield context
    finally:
        current.reset(tokens[0])
        asker.reset(tokens[1])


def _outside_a_tool(function: str) -> UsageError:
    return UsageError(
        f"{function}() works only inside a tool that a run has called. "
        "In a test, call the tool inside crewyard.testing.tool_context()."
    )
