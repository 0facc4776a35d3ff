"""Before the crew, with no chat model: the session's history, the thought and its passages."""

from functools import partial
from itertools import chain, zip_longest

from opentelemetry import trace

from ....config.placeholders import fill
from ....db.run_reads import session_runs
from ....engine.events import Event
from ....engine.run import Run
from ....engine.threads import in_pool
from ....knowledge.sentences import split_sentences
from ....thought.result import Thought
from ....tools.calls import describe_call
from ..blueprint import Blueprint
from ..request import MAX_HISTORY_TURNS, CrewRequest
from .briefing import Briefing

_MAX_TOPICS = 16
_MAX_TASK_CHARACTERS = 4000


async def prepare(run: Run, blueprint: Blueprint, briefing: Briefing) -> None:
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


async def _recall(run: Run, briefing: Briefing) -> None:
    async def read() -> list[list[str]]:
        past = await run.store.read(lambda c: session_runs(c, run.record, MAX_HISTORY_TURNS))
        turns = ([each.request["message"], (each.result or {})["response"]] for each in past)
        return [turn for turn in turns if all(turn)]

    briefing.history = await run.recorded("history", "", "history", None, read)


def _topics(blueprint: Blueprint, request: CrewRequest) -> list[str]:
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


async def _think(run: Run, blueprint: Blueprint, briefing: Briefing) -> Thought:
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
