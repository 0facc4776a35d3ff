"""Runs as turns of a plain chat, for clients that show nothing but a message's text."""

import json
import re
from dataclasses import dataclass
from typing import Any

from ...agent.crewai.result import RunResult
from ...scenarios.outputs import outline
from ...util.hashing import digest
from ...util.language import Language

_WORDS: dict[Language, dict[str, str]] = {
    "en": {
        "sources": "Sources:",
        "decide": "Reply **approve** or **refuse**.",
        "again": "The answer was interrupted, and starts again:",
    },
    "zh": {
        "sources": "来源：",
        "decide": "请回复 **批准** 或 **拒绝**。",
        "again": "回答被中断，重新开始：",
    },
}
_DECISIONS = {"approve": True, "refuse": False, "批准": True, "拒绝": False}
_RULE = "\n\n---\n"
_PAUSE = re.compile(r"\(run ([0-9a-f]{1,64})/([0-9a-f]{8})\)\Z")


@dataclass(frozen=True, slots=True)
class Verdict:
    """A user's reply to a paused run."""

    run_id: str
    shown: str
    """Which calls the user was shown."""
    approve: bool

    def decision(self, stored: dict[str, Any] | None) -> bool | None:
        """None if the run now waits on other calls, as when a front end sends a turn again."""
        waiting = _fingerprint(RunResult.model_validate(stored)) if stored else None
        return self.approve if waiting in (self.shown, _digest([])) else None


def footer(result: RunResult, language: Language) -> str:
    """What follows the response: the calls that wait for a decision, or else data and sources."""
    words = _WORDS[language]
    if result.status == "awaiting_approval":
        calls = (
            f"- {_code(f'{call.name} {json.dumps(call.arguments, ensure_ascii=False)}')}\n"
            for call in result.tool_calls
            if call.is_pending
        )
        mark = f"(run {result.run_id}/{_fingerprint(result)})"
        return f"{_RULE}{''.join(calls)}\n{words['decide']} {mark}"
    sources = dict.fromkeys(citation.source_ref for citation in result.citations)
    lines = (f"\n- {_code(source)}" for source in sources)
    blocks = (result.data and outline(result.data), sources and words["sources"] + "".join(lines))
    shown = "\n\n".join(block for block in blocks if isinstance(block, str))
    return f"{_RULE}{shown}" if shown else ""


def restart_notice(language: Language) -> str:
    return f"\n\n*{_WORDS[language]['again']}*\n\n"


def verdict_of(message: str, previous_reply: str) -> Verdict | None:
    """Only the bare word decides, so that "do not approve" is an ordinary message."""
    approve = _DECISIONS.get(message.strip().rstrip(".!。！").lower())
    paused = _PAUSE.search(previous_reply.rstrip())
    return Verdict(paused[1], paused[2], approve) if paused and approve is not None else None


def turns_of(messages: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """(role, text) pairs as (user, assistant) pairs. Messages in a row of one role are joined,
    and a greeting before the user's first is dropped."""
    turns: list[tuple[list[str], list[str]]] = []
    for role, text in messages:
        if role == "user" and (not turns or turns[-1][1]):
            turns.append(([], []))
        if turns:
            turns[-1][role != "user"].append(text)
    return [("\n\n".join(asked), "\n\n".join(replied)) for asked, replied in turns]


def without_footer(reply: str) -> str:
    """A model that saw footers in its history would write its own, unchecked."""
    response, rule, rest = reply.rpartition(_RULE)
    headings = tuple(f"{words['sources']}\n- `" for words in _WORDS.values())
    ours = rest.startswith(headings) or _PAUSE.search(rest.rstrip())
    return response if rule and ours else reply


def _fingerprint(result: RunResult) -> str:
    return _digest([call.id for call in result.tool_calls if call.is_pending])


def _digest(call_ids: list[str]) -> str:
    return digest(" ".join(call_ids))[:8]


def _code(text: str) -> str:
    """A Markdown code span, which no name or argument can break out of."""
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{' '.join(text.splitlines())}{pad}{ticks}"
