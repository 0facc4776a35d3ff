"""What a case expects of a result, and checking that."""

import asyncio
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal

from pydantic import Field, JsonValue, NonNegativeFloat, NonNegativeInt

from ..agent.crewai.durable.tool_calls import tool_key
from ..agent.crewai.result import Grounding, RunResult
from ..agent.crewai.schema import IntentName, one_or_more
from ..config.schema import Section, Text

Texts = Annotated[tuple[Text, ...], one_or_more(Text)]
_Some = Annotated[dict[str, JsonValue], Field(min_length=1)]
_SHOWN_CHARS = 300


class Expectations(Section):
    status: (
        Literal["completed", "needs_clarification", "awaiting_approval", "awaiting_input"] | None
    ) = None
    intent: IntentName | None = None
    grounding: Grounding | None = None
    """With "supported", a quoted fallback fails the case."""
    tools: Texts = ()
    """Each must have been called, and not have failed."""
    no_tools: Annotated[tuple[Text, ...] | Literal[True], one_or_more(Text, keep=True)] = ()
    """None of these may have been asked for. With true, no tool at all."""
    tool_arguments: dict[Text, _Some] = Field(default_factory=dict)
    """By tool: one of its calls must have had these arguments, and perhaps others."""
    data: _Some | Annotated[list[JsonValue], Field(min_length=1)] | None = None
    """The typed output must have these values, and may have other keys."""
    python: Texts = ()
    """Functions, as module:name. Each takes the result, and returns True, or else why not."""
    contains: Texts = ()
    """Each must be in the response, in any letter case."""
    not_contains: Texts = ()
    cites: Texts = ()
    """Each must be part of some citation's source_ref."""
    max_cost_usd: NonNegativeFloat | None = None
    max_model_calls: NonNegativeInt | None = None
    rubric: Text | None = None
    """A statement about the response, for a model to judge."""


def unmet(expect: Expectations, result: RunResult) -> Iterator[tuple[str, str]]:
    """Each key that does not hold, with what happened instead. The rubric and the functions are
    tried elsewhere."""
    intent = result.intent.type if result.intent else None
    asked_for = [call.name for call in result.tool_calls]
    called = [call.name for call in result.tool_calls if call.status != "failed"]
    response, usage = result.response.casefold(), result.usage
    sources = [citation.source_ref for citation in result.citations]
    if expect.status and result.status != expect.status:
        yield "status", f"was {result.status}, not {expect.status}"
    if expect.intent and intent != expect.intent:
        yield "intent", f"was {intent}, not {expect.intent}"
    if expect.grounding and result.grounding != expect.grounding:
        yield "grounding", f"was {result.grounding}, not {expect.grounding}"
    for name in (name for name in expect.tools if not _is_among(name, called)):
        yield "tools", f"{name} was not called, or failed (called: {', '.join(called) or 'none'})"
    for name in (
        name for name in asked_for if expect.no_tools is True or _is_among(name, expect.no_tools)
    ):
        yield "no_tools", f"{name} was called"
    for name, wanted in expect.tool_arguments.items():
        given = [call.arguments for call in result.tool_calls if _is_among(call.name, [name])]
        if not any(_fits(wanted, arguments) for arguments in given):
            got = f"was called with {_shown(given)}" if given else "was not called"
            yield "tool_arguments", f"{name} {got}, where {_shown(wanted)} is expected"
    if expect.data is not None and not _fits(expect.data, result.data):
        yield "data", f"was {_shown(result.data)}, which lacks {_shown(expect.data)}"
    for text in (text for text in expect.contains if not _has(response, text)):
        yield "contains", f'"{text}" is not in the response'
    for text in (text for text in expect.not_contains if _has(response, text)):
        yield "not_contains", f'"{text}" is in the response'
    for text in (text for text in expect.cites if not any(text in ref for ref in sources)):
        yield "cites", f"{text} is not cited (cited: {', '.join(sources) or 'nothing'})"
    if expect.max_model_calls is not None and usage.model_calls > expect.max_model_calls:
        yield "max_model_calls", f"{usage.model_calls} calls were made"
    if expect.max_cost_usd is not None and usage.cost_usd is None:
        yield "max_cost_usd", "the cost is unknown"
    elif expect.max_cost_usd is not None and (usage.cost_usd or 0) > expect.max_cost_usd:
        yield "max_cost_usd", f"it cost ${usage.cost_usd:.6f}"


def why_not(function: Callable[[RunResult], Any], result: RunResult) -> str | None:
    """None counts as a failure, or a function that forgot to return could never fail."""
    try:
        value = function(result)
        if inspect.iscoroutine(value):
            value = asyncio.run(value)
    except Exception as error:
        return f"raised {type(error).__name__}: {error}"[:_SHOWN_CHARS]
    if isinstance(value, str) and value:
        return value
    return None if value else f"returned {value!r}, and not True"


def _fits(wanted: Any, got: Any) -> bool:
    if isinstance(wanted, dict):
        return isinstance(got, dict) and all(
            k in got and _fits(v, got[k]) for k, v in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(got, list) and len(got) == len(wanted) and all(map(_fits, wanted, got))
    if isinstance(wanted, bool) or isinstance(got, bool):
        return wanted is got
    # YAML takes an id such as 1042 for a number, unless it is quoted.
    return wanted == got or (isinstance(wanted, int | float) and str(wanted) == got)


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)[:_SHOWN_CHARS]


def _is_among(tool: str, names: Iterable[str]) -> bool:
    return tool_key(tool) in map(tool_key, names)


def _has(response: str, text: str) -> bool:
    """ "14" is not in "140"."""
    before, after = (
        (r"(?<!\d)" if text[0].isdigit() else ""),
        (r"(?!\d)" if text[-1].isdigit() else ""),
    )
    return re.search(before + re.escape(text.casefold()) + after, response) is not None
