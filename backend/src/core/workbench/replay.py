"""A run that leaves no record, and takes what it can from the journal of another.

It is the real crew on the real engine: only the journal and the store differ.
"""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from ..agent.agent_loop import AgentLoop
from ..agent.crewai.crew_run import CrewRun
from ..agent.crewai.durable.entry_point import EXEC
from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.durable.values import decode
from ..agent.crewai.durable.yaml_run import YamlRun
from ..agent.crewai.host import providing_deps
from ..agent.crewai.request import CrewRequest, RunOptions, require_inputs
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.result import RunResult, with_asker
from ..agent.crewai.template import WorkflowStep
from ..agent.data_shape import Data
from ..agent.prompts import PromptMessage
from ..agent.replies import Intent
from ..config.settings import DEFAULT_TENANT
from ..config.wording import packaged_wording
from ..db.database import Database
from ..db.records import PENDING, Entry, RunRecord
from ..db.statement import steps
from ..db.writer import Work
from ..engine.budget import Budget, Usage
from ..engine.history import usage_of
from ..engine.journal import Journal
from ..engine.lifecycle import new_record
from ..engine.loop import engine_loop
from ..engine.meter import Meter
from ..engine.run import AttemptOptions, Run
from ..engine.store import Store
from ..errors import CrewyardError, ModelOutputError
from ..llm.call import ModelCaller
from ..llm.structured import plain_schema
from ..llm.types import ChatModel, ModelReply, ModelRequest, OnText
from ..util.hashing import canonical_json

T = TypeVar("T")
R = TypeVar("R")
S = TypeVar("S", bound=BaseModel)

PAYING_TENANT = "workbench"
"""The tenant that pays for replays, so that they use up no real tenant's budget."""

# These cost nothing and change nothing, apart from the calls inside them, so they may always run.
_FREE = ("guardrail", "hook", "inputs", "intent", "memory", "state", "summary")

OnMiss = Callable[[Entry], None]
"""Receives a call that was not recorded. It fills the entry in, raises, or lets it be made."""
OnSave = Callable[[Entry], None]
"""Receives a call that was really made, each time that it would be stored."""


@dataclass(frozen=True)
class ReplayInput:
    """What was asked, and the calls that were recorded for it."""

    options: RunOptions
    entries: Sequence[Entry] = ()
    request: CrewRequest | None = None
    """For a crew from YAML. Its files' bytes are in the database, or else in `contents`."""
    contents: Mapping[str, bytes] = field(default_factory=dict)

    @classmethod
    def of_run(cls, record: RunRecord, entries: Sequence[Entry]) -> "ReplayInput":
        stored = record.request
        options = RunOptions(
            stored["message"] or None,
            record.session_id,
            record.tenant_id,
            stored["inputs"],
            user_id=record.user_id,
            metadata=stored.get("metadata"),
        )
        if "values" not in stored:
            return cls(options, entries, CrewRequest.model_validate(stored))
        inputs = decode(stored["values"])  # a project's
        message = inputs.pop("message") if stored["message"] else None
        return cls(replace(options, message=message, inputs=inputs), entries)


class Prompt(NamedTuple):
    step: str
    agent: str
    messages: Sequence[PromptMessage]


@dataclass
class ReplayResult:
    result: RunResult | None = None
    error: CrewyardError | None = None
    prompts: list[Prompt] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    """Every call, in order."""
    missed: list[Entry] = field(default_factory=list)
    """The calls that were not recorded."""
    would_skip: set[str] = field(default_factory=set)
    """With `every_step`, the steps that a real run would skip, as no passage was found."""

    @property
    def spent(self) -> Usage:
        return sum(filter(None, map(usage_of, self.missed)), Usage())


async def replay_run(
    database: Database,
    crew: ResolvedCrew | ProjectRunner,
    given: ReplayInput,
    on_miss: OnMiss,
    *,
    every_step: bool = False,
    timeout: float | None = None,
    afterwards: Callable[[Run, RunResult], Awaitable[None]] | None = None,
    on_save: OnSave | None = None,
) -> ReplayResult:
    """Await it on the engine's loop. No `output_file` or audit row is written."""
    replay, real = ReplayResult(), Store.of(database)

    async def body() -> RunResult:
        async with providing_deps(run, crew.host.deps):
            result = with_asker(await execute(), run.record)
        if afterwards:
            await afterwards(run, result)
        return result

    try:
        options, tenant_id = given.options, given.options.tenant_id or DEFAULT_TENANT
        if isinstance(crew, ProjectRunner):
            request, budget = crew.request_of(options), crew.budget
        else:
            assert given.request
            asked = given.request.model_copy(
                update={"inputs": crew.template.workflow.inputs | given.request.inputs}
            )
            require_inputs(crew.template, asked)
            request = asked.model_dump(mode="json")
            budget = crew.template.workflow.budget
        record = new_record(real, "crew", tenant_id, options.session_id, "", request)
        run = _dry_run(database, record, budget, timeout)
        run.journal = _ReplayJournal(real, run, given.entries, on_miss, on_save, replay)
        run.files.hold(given.contents)
        execute = _body(run, crew, replay, every_step)
        replay.result = await run.execute(body)
    except CrewyardError as error:
        error.run_id, replay.error = None, error
    return replay


async def ask(
    database: Database,
    model: ChatModel,
    step: str,
    prompt: str,
    shape: type[S],
    log: ReplayResult,
    entries: Sequence[Entry] = (),
    on_miss: OnMiss = lambda _: None,
    on_save: OnSave | None = None,
) -> S:
    """A question of the workbench's own, outside any crew. Its calls are added to the log."""
    real = Store.of(database)
    run = _dry_run(database, new_record(real, "crew", PAYING_TENANT, None, "", {}), None, None)
    run.journal = _ReplayJournal(real, run, entries, on_miss, on_save, log)
    request = ModelRequest([{"role": "user", "content": prompt}])
    return await ModelCaller(run, step, model, packaged_wording()).call_for(shape, request)


def workbench_prompt(name: str, /, **values: object) -> str:
    return packaged_wording("workbench/wording.yaml").prompt(name, **values)


def without_side_effects(crew: ResolvedCrew, allowed: Collection[str] = ()) -> ResolvedCrew:
    """With a stand-in for each tool that may change something. Being idempotent is not enough."""

    def stand_in(**_: Any) -> str:
        return workbench_prompt("stand_in")

    def only_reads(name: str) -> bool:
        builtin = (entry := crew.template.tools.get(name)) and entry.builtin
        return name not in crew.passed and builtin not in (None, "create_ticket")

    kept = {name for name in crew.tools if name in allowed or only_reads(name)}
    tools = {n: t if n in kept else replace(t, function=stand_in) for n, t in crew.tools.items()}
    return replace(crew, tools=tools)


def _dry_run(
    database: Database, record: RunRecord, budget: Budget | None, timeout: float | None
) -> Run:
    run = Run(_DryStore(database), record, AttemptOptions(timeout))
    run.meter = Meter(Store.of(database), PAYING_TENANT, budget, None)
    return run


def _body(
    run: Run, crew: ResolvedCrew | ProjectRunner, replay: ReplayResult, every_step: bool
) -> Callable[[], Awaitable[RunResult]]:
    if isinstance(crew, ProjectRunner):
        return partial(crew.run, run, is_trial=True)
    crew = replace(crew, output_dir=None, audited=False)
    if crew.template.uses_crewai_executor:
        return YamlRun(run, crew, is_trial=True).execute
    crew_run = (_EveryStep if every_step else CrewRun)(
        run, crew, lambda *prompt: replay.prompts.append(Prompt(*prompt))
    )
    if isinstance(crew_run, _EveryStep):
        crew_run.would_skip = replay.would_skip
    return crew_run.execute


def for_each(
    items: Sequence[T],
    work: Callable[[T], Awaitable[R]],
    at_once: int,
    project: ProjectRunner | None = None,
) -> list[R]:
    """Do the work on the engine's loop, so many at a time, and block for the results in order."""

    async def every() -> list[R]:
        # An entry point has the whole process to itself.
        slots = asyncio.Semaphore(1 if project and project.kind == EXEC else at_once)

        async def one(item: T) -> R:
            async with slots:
                return await work(item)

        return await asyncio.gather(*map(one, items))

    return (project.wait if project else engine_loop.wait)(every())


def answer_with(entry: Entry, reply: ModelReply | str) -> None:
    """Fill in a model call, so that it is not made."""
    if isinstance(reply, str):
        reply = ModelReply(model=entry.name, text=reply, usage=Usage())
    entry.status, entry.result = "done", {"reply": reply.model_dump(mode="json")}


def answer_with_placeholder(entry: Entry, text: str) -> None:
    """The text, or where JSON is asked for, a value with the fields that its schema requires."""
    if (schema := json.loads(entry.request).get("schema")) is None:
        return answer_with(entry, text)
    holder = {"properties": {"value": schema}, "$defs": schema.get("$defs", {})}
    value = _example(plain_schema(holder)["properties"]["value"], text)
    if schema.get("title") == "Intent":
        value = {"type": "question"}
    return answer_with(entry, json.dumps(value))


def _example(schema: dict[str, Any], text: str) -> Any:
    if options := schema.get("anyOf"):
        return _example(options[0], text)
    if schema["type"] == "object":
        return {
            name: _example(schema["properties"][name], text) for name in schema.get("required", ())
        }
    usual = {"string": text, "array": [], "boolean": True}.get(schema["type"], 1)
    return schema.get("enum", [usual])[0]


class _EveryStep(CrewRun):
    would_skip: set[str]

    def should_run(self, task: str) -> bool:
        state, step = self._state, self._crew.steps[task]
        # Each step is shown as it is for an intent that leads to it.
        if step.intents and not state.will_run(step):
            state.intent = Intent(
                type="question" if "question" in step.intents else step.intents[0]
            )
        steps = self._crew.steps
        state.outputs = {n: text for n, text in state.outputs.items() if state.will_run(steps[n])}
        # The placeholder for the intent always says "question", also of a greeting or a request.
        answers = state.thought and state.thought.next_step not in ("reply", "act")
        if answers and self._results.no_answer_possible():
            self.would_skip.add(task)
        return True

    async def _attempt(self, step: WorkflowStep, loop: AgentLoop, on_text: OnText | None) -> str:
        try:
            return await super()._attempt(step, loop, on_text)
        except ModelOutputError:  # no placeholder fits every schema
            self._state.data = Data({}, None)
            return placeholder_text(step.task)


def placeholder_text(step: str) -> str:
    return f"<what the {step} step will say>"


class _DryStore(Store):
    def write(self, work: Work[Any], *, durable: bool = False, key: Hashable = None) -> Any:
        done = asyncio.get_running_loop().create_future()
        done.set_result(True)
        return done

    def hold_lease(self, record: RunRecord, stop: Callable[[CrewyardError], None]) -> None:
        """There is no row to watch."""


class _ReplayJournal(Journal):
    def __init__(
        self,
        store: Store,
        run: Run,
        entries: Iterable[Entry],
        on_miss: OnMiss,
        on_save: OnSave | None,
        log: ReplayResult,
    ) -> None:
        settled = [replace(e) for e in entries if e.status in ("done", "refused", *PENDING)]
        super().__init__(store, run.record, settled)
        self._on_miss, self._on_save, self._log, self._meter = on_miss, on_save, log, run.meter
        # An edit may move a tool call to another step, or make it once more.
        self._readings = {(e.kind, e.name, e.request): e for e in settled if e.kind != "model"}

    def entry(self, kind: str, step: str, name: str, request: Any) -> Entry:
        entry = super().entry(kind, step, name, request)
        if entry.request == "null":  # a recording keeps only the hash of a model's request
            entry.request = canonical_json(request)
        if kind == "model":
            self._meter.require_room()  # an edited budget binds replayed calls too
        self._log.entries.append(entry)
        if entry.status != "new" or kind in _FREE:
            return entry
        if same := self._readings.get((kind, name, entry.request)):
            entry.status, entry.result = same.status, same.result
        else:
            self._log.missed.append(entry)
            self._on_miss(entry)
        return entry

    def has_diverged(self, entry: Entry) -> bool:
        return False

    def unreached_calls(self) -> list[Entry]:
        """An edit may well leave a call out, and the report shows that."""
        return []

    async def save(
        self,
        entry: Entry,
        *,
        durable: bool = False,
        bill: Callable[[], None] | None = None,
        files: Mapping[str, bytes] | None = None,
        if_held: Work[object] | None = None,
    ) -> None:
        """Only what a real call has cost is written."""
        self._held_at = time.monotonic()
        if self._on_save:
            self._on_save(entry)
        if bill:
            await self._store.write(lambda: bill() or steps())
