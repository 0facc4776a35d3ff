"""The project's tools and `@recorded` functions, through the engine's rules for a tool call."""

import asyncio
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial, wraps
from types import NoneType
from typing import Any, TypeVar, cast

from pydantic import TypeAdapter

from ....db.records import PENDING, Entry
from ....engine.checks import as_text
from ....engine.loop import in_own_thread
from ....errors import OutcomeUnknownError, ToolError, UsageError
from ....tools import context
from ....tools.executor import Toolbox, describe_call, tool_event
from ....tools.outcomes import ReadyOutcome, may_have_taken_effect
from ....tools.tool import DEFAULT_MAX_OUTPUT_CHARS, Tool
from ....util.hashing import canonical_json
from .calls import Call, first_values
from .matching import ids_in
from .scope import Scope, current_scope
from .values import decode, decode_error, encode, encode_error, plain, without_secrets

F = TypeVar("F", bound=Callable[..., Any])

RECORDED = "@"
"""Begins the journal's name for a `@recorded` function."""

_NO_TIMEOUT = 1e9
_DATA = (str, int, float, Decimal, Enum, date, timedelta, list, tuple, dict, NoneType)

recorded_names: set[str] = set()


def recorded(function: F) -> F:
    """Run this function once in a run: on a resume, it returns what it returned the first time.

    Outside a run of `durable()` or `crewyard exec`, it is called as it is.
    """
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise UsageError(
            f"@recorded cannot store the generator {function.__name__}. Return a list."
        )
    recorded_names.add(name := function.__name__)
    return cast(F, as_tool_call(function, f"{RECORDED}{name}", [name]))


def tool_key(name: str) -> str:
    """CrewAI shows the tool "Send Mail" to a model as `send_mail`. Either name will do."""
    return re.sub(r"[\W_]+", "", name).casefold()


def as_tool_call(function: Any, name: str, aliases: Iterable[str] = ()) -> Callable[..., Any]:
    """The function, journalled as the tool `name` whenever a run calls it."""

    def prepared(args: Any, kwargs: Any) -> "FunctionCall | None":
        scope = current_scope()
        # CrewAI passes one call through several layers of a tool, and so does `super()`.
        if scope is None or scope.within == name:
            return None
        return FunctionCall(scope, name, aliases, function, args, kwargs)

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if (made := prepared(args, kwargs)) is None:
            return function(*args, **kwargs)
        return made.make(lambda: _awaited(made.invoke()))

    @wraps(function)
    async def acall(*args: Any, **kwargs: Any) -> Any:
        made = prepared(args, kwargs)
        return await (made.amake(made.invoke) if made else function(*args, **kwargs))

    return acall if inspect.iscoroutinefunction(function) else call


async def journalled_tool(scope: Scope, tool: Tool, arguments: dict[str, Any]) -> Entry:
    """Take the call to its outcome, or pause the run. Await it on the engine's loop."""
    project, run = scope.project, scope.project.run
    entry = await project.matcher.entry(scope, "tool", tool.name, arguments)
    if ids_in(entry.request) != ids_in(canonical_json(arguments)):
        project.warn("other_id", name=tool.name)
    if entry.status == "new" and not tool.approval:
        project.require_going()
    elif entry.status == "failed":
        # It failed the run, and is tried again.
        entry.status, entry.result = "approved", entry.from_people or None
    project.calls.append(entry)
    await _ProjectToolbox(scope).advance(entry, tool, arguments | first_values(entry, arguments))
    if entry.status == "interrupted" and tool.idempotent:
        # Something inside it paused the run. Only that waits for a person.
        project.calls.remove(entry)
        entry.status, entry.result = "started", entry.from_people or None
        await run.journal.save(entry)
        project.pause()
    run.emit(tool_event(describe_call(entry, project.wording), run.id))
    if entry.status in PENDING:
        project.pause()
    return entry


class _ProjectToolbox(Toolbox):
    def __init__(self, scope: Scope) -> None:
        super().__init__(scope.project.run, scope.journal_step, (), scope.project.wording)
        self._scope = scope

    async def has_diverged(self, entry: Entry) -> bool:
        scope = self._scope
        if not scope.within:
            return await scope.project.check_path(scope)
        # What an outer call does is approved with it, but is not repeated in other words.
        return await super().has_diverged(entry)


class FunctionCall(Call):
    def __init__(
        self, scope: Scope, name: str, aliases: Iterable[str], function: Any, args: Any, kwargs: Any
    ) -> None:
        super().__init__(scope, name)
        self._names, self._function = (name, *aliases), function
        self._args, self._kwargs = list(args), dict(kwargs)
        self._positions = _positional_names(function, len(args))
        self._arguments = plain(dict(zip(self._positions, args, strict=True)) | kwargs)
        self._defaults = _defaults(function, self._arguments)
        self._stored = ReadyOutcome()
        self._tells_agent = scope.in_agent and not name.startswith(RECORDED)

    async def journal(self) -> None:
        rules = self.project.rules_for(self._names)
        tool = Tool(self.name, "", {}, self._perform, self._check, *rules, _NO_TIMEOUT)
        self.entry = await journalled_tool(self.scope, tool, self._arguments)

    def invoke(self) -> Any:
        token = context.current.set(self._context)
        try:
            value = self._function(*self._args, **self._kwargs)
        finally:
            context.current.reset(token)
        return self._in_context(value) if inspect.isawaitable(value) else value

    def prepare_outcome(self) -> None:
        if self.error is not None:
            raised = encode_error(self.error)
            unknown = {"unknown": True} if may_have_taken_effect(self.error) else {}
            # The project's code asks for a retry of its own function. It gets the same key.
            if self.name.startswith(RECORDED) and not isinstance(self.error, OutcomeUnknownError):
                unknown["may_repeat"] = True
            self._stored.update(error=raised["text"], raised=raised, **unknown)
            return
        value, lost = self.value, []
        self._stored.update(value=encode(value, lost))
        text = value if isinstance(value, str) else without_secrets(as_text(value))
        self._stored.update(output=as_text(text)[:DEFAULT_MAX_OUTPUT_CHARS])
        if self._stored["output"] == self._stored["value"]:
            del self._stored["value"]
        if lost and not self._tells_agent:
            self.project.warn("stored_as_text", name=self.name, kind=type(lost[0]).__name__)

    def replayed(self) -> Any:
        result = self.entry.result
        if not self._tells_agent:
            result = result.get("stand_in", result)
        if "raised" in result:
            raise decode_error(result["raised"])
        if "output" in result:
            return decode(result.get("value", result["output"]))
        refusal = describe_call(self.entry, self.project.wording).error
        # An agent is told. Code that calls a tool itself must not go on as if it had run.
        if self._tells_agent:
            return refusal
        raise ToolError(refusal)

    def _check(self, given: dict[str, Any]) -> dict[str, Any]:
        """With the function's defaults, so that an approval covers those too."""
        named = {k: _like(v, given[k], False) for k, v in self._defaults.items() if k in given}
        return given | plain(self._defaults | named)

    def _perform(self, /, **approved: Any) -> ReadyOutcome:
        """The engine calls this on a thread of its own, once the start is journalled."""
        for name, default in self._defaults.items():
            if (value := approved.pop(name)) != plain(default):
                self._kwargs[name] = _like(default, value, False)
        is_edited = any(call.from_people.get("edited") == approved for call in self.project.calls)
        for name, value in approved.items():
            # A clock has moved on since the approval. What was approved is what runs.
            if value != self._arguments[name]:
                if name in self._kwargs:
                    self._kwargs[name] = _like(self._kwargs[name], value, is_edited)
                else:
                    place = self._positions.index(name)
                    self._args[place] = _like(self._args[place], value, is_edited)
        self._context = context.current.get()
        self.ask_project().result()
        return self._stored

    async def _in_context(self, pending: Any) -> Any:
        token = context.current.set(self._context)
        try:
            return await pending
        finally:
            context.current.reset(token)


def _like(current: Any, value: Any, is_edited: bool) -> Any:
    """The JSON value as the type that the project passed."""
    try:
        return TypeAdapter(type(current)).validate_python(value)
    except (TypeError, ValueError):
        if is_edited and not isinstance(current, int | float | None):
            kind = type(current).__name__
            raise ToolError(f"It did not run, as the approver's edit is no {kind}.") from None
        return value if is_edited else current


def _defaults(function: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Of the parameters that a call leaves out. Objects such as clients are no part of a call."""
    return {
        p.name: p.default
        for p in _parameters(function)
        if p.name not in given and p.kind is not p.POSITIONAL_ONLY and isinstance(p.default, _DATA)
    }


def _parameters(function: Any) -> Iterable[inspect.Parameter]:
    try:
        return inspect.signature(function).parameters.values()
    except ValueError:
        return []


def _positional_names(function: Any, count: int) -> list[str]:
    parameters = _parameters(function)
    names = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return [*names, *map(str, range(len(names), count))][:count]


def _awaited(value: Any) -> Any:
    """A plain decorator round an async function hands back its coroutine."""
    if not inspect.iscoroutine(value):
        return value
    return in_own_thread(partial(asyncio.run, value), "crewyard-tool").result()
