"""Parses a Mermaid diagram, checks it, and merges a model's new version into the old one.

Mermaid's own parser needs Node.js, so the check knows only the common syntax of the usual types.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from ..source import split_lines
from .grammar import (
    C4,
    CLASSES,
    ENTITIES,
    FLOWCHART,
    MAX_STATEMENT_CHARS,
    MINDMAP,
    SEQUENCE,
    SERVICES,
    STATES,
    DiagramStatement,
    Grammar,
    count_links,
)

MAX_LINKS = 500

_RELATION = re.compile(r"(?:Bi)?Rel(?:_\w+)?\( *(\w+) *, *(\w+)")
MAX_CHARS = 50_000
"""Mermaid refuses to draw a longer diagram."""

_GRAMMARS = (FLOWCHART, SEQUENCE, CLASSES, STATES, ENTITIES, C4, SERVICES, MINDMAP)
# Mermaid acts on `%%` wherever it is, and in places takes one space but not two.
_UNSAFE = re.compile(r"%%|  |[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")
_FENCED = re.compile(r"^[ \t]*(`{3,}+|~{3,}+)[^\n]*+\n(.*?)^[ \t]*\1", re.DOTALL | re.MULTILINE)


class Diagram:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.start = _header_line(lines)
        """Front matter, directives and comments come before this line."""
        self.header = lines[self.start].strip(" \t") if self.start < len(lines) else ""
        word = re.split("[ ;]", self.header.expandtabs())[0]
        self.grammar = next((g for g in _GRAMMARS if re.fullmatch(g.header, word)), None)
        self.unclosed: list[str] = []
        self.statements = list(self._read(self.grammar)) if self.grammar else []

    @property
    def names(self) -> list[str]:
        """The names of its nodes, actors, classes and so on."""
        if self.grammar is None:
            return []
        inner = ("class", "entity", "note")
        texts = [s.text for s in self.statements if s.block not in inner]
        found = map(self.grammar.names_in, [self.header.partition(";")[2], *texts])
        return list(dict.fromkeys(name.strip() for names in found for name in names))

    def fault(self, trusted: "Diagram | None" = None) -> str | None:
        """Why Mermaid might refuse the diagram. Whatever `trusted` also has is accepted."""
        grammar, trusted = self.grammar, trusted or Diagram([])
        if sum(map(len, self.lines)) + len(self.lines) > MAX_CHARS:
            return f"it is longer than {MAX_CHARS:,} characters"
        if grammar is None:
            return f'"{self.header[:60]}" is not a type of diagram that can be checked'
        if self.header != trusted.header and not _fits(self.header, grammar.header):
            return f"line {self.start + 1} is not a valid first line: {self.header[:200]}"
        own = set(trusted.lines)
        for number, line in enumerate(self.lines):
            is_preamble = number < self.start or _is_comment(line)
            if is_preamble and line.strip() and line not in own and not _is_plain_comment(line):
                return f"line {number + 1} is a setting or an empty comment: {line.strip()[:200]}"
        known = {(s.block, s.text) for s in trusted.statements if trusted.grammar is grammar}
        for each in self.statements:
            if each.block and _closes(grammar, each.block, each.text):
                continue
            if (each.block, each.text) in known:
                continue
            if re.fullmatch(grammar.closes, each.text):
                return f'line {each.line + 1} closes a block that is not open: "{each.text}"'
            if not _allowed(grammar, each):
                return f"line {each.line + 1} is not valid: {each.text[:200]}"
        if self.unclosed and self.unclosed != trusted.unclosed:
            return f'a "{self.unclosed[-1]}" block is not closed'
        if not self.names:
            return "it is empty"
        check = _SEMANTIC_CHECKS.get(grammar.header)
        # If the user's own diagram fails this check too, the check is more likely wrong.
        if check is None or (trusted.grammar is grammar and check(trusted.statements)):
            return None
        return check(self.statements)

    def _read(self, grammar: Grammar) -> Iterator[DiagramStatement]:
        rest = iter(enumerate(self.lines[self.start + 1 :], self.start + 1))
        for number, line in rest:
            if not line.strip(" \t") or _is_comment(line):
                continue
            if grammar is FLOWCHART and line.count('"') % 2:
                line = "\n".join((line, *_to_closing_quote(rest)))
            text, block = line.strip(" \t"), self.unclosed[-1] if self.unclosed else ""
            yield DiagramStatement(number, len(line) - len(line.lstrip()), text, block)
            if block and _closes(grammar, block, text):
                self.unclosed.pop()
            elif block != "note" and (opened := grammar.opened_by(text)):
                self.unclosed.append(opened)


def merged(old: Sequence[str], reply: str) -> list[str]:
    """The reply's diagram, under the old front matter and with the old comments. A line whose
    words have not changed stays as the user spaced it."""
    # Such a reply will fail the length check anyway, so skip the slow comparison.
    if len(reply) > 4 * MAX_CHARS:
        return split_lines(reply)
    fenced = _FENCED.search(reply)
    before, after = Diagram(old), Diagram(split_lines((fenced[2] if fenced else reply).rstrip()))
    old_body, new_body = old[before.start :], after.lines[after.start :]
    # In a mind map, the indentation is the structure, and a blank line may be an error.
    is_map = after.header == "mindmap"
    key = _tidy if is_map else lambda line: _tidy(line).strip()
    refused = ("%%", "") if is_map else ("%%",)
    lines = list(old[: before.start])
    matcher = SequenceMatcher(None, [*map(key, old_body)], [*map(key, new_body)], autojunk=False)
    kept = set(map(key, new_body))
    for kind, start, stop, new, new_stop in matcher.get_opcodes():
        if kind == "equal":
            lines += old_body[start:stop]
        else:
            lines += [
                line for line in old_body[start:stop] if _is_comment(line) and key(line) not in kept
            ]
            lines += [_tidy(line) for line in new_body[new:new_stop] if line.strip() not in refused]
    return lines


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


def _check_links(statements: Sequence[DiagramStatement]) -> str | None:
    links = 0
    for each in statements:
        styled = re.match(r"linkStyle ([\d,]+)", each.text)
        if styled and any(int(number) >= links for number in re.findall(r"\d+", styled[1])):
            return f"line {each.line + 1} styles a link that is not above it: {each.text[:200]}"
        links += count_links(each.text)
    return f"it has over {MAX_LINKS} links" if links > MAX_LINKS else None


def _check_actors(statements: Sequence[DiagramStatement]) -> str | None:
    active, boxed = Counter[str](), set[str]()
    for each in statements:
        names = SEQUENCE.names_in(each.text)
        sign = re.match(r"(de)?activate |[^:]*?(?:>|-[x)])([+-])", each.text)
        if names and sign and (sign[1] or sign[2] == "-"):
            if not active[names[0]]:
                return f'line {each.line + 1} deactivates "{names[0]}", which is not active'
            active[names[0]] -= 1
        elif names and sign:
            active[names[-1]] += 1
        if names and each.block == "box":
            if names[0] in boxed:
                return f'line {each.line + 1} puts "{names[0]}" in a second box'
            boxed.add(names[0])
    return None


def _check_boundaries(statements: Sequence[DiagramStatement]) -> str | None:
    for first, second in pairwise(statements):
        if first.text.endswith("{") and re.match(r"\}|(?:Bi)?Rel", second.text):
            return f"the boundary on line {first.line + 1} does not begin with a part"
    parts = {
        name for s in statements if not _RELATION.match(s.text) for name in C4.names_in(s.text)
    }
    for each in statements:
        if (ends := _RELATION.match(each.text)) and not parts.issuperset(ends.groups()):
            return f"line {each.line + 1} relates something that is not declared"
    return None


def _check_namespaces(statements: Sequence[DiagramStatement]) -> str | None:
    pairs = pairwise(statements)
    empty = next((a for a, b in pairs if a.text.startswith("namespace ") and b.text == "}"), None)
    return empty and f"the namespace on line {empty.line + 1} is empty"


def _check_services(statements: Sequence[DiagramStatement]) -> str | None:
    kinds: dict[str, str] = {}
    for each in statements:
        kind, names = each.text.partition(" ")[0], SERVICES.names_in(each.text)
        if kind in ("group", "service", "junction") and names:
            if names[0] in kinds or any(kinds.get(name) != "group" for name in names[1:]):
                return f"line {each.line + 1} repeats a name, or is in no group above it"
            kinds[names[0]] = kind
        elif ":" in kind and any(kinds.get(name, "group") == "group" for name in names):
            return f"line {each.line + 1} links something that is not a service above it"
    return None


def _check_one_root(statements: Sequence[DiagramStatement]) -> str | None:
    second = next((each for each in statements[1:] if each.indent <= statements[0].indent), None)
    return second and f"line {second.line + 1} is a second root"


# What Mermaid refuses even if every line is well formed.
_SEMANTIC_CHECKS: dict[str, Callable[[Sequence[DiagramStatement]], str | None]] = {
    FLOWCHART.header: _check_links,
    SEQUENCE.header: _check_actors,
    CLASSES.header: _check_namespaces,
    C4.header: _check_boundaries,
    SERVICES.header: _check_services,
    MINDMAP.header: _check_one_root,
}


def _to_closing_quote(rest: Iterator[tuple[int, str]]) -> Iterator[str]:
    for _, line in rest:
        yield line
        if line.count('"') % 2:
            return


def _is_comment(line: str) -> bool:
    return line.lstrip(" \t").startswith("%%")


def _is_plain_comment(line: str) -> bool:
    words = line.lstrip(" \t").removeprefix("%%")
    return _is_comment(line) and bool(words) and "%%{" not in line and words.isprintable()


def _header_line(lines: Sequence[str]) -> int:
    text = "".join(f"{line}\n" for line in lines)
    front = r"(?:---[ \t]*\n.*?\n---[ \t]*\n)?"
    found = re.match(rf"{front}(?:[ \t]*(?:%%\{{.*?\}}%%[ \t]*|%%[^\n]*)?\n)*+", text, re.DOTALL)
    return found[0].count("\n") if found else 0


def _closes(grammar: Grammar, block: str, text: str) -> bool:
    return bool(re.fullmatch(grammar.closes, text)) and (block == "note") == (text == "end note")


def _fits(text: str, pattern: str) -> bool:
    return _is_plain(text) and re.fullmatch(pattern, text) is not None


def _allowed(grammar: Grammar, statement: DiagramStatement) -> bool:
    return _is_plain(statement.text) and grammar.allows(statement.block, statement.text)


def _is_plain(text: str) -> bool:
    return len(text) <= MAX_STATEMENT_CHARS and not _UNSAFE.search(re.sub(r"\n *", "\n", text))


def _tidy(line: str) -> str:
    """Single spaces after the indentation."""
    return re.sub(r"(?<=\S)[ \t]+", " ", line.rstrip())
