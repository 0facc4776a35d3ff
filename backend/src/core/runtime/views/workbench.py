"""The workbench's reports on the terminal."""

from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text

from ..console import count, err, money, one_line, out, plain
from .results import explain_miss, summary
from .whatif import Marked, notes_on, rows_of

if TYPE_CHECKING:
    from ...workbench.check import CheckReport
    from ...workbench.evaluate import EvalReport
    from ...workbench.explain import Explanation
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


def show_eval(report: "EvalReport") -> None:
    for trial in report.trials:
        faults = [trial.error] if trial.error else trial.failures
        verdict = "ERROR" if trial.error else "FAIL" if faults else "pass"
        out.print(plain(f"{verdict:5}  {trial.name}"), style="red" if faults else "green")
        for fault in faults:
            out.print(plain(f"       {fault}"))
        if trial.failures and trial.result:
            out.print(f"       response: {one_line(trial.result.response, 300)}", style="dim")
    out.print(f"\n{report.passed} passed, {report.failed} failed. Spent: {summary(report.spent)}.")


def _styled(pieces: Marked, style: str) -> Text:
    return Text.assemble(*((plain(text), style if differs else "") for text, differs in pieces))


def _about(usd: float | None) -> str:
    return f"about {money(usd)}" if usd else money(usd)
