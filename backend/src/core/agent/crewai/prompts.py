"""The prompt of each step, in parts that each know where they came from."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from ...config.origin import Origin
from ...config.placeholders import fill, names_in
from ...llm.call import schema_of
from ...llm.types import ChatModel, Message
from ...tools.executor import ToolCall
from ...util.hashing import canonical_json
from ...util.language import estimate_tokens
from . import adapter
from .state import RunState
from .template import CrewAITemplate, WorkflowStep

CREWAI = "CrewAI's wording"
USER = "the user's message"
HISTORY = "history"
THOUGHT = "the thought, from react/thought_templates.yaml"

# Token counts are estimates, and tool results and the answer need room too.
_CONTEXT_SHARE = 0.6
_SMALL_MODEL_TURNS = 2
_SMALL_MODEL_SENTENCES = 2


class PromptPart(NamedTuple):
    text: str
    source: Origin | str | None
    """None for the white space between parts."""


class PromptMessage(NamedTuple):
    role: str
    parts: Sequence[PromptPart]

    def message(self) -> Message:
        return {"role": self.role, "content": "".join(part.text for part in self.parts)}


_LINE, _GAP = PromptPart("\n", None), PromptPart("\n\n", None)


class Prompter:
    def __init__(self, template: CrewAITemplate, briefing: RunState) -> None:
        self._template, self._briefing = template, briefing
        self._values = briefing.request.values

    def for_step(
        self, step: WorkflowStep, model: ChatModel, has_tools: bool
    ) -> list[PromptMessage]:
        small = "small" in model.capabilities and step.kind != "plain"
        parts = self._brief_task(step) if small else self._task(step, has_tools)
        system, user = self._system(step.agent), PromptMessage("user", parts)
        history = self._briefing.history[-_SMALL_MODEL_TURNS if small else 0 :]
        return [system, *recent(history, model, (system, user)), user]

    def for_coworker(self, agent: str, work: str, asker: str) -> list[PromptMessage]:
        task = framed("native_task", input=[PromptPart(work, f"the {asker} agent")])
        return [self._system(agent), PromptMessage("user", list(task))]

    def _system(self, name: str) -> PromptMessage:
        agent, fields = self._template.agents[name], ("role", "goal", "backstory")
        if agent.system_prompt:
            return PromptMessage(
                "system", [self._filled(f"agents.{name}.system_prompt", agent.system_prompt)]
            )
        values = {f: [self._filled(f"agents.{name}.{f}", getattr(agent, f))] for f in fields}
        return PromptMessage("system", list(framed("role_playing", **values)))

    def _task(self, step: WorkflowStep, has_tools: bool) -> list[PromptPart]:
        config, path = self._template.tasks[step.task], f"tasks.{step.task}"
        task = [self._filled(f"{path}.description", config.description)]
        if config.expected_output:
            expected = [self._filled(f"{path}.expected_output", config.expected_output)]
            task += [_LINE, *framed("expected_output", expected_output=expected)]
        if config.markdown:
            task += [_LINE, self._words("markdown")]
        if step.kind != "plain":
            task += [_GAP, self._words(f"{step.kind}_format")]
        if step.kind == "organization":
            task += self._scenario_parts()
        if context := _joined(self._context(step)):
            task = list(framed("task_with_context", task=task, context=context))
        message = self._briefing.request.message
        if message and "message" not in names_in(config.description):
            task += [_GAP, self._words("message"), _LINE, PromptPart(message, USER)]
        return list(framed("native_task" if has_tools else "task_no_tools", input=task))

    def _scenario_parts(self) -> Iterator[PromptPart]:
        workflow, origins = self._template.workflow, self._template.origins
        if shape := self._briefing.data_shape(workflow):
            schema = PromptPart(canonical_json(schema_of(shape)), origins["workflow.output"])
            yield from (_LINE, self._words("data_format"), _LINE, schema)
        if workflow.rules:
            yield from (
                _GAP,
                self._words("rules"),
                _LINE,
                PromptPart(workflow.rules, origins["workflow.rules"]),
            )

    def _context(self, step: WorkflowStep) -> Iterator[list[PromptPart]]:
        briefing = self._briefing
        if step.kind == "intent" and briefing.thought and (brief := briefing.thought.summary):
            yield [PromptPart(brief, THOUGHT)]
        if step.kind != "intent" and briefing.passages is not None:
            yield [self._words("passages" if briefing.passages else "no_passages")]
            for number, passage in enumerate(briefing.passages, 1):
                about = " > ".join(dict.fromkeys(filter(None, (passage.title, passage.heading))))
                text = f"[{number}] {about}\n{passage.text}"
                yield [PromptPart(text, f"passage {passage.source_ref}")]
        for task in self._template.context_of(step):
            if task in briefing.outputs:
                output = PromptPart(briefing.outputs[task], f"the {task} task's output")
                yield [self._words("output_of", task=task), _LINE, output]
            if step.kind == "organization" and (calls := briefing.tool_calls([task])):
                yield [self._words("tool_results"), *map(_tool_result, calls)]

    def _brief_task(self, step: WorkflowStep) -> list[PromptPart]:
        briefing = self._briefing
        message = PromptPart(briefing.request.message, USER)
        if step.kind == "intent":
            return [self._words("small_intent"), _GAP, message]
        if step.kind == "execution" and briefing.passages:
            from ...knowledge.grounding import best_sentences

            best = best_sentences(briefing.question, briefing.passages, _SMALL_MODEL_SENTENCES)
            text = [PromptPart(f" {sentence}", f"passage {p.source_ref}") for sentence, p in best]
            question = [self._words("small_question"), PromptPart(" ", None), message]
            asked = [*question, _LINE, self._words("small_execution")]
            return [self._words("small_text"), *text, _GAP, *asked]
        return [message]

    def _filled(self, path: str, text: str) -> PromptPart:
        return PromptPart(fill(text, self._values), self._template.origins[path])

    def _words(self, name: str, **values: str) -> PromptPart:
        wording = self._template.wording
        return PromptPart(wording.prompt(name, **values), wording.origins[f"prompts.{name}"])


def framed(name: str, **values: Sequence[PromptPart]) -> Iterator[PromptPart]:
    """In one of CrewAI's frames. It fills them by repeated replacement, which lets one value
    reach into another."""
    for index, piece in enumerate(_pieces(name)):
        if index % 2:
            yield from values[piece]
        elif piece:
            yield PromptPart(piece, CREWAI)


@cache
def _pieces(name: str) -> list[str]:
    """One of CrewAI's frames: text and the names of its gaps, in turn."""
    return re.split(r"\{(\w+)\}", adapter.load("slices").SLICES[name])


def _joined(blocks: Iterable[list[PromptPart]]) -> list[PromptPart]:
    return [part for block in blocks for part in (_GAP, *block)][1:]


def _tool_result(call: ToolCall) -> PromptPart:
    outcome = call.output if call.status == "completed" else f"{call.status}: {call.error}"
    return PromptPart(
        f"\n- {call.name} {canonical_json(call.arguments)} -> {outcome}", "a tool's result"
    )


def recent(
    history: Sequence[Sequence[str]], model: ChatModel, rest: Iterable[PromptMessage]
) -> list[PromptMessage]:
    """The latest whole turns that fit the model's context."""
    if not history:
        return []
    room = model.context_tokens * _CONTEXT_SHARE
    room -= sum(estimate_tokens(part.text) for said in rest for part in said.parts)
    kept: list[PromptMessage] = []
    for asked, answered in reversed(history):
        room -= estimate_tokens(asked) + estimate_tokens(answered) + 8
        if room < 0:
            break
        turn: Mapping[str, str] = {"user": asked, "assistant": answered}
        kept[:0] = [PromptMessage(role, [PromptPart(text, HISTORY)]) for role, text in turn.items()]
    return kept
