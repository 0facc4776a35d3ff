"""`crewyard whatif`: recent real runs, replayed under edited YAML."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import Any

from pydantic import BaseModel, computed_field
from sqlalchemy import Connection

from ..agent.crewai import adapter
from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.result import RunResult
from ..agent.crewai.template_loader import CrewAITemplate
from ..config.settings import Settings
from ..db.feedback import Feedback, read_feedback
from ..db.records import Entry, RunRecord
from ..db.runs import read_config, read_entries
from ..engine.budget import Usage
from ..errors import UsageError
from ..llm.structured import extract_json
from ..llm.types import ModelReply
from .edits import Edit, edits_between, prompt_edits, search_edits, without_stale_thought
from .explain import estimate
from .judge import Judge, Judgement, Tally
from .replay import (
    OnMiss,
    ReplayInput,
    ReplayResult,
    answer_with,
    answer_with_placeholder,
    for_each,
    replay_run,
)
from .selection import RunFilter
from .stored_config import StoredConfigs

_AT_ONCE = 8
_LOOK_PAST = 500
_OTHER = "something else"
_NOT_REPLAYED = "not replayed for runs whose documents are not in this database"


class WhatIfPlan(BaseModel):
    runs: int
    other_crews_runs: int
    """Recent runs that were passed over, as their tasks are not this crew's."""
    edits: list[Edit]
    expected: Usage
    """For the requests that the edits change."""
    knock_on: Usage
    """The same, if each new answer changes every request after it."""
    judging: Usage | None = None
    """What the judge takes besides, if every answer changes."""


class Comparison(BaseModel):
    run_id: str
    message: str
    old: RunResult
    new: RunResult | None
    error: str | None
    asked_again: list[str]
    """The steps that went to a model."""
    blocked: list[str]
    """Tool calls that the old run never made. They were not run."""
    spent: Usage
    feedback: Feedback | None = None
    """On the old run."""
    judgement: Judgement | None = None

    @computed_field
    @property
    def changed(self) -> bool:
        return self.new is None or _outcome(self.old) != _outcome(self.new)


class WhatIfReport(BaseModel):
    plan: WhatIfPlan
    runs: list[Comparison]
    spent: Usage
    tally: Tally | None = None


@dataclass(frozen=True)
class _PastRun:
    given: ReplayInput
    old: RunResult
    crew: ResolvedCrew | ProjectRunner

    def is_blocked(self, entry: Entry) -> bool:
        """A new call of a tool is, unless it only reads the crew's documents."""
        reads = isinstance(self.crew, ResolvedCrew) and self.crew.reads_documents(entry.name)
        return entry.kind == "tool" and not reads


class WhatIf:
    def __init__(
        self,
        settings: Settings,
        chosen: RunFilter,
        model: str | None,
        inputs: Mapping[str, str],
        project: ProjectRunner | None = None,
        configs: StoredConfigs | None = None,
    ) -> None:
        """`inputs` are for placeholders that the old runs were not given. With `project`, its runs
        are replayed on its code as it is now."""
        self._configs = configs or StoredConfigs(project.settings if project else settings)
        self._database, self._project = self._configs.database, project
        self._edits: dict[str, Edit] = {}
        self._runs: list[_PastRun] = []
        self._passed_over = 0
        with self._database.read() as connection:
            records = chosen.find(connection, project.kind if project else "crew", _LOOK_PAST)
            if project:
                found = self._project_runs(connection, records, project, inputs)
            else:
                found = self._crew_runs(connection, records, settings, model, inputs)
            self._runs = list(islice(found, chosen.count))
            self._feedback = read_feedback(connection, [run.old.run_id for run in self._runs])
        if others := set(chosen.ids) - {run.old.run_id for run in self._runs}:
            raise UsageError(f"Run {min(others)} is not of this crew, or not among those chosen.")
        if not self._runs:
            advice = "Choose more widely." if chosen.is_narrow else "Run it first."
            which = "such " * chosen.is_narrow
            raise UsageError(
                f"There is no {which}finished run of this crew in {self._database.name}. {advice}"
            )
        adapter.load()

    def _project_runs(
        self,
        connection: Connection,
        records: Iterable[RunRecord],
        project: ProjectRunner,
        inputs: Mapping[str, str],
    ) -> Iterator[_PastRun]:
        config = cache(partial(read_config, connection))
        for record in (each for each in records if project.owns(config(each.config_hash))):
            given = ReplayInput.of_run(record, read_entries(connection, record.id))
            options = replace(given.options, inputs={**inputs, **(given.options.inputs or {})})
            old, then = RunResult.model_validate(record.result), config(record.config_hash)
            yield _PastRun(replace(given, options=options), old, project.under_rules_of(then))

    def _crew_runs(
        self,
        connection: Connection,
        records: Iterable[RunRecord],
        settings: Settings,
        model: str | None,
        inputs: Mapping[str, str],
    ) -> Iterator[_PastRun]:
        configs, template = self._configs, self._configs.template

        @cache
        def edited_crew(
            config_hash: str, tenant: str, user: str | None
        ) -> tuple[ResolvedCrew, list[Edit], bool] | None:
            stored = read_config(connection, config_hash)
            old = None if "project" in stored else configs.restored(stored)
            if old is None or not _is_same_crew(old.template, template):
                return None
            new = configs.edited(old, tenant, user, model)
            for edit in edits_between(old, new):
                self._edits.setdefault(edit.where, edit)
            searched = search_edits(stored, old, new, tenant, settings.config_dir)
            return new, searched, _can_search_again(stored, new, tenant)

        for record in records:
            found = edited_crew(record.config_hash, record.tenant_id, record.user_id)
            if found is None:
                self._passed_over += 1
                continue
            new, searched, can_search = found
            entries = read_entries(connection, record.id)
            current, edits = without_stale_thought(entries, new, searched)
            for edit in edits:
                where = edit.where if can_search else f"{edit.where} ({_NOT_REPLAYED})"
                self._edits.setdefault(where, edit.model_copy(update={"where": where}))
            record.request["inputs"] = {**inputs, **record.request["inputs"]}
            given = ReplayInput.of_run(record, current if can_search else entries)
            yield _PastRun(given, RunResult.model_validate(record.result), new)

    def judge_named(self, model: str, criteria: str | None = None) -> Judge:
        return Judge(self._database, self._configs.model(model), criteria)

    def plan(self, judge: Judge | None = None) -> WhatIfPlan:
        """Two dry passes, in which a model that would be asked again repeats its recorded reply."""
        expected = self._count(vary=False)
        return WhatIfPlan(
            runs=len(self._runs),
            other_crews_runs=self._passed_over,
            edits=list(self._edits.values()),
            expected=expected,
            knock_on=self._count(vary=True) if expected.model_calls else expected,
            judging=judge and sum((judge.estimate(run.old) for run in self._runs), Usage()),
        )

    def replay(
        self, plan: WhatIfPlan, timeout: float | None, judge: Judge | None = None
    ) -> WhatIfReport:
        replays = self._replay_all(lambda past: partial(_block_tools, past), timeout)
        pairs = list(zip(self._runs, replays, strict=True))
        runs = [_compared(past, new, self._feedback.get(past.old.run_id)) for past, new in pairs]
        if judge:
            both = list(zip(self._runs, runs, strict=True))
            for_each(both, lambda each: _judge(judge, *each), _AT_ONCE)
        return WhatIfReport(
            plan=plan,
            runs=runs,
            spent=sum((run.spent for run in runs), Usage()),
            tally=judge and Tally.of(run.judgement and run.judgement.outcome for run in runs),
        )

    def _count(self, vary: bool) -> Usage:
        replays = self._replay_all(lambda past: _recorded_replies(past, vary), None)
        for past, replay in (
            zip(self._runs, replays, strict=True) if self._project and not vary else ()
        ):
            for edit in prompt_edits(past.given.entries, replay.missed):
                self._edits.setdefault(edit.where, edit)
        estimates = (
            estimate(past.crew, entry, entry.result["reply"]["usage"]["output_tokens"])
            for past, replay in zip(self._runs, replays, strict=True)
            for entry in replay.missed
            if entry.kind == "model"
        )
        return sum(estimates, Usage())

    def _replay_all(
        self, on_miss: Callable[[_PastRun], OnMiss], timeout: float | None
    ) -> list[ReplayResult]:
        return for_each(
            self._runs,
            lambda s: replay_run(self._database, s.crew, s.given, on_miss(s), timeout=timeout),
            _AT_ONCE,
            self._project,
        )


def _is_same_crew(old: CrewAITemplate, new: CrewAITemplate) -> bool:
    """Projects share a database by default. An edit may add or drop tasks, but not most of them."""
    ours, theirs = ({step.task for step in t.workflow.steps} for t in (new, old))
    return 2 * len(ours & theirs) >= min(len(ours), len(theirs))


def _can_search_again(stored: Mapping[str, Any], crew: ResolvedCrew, tenant_id: str) -> bool:
    if crew.knowledge is None:
        return True
    from ..knowledge.store import for_run_of

    elsewhere = stored["knowledge"]["elsewhere"]
    return not elsewhere and bool(for_run_of(crew.knowledge, tenant_id).files())


def _block_tools(past: _PastRun, entry: Entry) -> None:
    """A person gives the answer that they gave before. Code that calls a tool itself cannot be told
    that the call is blocked, so it gets what the tool returned before."""
    place = (entry.kind, entry.step, entry.name, "done")
    earlier = [e.result for e in past.given.entries if (e.kind, e.step, e.name, e.status) == place]
    if past.is_blocked(entry):
        error = "Blocked: this is a replay, and the original run never made this call."
        entry.status, entry.result = "done", {"error": error}
        entry.result |= {"stand_in": earlier[0]} if earlier else {}
    elif entry.kind == "input" and earlier:
        entry.status, entry.result = "done", earlier[-1]


def _recorded_replies(past: _PastRun, vary: bool) -> OnMiss:
    recorded: dict[str, list[ModelReply]] = defaultdict(list)
    for entry in past.given.entries:
        if entry.kind == "model" and entry.status == "done":
            recorded[entry.step].append(ModelReply.model_validate(entry.result["reply"]))

    def on_miss(entry: Entry) -> None:
        _block_tools(past, entry)
        if entry.kind != "model":
            return
        request, replies = json.loads(entry.request), recorded[entry.step]
        # Of replies in JSON, the last had the right shape. Others follow the rounds of tool calls.
        shaped = "schema" in request and not request.get("tools")
        index = len(replies) - 1 if shaped else sum("tool_calls" in m for m in request["messages"])
        if not 0 <= index < len(replies):
            answer_with_placeholder(entry, _OTHER)
        else:
            answer_with(
                entry, _varied(replies[index], "schema" in request) if vary else replies[index]
            )

    return on_miss


def _varied(reply: ModelReply, shaped: bool) -> ModelReply:
    text = _OTHER
    if shaped:
        with contextlib.suppress(ValueError, TypeError):
            value = extract_json(reply.text)
            ours = isinstance(value, dict) and value.keys() & {"type", "response"}
            text = json.dumps(value | {"plan": [_OTHER], "response": _OTHER} if ours else value)
    return reply if reply.tool_calls else reply.model_copy(update={"text": text})


async def _judge(judge: Judge, past: _PastRun, run: Comparison) -> None:
    if run.blocked:
        run.judgement = Judgement(
            outcome=None, reason="The new one needed a tool that was not run."
        )
    elif run.new is None:
        run.judgement = Judgement(outcome="loss", reason="The new one failed.")
    elif not run.changed:
        run.judgement = Judgement(outcome="tie", reason="Nothing changed.")
    else:
        run.judgement, spent = await judge.compare(past.given, run.old, run.new, run.feedback)
        run.spent += spent


def _compared(past: _PastRun, replay: ReplayResult, feedback: Feedback | None) -> Comparison:
    asked = [entry for entry in replay.missed if entry.kind == "model"]
    options = past.given.options
    return Comparison(
        run_id=past.old.run_id,
        message=options.message or json.dumps(options.inputs, ensure_ascii=False),
        old=past.old,
        new=replay.result and replay.result.model_copy(update={"run_id": past.old.run_id}),
        error=replay.error and str(replay.error),
        asked_again=list(dict.fromkeys(entry.step for entry in asked)),
        blocked=[f"{e.name} {e.request}" for e in replay.missed if past.is_blocked(e)],
        spent=replay.spent,
        feedback=feedback,
    )


def _outcome(result: RunResult) -> object:
    calls = [(call.name, call.arguments, call.status) for call in result.tool_calls]
    intent = result.intent and result.intent.type
    return (
        result.status,
        result.response,
        intent,
        calls,
        [(citation.source_ref, citation.text) for citation in result.citations],
        result.next_steps,
        result.data,
    )
