"""The `whatif` report as one HTML file, which loads nothing and runs no script."""

from html import escape
from typing import TYPE_CHECKING

from .comparison import Marked, Row, marked, notes_on, rows_of
from .results import summary

if TYPE_CHECKING:
    from ..workbench.whatif import Comparison, WhatIfReport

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


def whatif_page(report: "WhatIfReport") -> str:
    changed = sum(run.changed for run in report.runs)
    headline = f"{changed} of {len(report.runs)} runs changed. Spent: {summary(report.spent)}."
    edits = [
        _section(edit.where, "", [Row("Value", *marked(edit.old or "", edit.new or ""))], [], True)
        for edit in report.plan.edits
    ]
    runs = map(_run, sorted(report.runs, key=lambda run: not run.changed))
    return (
        f"{_HEAD}<p>{escape(headline)}</p>\n"
        f"<h2>Edits</h2>\n{''.join(edits) or '<p>None.</p>'}\n"
        f"<h2>Runs</h2>\n{''.join(runs)}</html>\n"
    )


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
