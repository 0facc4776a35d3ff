"""What a run of the crew knows so far, and what it gathers before the first task."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

from opentelemetry import trace

from ...config.placeholders import fill
from ...db.runs import update_request
from ...db.writer import Work
from ...engine.loop import in_pool
from ...engine.queue import hash_of_asked
from ...engine.run import Run
from ...errors import GuardrailError
from ...knowledge.chunking import split_sentences
from ...llm.call import parse_reply
from ...scenarios.outputs import SHAPES
from ...thought.passages import WideSearch
from ...thought.result import Thought
from ...tools.executor import ToolCall, describe_call, tool_event
from ...util.hashing import canonical_json, digest
from ...util.language import estimate_tokens
from ..agent_loop import AgentLoop
from ..data_shape import Data, DataShape, or_none, packaged_shape, python_type_of, shape_of
from ..guardrails import checked_input
from ..replies import Intent, Organized, intent_among
from .conversation import Conversation, recall
from .request import CrewRequest
from .resolved import ResolvedCrew
from .template import CrewAITemplate, Workflow, WorkflowStep
from .users import recall_preferences

if TYPE_CHECKING:
    from ...knowledge.results import Snippet


_PASSAGES_SHARE_OF_CONTEXT = 0.35
_MAX_TOPICS = 16
_MAX_TASK_CHARACTERS = 4000


@dataclass
class RunState:
    request: CrewRequest
    conversation: Conversation
    python_type: Any = None
    """That of the request's `output_schema`, if this process has it."""
    may_omit_data: bool = False
    """In a scenario, a question may bring nothing to work on. Prompt version 1 did not say so."""
    preferences: Sequence[Sequence[str]] = ()
    """The id and the text of each that the user has asked to have remembered."""
    file_texts: list[str] = field(default_factory=list)
    """Those of the message's files, where something other than a model has to read them."""
    sure_intent: Intent | None = None
    """From the examples alone, which spares the Intent call."""
    passages: "Sequence[Snippet] | None" = None
    """None where documents play no part; empty where none is relevant."""
    objection: str | None = None
    """With `verify`, what the judge still holds against the answer."""
    thought: Thought | None = None
    intent: Intent | None = None
    organized: Organized | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    loops: dict[str, list[AgentLoop]] = field(default_factory=dict)
    """For each task: its agent's loop, then those of the coworkers that it called on."""
    data: Data | None = None
    missing_tools: list[ToolCall] = field(default_factory=list)
    crewais_calls: list[ToolCall] = field(default_factory=list)
    """The tool calls that were made on CrewAI's own executor, and so by no loop of ours."""
    files: list[str] = field(default_factory=list)
    was_shortened: bool = False
    """Earlier turns or parts of tools' results were left out of a prompt."""

    @classmethod
    def of(cls, run: Run, template: CrewAITemplate) -> "RunState":
        request = CrewRequest.model_validate(run.record.request)
        python_type = python_type_of(run.record.request, run.attempt.output_type)
        return cls(request, Conversation(request.history or (), template.wording), python_type)

    @property
    def question(self) -> str:
        """What documents are searched for."""
        return self.request.message or " ".join(self.request.inputs.values())

    @property
    def calls(self) -> list[ToolCall]:
        return [*self.tool_calls(self.loops), *self.crewais_calls]

    def set_thought(self, thought: Thought, crew: ResolvedCrew) -> None:
        """Behind the gate, keep its best confident passage, and as many more as there is room
        for. Otherwise the thought has chosen them."""
        self.thought = thought
        if thought.strategy is None:
            return
        if not crew.is_gated:
            self.passages = thought.snippets
            return
        kept, room = [], _room_for_passages(crew)
        for passage in thought.confident_snippets:
            room -= estimate_tokens(passage.text)
            if kept and room < 0:
                break
            kept.append(passage)
        self.passages = kept

    def read_intent(self, workflow: Workflow, text: str) -> Intent:
        """Raises ValueError."""
        return Intent(**dict(parse_reply(intent_among(workflow.own_intents), text)))

    def will_run(self, step: WorkflowStep) -> bool:
        """As far as is known so far."""
        return step.intents is None or self.intent is None or self.intent.type in step.intents

    def answering_step(self, workflow: Workflow) -> WorkflowStep:
        running = [step for step in workflow.steps if self.will_run(step)]
        return next((step for step in running if step.task == workflow.answer), running[-1])

    def data_shape(
        self, template: CrewAITemplate, step: WorkflowStep | None = None
    ) -> DataShape | None:
        """What the step, by default the answering one, must give beside or in place of text."""
        workflow, answering = template.workflow, self.answering_step(template.workflow)
        step = step or answering
        if step.kind == "intent":
            return None
        if step is answering and self.request.output_schema:
            return shape_of(self.request.output_schema, self.python_type)
        if own := template.tasks[step.task].output_schema:
            return shape_of(own)
        # In a scenario, small talk and a question back to the user have no data.
        asks_back = self.intent is not None and self.intent.type in ("chat", "unclear")
        organizes = any(each.kind == "organization" for each in workflow.steps)
        if asks_back or not (step.kind == "organization" if organizes else step is answering):
            return None
        packaged = packaged_shape(SHAPES[workflow.output]) if workflow.output in SHAPES else None
        shape = shape_of(workflow.output_schema) if workflow.output_schema else packaged
        is_question = self.intent is not None and self.intent.type == "question"
        return or_none(shape) if shape and is_question and self.may_omit_data else shape

    def replies_to_user(self, workflow: Workflow, step: WorkflowStep) -> bool:
        answers = step.kind == "execution" and step is self.answering_step(workflow)
        return answers or step.kind == "organization"

    def tool_calls(self, tasks: Iterable[str]) -> list[ToolCall]:
        loops = (loop for task in tasks for loop in self.loops.get(task, ()))
        return [call for loop in loops for call in loop.calls]


async def prepare(run: Run, crew: ResolvedCrew, state: RunState) -> None:
    """Read the session's history, think, and search the documents, with no chat model. All of it
    is journalled, so that a resumed run sees what the first attempt saw."""
    template, request = crew.template, state.request
    state.may_omit_data = crew.prompt_format.version > 1
    if request.history is None and run.record.session_id is not None:
        state.conversation = await recall(run, template.wording, crew.prompt_format.version)
    if template.workflow.user_memory:
        state.preferences = await recall_preferences(run)
    if crew.knowledge or template.uses_crewai_executor:
        texts = [await run.files.read(file.get("text_hash")) for file in request.files]
        state.file_texts = [(text or b"").decode() for text in texts]
    if template.workflow.skip_intent_above:
        state.sure_intent = await _sure_intent(run, crew, request.message)
    if crew.template.needs_message or crew.knowledge:
        state.set_thought(await _think(run, crew, state), crew)
    for name in crew.missing_tools:
        wording, entry = crew.template.wording, run.journal.entry("tool", "", name, {})
        if entry.status != "done":
            entry.complete({"error": wording.prompt("tool_missing", name=name)})
            await run.journal.save(entry)
        state.missing_tools.append(describe_call(entry, wording))
        run.emit(tool_event(state.missing_tools[-1], run.id))


async def guard_input(run: Run, crew: ResolvedCrew) -> None:
    """Put what the user wrote through the host's guardrails, once for the run. What they leave
    takes its place in the stored request, so that no later turn or reader sees the original."""
    if "input" not in crew.guarded:
        return
    request = run.record.request
    check = partial(checked_input, run, crew.host.input_guardrails)

    async def guarded() -> dict[str, Any]:
        message, inputs, history = request["message"], request["inputs"], request.get("history")
        if message:
            message = await check(message)
            inputs = inputs | ({"message": message} if "message" in inputs else {})
        else:
            inputs = {name: await check(text) for name, text in inputs.items()}
        # A host that keeps the conversation sends the earlier messages again, as they were typed.
        kept = []
        for asked, answered in history or ():
            with contextlib.suppress(GuardrailError):
                kept.append([await check(asked), answered])
        checked = {"message": message, "inputs": inputs, "history": history and kept}
        checked |= {"context": await check(text)} if (text := request.get("context")) else {}
        return {key: value for key, value in checked.items() if value != request.get(key)}

    def store(changes: dict[str, Any]) -> Work[int]:
        stored = request | changes | {"asked_hash": hash_of_asked(request)}
        return partial(update_request, run.record, stored)

    changes = await run.recorded("guardrail", "", "input", None, guarded, store)
    request.setdefault("asked_hash", hash_of_asked(request))
    request.update(changes)
    run.gate("input_guardrails", "passed")


async def _sure_intent(run: Run, crew: ResolvedCrew, message: str) -> Intent | None:
    workflow = crew.template.workflow
    examples = tuple((name, each.examples) for name, each in workflow.intents if each.examples)
    threshold = workflow.skip_intent_above or 1

    async def classify() -> dict[str, Any]:
        found = await in_pool("search", partial(crew.thinker.intent_of, message, examples))
        return {"type": found.task_type, "confidence": found.confidence}

    found = await run.recorded("intent", "", "intent", digest(canonical_json(examples)), classify)
    return Intent(**found) if found["confidence"] >= threshold else None


def _topics(crew: ResolvedCrew, request: CrewRequest) -> list[str]:
    """What to search for when there is no message: each input, and each sentence of the tasks."""
    if request.message:
        return []
    template = crew.template
    tasks = (
        fill(template.tasks[s.task].description, request.values) for s in template.workflow.steps
    )
    sentences = (split_sentences(task[:_MAX_TASK_CHARACTERS]) for task in tasks)
    # Every task's first sentence comes before any task's second.
    texts = (*request.inputs.values(), *chain.from_iterable(zip_longest(*sentences, fillvalue="")))
    # A year or a number alone would match by chance.
    topics = dict.fromkeys(text.strip() for text in texts if any(map(str.isalpha, text)))
    return list(topics)[:_MAX_TOPICS]


def _room_for_passages(crew: ResolvedCrew) -> int:
    """In tokens, with every model."""
    smallest = min(model.context_tokens for model in crew.models.values())
    return 0 if crew.has_small_model else int(smallest * _PASSAGES_SHARE_OF_CONTEXT)


def _wide_search(crew: ResolvedCrew, state: RunState) -> WideSearch:
    answers = [turn.answered for turn in state.conversation.answered[-1:]]
    room = _room_for_passages(crew)
    return WideSearch(room, "".join(answers), state.conversation.cited, state.file_texts)


async def _think(run: Run, crew: ResolvedCrew, state: RunState) -> Thought:
    entry = run.journal.entry("thought", "", "thought", None)
    if entry.status == "done":
        return Thought.model_validate(entry.result)
    thinker, tenant_id = crew.thinker, run.record.tenant_id
    # Audit rows lead to the host's trace if there is one, and otherwise to the run.
    trace_id = None if trace.get_current_span().get_span_context().is_valid else run.id
    think = partial(
        thinker.think,
        state.question,
        tenant_id=tenant_id,
        trace_id=trace_id,
        context=state.request.inputs,
        earlier=[turn.asked for turn in state.conversation.answered],
        risk_profile=state.request.risk_profile,
        knowledge=crew.knowledge,
        top_k=crew.top_k,
        topics=_topics(crew, state.request) if crew.knowledge else (),
        wide=_wide_search(crew, state) if crew.knowledge and not crew.is_gated else None,
    )
    try:
        blocks = crew.knowledge or thinker.templates.embeddings
        thought = await in_pool("search", think) if blocks else think()
    except Exception as error:
        if crew.audited:
            thinker.auditor.failed(error, tenant_id, trace_id)
        raise
    entry.complete(thought.model_dump(mode="json"))
    audit = thinker.auditor.audit_write(thought) if crew.audited else None
    await run.journal.save(entry, if_held=audit)
    if crew.audited:
        thinker.auditor.announce(thought)
    return thought
