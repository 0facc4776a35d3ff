"""A run that leaves no record, and takes what it can from the journal of another.

It is the real crew on the real engine: only the journal and the store differ.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import Connection

from ..agent.crewai.crew_run import CrewRun
from ..agent.crewai.durable.entry_point import EXEC
from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.durable.values import decode
from ..agent.crewai.durable.yaml_run import YamlRun
from ..agent.crewai.request import CrewRequest, RunOptions, make_request
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.result import RunResult
from ..agent.prompts import PromptMessage
from ..config.settings import DEFAULT_TENANT
from ..db.database import Database
from ..db.records import PENDING, Entry, RunRecord
from ..engine.budget import Usage
from ..engine.journal import Journal
from ..engine.lifecycle import new_record
from ..engine.loop import engine_loop
from ..engine.meter import Meter
from ..engine.run import AttemptOptions, Run
from ..engine.store import Store
from ..errors import CrewyardError
from ..llm.types import ModelReply
from ..scenarios.outputs import SHAPES

T = TypeVar("T")
R = TypeVar("R")

PAYING_TENANT = "workbench"
"""The tenant that pays for replays, so that they use up no real tenant's budget."""

# These cost nothing and change nothing, apart from the calls inside them, so they may always run.
_FREE = ("hook", "inputs", "memory", "state")

OnMiss = Callable[[Entry], None]
"""Receives a call that was not recorded. It fills the entry in, raises, or lets it be made."""


@dataclass(frozen=True)
class ReplayInput:
    """What was asked, and the calls that were recorded for it."""

    options: RunOptions
    entries: Sequence[Entry] = ()

    @classmethod
    def of_run(cls, record: RunRecord, entries: Sequence[Entry]) -> "ReplayInput":
        if "values" in record.request:  # a project's
            own: dict[str, Any] = {"inputs": decode(record.request["values"])}
            own["message"] = own["inputs"].pop("message") if record.request["message"] else None
        else:
            asked = CrewRequest.model_validate(record.request)
            own = asked.model_dump(exclude={"budget", "scenario"})
        return cls(
            RunOptions(**own, tenant_id=record.tenant_id, session_id=record.session_id), entries
        )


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


async def replay_run(
    database: Database,
    crew: ResolvedCrew | ProjectRunner,
    given: ReplayInput,
    on_miss: OnMiss,
    *,
    every_step: bool = False,
    timeout: float | None = None,
    afterwards: Callable[[Run, RunResult], Awaitable[None]] | None = None,
) -> ReplayResult:
    """Await it on the engine's loop. No `output_file` or audit row is written."""
    replay, real = ReplayResult(), Store.of(database)

    async def body() -> RunResult:
        result = await execute()
        if afterwards:
            await afterwards(run, result)
        return result

    try:
        options, tenant_id = given.options, given.options.tenant_id or DEFAULT_TENANT
        if isinstance(crew, ProjectRunner):
            request, budget = crew.request_of(options), crew.budget
        else:
            request = make_request(crew.template, options, crew.scenario).model_dump()
            budget = crew.template.workflow.budget
        record = new_record(real, "crew", tenant_id, options.session_id, "", request)
        run = Run(_DryStore(database), record, AttemptOptions(timeout))
        run.meter = Meter(real, PAYING_TENANT, budget, None)
        run.journal = _ReplayJournal(real, record, given.entries, on_miss, replay, run.meter)
        execute = _body(run, crew, replay, every_step)
        replay.result = await run.execute(body)
    except CrewyardError as error:
        error.run_id, replay.error = None, error
    return replay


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


def placeholder_reply(entry: Entry, crew: ResolvedCrew | ProjectRunner, text: str) -> str:
    """The text, or where JSON is asked for, one object that fits every shape of the crew's."""
    if "schema" not in json.loads(entry.request):
        return text
    shape = SHAPES.get(crew.template.workflow.output) if isinstance(crew, ResolvedCrew) else None
    fields = shape.model_json_schema()["properties"].items() if shape else ()
    data = {name: [] if "items" in field else field.get("enum", [""])[0] for name, field in fields}
    return json.dumps({"type": "question", "response": text, "valid": True, "data": data, **data})


class _EveryStep(CrewRun):
    would_skip: set[str]

    def should_run(self, task: str) -> bool:
        # The placeholder for the intent always says "question", also of a greeting or a request.
        thought = self._state.thought
        if (
            thought
            and thought.next_step not in ("reply", "act")
            and self._results.no_answer_possible()
        ):
            self.would_skip.add(task)
        return True


class _DryStore(Store):
    def write(self, work: Callable[[Connection], Any], *, durable: bool = False) -> Any:
        done = asyncio.get_running_loop().create_future()
        done.set_result(True)
        return done

    def hold_lease(self, record: RunRecord, stop: Callable[[CrewyardError], None]) -> None:
        """There is no row to watch."""


class _ReplayJournal(Journal):
    def __init__(
        self,
        store: Store,
        record: RunRecord,
        entries: Iterable[Entry],
        on_miss: OnMiss,
        log: ReplayResult,
        meter: Meter,
    ) -> None:
        settled = [replace(e) for e in entries if e.status in ("done", "refused", *PENDING)]
        super().__init__(store, record, settled)
        self._on_miss, self._log, self._meter = on_miss, log, meter
        # An edit may move a tool call to another step, or make it once more.
        self._readings = {(e.kind, e.name, e.request): e for e in settled if e.kind != "model"}

    def entry(self, kind: str, step: str, name: str, request: Any) -> Entry:
        entry = super().entry(kind, step, name, request)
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
        also: Callable[[Connection], None] | None = None,
        if_held: Callable[[Connection], object] | None = None,
    ) -> None:
        """Only what a real call has cost is written."""
        if also:
            await self._store.write(also)
