"""What a run of the crew knows so far."""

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
from ...knowledge.sentences import split_sentences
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

# MERGED from agent.crewai.turn.briefing: What a run of the crew knows so far.
if TYPE_CHECKING:
    from ...knowledge.results import Snippet

_PASSAGES_SHARE_OF_CONTEXT = 0.35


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
    conversations: dict[str, list[AgentLoop]] = field(default_factory=dict)
    """By task: its agent's, then those of the coworkers that it called on."""
    data: Shape | None = None
    missing_tools: list[ToolCall] = field(default_factory=list)
    files: list[str] = field(default_factory=list)

    @property
    def question(self) -> str:
        """What documents are searched for."""
        return self.request.message or " ".join(self.request.inputs.values())

    def take_thought(self, thought: Thought, readers: Iterable[ChatModel]) -> None:
        """Of its confident passages: the best, and as many more as every reader has room for."""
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

    def take_intent(self, intent: Intent) -> None:
        self.intent = intent
        if intent.type == "chat":
            self.passages = None

    def data_shape(self, workflow: Workflow) -> type[Shape] | None:
        """Small talk and a question back to the user have no data."""
        asks_back = self.intent is not None and self.intent.type in ("chat", "unclear")
        return None if asks_back else SHAPES.get(workflow.output)

    def tool_calls(self, tasks: Iterable[str]) -> list[ToolCall]:
        talks = (talk for task in tasks for talk in self.conversations.get(task, ()))
        return [call for talk in talks for call in talk.calls]


# MERGED from agent.crewai.turn.preparation: Before the crew, with no chat model: the session's history, the thought and its passages.
_MAX_TOPICS = 16
_MAX_TASK_CHARACTERS = 4000


async def prepare(run: Run, blueprint: ResolvedCrew, briefing: RunState) -> None:
    """All is journalled, so that a resumed run sees what the first attempt saw."""
    if briefing.request.history is not None:
        briefing.history = briefing.request.history
    elif run.record.session_id is not None:
        await _recall(run, briefing)
    if blueprint.template.needs_message or blueprint.knowledge:
        briefing.take_thought(await _think(run, blueprint, briefing), blueprint.models.values())
    for name in blueprint.missing_tools:
        wording, entry = blueprint.template.wording, run.journal.entry("tool", "", name, {})
        if entry.status != "done":
            entry.complete({"error": wording.prompt("tool_missing", name=name)})
            await run.journal.save(entry)
        briefing.missing_tools.append(describe_call(entry, wording))
        run.emit(Event("tool", run.id, name, "failed"))


async def _recall(run: Run, briefing: RunState) -> None:
    async def read() -> list[list[str]]:
        past = await run.store.read(lambda c: session_runs(c, run.record, MAX_HISTORY_TURNS))
        turns = ([each.request["message"], (each.result or {})["response"]] for each in past)
        return [turn for turn in turns if all(turn)]

    briefing.history = await run.recorded("history", "", "history", None, read)


def _topics(blueprint: ResolvedCrew, request: CrewRequest) -> list[str]:
    """With no message to search for: each input, and each sentence of the tasks."""
    if request.message:
        return []
    template = blueprint.template
    tasks = (
        fill(template.tasks[s.task].description, request.values) for s in template.workflow.steps
    )
    sentences = (split_sentences(task[:_MAX_TASK_CHARACTERS]) for task in tasks)
    # Every task's first sentence comes before any task's second.
    texts = (*request.inputs.values(), *chain.from_iterable(zip_longest(*sentences, fillvalue="")))
    # A year or a number alone would match by chance.
    topics = dict.fromkeys(text.strip() for text in texts if any(map(str.isalpha, text)))
    return list(topics)[:_MAX_TOPICS]


async def _think(run: Run, blueprint: ResolvedCrew, briefing: RunState) -> Thought:
    entry = run.journal.entry("thought", "", "thought", None)
    if entry.status == "done":
        return Thought.model_validate(entry.result)
    thinker, tenant_id = blueprint.thinker, run.record.tenant_id
    # Audit rows lead to the host's trace if there is one, and otherwise to the run.
    trace_id = None if trace.get_current_span().get_span_context().is_valid else run.id
    think = partial(
        thinker.think,
        briefing.question,
        tenant_id=tenant_id,
        trace_id=trace_id,
        context=briefing.request.inputs,
        earlier=[asked for asked, _ in briefing.history],
        risk_profile=briefing.request.risk_profile,
        knowledge=blueprint.knowledge,
        top_k=blueprint.top_k,
        topics=_topics(blueprint, briefing.request) if blueprint.knowledge else (),
    )
    try:
        blocks = blueprint.knowledge or thinker.templates.embeddings
        thought = await in_pool("search", think) if blocks else think()
    except Exception as error:
        if blueprint.audited:
            thinker.auditor.failed(error, tenant_id, trace_id)
        raise
    entry.complete(thought.model_dump(mode="json"))
    audit = thinker.auditor.audit_write(thought) if blueprint.audited else None
    await run.journal.save(entry, if_held=audit)
    if blueprint.audited:
        thinker.auditor.announce(thought)
    return thought
