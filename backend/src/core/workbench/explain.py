"""`crewyard explain`: each agent's prompt, part by part, with no model call."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from ..agent.crewai.resolved import ResolvedCrew
from ..config.settings import Settings
from ..db import runs
from ..db.database import Database
from ..db.records import Entry
from ..engine.budget import Usage
from ..engine.history import usage_of
from ..engine.lifecycle import require_run
from ..engine.loop import engine_loop
from ..errors import CrewyardError
from ..knowledge.results import Snippet, Strategy
from ..llm.call import estimate_input_tokens
from ..llm.types import ModelRequest
from ..thought.result import Thought
from ..util.hashing import canonical_json
from ..util.language import estimate_tokens
from .replay import Prompt, ReplayInput, ReplayResult, answer_with, replay_run, stand_in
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
    steps: list[PromptReport]
    usage: Usage


def explain_message(database: Database, blueprint: ResolvedCrew, scene: ReplayInput) -> Explanation:
    """Every step is shown, with stand-ins for what earlier steps would have said."""

    def on_miss(entry: Entry) -> None:
        if entry.kind == "model":
            answer_with(entry, stand_in(entry, blueprint, f"<what the {entry.step} step will say>"))

    rehearsal = engine_loop.wait(replay_run(database, blueprint, scene, on_miss, every_step=True))
    if rehearsal.error:
        raise rehearsal.error
    return _explanation(blueprint, rehearsal, None)


def explain_run(settings: Settings, run_id: str, tenant_id: str | None) -> Explanation:
    """The run is played again from its journal, on the configuration that it had."""

    def stop(_entry: Entry) -> None:
        raise CrewyardError("The run got no further than this.")

    recaster = StoredConfigs(settings)
    with recaster.database.read() as connection:
        record = require_run(connection, run_id, tenant_id)
        scene = ReplayInput.of_run(record, runs.read_entries(connection, run_id))
        stored = runs.read_config(connection, record.config_hash)
    blueprint = recaster.as_it_was(stored)
    rehearsal = engine_loop.wait(replay_run(recaster.database, blueprint, scene, stop))
    return _explanation(blueprint, rehearsal, run_id)


def estimate(blueprint: ResolvedCrew, entry: Entry, output_tokens: int | None = None) -> Usage:
    sent = estimate_input_tokens(ModelRequest(**json.loads(entry.request)))
    written = output_tokens or ASSUMED_OUTPUT_TOKENS
    model = next(model for model in blueprint.models.values() if model.name == entry.name)
    cost = model.price(sent, written)
    return Usage(model_calls=1, input_tokens=sent, output_tokens=written, cost_usd=cost)


def _explanation(
    blueprint: ResolvedCrew, rehearsal: ReplayResult, run_id: str | None
) -> Explanation:
    steps = []
    conditions = {step.task: step.intents for step in blueprint.template.workflow.steps}
    for prompt in rehearsal.prompts:
        opening = [said.message() for said in prompt.said]
        calls = [
            (entry, request)
            for entry in rehearsal.entries
            if entry.kind == "model" and entry.step == prompt.step
            if (request := json.loads(entry.request))["messages"][: len(opening)] == opening
        ]
        if not calls:
            continue
        usages = (usage_of(e) if run_id else estimate(blueprint, e) for e, _ in calls)
        when, last = conditions.get(prompt.step), calls[-1][1]
        steps.append(
            PromptReport(
                step=prompt.step,
                agent=prompt.agent,
                model=calls[0][0].name,
                when=list(when) if when else None,
                skipped=prompt.step in rehearsal.needless,
                messages=list(_messages(prompt, last["messages"])),
                tools=last.get("tools", []),
                usage=sum(filter(None, usages), Usage()),
            )
        )
    # It includes the calls that have no prompt of an agent's, such as a guardrail's.
    made = (e for e in rehearsal.entries if e.kind == "model" and e.step not in rehearsal.needless)
    total = sum(
        filter(None, (usage_of(e) if run_id else estimate(blueprint, e) for e in made)), Usage()
    )
    explanation = Explanation(run_id=run_id, steps=steps, usage=total)
    for entry in (e for e in rehearsal.entries if e.kind == "thought" and e.status == "done"):
        thought = Thought.model_validate(entry.result)
        explanation.strategy = thought.strategy
        if thought.strategy and not thought.confident_snippets:
            explanation.near_misses = thought.snippets[:_NEAR_MISSES]
    return explanation


def _messages(prompt: Prompt, sent: list[dict[str, Any]]) -> Iterator[MessageReport]:
    for index, message in enumerate(sent):
        if index < len(prompt.said):
            parts = [(text, source and str(source)) for text, source in prompt.said[index].parts]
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
            parts=[PartReport(text=t, source=s, tokens=estimate_tokens(t)) for t, s in parts],
        )
