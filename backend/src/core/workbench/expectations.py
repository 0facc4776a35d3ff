"""Hold a result against what a case expects."""

import re
from collections.abc import Iterator

from ..agent.crewai.result import RunResult
from .cases import Expectations


def unmet(expect: Expectations, result: RunResult) -> Iterator[tuple[str, str]]:
    """Each key that does not hold, with what happened instead. The rubric is judged elsewhere."""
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
    for name in (name for name in expect.tools if name not in called):
        yield "tools", f"{name} was not called, or failed (called: {', '.join(called) or 'none'})"
    for name in (name for name in asked_for if expect.no_tools is True or name in expect.no_tools):
        yield "no_tools", f"{name} was called"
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


def _has(response: str, text: str) -> bool:
    """ "14" is not in "140"."""
    before, after = (
        (r"(?<!\d)" if text[0].isdigit() else ""),
        (r"(?!\d)" if text[-1].isdigit() else ""),
    )
    return re.search(before + re.escape(text.casefold()) + after, response) is not None
