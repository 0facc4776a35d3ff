"""`crewyard tune`: GEPA's search for better texts, on replays of eval cases."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from ..agent.crewai.resolved import ResolvedCrew
from ..agent.crewai.runner import CrewRunner
from ..agent.crewai.snapshot import Snapshot
from ..config.schema import suggest
from ..config.settings import DEFAULT_TENANT
from ..db.records import Entry
from ..db.runs import find_run, read_entries
from ..engine.budget import Budget, Usage
from ..engine.loop import engine_loop
from ..errors import BudgetExceededError, MissingExtraError, ModelOutputError, UsageError
from ..llm.registry import resolve_model
from ..llm.types import ChatModel
from ..util.hashing import canonical_json, digest
from ..util.language import estimate_tokens
from .edits import Edit
from .evaluate import Job, Suite
from .explain import ASSUMED_OUTPUT_TOKENS, estimate, explain_message
from .judge import Tally, outcome_of
from .proposals import Attempt, proposal_prompt, proposal_shape
from .recording import entries_of, read_recording, recording_path
from .replay import ReplayResult, ask, without_side_effects
from .texts import PromptText, texts_in, texts_used_by, with_texts
from .tune_journal import TuneJournal
from .versions import diff_of, folder_diff, write_to_folder

Candidate = Mapping[str, str]

LEAST_CASES = 3
_HELD_OUT_SHARE, _CASES_A_ROUND = 0.3, 8
# With fewer cases than this, those that the proposer sees also choose among its proposals.
_ENOUGH_TO_SPLIT = 20
_SPARE = 1.25
_TUNED = ("backstory", "system_prompt", "instructions", "description", "expected_output")
# These are a candidate's own fault. Any other error stops the tuning, which can be resumed.
_FAULTS_OF_A_CASE = ("model_output", "guardrail", "budget_exceeded", "timeout")


@dataclass(frozen=True)
class TuneOptions:
    only: Sequence[str] = ()
    proposer: str | None = None
    rounds: int = 10
    budget: Budget | None = None
    allowed_tools: Sequence[str] = ()
    at_once: int = 8
    timeout: float | None = None


class TunePlan(BaseModel):
    texts: list[str]
    proposer: str
    rounds: int
    shown_cases: int
    choosing_cases: int
    held_out_cases: int
    max_model_calls: int
    max_cost_usd: float | None
    estimated_cost_usd: float | None
    """If every one of those calls is made."""
    already_spent: Usage


class TuneReport(BaseModel):
    plan: TunePlan
    rounds: int
    is_better: bool
    passed_before: int
    """Of the held-out cases."""
    passed_after: int | None
    """None if no proposal did better on the other cases, so that there was none to judge."""
    tally: Tally | None
    edits: list[Edit]
    diff: str
    budget_ran_out: bool
    spent: Usage
    calls_from_journal: dict[str, int]
    """By step. Only the goes at a case that made some new call are counted."""
    stand_ins: dict[str, int]
    """By tool: the calls that were not run, and had no recorded result."""


def require_extra() -> None:
    if find_spec("gepa") is None:
        raise MissingExtraError("Tuning", "tune")


class Tuning:
    def __init__(self, suite: Suite, path: Path, runner: CrewRunner, options: TuneOptions) -> None:
        """It starts from the runner's files, even if that runs a version."""
        snapshot = Snapshot.of_folder(runner.settings)
        self._suite, self._cases, self._options = suite, suite.file.cases, options
        self._runner, self._snapshot = runner.on(snapshot), snapshot
        crew = self._runner.resolved(None)
        self._texts = _chosen_texts(texts_used_by(crew, snapshot), options.only)
        self._seed = {name: text.value for name, text in self._texts.items()}
        for name in (name for name in options.allowed_tools if name not in crew.tools):
            raise UsageError(f'The crew has no tool "{name}".{suggest(name, crew.tools)}')
        last = crew.model_of(crew.template.workflow.steps[-1].task).chat
        named = options.proposer and resolve_model(options.proposer, runner.catalog)
        self._proposer: ChatModel = named or last
        # Without what is unset, so that a key which a later release adds loses no paid call.
        asked = ({k: v for k, v in suite.asked(case).items() if v} for case in self._cases)
        self._subjects = [digest(canonical_json(each)) for each in asked]
        self._shown, self._choosing, self._held_out = self._split()
        expected = [
            case.expect.model_dump(mode="json", exclude_defaults=True) for case in self._cases
        ]
        what = [crew.template.hash, self._subjects, expected, self._seed, self._proposer.name]
        tuning = digest(canonical_json([*what, [model.name for model in crew.models.values()]]))
        self._recorded = list(self._recorded_tool_calls(path))
        self._journal = TuneJournal(path.with_suffix(".tune.jsonl"), tuning)
        self._reused, self._tried = Counter[str](), list[dict[str, str]]()
        self._round, self._is_out_of_budget = 0, False
        self._failure: Exception | None = None

    def plan(self) -> TunePlan:
        """With no limit given, the budget is enough for every round."""
        options, given = self._options, self._options.budget or Budget()
        first = explain_message(self._runner, self._suite.options(self._cases[0])).usage
        has_rubric = any(case.expect.rubric for case in self._cases)
        a_case = first.model_calls + bool(self._runner.base.tools) + has_rubric
        a_round = 2 * min(_CASES_A_ROUND, len(self._shown)) + len(self._choosing)
        cases = 2 * len(self._held_out) + len(self._choosing) + options.rounds * a_round
        calls = given.model_calls
        calls = int(_SPARE * a_case * cases) + 2 * options.rounds if calls is None else calls
        sent = (first.input_tokens or 0) + _CASES_A_ROUND * a_case * ASSUMED_OUTPUT_TOKENS
        proposal = self._proposer.price(sent, 4 * ASSUMED_OUTPUT_TOKENS)
        cost = None
        if first.cost_usd is not None and proposal is not None:
            cost = first.cost_usd / max(first.model_calls, 1) * calls + proposal * options.rounds
        elif given.cost_usd is not None:
            raise UsageError(
                "A model's price is unknown, so no cost can be kept to. Limit the calls."
            )
        return TunePlan(
            texts=list(self._texts),
            proposer=self._proposer.name,
            rounds=options.rounds,
            shown_cases=len(self._shown),
            choosing_cases=len(self._choosing),
            held_out_cases=len(self._held_out),
            max_model_calls=calls,
            max_cost_usd=given.cost_usd,
            estimated_cost_usd=cost,
            already_spent=self._journal.usage,
        )

    def run(self, plan: TunePlan, say: Callable[[str], None]) -> TuneReport:
        journal, self._say = self._journal, say
        journal.limit = whole = Budget(model_calls=plan.max_model_calls, cost_usd=plan.max_cost_usd)
        before = self._within_budget(self._seed, self._held_out)
        say(f"Now: {_passed(before)} of {len(before)} held-out cases pass.")
        start = self._within_budget(self._seed, self._choosing)
        say(f"Now: {_passed(start)} of the {len(start)} cases that choose among proposals pass.")
        # Enough is kept back to judge the best proposal.
        used = sum((a.trial.result.usage for a in before if a.trial.result), Usage())
        calls = used.model_calls + sum(bool(a.case.expect.rubric) for a in before)
        journal.limit = Budget(
            model_calls=max(plan.max_model_calls - int(_SPARE * calls), 0),
            cost_usd=whole.cost_usd and max(whole.cost_usd - 2 * (used.cost_usd or 0), 0),
        )
        best, after = self._search(), None
        journal.limit, ran_out = whole, self._is_out_of_budget
        if best != self._seed:
            after = self._within_budget(best, self._held_out)
        pairs = zip(after or (), before, strict=False)
        tally = Tally.of(outcome_of(a.trial.has_passed, b.trial.has_passed) for a, b in pairs)
        is_better = tally.wins > tally.losses
        changed = [name for name in best if is_better and best[name] != self._seed[name]]
        return TuneReport(
            plan=plan,
            rounds=self._round,
            is_better=is_better,
            passed_before=_passed(before),
            passed_after=_passed(after) if after else None,
            tally=tally if after else None,
            edits=[Edit(where=name, old=self._seed[name], new=best[name]) for name in changed],
            diff=self._diff({name: best[name] for name in changed}),
            budget_ran_out=ran_out,
            spent=journal.usage,
            calls_from_journal=self._reused,
            stand_ins=journal.stand_ins,
        )

    def apply(self, report: TuneReport) -> list[Path]:
        """To the files as they are now, which may have been edited meanwhile."""
        now = Snapshot.of_folder(settings := self._runner.settings)
        texts = {name: text.value for name, text in texts_in(now).items()}
        for edit in (edit for edit in report.edits if texts.get(edit.where) != edit.old):
            raise UsageError(f"{edit.where} has been edited meanwhile, so nothing was written.")
        edited = with_texts(now, {edit.where: edit.new or "" for edit in report.edits})
        return write_to_folder(edited, settings) if report.edits else []

    def _diff(self, changes: Candidate) -> str:
        edited, settings = with_texts(self._snapshot, changes), self._runner.settings
        return (
            folder_diff(edited, settings)
            if settings.config_dir and changes
            else diff_of(self._snapshot, edited)
        )

    def _search(self) -> dict[str, str]:
        from gepa.api import optimize
        from gepa.core.adapter import EvaluationBatch

        def should_stop(gepa_state: Any) -> bool:
            is_perfect = max(gepa_state.program_full_scores_val_set) >= 1
            # A draw of cases that all pass costs no round, so the draws need a limit of their own.
            draws = (self._options.rounds + 1) * (len(self._shown) // _CASES_A_ROUND + 2)
            is_done = self._round >= self._options.rounds or gepa_state.i >= draws
            return is_perfect or is_done or self._is_out_of_budget or bool(self._failure)

        def evaluate(batch: list[int], candidate: Candidate, capture_traces: bool = False) -> Any:
            attempts = self._attempts(candidate, batch)
            scores = [0.0 if self._is_out_of_budget else _score(each) for each in attempts]
            return EvaluationBatch([None] * len(batch), scores, attempts)

        def kept(event: Any) -> None:
            if event["candidate_idx"]:
                self._say(
                    f"  Better on those. On the cases that choose: {event['average_score']:.0%}."
                )

        adapter: Any = SimpleNamespace(
            evaluate=evaluate,
            make_reflective_dataset=lambda _, done, __: {"": [{"": a} for a in done.trajectories]},
            propose_new_texts=lambda now, data, _: self._propose(
                now, [row[""] for row in data[""]]
            ),
        )
        listeners: Any = [SimpleNamespace(on_valset_evaluated=kept)]
        silence: Any = SimpleNamespace(log=lambda _: None)
        found: Any = optimize(
            self._seed,
            self._shown,
            self._choosing,
            adapter,
            module_selector="all",
            reflection_minibatch_size=min(_CASES_A_ROUND, len(self._shown)),
            stop_callbacks=should_stop,
            logger=silence,
            callbacks=listeners,
            track_best_outputs=False,
        )
        if self._failure:
            raise self._failure
        return found.best_candidate

    def _propose(self, now: Candidate, attempts: Sequence[Attempt]) -> dict[str, str]:
        if self._is_out_of_budget or self._failure:
            return {}
        try:
            reply = self._ask_proposer(now, attempts)
            changes = {e.name: e.text for e in reply.edits if e.text != now[e.name]}
            with_texts(self._snapshot, {**now, **changes})
            said = f"rewrote {', '.join(changes) or 'nothing'}. {reply.reason}"
            self._tried += [{"reason": reply.reason, **changes}] if changes else []
        except BudgetExceededError:
            self._is_out_of_budget = True
            return {}
        except Exception as error:
            if type(error) not in (ModelOutputError, UsageError):
                self._failure = error  # GEPA would swallow it
                return {}
            changes, said = {}, f"no usable proposal. {error}"
        finally:
            self._journal.settle()
        self._round += 1
        so_far = f"{self._journal.spent.model_calls:,} calls so far"
        self._say(f"Round {self._round} of {self._options.rounds}, {so_far}: {said}")
        return changes

    def _ask_proposer(self, now: Candidate, attempts: Sequence[Attempt]) -> Any:
        journal, model, database = self._journal, self._proposer, self._runner.database
        prompt = proposal_prompt(self._runner.base, now, attempts, self._tried, model)
        cost = model.price(estimate_tokens(prompt), 4 * ASSUMED_OUTPUT_TOKENS)
        hooks = partial(journal.admit, cost_of=lambda _: cost), partial(journal.save, "proposals")
        step, shape = f"proposal {self._round + 1}", proposal_shape(self._texts)
        known = journal.entries("proposals")
        return engine_loop.wait(
            ask(database, model, step, prompt, shape, ReplayResult(), known, *hooks)
        )

    def _within_budget(self, candidate: Candidate, indexes: Sequence[int]) -> list[Attempt]:
        self._is_out_of_budget = False
        attempts = self._attempts(candidate, indexes)
        if self._is_out_of_budget:
            raise BudgetExceededError(
                "The budget ran out before the cases had been tried. Raise it, and run this again: "
                "no call is paid for twice."
            )
        return attempts

    def _attempts(self, candidate: Candidate, indexes: Sequence[int]) -> list[Attempt]:
        runner = self._runner.on(with_texts(self._snapshot, candidate))
        once = list(dict.fromkeys(indexes))  # GEPA pads a draw with repeats
        jobs = [self._job(runner, index) for index in once]
        report, replays = self._suite.run(jobs, self._options.at_once, self._options.timeout)
        self._journal.settle()
        for replay in replays:
            if replay.error and replay.error.code not in _FAULTS_OF_A_CASE:
                raise replay.error
            if made := {id(entry) for entry in replay.missed if entry.kind == "model"}:
                calls = (entry for entry in replay.entries if entry.kind == "model")
                self._reused.update(entry.step for entry in calls if id(entry) not in made)
        done = {
            i: Attempt(self._cases[i], trial, replay)
            for i, trial, replay in zip(once, report.trials, replays, strict=True)
        }
        return [done[index] for index in indexes]

    def _job(self, runner: CrewRunner, index: int) -> Job:
        case, journal, subject = self._cases[index], self._journal, self._subjects[index]
        own = runner.resolved(case.tenant or DEFAULT_TENANT, case.user_id, case.user_agent)
        crew: ResolvedCrew = without_side_effects(own, self._options.allowed_tools)

        def admit(entry: Entry) -> None:
            try:
                journal.admit(entry, lambda call: estimate(crew, call).cost_usd)
            except BudgetExceededError:
                self._is_out_of_budget = True
                raise

        entries, save = (
            [*journal.entries(subject), *self._recorded[index]],
            partial(journal.save, subject),
        )
        return Job(index, case.name, crew, entries, None, journal.today, admit, save)

    def _split(self) -> tuple[list[int], list[int], list[int]]:
        """The cases that the proposer sees, those that choose among proposals, and those held out.
        Cases that ask the same stay together."""
        groups: dict[str, list[int]] = {}
        for index, case in enumerate(self._cases):
            asked = [(case.message or "").casefold().split(), case.inputs, case.files]
            groups.setdefault(digest(canonical_json(asked)), []).append(index)
        if len(groups) < LEAST_CASES:
            raise UsageError(
                f"Tuning needs at least {LEAST_CASES} cases that ask different things, as some are "
                "held out. It takes about 50 to tell a gain from chance."
            )
        ordered, held = (
            [groups[key] for key in sorted(groups)],
            round(_HELD_OUT_SHARE * len(groups)),
        )
        rest = ordered[held:]
        parts = (rest[::2], rest[1::2]) if len(rest) >= _ENOUGH_TO_SPLIT else (rest, rest)
        shown, choosing, held_out = (
            [i for group in part for i in group] for part in (*parts, ordered[:held])
        )
        return shown, choosing, held_out

    def _recorded_tool_calls(self, path: Path) -> Iterator[list[Entry]]:
        """For each case: from the run that it was made from, and from `eval --record`."""
        recorded = read_recording(file).cases if (file := recording_path(path)).exists() else {}
        with self._runner.database.read() as connection:
            for case in self._cases:
                own = recorded.get(case.name)
                calls = (
                    entries_of(own.attempts[0])
                    if own and own.asked == self._suite.asked(case)
                    else []
                )
                if case.run and find_run(connection, case.run, case.tenant or DEFAULT_TENANT):
                    calls = read_entries(connection, case.run, "tool") + calls
                yield [call for call in calls if (call.kind, call.status) == ("tool", "done")]


def _chosen_texts(used: Mapping[str, PromptText], only: Sequence[str]) -> dict[str, PromptText]:
    usual = {n: t for n, t in used.items() if t.field.startswith(_TUNED) and t.section != "intents"}
    chosen = {} if only else usual
    for name in only:
        found = {n: t for n, t in usual.items() if t.owner == name}
        found |= {n: t for n, t in used.items() if name in (n, f"{t.owner}.{t.field}", t.section)}
        if not found:
            known = dict.fromkeys((*(text.owner for text in usual.values()), *used))
            raise UsageError(
                f'"{name}" is no agent, task or text of this crew.{suggest(name, known)}'
            )
        chosen |= found
    return chosen


def _score(attempt: Attempt) -> float:
    """A case that fails gets up to half a point, for the expectations that it meets."""
    if attempt.trial.error or attempt.trial.has_passed:
        return float(attempt.trial.has_passed)
    keys = attempt.case.expect.model_dump(exclude_defaults=True)
    return (1 - len(dict(attempt.trial.unmet)) / len(keys)) / 2


def _passed(attempts: Sequence[Attempt]) -> int:
    return sum(attempt.trial.has_passed for attempt in attempts)
