"""Versions, their figures and their diffs, on the terminal."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..console import money, one_line, out, plain, print_json, print_rows

if TYPE_CHECKING:
    from ...db.versions import Rollout
    from ...workbench.versions import Figures, Version

_UNKNOWN = "-"
_STYLES = {"+": "green", "-": "red", "@": "cyan"}


def show_versions(found: "Sequence[Version]") -> None:
    if not found:
        return out.print("No versions. Store the first with: crewyard versions publish")
    rows = []
    for each in found:
        state = each.state.replace("_", " ")
        state += f", {each.percent:g}%" if each.state in ("live", "candidate") else ""
        rows.append(
            (str(each.version), state, _when(each.created_at), each.author, one_line(each.note))
        )
        for change in reversed(each.changes):
            did = "rolled back" if change.percent is None else f"rolled out to {change.percent:g}%"
            rows.append(("", "", _when(change.created_at), change.author, f"({did})"))
    return print_rows(("Version", "State", "When (UTC)", "Who", "Note"), rows)


def show_rollout(now: "Rollout", as_json: bool) -> None:
    if as_json:
        return print_json({"live": now.live, "candidate": now.candidate, "percent": now.percent})
    trial = (
        f" Version {now.candidate} gets {now.percent:g}% of new sessions." if now.candidate else ""
    )
    return out.print(f"Version {now.live} is live.{trial}")


def show_figures(found: "Sequence[Figures]") -> None:
    if not found:
        return out.print("No run in that time was on a version.")
    print_rows(
        ("Version", "Runs", "Failed", "Rated", "Mean score", "Cost a run", "Median", "95th"),
        (
            (
                str(each.version),
                f"{each.runs:,}",
                f"{each.failed:,} ({each.failed / each.runs:.1%})" if each.runs else _UNKNOWN,
                f"{each.rated:,}",
                _UNKNOWN if each.mean_score is None else f"{each.mean_score:.2f}",
                money(each.cost_usd) if each.runs else _UNKNOWN,
                *(
                    _UNKNOWN if s is None else f"{s:.2f} s"
                    for s in (each.median_seconds, each.p95_seconds)
                ),
            )
            for each in found
        ),
    )
    return None


def show_diff(diff: str) -> bool:
    """Byte for byte in a pipe, so that it applies. Gives False if it is empty."""
    if not out.is_terminal:
        sys.stdout.flush()
        sys.stdout.buffer.write(diff.encode())
    for line in diff.splitlines() if out.is_terminal else ():
        out.print(plain(line), style=_STYLES.get(line[:1]))
    return bool(diff)


def _when(iso: str) -> str:
    return iso[:16].replace("T", " ")
