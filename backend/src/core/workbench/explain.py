"""`crewyard explain`: each agent's prompt, part by part, with no model call."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from ..agent.crewai.durable.model_calls import price_of
from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.request import RunOptions
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.runner import CrewRunner
from ..agent.prompts import PromptMessage, PromptPart
from ..agent.replies import Intent
from ..config.settings import Settings
from ..db import runs
from ..db.records import Entry
from ..engine.budget import Usage
from ..engine.history import usage_of
from ..engine.lifecycle import require_run
from ..engine.loop import engine_loop
from ..errors import CrewyardError, ModelOutputError, UsageError
from ..knowledge.results import Snippet, Strategy
from ..llm.types import ModelRequest, estimate_input_tokens
from ..thought.result import Thought
from ..util.hashing import canonical_json
from ..util.language import estimate_tokens
from .replay import (
    Prompt,
    ReplayInput,
    ReplayResult,
    answer_with_placeholder,
    placeholder_text,
    replay_run,
)
from .stored_config import StoredConfigs

ASSUMED_OUTPUT_TOKENS = 150

_NEAR_MISSES = 3
_LATER = {"assistant": "the model", "tool": "a tool's result", "user": "Crewyard's wording"}


class PartReport(BaseModel):
    text: str
    source: str | None
    tokens: int


class MessageReport(BaseModel):
    role: str
    content: str
    parts: list[PartReport]


class PromptReport(BaseModel):
    step: str
    agent: str
    model: str
    when: list[str] | None
    """The intents that the step runs for; None for all."""
    skipped: bool = False
    """A question with no relevant passage ends before this step, so the total leaves it out."""
    messages: list[MessageReport]
    tools: list[dict[str, Any]]
    usage: Usage


class Explanation(BaseModel):
    run_id: str | None = None
    """Set for a past run, whose usage is as reported. Otherwise usage is an estimate."""
    strategy: Strategy | None = None
    """How the documents were searched."""
    near_misses: list[Snippet] | None = None
    """Where no passage was confident: the best that there were."""
    sure_intent: Intent | None = None
    """Where the examples alone gave the intent, so that there is no Intent call."""
    steps: list[PromptReport]
    usage: Usage


def explain_message(runner: CrewRunner, options: RunOptions) -> Explanation:
    """Every step is shown, with placeholders for what earlier steps would have said."""

    def on_miss(entry: Entry) -> None:
        if entry.kind != "model":
            return
        if entry.step in asked and entry.step in crew.steps and not on_crewais:
            raise ModelOutputError("A placeholder needs no repair.")
        asked.add(entry.step)
        answer_with_placeholder(entry, placeholder_text(entry.step))

    crew, request, attached = runner.plan(options)
    on_crewais = crew.template.uses_crewai_executor
    # A placeholder is no answer for the output guardrails to judge.
    crew = replace(crew, guarded=[side for side in crew.guarded if side == "input"])
    given, asked = ReplayInput(options, (), request, attached.contents), set[str]()
    replay = engine_loop.wait(replay_run(runner.database, crew, given, on_miss, every_step=True))
    if replay.error:
        raise replay.error
    return _explanation(crew, replay, None)


def explain_run(settings: Settings, run_id: str, tenant_id: str | None) -> Explanation:
    """The run is replayed from its journal, on the configuration that it had."""

    def stop(_entry: Entry) -> None:
        raise CrewyardError("The run got no further than this.")

    configs = StoredConfigs(settings)
    with configs.database.read() as connection:
        record = require_run(connection, run_id, tenant_id)
        given = ReplayInput.of_run(record, runs.read_entries(connection, run_id))
        stored = runs.read_config(connection, record.config_hash)
    if "project" in stored:
        raise UsageError(
            f"Run {run_id} is of a CrewAI project, whose prompts come from its own code. "
            f"They are in: crewyard runs show {run_id} --json"
        )
    crew = configs.restored(stored)
    replay = engine_loop.wait(replay_run(configs.database, crew, given, stop))
    return _explanation(crew, replay, run_id)


def estimate(
    crew: ResolvedCrew | ProjectRunner, entry: Entry, output_tokens: int | None = None
) -> Usage:
    request = json.loads(entry.request)
    sent = estimate_input_tokens(ModelRequest(request["messages"], request.get("tools", ())))
    written = output_tokens or ASSUMED_OUTPUT_TOKENS
    if isinstance(crew, ProjectRunner):
        cost = price_of(crew.project.catalog, entry.name, sent, written)
    else:
        model = next((model for model in crew.models.values() if model.name == entry.name), None)
        cost = model.price(sent, written) if model else None
    return Usage(model_calls=1, input_tokens=sent, output_tokens=written, cost_usd=cost)


def _crewais_prompts(crew: ResolvedCrew, replay: ReplayResult) -> list[Prompt]:
    """CrewAI's own executor does not say where the parts of its prompts come from."""
    first: dict[str, Prompt] = {}
    for entry in replay.entries if crew.template.uses_crewai_executor else ():
        if entry.kind == "model" and entry.step in crew.steps and entry.step not in first:
            messages = [
                PromptMessage(each["role"], [PromptPart(each["content"], "CrewAI's executor")])
                for each in json.loads(entry.request)["messages"]
            ]
            first[entry.step] = Prompt(entry.step, crew.steps[entry.step].agent, messages)
    return list(first.values())


def _explanation(crew: ResolvedCrew, replay: ReplayResult, run_id: str | None) -> Explanation:
    steps = []
    conditions = {step.task: step.intents for step in crew.template.workflow.steps}
    for prompt in _crewais_prompts(crew, replay) or replay.prompts:
        ends = [prompt.messages[0].message(), prompt.messages[-1].message()]
        calls = [
            (entry, request)
            for entry in replay.entries
            if entry.kind == "model" and entry.step == prompt.step
            # Earlier turns may have been left out, to make room for tools' results.
            if _has_all((request := json.loads(entry.request))["messages"], ends)
        ]
        if not calls:
            continue
        usages = (usage_of(e) if run_id else estimate(crew, e) for e, _ in calls)
        when, last = conditions.get(prompt.step), calls[-1][1]
        steps.append(
            PromptReport(
                step=prompt.step,
                agent=prompt.agent,
                model=calls[0][0].name,
                when=list(when) if when else None,
                skipped=prompt.step in replay.would_skip,
                messages=list(_messages(prompt, last["messages"])),
                tools=last.get("tools", []),
                usage=sum(filter(None, usages), Usage()),
            )
        )
    # It includes the calls that have no prompt of an agent's, such as a guardrail's.
    made = (e for e in replay.entries if e.kind == "model" and e.step not in replay.would_skip)
    total = sum(filter(None, (usage_of(e) if run_id else estimate(crew, e) for e in made)), Usage())
    explanation = Explanation(run_id=run_id, steps=steps, usage=total)
    for entry in (e for e in replay.entries if e.kind == "thought" and e.status == "done"):
        thought = Thought.model_validate(entry.result)
        explanation.strategy = thought.strategy
        if thought.strategy and not thought.confident_snippets:
            explanation.near_misses = thought.snippets[:_NEAR_MISSES]
    for entry in (e for e in replay.entries if e.kind == "intent" and e.status == "done"):
        if entry.result["confidence"] >= (crew.template.workflow.skip_intent_above or 1):
            explanation.sure_intent = Intent(**entry.result)
    return explanation


def _has_all(sent: list[dict[str, Any]], wanted: list[dict[str, Any]]) -> bool:
    return all(message in sent for message in wanted)


def _messages(prompt: Prompt, sent: list[dict[str, Any]]) -> Iterator[MessageReport]:
    for message in sent:
        if own := next((each for each in prompt.messages if each.message() == message), None):
            parts = [(text, source and str(source)) for text, source in own.parts]
        else:
            calls = (
                f"{c['name']} {canonical_json(c['arguments'])}"
                for c in message.get("tool_calls", ())
            )
            parts = [
                (text, _LATER[message["role"]]) for text in (message["content"], *calls) if text
            ]
        yield MessageReport(
            role=message["role"],
            content=message["content"],
            parts=[
                *(
                    PartReport(text=file["name"], source="a file", tokens=file["tokens"])
                    for file in message.get("files", ())
                ),
                *(PartReport(text=t, source=s, tokens=estimate_tokens(t)) for t, s in parts),
            ],
        )
