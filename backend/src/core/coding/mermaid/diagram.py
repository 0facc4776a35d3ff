"""What Mermaid refuses in a diagram whose every line is well formed."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise

from ..source import split_lines
from .flowchart import FLOWCHART, count_links
from .grammar import MAX_STATEMENT_CHARS, Grammar, Statement
from .other_types import C4, CLASSES, ENTITIES, MINDMAP, SEQUENCE, SERVICES, STATES

# MERGED from coding.mermaid.meaning: What Mermaid refuses in a diagram whose every line is well formed.
MAX_LINKS = 500

_RELATION = re.compile(r"(?:Bi)?Rel(?:_\w+)?\( *(\w+) *, *(\w+)")

Statements = Sequence[Statement]


def _links(statements: Statements) -> str | None:
    links = 0
    for each in statements:
        styled = re.match(r"linkStyle ([\d,]+)", each.text)
        if styled and any(int(number) >= links for number in re.findall(r"\d+", styled[1])):
            return f"line {each.line + 1} styles a link that is not above it: {each.text[:200]}"
        links += count_links(each.text)
    return f"it has over {MAX_LINKS} links" if links > MAX_LINKS else None


def _actors(statements: Statements) -> str | None:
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


def _boundaries(statements: Statements) -> str | None:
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


def _namespaces(statements: Statements) -> str | None:
    pairs = pairwise(statements)
    empty = next((a for a, b in pairs if a.text.startswith("namespace ") and b.text == "}"), None)
    return empty and f"the namespace on line {empty.line + 1} is empty"


def _services(statements: Statements) -> str | None:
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


def _one_root(statements: Statements) -> str | None:
    second = next((each for each in statements[1:] if each.indent <= statements[0].indent), None)
    return second and f"line {second.line + 1} is a second root"


MEANING: dict[str, Callable[[Statements], str | None]] = {
    FLOWCHART.header: _links,
    SEQUENCE.header: _actors,
    CLASSES.header: _namespaces,
    C4.header: _boundaries,
    SERVICES.header: _services,
    MINDMAP.header: _one_root,
}


# MERGED from coding.mermaid.diagram: A diagram's statements, and the check on them. Mermaid's own parser needs Node.js. The check knows the common syntax of the usual types, and takes on trust whatever the user's file says already.
MAX_CHARS = 50_000
"""Mermaid draws no more."""

_GRAMMARS = (FLOWCHART, SEQUENCE, CLASSES, STATES, ENTITIES, C4, SERVICES, MINDMAP)
# Mermaid acts on `%%` wherever it is, and in places takes one space but not two.
_ODD = re.compile(r"%%|  |[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ud800-\udfff]")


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
        """Of its nodes, actors, classes and so on."""
        if self.grammar is None:
            return []
        inner = ("class", "entity", "note")
        texts = [s.text for s in self.statements if s.block not in inner]
        found = map(self.grammar.names_in, [self.header.partition(";")[2], *texts])
        return list(dict.fromkeys(name.strip() for names in found for name in names))

    def fault(self, trusted: "Diagram | None" = None) -> str | None:
        """Why Mermaid might refuse it, apart from what it shares with the trusted one."""
        grammar, trusted = self.grammar, trusted or Diagram([])
        if sum(map(len, self.lines)) + len(self.lines) > MAX_CHARS:
            return f"it is longer than {MAX_CHARS:,} characters"
        if grammar is None:
            return f'"{self.header[:60]}" is not a type of diagram that can be checked'
        if self.header != trusted.header and not _fits(self.header, grammar.header):
            return f"line {self.start + 1} is not a valid first line: {self.header[:200]}"
        own = set(trusted.lines)
        for number, line in enumerate(self.lines):
            remark = number < self.start or is_comment(line)
            if remark and line.strip() and line not in own and not _is_plain_comment(line):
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
        meaning = MEANING.get(grammar.header)
        # What seems wrong in the user's own diagram too is more likely beyond this check.
        if meaning is None or (trusted.grammar is grammar and meaning(trusted.statements)):
            return None
        return meaning(self.statements)

    def _read(self, grammar: Grammar) -> Iterator[Statement]:
        rest = iter(enumerate(self.lines[self.start + 1 :], self.start + 1))
        for number, line in rest:
            if not line.strip(" \t") or is_comment(line):
                continue
            if grammar is FLOWCHART and line.count('"') % 2:
                line = "\n".join((line, *_to_closing_quote(rest)))
            text, block = line.strip(" \t"), self.unclosed[-1] if self.unclosed else ""
            yield Statement(number, len(line) - len(line.lstrip()), text, block)
            if block and _closes(grammar, block, text):
                self.unclosed.pop()
            elif block != "note" and (opened := grammar.opened_by(text)):
                self.unclosed.append(opened)


def _to_closing_quote(rest: Iterator[tuple[int, str]]) -> Iterator[str]:
    for _, line in rest:
        yield line
        if line.count('"') % 2:
            return


def is_comment(line: str) -> bool:
    return line.lstrip(" \t").startswith("%%")


def _is_plain_comment(line: str) -> bool:
    words = line.lstrip(" \t").removeprefix("%%")
    return is_comment(line) and bool(words) and "%%{" not in line and words.isprintable()


def _header_line(lines: Sequence[str]) -> int:
    text = "".join(f"{line}\n" for line in lines)
    front = r"(?:---[ \t]*\n.*?\n---[ \t]*\n)?"
    found = re.match(rf"{front}(?:[ \t]*(?:%%\{{.*?\}}%%[ \t]*|%%[^\n]*)?\n)*+", text, re.DOTALL)
    return found[0].count("\n") if found else 0


def _closes(grammar: Grammar, block: str, text: str) -> bool:
    return bool(re.fullmatch(grammar.closes, text)) and (block == "note") == (text == "end note")


def _fits(text: str, pattern: str) -> bool:
    return _is_plain(text) and re.fullmatch(pattern, text) is not None


def _allowed(grammar: Grammar, statement: Statement) -> bool:
    return _is_plain(statement.text) and grammar.allows(statement.block, statement.text)


def _is_plain(text: str) -> bool:
    return len(text) <= MAX_STATEMENT_CHARS and not _ODD.search(re.sub(r"\n *", "\n", text))


# MERGED from coding.mermaid.change: A model's new version of a diagram, held against the one that it is to replace.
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
