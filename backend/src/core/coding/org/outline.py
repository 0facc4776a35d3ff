"""The headings and lists of an Org file, as Emacs reads them with its default settings."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...errors import UsageError

MAX_DEPTH = 40

COOKIE = re.compile(r"\[(?:[0-9]*%|[0-9]*/[0-9]*)\]")
_HEADING = re.compile(r"(\*+) +")
_ITEM = re.compile(
    r"(?P<indent>[ \t]*)(?:[-+]|[0-9]+[.)]|(?<=[ \t])\*)(?:[ \t]+|$)"
    r"(?:\[@(?:start:)?(?:[0-9]+|[A-Za-z])\][ \t]*)?(?:\[(?P<box>[ Xx-])\](?:[ \t]+|$))?"
)
_HEADING_BOX = re.compile(r"(?:\[#\w+\] +)?(?:(?:- )?\[(?P<box>[ Xx-])\](?: +|$))?")
_TAGS = re.compile(r"(?<=[ \t]):[\w@#%:]+:[ \t]*$")
_OPENER = re.compile(r"[ \t]*(?:#\+begin(_\S+|:)|:[\w-]+:[ \t]*$)", re.IGNORECASE)
_CLOSER = re.compile(r"[ \t]*(#\+end(?:_\S+|:)|:end:)[ \t]*", re.IGNORECASE)
_LITERAL_BLOCKS = ("_src", "_example", "_export", "_comment", "_verse")
_NOT_PROSE = re.compile(r"[ \t]*(?:#\+|[#:](?: |$)|(?:SCHEDULED|DEADLINE|CLOSED|CLOCK):)")
_KEYWORDS = re.compile(r"[ \t]*#\+(?:SEQ_|TYP_)?TODO:(.*)", re.IGNORECASE)
_COOKIE_DATA = re.compile(r"[ \t]*:COOKIE_DATA:(.*)", re.IGNORECASE)


@dataclass(eq=False)
class Node:
    kind: Literal["file", "heading", "item", "block"]
    """A block is a drawer, or a block whose lines Org reads, such as a quotation."""
    line: int
    parent: "Node | None" = field(repr=False)
    level: int = 0
    """A heading's stars, or an item's indentation."""
    title: str = ""
    column: int = 0
    """Where a heading's keyword is, or would be."""
    keyword: str = ""
    box: str = ""
    box_column: int = 0
    tags: str = ""
    cookie_data: str = ""
    last: int = 0
    """Its last line that is not blank, its children's included."""
    prose: list[int] = field(default_factory=list)
    """Its own lines in which a cookie counts."""
    has_body: bool = False
    has_cookie: bool = False
    children: list["Node"] = field(default_factory=list, repr=False)

    def ancestors(self) -> Iterator["Node"]:
        node = self
        while node := node.parent:
            yield node

    def descendants(self) -> Iterator["Node"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def adopt(self, child: "Node") -> "Node":
        if sum(1 for _ in self.ancestors()) >= MAX_DEPTH:
            raise UsageError(f"is nested over {MAX_DEPTH} levels deep, at line {child.line + 1}.")
        self.children.append(child)
        child.reach(child.line)
        return child

    def reach(self, line: int) -> None:
        for node in (self, *self.ancestors()):
            node.last = line


class Outline:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines, self.root = lines, Node("file", -1, None)
        self.done_words: dict[str, str] = {}
        """For each TODO keyword, the one that finishes it. A finished one gives itself."""
        self._closers: dict[str, list[int]] = defaultdict(list)
        for number, line in enumerate(lines):
            if closer := _CLOSER.fullmatch(line):
                self._closers[closer[1].lower()].append(number)
        starts = [number for number, line in enumerate(lines) if _HEADING.match(line)]
        node = self.root
        for start, stop in zip([-1, *starts], [*starts, len(lines)], strict=True):
            if start >= 0:
                level = len(lines[start]) - len(lines[start].lstrip("*"))
                parent = next(n for n in (node, *node.ancestors()) if n.level < level)
                node = parent.adopt(Node("heading", start, parent, level, prose=[start]))
            self._read_section(node, start + 1, stop)
        self.done_words = self.done_words or {"TODO": "DONE", "DONE": "DONE"}
        for node in self.root.descendants():
            node.has_cookie = COOKIE.search(lines[node.line]) is not None
            if node.kind == "heading":
                self._read_heading(node)

    def is_done(self, node: Node) -> bool:
        return self.done_words.get(node.keyword) == node.keyword or node.box in ("X", "x")

    def _read_heading(self, node: Node) -> None:
        line = self.lines[node.line]
        node.column = at = len(line) - len(line[node.level :].lstrip(" "))
        if (word := line[at:].partition(" ")[0]) in self.done_words:
            node.keyword, at = word, len(line) - len(line[at + len(word) :].lstrip(" "))
        if found := _HEADING_BOX.match(line, at):
            node.box, node.box_column, at = found["box"] or "", found.start("box"), found.end()
        tags = _TAGS.search(line, at)
        node.tags, node.title = tags[0] if tags else "", _title(line[at : tags and tags.start()])

    def _read_section(self, owner: Node, number: int, stop: int) -> None:
        inner, blanks = owner, 0
        while number < stop:
            line = self.lines[number]
            if not line.strip(" \t"):
                blanks += 1
                inner, number = owner if blanks >= 2 else inner, number + 1
                continue
            blanks, indent = 0, len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs())
            while inner is not owner and inner.parent and indent <= inner.level:
                inner = inner.parent
            if found := _ITEM.match(line):
                inner = inner.adopt(Node("item", number, inner, indent, prose=[number]))
                inner.box, inner.box_column = found["box"] or "", found.start("box")
                inner.title = _title(line[found.end() :])
            else:
                number = self._read_text(inner, number, stop)
                inner.reach(number)
            number += 1

    def _read_text(self, owner: Node, number: int, stop: int) -> int:
        """Returns the last line read, which for a block is its end."""
        line = self.lines[number]
        if opener := _OPENER.match(line):
            name = (opener[1] or "").lower()
            closers = self._closers[f"#+end{name}" if name else ":end:"]
            if (at := bisect_right(closers, number)) < len(closers) and closers[at] < stop:
                owner.has_body |= bool(name)
                if line.strip().upper() == ":PROPERTIES:":
                    found = map(_COOKIE_DATA.match, self.lines[number : closers[at]])
                    owner.cookie_data = next((data[1].lower() for data in found if data), "")
                elif name not in _LITERAL_BLOCKS:
                    block = owner.adopt(Node("block", number, owner))
                    self._read_section(block, number + 1, closers[at])
                return closers[at]
        if keywords := _KEYWORDS.match(line):
            self._learn(re.sub(r"\([^()]*\)", "", keywords[1]).split())
        elif not _NOT_PROSE.match(line):
            owner.prose.append(number)
            owner.has_body = True
        return number

    def _learn(self, words: list[str]) -> None:
        bar = words.index("|") if "|" in words else len(words) - 1
        if done := [word for word in words[bar:] if word != "|"]:
            self.done_words |= dict.fromkeys(words[:bar], done[0]) | {word: word for word in done}


def _title(text: str) -> str:
    return " ".join(COOKIE.sub("", text).split())
