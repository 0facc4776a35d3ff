"""The prompt that opens each task, for the crew, the search and the coding assistant alike."""

from collections.abc import Iterable, Iterator, Mapping

from ...config.placeholders import fill, names_in
from ...llm.call import schema_of
from ...tools.executor import ToolCall
from ...util.hashing import canonical_json
from ..prompts import PromptMessage, PromptPart, recent_turns
from .resolved import ResolvedAgents
from .state import RunState
from .template import AGENT_TEXTS, WorkflowStep

_USER = "the user's message"
_THOUGHT = "the thought, from react/thought_templates.yaml"
_SMALL_MODEL_TURNS = 2
_SMALL_MODEL_SENTENCES = 2
_LINE, _GAP = PromptPart("\n", None), PromptPart("\n\n", None)


class Prompter:
    def __init__(self, agents: ResolvedAgents, state: RunState) -> None:
        self._template, self._models, self._state = agents.template, agents.models, state
        self._framed = agents.prompt_format.framed

    def for_step(
        self, step: WorkflowStep, texts: Mapping[str, str], has_tools: bool, *, bare: bool = False
    ) -> list[PromptMessage]:
        """`texts` are those of CrewAI's agent and task, with `context` if a step hook changed it.
        With `bare`, the task is not put in CrewAI's outer frame."""
        model = self._models[step.agent]
        small = "small" in model.capabilities and step.kind != "plain"
        parts = self._small_task(step) if small else self._task(step, texts)
        if not (small or bare):
            parts = list(self._framed("native_task" if has_tools else "task_no_tools", input=parts))
        system, user = self._system(step.agent, texts), PromptMessage("user", parts)
        history = self._state.history[-_SMALL_MODEL_TURNS if small else 0 :]
        return [system, *recent_turns(history, model, (system, user)), user]

    def for_coworker(self, name: str, work: str, asker: str) -> list[PromptMessage]:
        agent, values = self._template.agents[name], self._state.request.values
        texts = {field: fill(getattr(agent, field), values) for field in AGENT_TEXTS}
        task = self._framed("native_task", input=[PromptPart(work, f"the {asker} agent")])
        return [self._system(name, texts), PromptMessage("user", list(task))]

    def for_crewai(self, step: WorkflowStep, description: str) -> str:
        """A task's description for CrewAI's own executor, which adds the frames and the context."""
        history = recent_turns(self._state.history, self._models[step.agent], ())
        turns = [[PromptPart(f"{turn.role}: ", None), *turn.parts] for turn in history]
        blocks = (
            [PromptPart(description, None), *self._format(step)],
            *self._context(step, None),
            *([[self._words("earlier_turns")], *turns] if turns else ()),
        )
        return "".join(part.text for part in (*_joined(blocks), *self._message(step)))

    def _system(self, name: str, texts: Mapping[str, str]) -> PromptMessage:
        if whole := self._template.agents[name].system_prompt:
            text = fill(whole, self._state.request.values)
            return PromptMessage("system", [self._part(f"agents.{name}.system_prompt", text)])
        values = {f: [self._part(f"agents.{name}.{f}", texts[f])] for f in AGENT_TEXTS}
        return PromptMessage("system", list(self._framed("role_playing", **values)))

    def _task(self, step: WorkflowStep, texts: Mapping[str, str]) -> list[PromptPart]:
        config, path = self._template.tasks[step.task], f"tasks.{step.task}"
        task = [self._part(f"{path}.description", texts["description"])]
        if config.expected_output or texts["expected_output"]:
            expected = [self._part(f"{path}.expected_output", texts["expected_output"])]
            task += [_LINE, *self._framed("expected_output", expected_output=expected)]
        if config.markdown:
            task += [_LINE, self._words("markdown")]
        task += self._format(step)
        if context := _joined(self._context(step, texts.get("context"))):
            task = list(self._framed("task_with_context", task=task, context=context))
        return [*task, *self._message(step)]

    def _format(self, step: WorkflowStep) -> Iterator[PromptPart]:
        if step.kind != "plain":
            yield from (_GAP, self._words(f"{step.kind}_format"))
        if step.kind == "organization":
            yield from self._scenario_parts()

    def _message(self, step: WorkflowStep) -> Iterator[PromptPart]:
        message = self._state.request.message
        if message and "message" not in names_in(self._template.tasks[step.task].description):
            yield from (_GAP, self._words("message"), _LINE, PromptPart(message, _USER))

    def _scenario_parts(self) -> Iterator[PromptPart]:
        workflow, origins = self._template.workflow, self._template.origins
        if shape := self._state.data_shape(workflow):
            schema = PromptPart(canonical_json(schema_of(shape)), origins["workflow.output"])
            yield from (_LINE, self._words("data_format"), _LINE, schema)
        if workflow.rules:
            yield from (
                _GAP,
                self._words("rules"),
                _LINE,
                PromptPart(workflow.rules, origins["workflow.rules"]),
            )

    def _context(self, step: WorkflowStep, hooked: str | None) -> Iterator[list[PromptPart]]:
        state = self._state
        if step.kind == "intent" and state.thought and (brief := state.thought.summary):
            yield [PromptPart(brief, _THOUGHT)]
        if step.kind != "intent" and state.passages is not None:
            yield [self._words("passages" if state.passages else "no_passages")]
            for number, passage in enumerate(state.passages, 1):
                about = " > ".join(dict.fromkeys(filter(None, (passage.title, passage.heading))))
                text = f"[{number}] {about}\n{passage.text}"
                yield [PromptPart(text, f"passage {passage.source_ref}")]
        if hooked:
            yield [PromptPart(hooked, "a step hook")]
        for task in self._template.context_of(step):
            if task in state.outputs and hooked is None:
                output = PromptPart(state.outputs[task], f"the {task} task's output")
                yield [self._words("output_of", task=task), _LINE, output]
            if step.kind == "organization" and (calls := state.tool_calls([task])):
                yield [self._words("tool_results"), *map(_tool_result, calls)]

    def _small_task(self, step: WorkflowStep) -> list[PromptPart]:
        state = self._state
        message = PromptPart(state.request.message, _USER)
        if step.kind == "intent":
            return [self._words("small_intent"), _GAP, message]
        if step.kind == "execution" and state.passages:
            from ...knowledge.grounding import best_sentences

            best = best_sentences(state.question, state.passages, _SMALL_MODEL_SENTENCES)
            text = [PromptPart(f" {sentence}", f"passage {p.source_ref}") for sentence, p in best]
            question = [self._words("small_question"), PromptPart(" ", None), message]
            asked = [*question, _LINE, self._words("small_execution")]
            return [self._words("small_text"), *text, _GAP, *asked]
        return [message]

    def _part(self, path: str, text: str) -> PromptPart:
        return PromptPart(text, self._template.origins.get(path, path))

    def _words(self, name: str, **values: str) -> PromptPart:
        wording = self._template.wording
        return PromptPart(wording.prompt(name, **values), wording.origins[f"prompts.{name}"])


def _joined(blocks: Iterable[list[PromptPart]]) -> list[PromptPart]:
    return [part for block in blocks for part in (_GAP, *block)][1:]


def _tool_result(call: ToolCall) -> PromptPart:
    outcome = call.output if call.status == "completed" else f"{call.status}: {call.error}"
    return PromptPart(
        f"\n- {call.name} {canonical_json(call.arguments)} -> {outcome}", "a tool's result"
    )
