"""What a run of the crew knows so far, and what it gathers before the first task."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from opentelemetry import trace

from ...config.placeholders import fill
from ...db.runs import session_runs
from ...engine.events import Event
from ...engine.loop import in_pool
from ...engine.run import Run
from ...knowledge.chunking import split_sentences
from ...llm.types import ChatModel
from ...scenarios.outputs import SHAPES, Shape
from ...thought.result import Thought
from ...tools.executor import ToolCall, describe_call
from ...util.language import estimate_tokens
from ..agent_loop import AgentLoop
from ..replies import Intent, Organized
from .request import MAX_HISTORY_TURNS, CrewRequest
from .resolved import ResolvedCrew
from .template import Workflow

if TYPE_CHECKING:
    from ...knowledge.results import Snippet

HOOKED_MESSAGE = "hooked_message"
"""The key in a stored request for the message as the host's input hooks changed it."""

_PASSAGES_SHARE_OF_CONTEXT = 0.35
_MAX_TOPICS = 16
_MAX_TASK_CHARACTERS = 4000


@dataclass
class RunState:
    request: CrewRequest
    history: Sequence[Sequence[str]] = ()
    """Each earlier message of the session with its response, oldest first."""
    passages: "Sequence[Snippet] | None" = None
    """None where documents play no part; empty where none is relevant."""
    thought: Thought | None = None
    intent: Intent | None = None
    organized: Organized | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    loops: dict[str, list[AgentLoop]] = field(default_factory=dict)
    """For each task: its agent's loop, then those of the coworkers that it called on."""
    data: Shape | None = None
    missing_tools: list[ToolCall] = field(default_factory=list)
    crewais_calls: list[ToolCall] = field(default_factory=list)
    """The tool calls that were made on CrewAI's own executor, and so by no loop of ours."""
    files: list[str] = field(default_factory=list)

    @property
    def question(self) -> str:
        """What documents are searched for."""
        return self.request.message or " ".join(self.request.inputs.values())

    def set_thought(self, thought: Thought, readers: Iterable[ChatModel]) -> None:
        """Keep its best confident passage, and as many more as every model has room for."""
        self.thought = thought
        if thought.strategy is None:
            return
        room = min(
            0
            if "small" in model.capabilities
            else model.context_tokens * _PASSAGES_SHARE_OF_CONTEXT
            for model in readers
        )
        kept = []
        for passage in thought.confident_snippets:
            room -= estimate_tokens(passage.text)
            if kept and room < 0:
                break
            kept.append(passage)
        self.passages = kept

    def data_shape(self, workflow: Workflow) -> type[Shape] | None:
        """Small talk and a question back to the user have no data."""
        asks_back = self.intent is not None and self.intent.type in ("chat", "unclear")
        return None if asks_back else SHAPES.get(workflow.output)

    def tool_calls(self, tasks: Iterable[str]) -> list[ToolCall]:
        loops = (loop for task in tasks for loop in self.loops.get(task, ()))
        return [call for loop in loops for call in loop.calls]


async def prepare(run: Run, crew: ResolvedCrew, state: RunState) -> None:
    """Read the session's history, think, and search the documents, with no chat model. All of it
    is journalled, so that a resumed run sees what the first attempt saw."""
    if state.request.history is not None:
        state.history = state.request.history
    elif run.record.session_id is not None:
        await _recall(run, state)
    if crew.template.needs_message or crew.knowledge:
        state.set_thought(await _think(run, crew, state), crew.models.values())
    for name in crew.missing_tools:
        wording, entry = crew.template.wording, run.journal.entry("tool", "", name, {})
        if entry.status != "done":
            entry.complete({"error": wording.prompt("tool_missing", name=name)})
            await run.journal.save(entry)
        state.missing_tools.append(describe_call(entry, wording))
        run.emit(Event("tool", run.id, name, "failed"))


async def _recall(run: Run, state: RunState) -> None:
    async def read() -> list[list[str]]:
        past = await run.store.read(lambda c: session_runs(c, run.record, MAX_HISTORY_TURNS))
        turns = (
            [each.request.get(HOOKED_MESSAGE, each.request["message"]), each.result["response"]]
            for each in past
            if each.result
        )
        return [turn for turn in turns if all(turn)]

    state.history = await run.recorded("history", "", "history", None, read)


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
        earlier=[asked for asked, _ in state.history],
        risk_profile=state.request.risk_profile,
        knowledge=crew.knowledge,
        top_k=crew.top_k,
        topics=_topics(crew, state.request) if crew.knowledge else (),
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
