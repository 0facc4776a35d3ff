"""The workbench's reports on the terminal."""

from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from ..console import count, err, money, one_line, out, plain, warn
from .results import explain_miss, summary
from .versions import show_diff
from .whatif import Marked, describe_tally, notes_on, rows_of

if TYPE_CHECKING:
    from ...workbench.check import CheckReport
    from ...workbench.evaluate import EvalReport
    from ...workbench.explain import Explanation
    from ...workbench.tune import TunePlan, TuneReport
    from ...workbench.whatif import WhatIfPlan, WhatIfReport


def show_check(report: "CheckReport", folder: str) -> None:
    for problem in report.errors:
        out.print(plain(f"error: {problem}"), style="red")
    for problem in report.warnings:
        out.print(plain(f"warning: {problem}"), style="yellow")
    errors, warnings = count(len(report.errors), "error"), count(len(report.warnings), "warning")
    out.print(plain(f"{folder}: {errors}, {warnings}."))
    if not report.errors:
        out.print(plain(f"Inputs: {', '.join(report.inputs) or 'none'}"))


def show_explanation(explanation: "Explanation") -> None:
    about = "" if explanation.run_id else "about "
    if sure := explanation.sure_intent:
        line = f"No Intent call: the examples say {sure.type} (confidence {sure.confidence})."
        out.print(plain(line), end="\n\n")
    for step in explanation.steps:
        when = f", only for {' or '.join(step.when)}" if step.when else ""
        if step.skipped:
            when = ", skipped for a question, as no passage is relevant"
        title = f"== {step.step} (agent {step.agent}, {step.model}{when})"
        out.print(plain(f"{title}: {about}{summary(step.usage)}"), style="bold cyan")
        for message in step.messages:
            out.print(f"-- {message.role}", style="bold")
            for part in (part for part in message.parts if part.source and part.text.strip()):
                out.print(plain(f"[{part.source}; {count(part.tokens, 'token')}]"), style="dim")
                out.print(plain("  " + part.text.strip().replace("\n", "\n  ")))
        for tool in step.tools:
            out.print(plain(f"-- tool {tool['name']}: {one_line(tool['description'], 100)}"))
        out.print()
    if explanation.strategy and explanation.near_misses is not None:
        out.print(
            plain("\n".join(explain_miss(explanation.strategy, explanation.near_misses))),
            end="\n\n",
        )
    out.print(f"In all: {about}{summary(explanation.usage)}", style="bold")
    if not explanation.run_id:
        out.print("Output tokens are assumed, and each round of tool calls adds a model call.")


def show_plan(plan: "WhatIfPlan") -> None:
    for edit in plan.edits:
        err.print(plain(f"Edited: {edit.where}"))
    if not plan.edits:
        err.print("Nothing is edited.")
    if plan.other_crews_runs:
        err.print(f"Passed over {count(plan.other_crews_runs, 'run')} of other crews.")
    expected, most = plan.expected, plan.knock_on
    line = f"Replaying {count(plan.runs, 'run')}: expecting "
    line += f"{count(expected.model_calls, 'model call')}, {_about(expected.cost_usd)}"
    if most.model_calls > expected.model_calls:
        line += f"; {most.model_calls} ({_about(most.cost_usd)}) if later steps change in turn"
    if judging := plan.judging:
        line += f". Judging: up to {judging.model_calls} more, {_about(judging.cost_usd)}"
    err.print(f"{line}.", style="bold")


def show_whatif(report: "WhatIfReport") -> None:
    for run in report.runs:
        verdict = "changed" if run.changed else "same"
        out.print(f"\n{verdict}  {run.run_id}  {one_line(run.message)}", style="bold")
        if run.changed:
            table = Table("", "Old", "New", box=box.SIMPLE_HEAD, expand=True, show_edge=False)
            for column in table.columns[1:]:
                column.ratio, column.overflow = 1, "fold"
            for row in rows_of(run):
                table.add_row(row.label, _styled(row.old, "red"), _styled(row.new, "green"))
            out.print(table, soft_wrap=False)
        for note in notes_on(run):
            out.print(plain(f" {note}"), style="yellow" if note.startswith("Blocked") else "dim")
    changed = sum(run.changed for run in report.runs)
    out.print(f"\n{changed} of {len(report.runs)} runs changed. Spent: {summary(report.spent)}.")
    if report.tally:
        out.print(describe_tally(report.tally), style="bold")


def show_eval(report: "EvalReport") -> None:
    from ...workbench.evaluate import ComparedReport

    for trial in report.trials:
        faults = [trial.error] if trial.error else trial.failures
        verdict = "ERROR" if trial.error else "FAIL" if faults else "pass"
        out.print(plain(f"{verdict:5}  {trial.name}"), style="red" if faults else "green")
        for fault in faults:
            out.print(plain(f"       {fault}"))
        if trial.failures and trial.result:
            out.print(f"       response: {one_line(trial.result.response, 300)}", style="dim")
    out.print(f"\n{report.passed} passed, {report.failed} failed. Spent: {summary(report.spent)}.")
    if isinstance(report, ComparedReport):
        other = report.against
        out.print(
            f"Against: {other.passed} passed, {other.failed} failed. Spent: {summary(other.spent)}."
        )
        for name, outcome in report.outcomes.items():
            if outcome != "tie":
                out.print(
                    plain(f"{outcome:5}  {name}"), style="green" if outcome == "win" else "red"
                )
        out.print(describe_tally(report.tally), style="bold")


def show_tune_plan(plan: "TunePlan") -> None:
    err.print(plain(f"Tuning {', '.join(plan.texts)}."))
    err.print(
        plain(
            f"{plan.proposer} proposes, for {count(plan.rounds, 'round')}. It sees "
            f"{count(plan.shown_cases, 'case')}, {plan.choosing_cases} choose among its proposals, "
            f"and {plan.held_out_cases} are held out."
        )
    )
    calls = count(plan.max_model_calls, "model call")
    line = f"It may spend {calls}, {_about(plan.estimated_cost_usd)}"
    line += "" if plan.max_cost_usd is None else f", and stops at {money(plan.max_cost_usd)}"
    if plan.already_spent.model_calls:
        line += f". Earlier tries have spent of that: {summary(plan.already_spent)}"
    err.print(f"{line}.", style="bold")


def show_tuning(report: "TuneReport") -> None:
    """The diff alone goes to stdout."""
    saved, total = sum(report.calls_from_journal.values()), report.plan.held_out_cases
    err.print(f"Spent: {summary(report.spent)}. The journal saved {count(saved, 'call')}.")
    if report.budget_ran_out:
        err.print(f"The budget ran out after {count(report.rounds, 'round')}. Raise it to go on.")
    if report.stand_ins:
        warn(
            f"{', '.join(report.stand_ins)} did not run, and had no recorded result. If answers "
            "need one, run crewyard eval --record first, or give --allow-tool for what only reads."
        )
    if report.tally:
        before, after = report.passed_before, report.passed_after
        err.print(f"Held out: {before} of {total} passed before, and {after} after.")
        err.print(describe_tally(report.tally))
    if not show_diff(report.diff):
        err.print("It found nothing better.", style="bold")


def _styled(pieces: Marked, style: str) -> Text:
    return Text.assemble(*((plain(text), style if differs else "") for text, differs in pieces))


def _about(usd: float | None) -> str:
    return f"about {money(usd)}" if usd else money(usd)
