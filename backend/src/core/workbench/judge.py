"""Whether a change is for the better: a model's choice between two answers, and the sum of many."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, computed_field
from pydantic_core import to_json

from ..agent.crewai.conversation import Conversation
from ..agent.crewai.result import RunResult
from ..config.wording import packaged_wording
from ..db.database import Database
from ..db.feedback import Feedback
from ..engine.budget import Usage
from ..errors import ModelAuthError, ModelError
from ..llm.types import ChatModel
from ..thought.task_types import clip_middle
from ..util.language import estimate_tokens, language_of
from .explain import ASSUMED_OUTPUT_TOKENS
from .replay import ReplayInput, ReplayResult, ask, workbench_prompt

Outcome = Literal["win", "loss", "tie"]
"""For the new configuration."""

_TAIL = 0.025
_ENOUGH = 30
_TURNS, _LONGEST_TEXT, _LONGEST_PART = 6, 8000, 2000


class Tally(BaseModel):
    wins: int
    losses: int
    ties: int
    not_judged: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[Outcome | None]) -> Self:
        n = Counter(outcomes)
        return cls(wins=n["win"], losses=n["loss"], ties=n["tie"], not_judged=n[None])

    @computed_field
    @property
    def interval(self) -> tuple[float, float]:
        """For the share of wins where there is no tie: Clopper and Pearson's, at 95%."""
        decided = self.wins + self.losses
        return _least(self.wins, decided), round(1 - _least(self.losses, decided), 3)

    @computed_field
    @property
    def verdict(self) -> Literal["better", "worse", "too_few", "no_difference"]:
        low, high = self.interval
        if low > 0.5 or high < 0.5:
            return "better" if low > 0.5 else "worse"
        return "too_few" if self.wins + self.losses < _ENOUGH else "no_difference"


def outcome_of(new: float, old: float) -> Outcome:
    return "win" if new > old else "loss" if new < old else "tie"


def _least(hits: int, tries: int) -> float:
    """The lowest chance under which so many hits would not be a surprise."""

    def at_least_so_many(chance: float) -> float:
        hit, miss, ways = math.log(chance), math.log1p(-chance), math.lgamma(tries + 1)
        return sum(
            math.exp(
                ways
                - math.lgamma(k + 1)
                - math.lgamma(tries - k + 1)
                + k * hit
                + (tries - k) * miss
            )
            for k in range(hits, tries + 1)
        )

    low, high = 0.0, 1.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if at_least_so_many(middle) < _TAIL else (low, middle)
    return round(low, 3)


class Judgement(BaseModel):
    outcome: Outcome | None
    """None if it could not be judged."""
    reason: str


class Choice(BaseModel):
    reason: str = ""
    better: Literal["A", "B", "neither"]


@dataclass(frozen=True)
class Judge:
    database: Database
    model: ChatModel
    criteria: str | None = None

    def estimate(self, old: RunResult) -> Usage:
        sent = 2 * estimate_tokens(self._prompt({"message": old.message}, old, old))
        written = 2 * ASSUMED_OUTPUT_TOKENS
        cost = self.model.price(sent, written)
        return Usage(model_calls=2, input_tokens=sent, output_tokens=written, cost_usd=cost)

    async def compare(
        self, given: ReplayInput, old: RunResult, new: RunResult, feedback: Feedback | None
    ) -> tuple[Judgement, Usage]:
        """Models favour a place, so it is asked in both orders. Unless they agree, it is a tie."""
        asked, log = describe_request(given), ReplayResult()
        if feedback and feedback.comment:
            asked["what_the_user_said_of_an_answer"] = feedback.comment
        try:
            first, second = [
                await ask(
                    self.database, self.model, "judge", self._prompt(asked, *pair), Choice, log
                )
                for pair in ((old, new), (new, old))
            ]
        except ModelAuthError:
            raise
        except ModelError as error:
            return Judgement(outcome=None, reason=str(error)), log.spent
        agreed: dict[str, Outcome] = {"BA": "win", "AB": "loss", "neitherneither": "tie"}
        language, words = language_of(old.message or ""), packaged_wording()
        if outcome := agreed.get(first.better + second.better):
            reason = words.notice(language, "judged", reason=first.reason)
            return Judgement(outcome=outcome, reason=reason), log.spent
        return Judgement(outcome="tie", reason=words.notice(language, "judged_by_order")), log.spent

    def _prompt(self, asked: dict[str, Any], a: RunResult, b: RunResult) -> str:
        return workbench_prompt(
            "compare",
            criteria=self.criteria or workbench_prompt("criteria"),
            request=as_json(asked),
            a=as_json(describe_result(a)),
            b=as_json(describe_result(b)),
        )


def describe_request(given: ReplayInput) -> dict[str, Any]:
    """What a model needs to know of what was asked."""
    history = next((entry.result for entry in given.entries if entry.kind == "history"), None)
    earlier = Conversation(
        history or (given.request and given.request.history) or (), packaged_wording()
    )
    parts = {
        "earlier_turns": [
            {"user": _short(turn.user_text), "assistant": _short(turn.answered)}
            for turn in earlier.turns[-_TURNS:]
        ],
        "inputs": {
            name: _short(str(value)) for name, value in (given.options.inputs or {}).items()
        },
        "files": [file["name"] for file in given.request.files] if given.request else [],
        "message": clip_middle(given.options.message or "", _LONGEST_TEXT),
    }
    return {name: value for name, value in parts.items() if value}


def describe_result(result: RunResult) -> dict[str, Any]:
    """The answer, and what it rests on."""

    def calls() -> Iterator[dict[str, Any]]:
        for call in result.tool_calls:
            said = _short(call.output or call.error or call.status)
            yield {"tool": call.name, "arguments": call.arguments, "result": said}

    parts = {
        "tool_calls": list(calls()),
        "cited_passages": [_short(f"{c.source_ref}: {c.text}") for c in result.citations],
        "response": clip_middle(result.response, _LONGEST_TEXT),
        "data": result.data,
        "next_steps": result.next_steps,
    }
    return {name: value for name, value in parts.items() if value}


def as_json(value: Any) -> str:
    """Users' text is quoted in it, and so cannot pass for a part of the prompt."""
    return to_json(value, indent=1, fallback=str).decode()


def _short(text: str) -> str:
    return clip_middle(text, _LONGEST_PART)
