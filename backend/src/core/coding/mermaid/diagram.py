"""A diagram's statements, and the check on them.

Mermaid's own parser needs Node.js. The check knows the common syntax of the usual types, and takes
on trust whatever the user's file says already.
"""

import re
from collections.abc import Iterator, Sequence

from .flowchart import FLOWCHART
from .grammar import MAX_STATEMENT_CHARS, Grammar, Statement
from .meaning import MEANING
from .other_types import C4, CLASSES, ENTITIES, MINDMAP, SEQUENCE, SERVICES, STATES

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
