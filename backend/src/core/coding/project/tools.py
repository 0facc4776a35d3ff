"""The model's tools for reading a project."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice

from rapidfuzz import fuzz, process

from ...config.wording import Wording
from ...errors import ToolError, UsageError
from ...tools.tool import Tool, as_tool
from . import grep
from .overview import DEFINITION, relevant_ranges
from .tree import Tree, errors_naming

MAX_LINES = 250
MAX_LINE_CHARS = 1000
MAX_CHARS = 30_000
MAX_ENTRIES = 300
_MAX_OUTLINE_LINES = 40
_MAX_RESULTS = 10
_MAX_QUERY_CHARS = 200
_MIN_SIMILARITY = 70


@dataclass(frozen=True)
class ProjectTools:
    tree: Tree
    wording: Wording

    def all(self) -> list[Tool]:
        def described(function: Callable[..., str]) -> Tool:
            text = self.wording.prompt(function.__name__)
            made = as_tool(function)
            return replace(made, description=text, idempotent=True, max_output_chars=2 * MAX_CHARS)

        return [
            *map(described, (self.read_file, self.list_dir, self.file_search, self.grep_search))
        ]

    def read_file(
        self,
        target_file: str,
        start_line_one_indexed: int | None = None,
        end_line_one_indexed_inclusive: int | None = None,
        should_read_entire_file: bool = False,
        explanation: str | None = None,
    ) -> str:
        with _as_tool_error(target_file):
            if (source := self.tree.read(path := self.tree.permitted(target_file))) is None:
                near = ", ".join(_find_files(self.tree, target_file.rpartition("/")[2])[:3]) or "-"
                raise ToolError(self.wording.prompt("no_file", path=target_file, near=near))
        lines, first, last = source.lines, 1, len(source.lines)
        if not should_read_entire_file:
            first = max(start_line_one_indexed or 1, 1)
            last = max(end_line_one_indexed_inclusive or 0, 0) or last
        if lines and not first <= min(last, len(lines)):
            raise ToolError(self.wording.prompt("no_lines", path=path, total=len(lines)))
        shown = list(self._within_limits(lines[first - 1 : last]))
        last = first + len(shown) - 1
        head = self.wording.prompt(
            "lines", path=path, first=min(first, last), last=last, total=len(lines)
        )
        before, after = (
            self._summary(lines, 1, first - 1),
            self._summary(lines, last + 1, len(lines)),
        )
        return "\n".join([head, *before, *shown, *after])

    def read_if_there(self, given: str, about: str = "") -> str | None:
        """Of a long file, the parts that this text is about."""
        with _as_tool_error(given):
            path = self.tree.permitted(given)
            source = self.tree.read(path) if os.path.isfile(self.tree.root / path) else None  # noqa: PTH113
        if source is None or len(lines := source.lines) <= MAX_LINES:
            return source and self.read_file(path)
        parts, done = [], 0
        for first, last in relevant_ranges(path, lines, about, MAX_LINES):
            shown = list(self._within_limits(lines[first - 1 : last]))
            parts += self._summary(lines, done + 1, first - 1)
            done = first + len(shown) - 1
            parts += (
                self.wording.prompt("lines", path=path, first=first, last=done, total=len(lines)),
                *shown,
            )
        return "\n".join([*parts, *self._summary(lines, done + 1, len(lines))])

    def grep_search(
        self,
        query: str,
        case_sensitive: bool = False,
        include_pattern: str | None = None,
        exclude_pattern: str | None = None,
        explanation: str | None = None,
    ) -> str:
        (pattern, is_literal), prompt = grep.compiled(query, case_sensitive), self.wording.prompt
        lines = [prompt("grep_literal")] if is_literal else []
        found = grep.matches(self.tree, pattern, include_pattern or "", exclude_pattern or "")
        try:
            for each in islice(found, grep.MAX_MATCHES):
                lines.append(f"{each.path}:{each.line}: {each.text}")
            lines += [prompt("grep_more")] if next(found, None) else []
        except TimeoutError:
            lines.append(prompt("grep_timeout"))
        return "\n".join(lines if lines[is_literal:] else [*lines, prompt("nothing")])

    def list_dir(self, relative_workspace_path: str = ".", explanation: str | None = None) -> str:
        with _as_tool_error(relative_workspace_path):
            folder = "." if relative_workspace_path == "/" else relative_workspace_path
            folders, files = self.tree.entries(self.tree.permitted(folder))
        names = chain((f"{folder}/" for folder in folders), filter(self.tree.shows, files))
        listed = list(islice(names, MAX_ENTRIES + 1))
        if len(listed) > MAX_ENTRIES:
            listed[-1] = self.wording.prompt("more_entries")
        return "\n".join(listed) or self.wording.prompt("nothing")

    def file_search(self, query: str, explanation: str | None = None) -> str:
        return "\n".join(_find_files(self.tree, query)) or self.wording.prompt("nothing")

    def _within_limits(self, lines: Sequence[str]) -> Iterator[str]:
        room = MAX_CHARS
        for line in lines[:MAX_LINES]:
            if (extra := len(line) - MAX_LINE_CHARS) > 0:
                line = line[:MAX_LINE_CHARS] + self.wording.prompt("long_line", count=extra)
            if (room := room - len(line) - 1) < 0:
                return
            yield line

    def _summary(self, lines: Sequence[str], first: int, last: int) -> list[str]:
        if first > last:
            return []
        found = [n for n in range(first, last + 1) if DEFINITION.match(lines[n - 1])]
        spread = found[:: -(-len(found) // _MAX_OUTLINE_LINES) or 1]
        outline = "; ".join(f"{n}: {lines[n - 1].strip()[:80]}" for n in spread) or "-"
        return [self.wording.prompt("other_lines", first=first, last=last, outline=outline)]


@contextmanager
def _as_tool_error(path: str) -> Iterator[None]:
    try:
        with errors_naming(path[:300]):
            yield
    except UsageError as error:
        raise ToolError(str(error)) from None


def _find_files(tree: Tree, query: str) -> list[str]:
    wanted = query.strip().lower().replace("\\", "/").removeprefix("./")[:_MAX_QUERY_CHARS]
    wanted = wanted.removeprefix(f"{tree.root.as_posix().lower()}/")
    paths, seen = tree.all_files(), set[int]()
    ranked = (
        n for n in _ranked([p.lower() for p in paths], wanted) if not (n in seen or seen.add(n))
    )
    return list(islice(filter(tree.shows, (paths[n] for n in ranked)), _MAX_RESULTS))


def _ranked(paths: list[str], query: str) -> Iterator[int]:
    """Indexes of matching paths, best first. Looser matching runs only if more are consumed."""
    if not (words := re.findall(r"[^\s*?]+", query)):
        return
    names, last = [path.rpartition("/")[2] for path in paths], words[-1].rpartition("/")[2]

    def closeness(n: int) -> tuple[bool, bool, int, int]:
        name = names[n]
        return (
            last not in (name, name.rpartition(".")[0]),
            last not in name,
            len(name),
            len(paths[n]),
        )

    found = range(len(paths))
    for word in words:
        found = [n for n in found if word in paths[n]]
    yield from sorted(found, key=closeness)
    typed = "".join(words).rpartition("/")[2]
    known = names if "." in typed else [name.rpartition(".")[0] or name for name in names]
    near = process.extract(
        typed, known, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY, limit=None
    )
    by_path = "/" in query
    near.sort(key=lambda m: (-m[1], -fuzz.partial_ratio(query, paths[m[2]]) if by_path else 0))
    yield from (match[2] for match in near)
    # As in an editor, "usrsvc" finds user_service.py.
    letters = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, "".join(words))))
    for texts in (names, paths) if by_path or len(words) > 1 else (names,):
        yield from sorted((n for n, text in enumerate(texts) if letters.match(text)), key=closeness)
