"""Where in a file an edit belongs, by its content."""

import re
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher

from ..source import Source
from .edits import Edit


class Misfit(Exception):
    """The argument names a prompt that says what is wrong."""


def apply_edit(source: Source, edit: Edit, drift: int) -> Source:
    """`drift` is how many lines the edits before this one have added."""
    old, new = list(edit.old), list(edit.new)
    if not "".join(old).strip():
        if source.text.strip():
            raise Misfit("edit_unplaced")
        return source.spliced(0, len(source.lines), new)
    for lenience in (str, str.rstrip, str.strip):
        if places := _places(source.lines, old, lenience):
            # A model's line number is believed only where the content agrees with it.
            if edit.line is not None and edit.line + drift in places:
                places = [edit.line + drift]
            if len(places) > 1:
                raise Misfit("edit_ambiguous")
            found = source.lines[places[0] : places[0] + len(old)]
            return source.spliced(places[0], places[0] + len(old), _fitted(found, old, new))
        if lenience is str.strip and not (old[0].strip() and old[-1].strip()):
            trimmed = Edit(edit.path, edit.kind, _trimmed(old), _trimmed(new))
            return apply_edit(source, trimmed, drift)
    return _within_a_line(source, old, new)


def _places(lines: Sequence[str], old: list[str], key: Callable[[str], str]) -> list[int]:
    have, want = [*map(key, lines)], [*map(key, old)]
    return [n for n, line in enumerate(have) if line == want[0] and have[n : n + len(want)] == want]


def _fitted(found: Sequence[str], old: list[str], new: list[str]) -> list[str]:
    """Lines that the edit keeps stay the file's own, and the others take its indentation."""
    indents: dict[str, str] = {}
    for theirs, ours in zip(old, found, strict=True):
        if theirs.strip() and indents.setdefault(_indent(theirs), _indent(ours)) != _indent(ours):
            raise Misfit("edit_not_found")
    fitted = [_indented(line, indents) for line in new]
    for start, new_start, size in SequenceMatcher(None, old, new).get_matching_blocks():
        fitted[new_start : new_start + size] = found[start : start + size]
    return fitted


def _indented(line: str, indents: dict[str, str]) -> str:
    if not line.strip() or all(theirs == ours for theirs, ours in indents.items()):
        return line
    indent = _indent(line)
    tab = next((len(t) // len(o) for t, o in indents.items() if set(o) == {"\t"} and t), 0)
    if tab and all(theirs == ours.expandtabs(tab) for theirs, ours in indents.items()):
        return indent.replace(" " * tab, "\t") + line[len(indent) :]
    if (known := max(filter(indent.startswith, indents), key=len, default=None)) is None:
        raise Misfit("edit_not_found")
    return indents[known] + line[len(known) :]


def _within_a_line(source: Source, old: list[str], new: list[str]) -> Source:
    if len(old) != 1 or len(new) != 1:
        raise Misfit("edit_not_found")
    part = re.compile(rf"(?<![A-Za-z0-9_]){re.escape(old[0].strip())}(?![A-Za-z0-9_])")
    if (count := len(part.findall(source.text))) != 1:
        raise Misfit("edit_ambiguous" if count else "edit_not_found")
    number = next(n for n, line in enumerate(source.lines) if part.search(line))
    return source.changed({number: part.sub(lambda _: new[0].strip(), source.lines[number])})


def _trimmed(lines: list[str]) -> tuple[str, ...]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    return tuple(lines[filled[0] : filled[-1] + 1]) if filled else ()


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]
