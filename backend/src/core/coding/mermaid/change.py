"""A model's new version of a diagram, held against the one that it is to replace."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from ..source import split_lines
from .diagram import MAX_CHARS, Diagram, is_comment

_FENCED = re.compile(r"^[ \t]*(`{3,}+|~{3,}+)[^\n]*+\n(.*?)^[ \t]*\1", re.DOTALL | re.MULTILINE)


def merged(old: Sequence[str], reply: str) -> list[str]:
    """The reply's diagram, under the old front matter and with the old comments. A line whose
    words have not changed stays as the user spaced it."""
    # No tidying would make this short enough, and the check says so sooner than a comparison ends.
    if len(reply) > 4 * MAX_CHARS:
        return split_lines(reply)
    fenced = _FENCED.search(reply)
    before, after = Diagram(old), Diagram(split_lines((fenced[2] if fenced else reply).rstrip()))
    theirs, ours = old[before.start :], after.lines[after.start :]
    # In a mind map, the indentation is the structure, and a blank line may be an error.
    is_map = after.header == "mindmap"
    key = _tidy if is_map else lambda line: _tidy(line).strip()
    refused = ("%%", "") if is_map else ("%%",)
    lines = list(old[: before.start])
    matcher = SequenceMatcher(None, [*map(key, theirs)], [*map(key, ours)], autojunk=False)
    kept = set(map(key, ours))
    for kind, start, stop, new, new_stop in matcher.get_opcodes():
        if kind == "equal":
            lines += theirs[start:stop]
        else:
            lines += [
                line for line in theirs[start:stop] if is_comment(line) and key(line) not in kept
            ]
            lines += [_tidy(line) for line in ours[new:new_stop] if line.strip() not in refused]
    return lines


def _tidy(line: str) -> str:
    """Single spaces after the indentation."""
    return re.sub(r"(?<=\S)[ \t]+", " ", line.rstrip())


def fault_in_change(old: Sequence[str], new: Sequence[str], removed: Sequence[str]) -> str | None:
    """`removed` is what the model says that it took out on purpose."""
    before, after = Diagram(old), Diagram(new)
    if fault := after.fault(before):
        return fault
    declared = {
        word.casefold() for each in removed for word in (each, *re.findall(r"[\w.-]+", each))
    }
    if lost := [n for n in before.names if n not in after.names and n.casefold() not in declared]:
        return f"it leaves out {', '.join(lost[:10])}"
    if not removed and len(after.statements) < len(before.statements) / 2:
        return "it leaves out most of the lines"
    return None
