"""`crewyard eval`: run cases against the crew, live or from a recording, and report on them."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, Field, computed_field

from ..agent.crewai import adapter
from ..agent.crewai.assembly import import_object
from ..agent.crewai.attachments import read_attachments, require_readable
from ..agent.crewai.documents import DOCUMENT_TOOLS, chosen_knowledge, with_vectors
from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.host import HostCode
from ..agent.crewai.request import RunOptions, make_request
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.result import RunResult
from ..agent.crewai.runner import CrewRunner
from ..agent.crewai.schema import IntentType
from ..agent.crewai.snapshot import Snapshot
from ..agent.crewai.template import CrewAITemplate
from ..agent.replies import Verdict
from ..config.schema import suggest
from ..config.settings import DEFAULT_TENANT, Settings
from ..config.wording import packaged_wording
from ..db.records import Entry
from ..engine.budget import Usage
from ..engine.loop import in_pool
from ..engine.run import Run
from ..errors import ConfigError, CrewyardError, UsageError
from ..llm.call import ModelCaller
from ..llm.model import AgentModel
from ..llm.types import ModelRequest
from .cases import Case, read_cases
from .edits import edits_between, search_edits, without_stale_thought
from .expectations import unmet, why_not
from .judge import Outcome, Tally, outcome_of
from .recording import Recording, entries_of, read_recording, recording_path, write_recording
from .replay import OnMiss, OnSave, ReplayInput, ReplayResult, for_each, replay_run
from .stored_config import StoredConfigs, with_current_routing

AnyRunner = CrewRunner | ProjectRunner
R = TypeVar("R", CrewRunner, ProjectRunner)

_NAMING_TOOLS = ("tools", "no_tools", "tool_arguments")


class CaseResult(BaseModel):
    """One attempt at one case."""

    name: str
    failures: list[str] = []
    error: str | None = None
    """Why there is no result to judge."""
    result: RunResult | None = None
    seconds: float = 0.0
    unmet: list[tuple[str, str]] = Field(default=[], exclude=True)
    """The failures as keys and texts."""

    @property
    def has_passed(self) -> bool:
        return not (self.failures or self.error)


class EvalReport(BaseModel):
    file: str
    trials: list[CaseResult]
    spent: Usage

    @computed_field
    @property
    def failed(self) -> int:
        return sum(not trial.has_passed for trial in self.trials)

    @computed_field
    @property
    def passed(self) -> int:
        return len(self.trials) - self.failed


class ComparedReport(EvalReport):
    against: EvalReport
    """The same cases on the other configuration."""
    outcomes: dict[str, Outcome]
    """By case, from how many of its goes passed."""
    tally: Tally


@dataclass(frozen=True)
class Job:
    index: int
    name: str
    crew: ResolvedCrew | ProjectRunner | None
    entries: Sequence[Entry] = ()
    stale: str | None = None
    """For a replay: what to say if a call was not recorded."""
    today: date | None = None
    on_miss: OnMiss | None = None
    on_save: OnSave | None = None


class Suite:
    def __init__(self, path: Path, settings: Settings, edited: Snapshot | None = None) -> None:
        """A replay is of the snapshot, or else of the settings' folder."""
        self._path, self._settings = path, settings
        self.file, self._document = read_cases(path)
        self._configs, self._inputs = StoredConfigs(settings, edited), dict[int, ReplayInput]()
        self._functions = dict(self._imported_functions())
        if judge := self.file.judge:
            try:
                self._configs.model(judge)
            except UsageError as error:
                raise ConfigError([self._document.problem(("judge",), str(error))]) from None

    def _imported_functions(self) -> Iterator[tuple[str, Any]]:
        for index, case in enumerate(self.file.cases):
            for name in case.expect.python:
                try:
                    if not callable(function := import_object(name)):
                        raise UsageError(f'"{name}" is not a function.')
                except UsageError as error:
                    at = ("cases", index, "expect", "python")
                    raise ConfigError([self._document.problem(at, str(error))]) from None
                yield name, function

    @property
    def scenario(self) -> str | None:
        return self.file.scenario

    def with_documents(
        self,
        runner: R,
        docs: Sequence[Path] | None,
        collection: str | None,
        embeddings: str | None = None,
    ) -> R:
        """The runner with the documents that the caller names, or else those of the file."""
        if not docs and collection is None:
            docs = [self._path.parent / name for name in self.file.docs]
            collection = self.file.collection
        if isinstance(runner, ProjectRunner):
            if docs or collection:
                raise UsageError("A CrewAI project has its own knowledge, and takes no documents.")
            return runner
        # A case may be there to show that another tenant finds nothing.
        tenants = {case.tenant for case in self.file.cases}
        knowledge = chosen_knowledge(
            docs, collection, runner.settings, tenants if len(tenants) == 1 else (), embeddings
        )
        if knowledge is None and embeddings and runner.base.knowledge:
            knowledge = with_vectors(runner.base.knowledge, embeddings)
        if knowledge is None:
            return runner
        return replace(runner, base=replace(runner.base, knowledge=knowledge))

    def run_live(
        self,
        runner: AnyRunner,
        repeats: int | None,
        record: bool,
        at_once: int,
        timeout: float | None,
    ) -> EvalReport:
        """Models and tools are really called. A call that needs approval stays paused."""
        count, today = repeats or self.file.repeats, date.today()
        jobs = [
            Job(index, _numbered(case.name, number, count), crew_of(runner, case), today=today)
            for index, case in enumerate(self.file.cases)
            for number in range(count)
        ]
        report, replays = self.run(jobs, at_once, timeout)
        if record and not any(replay.error for replay in replays):
            recording = Recording()
            for job, replay in zip(jobs, replays, strict=True):
                case = self.file.cases[job.index]
                crew = crew_of(runner, case)
                recording.add(case.name, self.asked(case), crew, replay.entries, today)
            write_recording(recording_path(self._path), recording)
        return report

    def compare(self, new: EvalReport, old: EvalReport) -> ComparedReport:
        """A case counts once, however many goes it had."""
        goes, outcomes = len(new.trials) // len(self.file.cases), dict[str, Outcome]()
        for index, case in enumerate(self.file.cases):
            own = slice(index * goes, (index + 1) * goes)
            ours, theirs = (sum(trial.has_passed for trial in r.trials[own]) for r in (new, old))
            outcomes[case.name] = outcome_of(ours, theirs)
        tally = Tally.of(outcomes.values())
        return ComparedReport(**dict(new), against=old, outcomes=outcomes, tally=tally)

    def replay(self, runner: AnyRunner | None, model: str | None) -> EvalReport:
        """Nothing is called. Without the host's crew, tools are described as they were recorded."""
        recording, jobs = read_recording(recording_path(self._path)), list[Job]()
        for index, case in enumerate(self.file.cases):
            if (recorded := recording.cases.get(case.name)) is None:
                jobs.append(
                    Job(index, case.name, None, (), self._at(index, "name", "is not recorded"))
                )
                continue
            stored, asked = recording.blueprints[recorded.blueprint], self.asked(case).items()
            own = [self._at(index, key) for key, now in asked if recorded.asked.get(key) != now]
            if ("project" in stored) != isinstance(runner, ProjectRunner):
                raise UsageError(
                    "The recording is of a CrewAI project. Name it with --app or --exec."
                    if "project" in stored
                    else "The recording is of a crew from YAML, and not of a CrewAI project."
                )
            if isinstance(runner, ProjectRunner):
                stale = "changed: " + "; ".join(own) if own else "the project has changed"
                for number, calls in enumerate(recorded.attempts):
                    name = _numbered(case.name, number, len(recorded.attempts))
                    entries = () if own else entries_of(calls)
                    jobs.append(Job(index, name, runner.under_rules_of(stored), entries, stale))
                continue
            old = self._configs.restored(stored)
            tenant = case.tenant or DEFAULT_TENANT
            if runner:
                hosts = runner.resolved(tenant, case.user_id, case.user_agent)
                knowledge = hosts.knowledge or with_current_routing(old.knowledge, runner.settings)
                new = replace(
                    hosts,
                    prompt_format=old.prompt_format,
                    host=HostCode(),
                    guarded=old.guarded,
                    models=self._models(old, hosts.template),
                    knowledge=old.knowledge and knowledge,
                )
            else:
                new = self._configs.edited(old, tenant, case.user_id, model)
            searched = search_edits(stored, old, new, tenant, self._settings.config_dir)
            for number, calls in enumerate(recorded.attempts):
                entries, thought_edits = without_stale_thought(entries_of(calls), new, searched)
                changed = [edit.where for edit in (*edits_between(old, new), *thought_edits)] + own
                stale = "changed: " + "; ".join(changed) if changed else "no YAML has changed"
                name = _numbered(case.name, number, len(recorded.attempts))
                jobs.append(Job(index, name, new, () if own else entries, stale, recorded.today))
        return self.run(jobs, len(jobs), None)[0]

    def _models(self, old: ResolvedCrew, template: CrewAITemplate) -> dict[str, AgentModel]:
        """With no key the host's crew falls back to another model, which is not an edit."""
        return {a: self._configs.model_for(old, template, a, None) for a in template.working_agents}

    def run(
        self, jobs: Sequence[Job], at_once: int, timeout: float | None
    ) -> tuple[EvalReport, list[ReplayResult]]:
        self._require_runnable(jobs)
        adapter.load()
        project = next((job.crew for job in jobs if isinstance(job.crew, ProjectRunner)), None)
        done = for_each(jobs, lambda job: self._try(job, timeout), at_once, project)
        spent = sum((replay.spent for _, replay in done), Usage())
        report = EvalReport(file=str(self._path), trials=[trial for trial, _ in done], spent=spent)
        return report, [replay for _, replay in done]

    def _require_runnable(self, jobs: Sequence[Job]) -> None:
        """Before anything is spent. With a tool that the crew lacks, `no_tools` always holds."""
        problems = []
        for index, crew in {job.index: job.crew for job in jobs if job.crew}.items():
            case, at = self.file.cases[index], ("cases", index)
            if isinstance(crew, ProjectRunner):  # its tools are known only as it runs
                self._inputs[index] = ReplayInput(self.options(case))
                if case.expect.rubric and not self.file.judge:
                    message = 'needs a model. Name one as "judge" at the top of this file.'
                    problems.append(self._document.problem((*at, "expect", "rubric"), message))
                continue
            try:
                self._inputs[index] = self._input_for(case, crew)
            except UsageError as error:
                problems.append(self._document.problem(at, str(error)))
            known = [*get_args(IntentType), *crew.template.workflow.own_intents]
            if (intent := case.expect.intent) and intent not in known:
                message = f'cannot be "{intent}".{suggest(intent, known)}'
                problems.append(self._document.problem((*at, "expect", "intent"), message))
            for key, names in ((k, getattr(case.expect, k)) for k in _NAMING_TOOLS):
                tools = [*crew.tools, *(DOCUMENT_TOOLS if crew.knowledge else ())]
                for name in (n for n in (() if names is True else names) if n not in tools):
                    message = f'the crew has no tool "{name}".{suggest(name, tools)}'
                    problems.append(self._document.problem((*at, "expect", key), message))
        if problems:
            raise ConfigError(problems)

    async def _try(self, job: Job, timeout: float | None) -> tuple[CaseResult, ReplayResult]:
        case, trial, started = (
            self.file.cases[job.index],
            CaseResult(name=job.name),
            time.monotonic(),
        )
        if (crew := job.crew) is None:
            trial.error = f"{job.stale}. Record again with --record."
            return trial, ReplayResult()

        def on_miss(entry: Entry) -> None:
            if job.stale:
                where = f"the {entry.step} step" if entry.step else "the start"
                raise CrewyardError(
                    f"The recording is stale at {where}; {job.stale}. Record again with --record."
                )
            if job.on_miss:
                job.on_miss(entry)

        async def judge(run: Run, result: RunResult) -> None:
            faults = list(unmet(case.expect, result))
            for name in case.expect.python:
                if why := await in_pool("checks", partial(why_not, self._functions[name], result)):
                    faults.append(("python", f"{name} {why}"))
            if case.expect.rubric:
                verdict = await self._judged(run, crew, case, result)
                faults += [] if verdict.valid else [("rubric", verdict.feedback or "is not met")]
            trial.unmet = faults
            trial.failures = [self._at(job.index, f"expect.{key}", text) for key, text in faults]

        given = replace(self._inputs[job.index], entries=job.entries)
        if given.request:
            dated = given.request.model_copy(update={"today": case.today or job.today})
            given = replace(given, request=dated)
        replay = await replay_run(
            self._configs.database,
            crew,
            given,
            on_miss,
            timeout=timeout,
            afterwards=judge,
            on_save=job.on_save,
        )
        trial.result, trial.error = replay.result, replay.error and str(replay.error)
        trial.seconds = time.monotonic() - started
        return trial, replay

    def options(self, case: Case) -> RunOptions:
        return RunOptions(
            case.message,
            tenant_id=case.tenant,
            inputs=case.inputs | (case.json_inputs or {}),
            risk_profile=case.risk_profile,
            history=[(turn.user, turn.assistant) for turn in case.history],
            user_id=case.user_id,
            metadata=case.metadata,
            files=[self._path.parent / name for name in case.files or ()],
            output_type=case.output_schema and json.loads(case.output_schema),
            user_agent=case.user_agent,
            context=case.context,
        )

    def _input_for(self, case: Case, crew: ResolvedCrew) -> ReplayInput:
        attached = read_attachments((options := self.options(case)).files)
        require_readable(attached.files, crew.file_readers, crew.template.uses_crewai_executor)
        request = make_request(crew.template, options, crew.scenario, attached.files)
        return ReplayInput(options, (), request, attached.contents)

    async def _judged(
        self, run: Run, crew: ResolvedCrew | ProjectRunner, case: Case, result: RunResult
    ) -> Verdict:
        judge = self.file.judge or ""
        if isinstance(crew, ProjectRunner):
            wording, model = packaged_wording(), self._configs.model(judge)
        else:
            wording, last = crew.template.wording, crew.template.workflow.steps[-1]
            model = self._configs.model(judge) if judge else crew.models[last.agent]
        values = {"rubric": case.expect.rubric, "response": result.response}
        question = wording.prompt("rubric", message=case.message or dict(case.inputs), **values)
        request = ModelRequest([{"role": "user", "content": question}])
        return await ModelCaller(run, "rubric", model, wording).call_for(Verdict, request)

    def asked(self, case: Case) -> dict[str, Any]:
        own = case.model_dump(mode="json", exclude={"name", "run", "expect"})
        return {
            **own,
            "expect.rubric": case.expect.rubric and [case.expect.rubric, self.file.judge],
        }

    def _at(self, index: int, field: str, message: str = "") -> str:
        problem = self._document.problem(("cases", index, *field.split(".")), message)
        return str(problem).removesuffix(": ")


def crew_of(runner: AnyRunner, case: Case) -> ResolvedCrew | ProjectRunner:
    if isinstance(runner, ProjectRunner):
        return runner
    return runner.resolved(case.tenant or DEFAULT_TENANT, case.user_id, case.user_agent)


def _numbered(name: str, number: int, count: int) -> str:
    return name if count == 1 else f"{name} [{number + 1}/{count}]"
