"""Past runs and their cost, on the terminal."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich.text import Text
from rich.tree import Tree

from ..console import count, money, one_line, out, plain, print_json, print_rows
from .coding import show_turn
from .results import show_result, summary, tokens

if TYPE_CHECKING:
    from ...engine.history import CallReport, RunReport, UsageReport


def print_runs(found: "Sequence[RunReport]") -> None:
    if not found:
        return out.print("No runs.")
    return print_rows(
        ("Run", "Began (UTC)", "Status", "Tenant", "Cost", "Message"),
        (
            (
                run.run_id,
                run.created_at[:16].replace("T", " "),
                run.status,
                run.tenant_id,
                money(run.usage.cost_usd),
                one_line(_asked(run), 40),
            )
            for run in found
        ),
    )


def print_run(run: "RunReport") -> None:
    out.print(plain(f"Message: {_asked(run)}\n"))
    tree = Tree(Text(plain(f"{run.run_id}  {run.status}  {run.tenant_id}  {summary(run.usage)}")))
    for step in run.steps:
        spent = summary(step.usage) if step.usage.model_calls else ""
        seconds = _seconds(None if step.status == "skipped" else step.seconds)
        branch = tree.add(Text(_line(step.name, step.status, seconds, spent), style="bold"))
        for call in step.calls:
            branch.add(Text(_call_line(call)))
    out.print(tree, soft_wrap=False)
    if ending := run.error or (run.result or {}).get("response"):
        out.print(plain(f"\n{'Error' if run.error else 'Response'}: {ending}"))
    if run.version:
        out.print(f"Version: {run.version}")
    if run.feedback:
        out.print(plain(f"Rated {run.feedback.score:g}. {run.feedback.comment or ''}"))
    if run.status == "interrupted":
        out.print(f"\nIts process has died. To go on: crewyard runs resume {run.run_id}")


def print_usage(report: "UsageReport") -> None:
    print_rows(
        ("Day", "Tenant", "Model", "Calls", "Tokens (in + out)", "Cached", "Cost"),
        (
            (
                row.day,
                row.tenant_id,
                row.model,
                f"{row.model_calls:,}",
                tokens(row).removesuffix(" tokens"),
                f"{row.cached_input_tokens:,}",
                money(row.cost_usd),
            )
            for row in report.rows
        ),
    )
    out.print(f"\nIn all: {summary(report.total)}")
    if unknown := sum(row.unknown_cost_calls for row in report.rows):
        out.print(
            f"The cost of {count(unknown, 'call')} is unknown: aborted, unreported or unpriced."
        )


def show_any_result(kind: str, result: Any, as_json: bool, streamed: bool = False) -> None:
    if as_json:
        print_json(result)
    elif kind == "search":
        from .search import show_shortlist

        show_shortlist(result)
    elif kind == "coding":
        show_turn(result, as_json)
    else:
        show_result(result, as_json, streamed)


def _asked(run: "RunReport") -> str:
    return run.request["message"] or _json(run.request.get("inputs"))


def _call_line(call: "CallReport") -> str:
    status = "" if call.status == "done" else call.status
    if call.usage:
        detail = f"{tokens(call.usage)}, {money(call.usage.cost_usd)}"
    else:
        detail = one_line(_json(call.request)) if call.kind == "tool" else ""
    if call.kind == "tool" and (person := (call.result or {}).get("decided_by")):
        status = f"{'refused' if status == 'refused' else _line(status, 'approved')} by {person}"
    label = call.kind if call.name == call.kind else f"{call.kind} {call.name}"
    return _line(label, status, _seconds(call.seconds), detail)


def _line(*cells: str) -> str:
    return plain("  ".join(filter(None, cells)))


def _seconds(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.2f} s"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
