"""The old and new results of `whatif` side by side: as rows, and as a self-contained HTML page."""

import difflib
import json
import re
from html import escape
from typing import TYPE_CHECKING, NamedTuple

from ..console import money
from .results import describe_call, summary, tokens

if TYPE_CHECKING:
    from ...agent.crewai.result import RunResult
    from ...workbench.judge import Tally
    from ...workbench.whatif import Comparison, WhatIfReport

Marked = list[tuple[str, bool]]
"""Pieces of a text, each with whether the other side lacks it."""

_WORD = re.compile(r"\s+|[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")
# Matching is quadratic at worst.
_MAX_WORDS_MATCHED = 6000
_OUTCOMES = {
    "win": "The new one wins.",
    "loss": "The old one wins.",
    "tie": "A tie.",
    None: "Not judged.",
}
_VERDICTS = {
    "better": "It is better.",
    "worse": "It is worse.",
    "too_few": "That is too few to tell.",
    "no_difference": "Neither is clearly better.",
}
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Crewyard: what if</title>
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
details { border: 1px solid #8884; border-radius: 8px; margin: .75rem 0; padding: .6rem 1rem }
summary { cursor: pointer; font-weight: 600; overflow-wrap: anywhere }
table { width: 100%; table-layout: fixed; border-collapse: collapse; margin-top: .5rem }
th, td { text-align: left; vertical-align: top; padding: .4rem .6rem; border-top: 1px solid #8883 }
td { white-space: pre-wrap; overflow-wrap: anywhere }
th, p, small { color: #777; font-weight: 400 }
thead th:first-child { width: 4rem }
del, ins { text-decoration: none; border-radius: 3px }
del { background: #f853 } ins { background: #2b64 }
small { margin-left: .5rem }
</style>
<h1>What if</h1>
"""


class Row(NamedTuple):
    label: str
    old: Marked
    new: Marked


def rows_of(comparison: "Comparison") -> list[Row]:
    old = _facts(comparison.old)
    new = _facts(comparison.new) if comparison.new else {"Answer": f"Failed: {comparison.error}"}
    pairs = ((label, text, new.get(label, "")) for label, text in old.items())
    return [
        Row(label, *_marked(before, after)) for label, before, after in pairs if before or after
    ]


def notes_on(comparison: "Comparison") -> list[str]:
    asked = ", ".join(comparison.asked_again)
    blocked = [f"Blocked, as the old run never made this call: {c}" for c in comparison.blocked]
    notes = [f"Asked again: {asked}" if asked else "No model was asked.", *blocked]
    if rated := comparison.feedback:
        notes.append(f"The old one was rated {rated.score:g}. {rated.comment or ''}".strip())
    if judged := comparison.judgement:
        notes.append(f"{_OUTCOMES[judged.outcome]} {judged.reason}")
    return notes


def describe_tally(tally: "Tally") -> str:
    counts = f"Wins: {tally.wins}. Losses: {tally.losses}. Ties: {tally.ties}."
    counts += f" Not judged: {tally.not_judged}." if tally.not_judged else ""
    low, high = tally.interval
    if tally.wins or tally.losses:
        share = tally.wins / (tally.wins + tally.losses)
        counts += (
            f" Ties aside, the new one wins {share:.0%} (95% interval: {low:.0%} to {high:.0%})."
        )
    return f"{counts} {_VERDICTS[tally.verdict]}"


def whatif_page(report: "WhatIfReport") -> str:
    changed = sum(run.changed for run in report.runs)
    headline = f"{changed} of {len(report.runs)} runs changed. Spent: {summary(report.spent)}."
    headline += f" {describe_tally(report.tally)}" if report.tally else ""
    edits = [
        _section(edit.where, "", [Row("Value", *_marked(edit.old or "", edit.new or ""))], [], True)
        for edit in report.plan.edits
    ]
    runs = map(_run, sorted(report.runs, key=lambda run: not run.changed))
    return (
        f"{_HEAD}<p>{escape(headline)}</p>\n"
        f"<h2>Edits</h2>\n{''.join(edits) or '<p>None.</p>'}\n"
        f"<h2>Runs</h2>\n{''.join(runs)}</html>\n"
    )


def _marked(old: str, new: str) -> tuple[Marked, Marked]:
    before, after = _WORD.findall(old), _WORD.findall(new)
    if len(before) + len(after) > _MAX_WORDS_MATCHED:
        return [(old, old != new)], [(new, old != new)]
    spans = difflib.SequenceMatcher(str.isspace, before, after, autojunk=False).get_opcodes()
    return (
        [("".join(before[i:j]), tag != "equal") for tag, i, j, _, _ in spans if i < j],
        [("".join(after[i:j]), tag != "equal") for tag, _, _, i, j in spans if i < j],
    )


def _facts(result: "RunResult") -> dict[str, str]:
    return {
        "Answer": result.response,
        "Status": result.status,
        "Intent": result.intent.type if result.intent else "",
        "Tools": "\n".join(f"{describe_call(call)}: {call.status}" for call in result.tool_calls),
        "Data": json.dumps(result.data, ensure_ascii=False) if result.data else "",
        "Sources": "\n".join(citation.source_ref for citation in result.citations),
        "Next": "\n".join(result.next_steps),
        "Tokens": tokens(result.usage),
        "Cost": money(result.usage.cost_usd),
    }


def _run(run: "Comparison") -> str:
    aside = f"{'changed' if run.changed else 'same'} · {run.run_id}"
    opened = run.changed or bool(run.blocked)
    return _section(run.message[:300], aside, rows_of(run), notes_on(run), opened)


def _section(title: str, aside: str, rows: list[Row], notes: list[str], opened: bool) -> str:
    body = "".join(
        f'<tr><th scope="row">{row.label}</th>{_cell(row.old, "del")}{_cell(row.new, "ins")}</tr>\n'
        for row in rows
    )
    return (
        f"<details{' open' if opened else ''}>"
        f"<summary>{escape(title)}<small>{escape(aside)}</small></summary>\n"
        f"<table><thead><tr><th></th><th>Old</th><th>New</th></tr></thead>\n{body}</table>\n"
        f"{''.join(f'<p>{escape(note)}</p>' for note in notes)}</details>\n"
    )


def _cell(pieces: Marked, tag: str) -> str:
    text = "".join(f"<{tag}>{escape(t)}</{tag}>" if differs else escape(t) for t, differs in pieces)
    return f"<td>{text}</td>"
