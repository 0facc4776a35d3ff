"""`crewyard whatif`: recent real runs, replayed under edited YAML."""

import contextlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from pydantic import BaseModel, computed_field

from ..agent.crewai import adapter
from ..agent.crewai.durable.runner import ProjectRunner
from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.result import RunResult
from ..agent.crewai.template_loader import CrewAITemplate, load_crewai_template
from ..config.initial.init_data import open_database
from ..config.settings import Settings
from ..db.records import ANSWERED, Entry
from ..db.runs import list_runs, read_config, read_entries
from ..engine.budget import Usage
from ..engine.history import usage_of
from ..errors import UsageError
from ..llm.structured import extract_json
from ..llm.types import ModelReply
from .edits import Edit, edits_between, prompt_edits, search_edits, without_stale_thought
from .explain import estimate
from .replay import (
    OnMiss,
    ReplayInput,
    ReplayResult,
    answer_with,
    answer_with_placeholder,
    for_each,
    replay_run,
)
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

    @computed_field
    @property
    def changed(self) -> bool:
        return self.new is None or _outcome(self.old) != _outcome(self.new)


class WhatIfReport(BaseModel):
    plan: WhatIfPlan
    runs: list[Comparison]
    spent: Usage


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
        last: int,
        tenant_id: str | None,
        model: str | None,
        inputs: Mapping[str, str],
        project: ProjectRunner | None = None,
    ) -> None:
        """`inputs` are for placeholders that the old runs were not given. With `project`, its runs
        are replayed on its code as it is now."""
        self._database, self._project = (
            project.database if project else open_database(settings),
            project,
        )
        self._edits: dict[str, Edit] = {}
        self._runs: list[_PastRun] = []
        self._passed_over = 0
        if project:
            self._find_project_runs(project, last, tenant_id, inputs)
        else:
            self._find_crew_runs(settings, last, tenant_id, model, inputs)
        if not self._runs:
            raise UsageError(
                f"There is no finished run of this crew in {self._database.name}. Run it first."
            )
        adapter.load()

    def _find_project_runs(
        self, project: ProjectRunner, last: int, tenant_id: str | None, inputs: Mapping[str, str]
    ) -> None:
        with self._database.read() as connection:
            config = cache(partial(read_config, connection))
            records = list_runs(
                connection,
                last + _LOOK_PAST,
                tenant_id=tenant_id,
                statuses=ANSWERED,
                kind=project.kind,
            )
            for record in [each for each in records if project.owns(config(each.config_hash))][
                :last
            ]:
                given = ReplayInput.of_run(record, read_entries(connection, record.id))
                options = replace(given.options, inputs={**inputs, **(given.options.inputs or {})})
                old, then = RunResult.model_validate(record.result), config(record.config_hash)
                self._runs.append(
                    _PastRun(replace(given, options=options), old, project.under_rules_of(then))
                )

    def _find_crew_runs(
        self,
        settings: Settings,
        last: int,
        tenant_id: str | None,
        model: str | None,
        inputs: Mapping[str, str],
    ) -> None:
        template, configs = load_crewai_template(settings.config_dir), StoredConfigs(settings)

        @cache
        def edited_crew(
            config_hash: str, tenant: str, user: str | None
        ) -> tuple[ResolvedCrew, list[Edit], bool] | None:
            stored = read_config(connection, config_hash)
            old = None if "project" in stored else configs.restored(stored)
            if old is None or not _is_same_crew(old.template, template):
                return None
            new = configs.edited(old, template, tenant, user, model)
            for edit in edits_between(old, new):
                self._edits.setdefault(edit.where, edit)
            searched = search_edits(old, new, tenant, settings.config_dir)
            return new, searched, _can_search_again(stored, new, tenant)

        with self._database.read() as connection:
            records = list_runs(
                connection, last + _LOOK_PAST, tenant_id=tenant_id, statuses=ANSWERED, kind="crew"
            )
            for record in records:
                if len(self._runs) == last:
                    break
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
                old = RunResult.model_validate(record.result)
                self._runs.append(
                    _PastRun(
                        ReplayInput.of_run(record, current if can_search else entries), old, new
                    )
                )

    def plan(self) -> WhatIfPlan:
        """Two dry passes, in which a model that would be asked again repeats its recorded reply."""
        expected = self._count(vary=False)
        return WhatIfPlan(
            runs=len(self._runs),
            other_crews_runs=self._passed_over,
            edits=list(self._edits.values()),
            expected=expected,
            knock_on=self._count(vary=True) if expected.model_calls else expected,
        )

    def replay(self, plan: WhatIfPlan, timeout: float | None) -> WhatIfReport:
        replays = self._replay_all(lambda past: partial(_block_tools, past), timeout)
        runs = [_compared(s, r) for s, r in zip(self._runs, replays, strict=True)]
        return WhatIfReport(plan=plan, runs=runs, spent=sum((run.spent for run in runs), Usage()))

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


def _compared(past: _PastRun, replay: ReplayResult) -> Comparison:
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
        spent=sum(filter(None, map(usage_of, asked)), Usage()),
    )


def _outcome(result: RunResult) -> object:
    calls = [(call.name, call.arguments, call.status) for call in result.tool_calls]
    intent = result.intent and result.intent.type
    return (
        result.status,
        result.response,
        intent,
        calls,
        result.citations,
        result.next_steps,
        result.data,
    )
