"""Old beside new: the rows that the terminal and the HTML page of `whatif` both show."""

import difflib
import json
import re
from typing import TYPE_CHECKING, NamedTuple

from .console import money
from .results import describe, tokens

if TYPE_CHECKING:
    from ..agent.crewai.result import RunResult
    from ..workbench.whatif import Comparison

Marked = list[tuple[str, bool]]
"""Pieces of a text, each with whether the other side lacks it."""

_WORD = re.compile(r"\s+|[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")
# Matching is quadratic at worst.
_MOST_WORDS_MATCHED = 6000


class Row(NamedTuple):
    label: str
    old: Marked
    new: Marked


def rows_of(comparison: "Comparison") -> list[Row]:
    old = _facts(comparison.old)
    new = _facts(comparison.new) if comparison.new else {"Answer": f"Failed: {comparison.error}"}
    pairs = ((label, text, new.get(label, "")) for label, text in old.items())
    return [Row(label, *marked(before, after)) for label, before, after in pairs if before or after]


def notes_on(comparison: "Comparison") -> list[str]:
    asked = ", ".join(comparison.asked_again)
    blocked = [f"Blocked, as the old run never made this call: {c}" for c in comparison.blocked]
    return [f"Asked again: {asked}" if asked else "No model was asked.", *blocked]


def marked(old: str, new: str) -> tuple[Marked, Marked]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    if len(before) + len(after) > _MOST_WORDS_MATCHED:
        return [(old, old != new)], [(new, old != new)]
    spans = difflib.SequenceMatcher(str.isspace, before, after, autojunk=False).get_opcodes()
    return (
        [("".join(before[i:j]), tag != "equal") for tag, i, j, _, _ in spans if i < j],
        [("".join(after[i:j]), tag != "equal") for tag, _, _, i, j in spans if i < j],
    )


def _facts(result: "RunResult") -> dict[str, str]:
    return {
        "Answer": result.response,
        "Status": result.status,
        "Intent": result.intent.type if result.intent else "",
        "Tools": "\n".join(f"{describe(call)}: {call.status}" for call in result.tool_calls),
        "Data": json.dumps(result.data, ensure_ascii=False) if result.data else "",
        "Sources": "\n".join(citation.source_ref for citation in result.citations),
        "Next": "\n".join(result.next_steps),
        "Tokens": tokens(result.usage),
        "Cost": money(result.usage.cost_usd),
    }
