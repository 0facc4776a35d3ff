"""The prompt that opens each task, for the crew, the search and the coding assistant alike."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from ...config.placeholders import fill, names_in
from ...config.yaml_reader import Origin, read_yaml
from ...llm.types import ChatModel
from ...tools.executor import ToolCall
from ...util.hashing import canonical_json
from ...util.language import estimate_tokens
from ..prompts import PromptMessage, PromptPart, Turn, recent_turns
from .conversation import call_line
from .evidence import NO_ANSWER, named_passages, numbered_passages
from .files import PACKAGED
from .resolved import ResolvedAgents, ResolvedCrew
from .state import RunState
from .template import AGENT_TEXTS, WorkflowStep

if TYPE_CHECKING:
    from ...knowledge.results import Snippet

_USER = "the user's message"
_THOUGHT = "the thought, from react/thought_templates.yaml"
_SMALL_MODEL_TURNS = 2
_SMALL_MODEL_SENTENCES = 2
_EXAMPLES_SHOWN = 3
_FIRST_PASSAGES = 5
_MAX_ABILITY_CHARS = 200
_TOOL_RESULTS_SHARE = 0.3
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LINE, _GAP = PromptPart("\n", None), PromptPart("\n\n", None)


class Prompter:
    def __init__(self, agents: ResolvedAgents, state: RunState) -> None:
        self._template, self._models, self._state = agents.template, agents.models, state
        self._framed = agents.prompt_format.framed
        # Runs of prompt version 1 were told no date, persona or abilities, and must stay so.
        is_current = agents.prompt_format.version > 1
        self._crew = agents if is_current and isinstance(agents, ResolvedCrew) else None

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
        reads_files = step.kind != "intent"
        user = PromptMessage("user", parts, self._state.request.files if reads_files else ())
        system, conversation = self._system(step.agent, texts), self._state.conversation
        if small:
            earlier = recent_turns(
                conversation.answered[-_SMALL_MODEL_TURNS:], model, (system, user)
            )
        else:
            turns = [t if reads_files else t._replace(files=()) for t in conversation.turns]
            earlier = self._fitting(turns, model, (system, user))
        return [system, *earlier, user]

    def for_coworker(self, name: str, work: str, asker: str) -> list[PromptMessage]:
        agent, values = self._template.agents[name], self._state.request.values
        texts = {field: fill(getattr(agent, field), values) for field in AGENT_TEXTS}
        asked = [PromptPart(work, f"the {asker} agent"), *self._date()]
        task = list(self._framed("native_task", input=asked))
        return [self._system(name, texts), PromptMessage("user", task)]

    def for_crewai(self, step: WorkflowStep, description: str) -> str:
        """A task's description for CrewAI's own executor, which adds the frames and the context."""
        state, turns = self._state, [t._replace(files=()) for t in self._state.conversation.turns]
        history = self._fitting(turns, self._models[step.agent], ())
        said = [[PromptPart(f"{turn.role}: ", None), *turn.parts] for turn in history]
        files = zip(
            state.request.files, state.file_texts if step.kind != "intent" else (), strict=False
        )
        blocks = (
            [PromptPart(description, None), *self._format(step)],
            *self._context(step, None),
            *([self._words("file_text", name=file["name"], text=text)] for file, text in files),
            *([[self._words("earlier_turns")], *said] if said else ()),
        )
        return "".join(part.text for part in (*_joined(blocks), *self._message(step)))

    def _fitting(
        self, turns: Sequence[Turn], model: ChatModel, rest: Sequence[PromptMessage]
    ) -> list[PromptMessage]:
        kept = recent_turns(turns, model, rest)
        self._state.was_shortened |= len(kept) < 2 * len(turns)
        return kept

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
        state, workflow = self._state, self._template.workflow
        replies, shape = (
            state.replies_to_user(workflow, step),
            state.data_shape(self._template, step),
        )
        if step.kind == "execution" and replies and (self._crew or shape):
            yield from (_GAP, self._words("reply_format"))
            yield from (_LINE, self._words("reply_as_json")) if shape else ()
        elif step.kind != "plain":
            yield from (_GAP, self._words(f"{step.kind}_format"))
        if step.kind == "intent":
            yield from (*self._own_intents(), *self._abilities())
        if shape:
            words = self._words("data_format" if replies else "data_only")
            yield from (_LINE, words, _LINE, PromptPart(shape.text, self._shape_origin(step)))
            yield from (
                (_LINE, self._words("data_optional")) if shape.is_optional and replies else ()
            )
        elif step.kind == "execution" and (needed := state.data_shape(self._template)):
            origin = self._shape_origin(state.answering_step(workflow))
            wanted = (_LINE, self._words("data_needed"), _LINE, PromptPart(needed.text, origin))
            yield from wanted if needed.bare else ()
        if step.kind == "organization" and workflow.rules:
            rules = PromptPart(workflow.rules, self._template.origins["workflow.rules"])
            yield from (_GAP, self._words("rules"), _LINE, rules)
        if replies and (persona := list(self._persona(step))):
            yield from (_GAP, self._words("persona"), *persona)

    def _shape_origin(self, step: WorkflowStep) -> Origin | str | None:
        state, origins = self._state, self._template.origins
        if state.request.output_schema and step is state.answering_step(self._template.workflow):
            return "the run's output_type"
        return origins.get(f"tasks.{step.task}.output_schema") or origins.get("workflow.output")

    def _own_intents(self) -> Iterator[PromptPart]:
        if intents := self._template.workflow.intents:
            yield from (_GAP, self._words("own_intents"))
        for name, intent in intents:
            examples = ", ".join(map(canonical_json, intent.examples[:_EXAMPLES_SHOWN]))
            such_as = examples and self._template.wording.prompt("examples", examples=examples)
            about = " ".join(filter(None, (intent.description, such_as)))
            yield self._part(f"workflow.intents.{name}", f'\n- "{name}": {about}')

    def _abilities(self) -> Iterator[PromptPart]:
        """What the other agents can do, without which a short request looks unclear."""
        if (crew := self._crew) is None:
            return
        workers = [step for step in crew.steps.values() if step.uses_tools]
        agents = dict.fromkeys(step.agent for step in workers)
        lines = [part for name in agents for part in self._own_texts(name, ["goal"])]
        tools = {t.name: t for step in workers for t in crew.tools_of(step) if t.name in crew.tools}
        for tool in tools.values():
            about = " ".join(tool.description.partition("\n\n")[0].split())[:_MAX_ABILITY_CHARS]
            lines.append(PromptPart(f"\n- {tool.name}: {about}", f"the tool {tool.name}"))
        if crew.knowledge:
            lines += (PromptPart("\n- ", None), self._words("has_documents"))
        if lines:
            yield from (_GAP, self._words("abilities"), *lines)

    def _persona(self, step: WorkflowStep) -> Iterator[PromptPart]:
        """The reply speaks for the agents that did the work, or would have, and the user agent."""
        if (crew := self._crew) is None:
            return
        workers = [each for each in crew.steps.values() if each.kind == "execution"]
        names = [each.agent for each in workers if each.agent == crew.persona_agent]
        # A scenario's agent is in the prompt already, as its rules.
        if step.kind == "organization" and crew.scenario is None:
            working = [*filter(self._state.will_run, workers)]
            names += (s.agent for s in working or [self._template.workflow.general_step] if s)
        for name in (name for name in dict.fromkeys(names) if name != step.agent):
            agent = self._template.agents[name]
            yield from self._own_texts(
                name, ["system_prompt"] if agent.system_prompt else AGENT_TEXTS
            )

    def _own_texts(self, name: str, fields: Iterable[str]) -> Iterator[PromptPart]:
        """An agent's texts as a list, without those of the packaged crew, which say nothing."""
        for field in fields:
            if (text := getattr(self._template.agents[name], field)) not in _packaged_texts():
                filled = fill(text, self._state.request.values)
                yield self._part(f"agents.{name}.{field}", f"\n- {filled}")

    def _date(self) -> Iterator[PromptPart]:
        if self._crew and (today := self._state.request.today):
            yield from (_GAP, self._words("today", date=f"{_WEEKDAYS[today.weekday()]}, {today}"))

    def _message(self, step: WorkflowStep) -> Iterator[PromptPart]:
        request = self._state.request
        yield from self._date()
        if request.files:
            names = ", ".join(file["name"] for file in request.files)
            words = "files_for_others" if step.kind == "intent" else "files"
            yield from (_GAP, self._words(words, names=names))
        description = self._template.tasks[step.task].description
        if request.message and "message" not in names_in(description):
            yield from (_GAP, self._words("message"), _LINE, PromptPart(request.message, _USER))

    def _context(self, step: WorkflowStep, hooked: str | None) -> Iterator[list[PromptPart]]:
        state = self._state
        if step.kind == "intent" and state.thought and (brief := state.thought.summary):
            yield [PromptPart(brief, _THOUGHT)]
        if context := state.request.context:
            yield [
                self._words("client_context"),
                _LINE,
                PromptPart(canonical_json(context), "the client"),
            ]
        if step.kind != "intent" and state.preferences:
            lines = (f"\n- [{key}] {text}" for key, text in state.preferences)
            yield [self._words("preferences"), *(PromptPart(t, "the user's memory") for t in lines)]
        if step.kind != "intent" and state.passages is not None:
            yield from self._passages(step)
        if hooked:
            yield [PromptPart(hooked, "a step hook")]
        for task in self._template.context_of(step):
            if task in state.outputs and hooked is None:
                output = PromptPart(state.outputs[task], f"the {task} task's output")
                yield [self._words("output_of", task=task), _LINE, output]
            if step.kind == "organization" and self._calls_of([task]):
                yield [self._words("tool_results"), *self._tool_results(step, task)]

    def _passages(self, step: WorkflowStep) -> Iterator[list[PromptPart]]:
        state, crew = self._state, self._crew
        if crew is None or crew.is_gated:
            yield [self._words("passages" if state.passages else "no_passages")]
            for number, p in enumerate(state.passages or (), 1):
                yield [PromptPart(f"[{number}] {p.about}\n{p.text}", f"passage {p.source_ref}")]
            return
        shown, is_whole = numbered_passages(crew, state), state.thought and state.thought.is_whole
        rules = ["passages_whole" if is_whole else "passages_part"] if shown else ["passages_none"]
        if not step.uses_tools and (work := self._work_before(step)):
            shown, rules = _drawn_on(work, shown), ["passages_used"]
        elif any(tool.name not in crew.tools for tool in crew.tools_of(step)):
            rules += ["count_rows"] if is_whole else ["look_further", "count_rows"]
        if step.kind == "execution" and not state.replies_to_user(crew.template.workflow, step):
            rules.append("name_passages")
        rules += [] if step.kind == "plain" else ["say_no_answer"]
        yield _joined(([self._words(name, mark=NO_ANSWER)] for name in rules), _LINE)
        weak = self._template.wording.prompt("weak") if rules[0] == "passages_part" else ""
        for number, p in shown.items():
            head = (f"[{number}]", p.about, f"({p.short_ref})", weak if p.low_confidence else "")
            text = f"{' '.join(filter(None, head))}\n{p.text}"
            yield [PromptPart(text, f"passage {p.source_ref}")]

    def _work_before(self, step: WorkflowStep) -> str:
        steps = self._template.workflow.steps
        tasks = {s.task for s in steps if s.uses_tools}.intersection(
            self._template.context_of(step)
        )
        return "\n".join(text for task, text in self._state.outputs.items() if task in tasks)

    def _calls_of(self, tasks: Iterable[str]) -> list[ToolCall]:
        """What the documents' tools returned is among the passages."""
        calls, crew = self._state.tool_calls(tasks), self._crew
        return [call for call in calls if not (crew and crew.reads_documents(call.name))]

    def _tool_results(self, step: WorkflowStep, task: str) -> Iterator[PromptPart]:
        state, wording = self._state, self._template.wording
        every = [call_line(c, wording) for c in self._calls_of(self._template.context_of(step))]
        room = int(self._models[step.agent].context_tokens * _TOOL_RESULTS_SHARE)
        too_long = self._crew is not None and sum(map(estimate_tokens, every)) > room
        state.was_shortened |= too_long
        for call in self._calls_of([task]):
            line = call_line(call, wording, max(room // len(every), 1) if too_long else None)
            yield PromptPart(f"\n{line}", "a tool's result")

    def _small_task(self, step: WorkflowStep) -> list[PromptPart]:
        state = self._state
        message = PromptPart(state.request.message, _USER)
        if step.kind == "intent":
            return [self._words("small_intent"), *self._own_intents(), _GAP, message]
        if (shape := state.data_shape(self._template, step)) and shape.bare:
            schema = PromptPart(shape.text, self._shape_origin(step))
            return [self._words("data_only"), _LINE, schema, _GAP, message]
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

    def _words(self, name: str, /, **values: str) -> PromptPart:
        wording = self._template.wording
        return PromptPart(wording.prompt(name, **values), wording.origins[f"prompts.{name}"])


def _drawn_on(work: str, numbered: "Mapping[int, Snippet]") -> "dict[int, Snippet]":
    """For a step that only words an earlier one's work: that work's sources, and the first few."""
    from ...knowledge.grounding import sources_of

    passages = [*numbered.values()]
    used = sources_of(work, passages, named_passages(work, (), numbered))
    return {n: p for n, p in numbered.items() if p in used or n <= _FIRST_PASSAGES}


def _joined(blocks: Iterable[list[PromptPart]], gap: PromptPart = _GAP) -> list[PromptPart]:
    return [part for block in blocks for part in (gap, *block)][1:]


@cache
def _packaged_texts() -> frozenset[str]:
    agents = read_yaml(PACKAGED / "agents.yaml").data.values()
    return frozenset(agent[field].strip() for agent in agents for field in AGENT_TEXTS)
