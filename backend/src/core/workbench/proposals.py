"""Ask a model for better texts, given how the crew did on some cases."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, create_model, model_validator

from ..agent.crewai.resolved import ResolvedCrew
from ..llm.types import ChatModel
from ..thought.task_types import clip_middle
from ..util.language import estimate_tokens
from .cases import Case
from .evaluate import CaseResult
from .judge import as_json, describe_result
from .replay import ReplayResult, workbench_prompt
from .texts import PromptText

_LONGEST_PROMPT, _LONGEST_OUTPUT = 6000, 1500
_TRIED, _LONGEST_TRIED = 4, 600
_SHARE_OF_CONTEXT = 0.6


@dataclass(frozen=True)
class Attempt:
    case: Case
    trial: CaseResult
    replay: ReplayResult


def proposal_shape(texts: Mapping[str, PromptText]) -> type[Any]:
    """A reply that drops or adds a placeholder does not have it, and so is sent back once."""

    def keeps_placeholders(edit: Any) -> Any:
        text = texts[edit.name]
        if text.placeholders_in(edit.text) != (wanted := text.placeholders_in(text.value)):
            names = ", ".join(f"{{{name}}}" for name in sorted(wanted)) or "none"
            raise ValueError(
                f"{edit.name} must have exactly these placeholders: {names}. "
                "Write {{name}} for braces that are only text."
            )
        return edit

    names: Any = Literal[tuple(texts)]
    checks: Any = {"placeholders": model_validator(mode="after")(keeps_placeholders)}
    edit = create_model(
        "Edit",
        __validators__=checks,
        __config__={
            "str_strip_whitespace": True,
            "json_schema_extra": {"additionalProperties": False},
        },
        name=names,
        text=(str, Field(min_length=1)),
    )
    return create_model("Proposal", reason=(str, ""), edits=list[edit])


def proposal_prompt(
    crew: ResolvedCrew,
    texts: Mapping[str, str],
    attempts: Sequence[Attempt],
    tried: Sequence[Mapping[str, str]],
    model: ChatModel,
) -> str:
    """With the failures first, and as many cases as the model has room for."""
    attempts = sorted(attempts, key=lambda attempt: attempt.trial.has_passed)
    steps = (
        f"{s.task} (by the agent {s.agent}{', for ' + ' or '.join(s.intents) if s.intents else ''})"
        for s in crew.steps.values()
    )
    recent = [
        {k: clip_middle(v, _LONGEST_TRIED) for k, v in each.items()} for each in tried[-_TRIED:]
    ]
    fixed = {
        "steps": "; ".join(steps),
        "texts": as_json(texts),
        "prompts": as_json(_prompts(crew, attempts, texts)),
        "earlier": workbench_prompt("propose_earlier", tried=as_json(recent)) + "\n"
        if recent
        else "",
    }
    cases = [_case(attempt) for attempt in attempts]
    while True:
        prompt = workbench_prompt("propose", **fixed, cases=as_json(cases))
        if len(cases) == 1 or estimate_tokens(prompt) < _SHARE_OF_CONTEXT * model.context_tokens:
            return prompt
        cases.pop()


def _prompts(
    crew: ResolvedCrew, attempts: Sequence[Attempt], texts: Mapping[str, str]
) -> dict[str, Any]:
    """The first request of each step in which one of the texts stands."""
    found: dict[str, Any] = {}
    for entry in (entry for attempt in attempts for entry in attempt.replay.entries):
        if (
            entry.kind != "model"
            or entry.step in found
            or (step := crew.steps.get(entry.step)) is None
        ):
            continue
        owners = (f"agents.{step.agent}.", f"tasks.{step.task}.", "intents.", "scenarios.")
        if any(name.startswith(owners) for name in texts):
            request = json.loads(entry.request)
            text = "\n\n".join(message["content"] for message in request["messages"])
            tools = {tool["name"]: tool["description"] for tool in request.get("tools", ())}
            found[step.task] = {"prompt": clip_middle(text, _LONGEST_PROMPT), "tools": tools}
    return found


def _case(attempt: Attempt) -> dict[str, Any]:
    case, trial = attempt.case, attempt.trial
    outputs = trial.result.outputs if trial.result else {}
    parts = {
        "earlier_turns": [
            clip_middle(as_json(turn), _LONGEST_OUTPUT) for turn in case.history[-3:]
        ],
        "inputs": {
            name: clip_middle(value, _LONGEST_OUTPUT) for name, value in case.inputs.items()
        },
        "message": clip_middle(case.message or "", _LONGEST_PROMPT),
        "each_step_wrote": {
            step: clip_middle(text, _LONGEST_OUTPUT) for step, text in outputs.items()
        },
        **(describe_result(trial.result) if trial.result else {}),
        "expected": case.expect.model_dump(exclude_defaults=True),
        "unmet": [trial.error] if trial.error else [f"{key}: {text}" for key, text in trial.unmet],
    }
    return {name: value for name, value in parts.items() if value or name == "unmet"}
