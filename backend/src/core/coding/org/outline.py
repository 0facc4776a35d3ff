"""Parses an Org file's headings and lists, and updates its `[1/2]` cookies, as Emacs does."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ...errors import UsageError

MAX_DEPTH = 40

_USUALLY_DONE = re.compile("COMPLETED?|FINISHED|FIXED|CLOSED|RESOLVED|CANCELL?ED")
_USUALLY_OPEN = re.compile("NEXT|STARTED|DOING|IN-PROGRESS|WAIT|WAITING|HOLD|BLOCKED|SOMEDAY")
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
# A cookie's look-alike inside verbatim text, code or a link's target is not one.
_QUOTED = re.compile(
    r"""(?<![^\s('"{-])([=~])(?=\S).{0,500}?(?<=\S)\1(?![^\s.,;:!?'")}\[-])|\[\[[^\]\[]*\]"""
)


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
    title_column: int = 0
    tags: str = ""
    cookie_data: str = ""
    last: int = 0
    """Its last line that is not blank, its children's included."""
    prose: list[int] = field(default_factory=list)
    """The numbers of the node's own lines in which a cookie is counted."""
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

    def add_child(self, child: "Node") -> "Node":
        if sum(1 for _ in self.ancestors()) >= MAX_DEPTH:
            raise UsageError(f"is nested over {MAX_DEPTH} levels deep, at line {child.line + 1}.")
        self.children.append(child)
        child.extend_to(child.line)
        return child

    def extend_to(self, line: int) -> None:
        for node in (self, *self.ancestors()):
            node.last = line


class Outline:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines, self.root = lines, Node("file", -1, None)
        self.done_words: dict[str, str] = {}
        """Maps each TODO keyword to its "done" keyword, and a "done" keyword to itself."""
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
                node = parent.add_child(Node("heading", start, parent, level, prose=[start]))
            self._read_section(node, start + 1, stop)
        self.done_words = self.done_words or {"TODO": "DONE", "DONE": "DONE"}
        for node in self.root.descendants():
            node.has_cookie = COOKIE.search(lines[node.line]) is not None
            if node.kind == "heading":
                self._read_heading(node)

    def is_done(self, node: Node) -> bool:
        is_ticked = self.done_words.get(node.keyword) == node.keyword or node.box in ("X", "x")
        return is_ticked or bool(_USUALLY_DONE.fullmatch(undeclared_keyword(node) or ""))

    def _read_heading(self, node: Node) -> None:
        line = self.lines[node.line]
        node.column = at = len(line) - len(line[node.level :].lstrip(" "))
        if (word := line[at:].partition(" ")[0]) in self.done_words:
            node.keyword, at = word, len(line) - len(line[at + len(word) :].lstrip(" "))
        if found := _HEADING_BOX.match(line, at):
            node.box, node.box_column, at = found["box"] or "", found.start("box"), found.end()
        tags, node.title_column = _TAGS.search(line, at), at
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
                inner = inner.add_child(Node("item", number, inner, indent, prose=[number]))
                inner.box, inner.box_column = found["box"] or "", found.start("box")
                inner.title, inner.title_column = _title(line[found.end() :]), found.end()
            else:
                number = self._read_text(inner, number, stop)
                inner.extend_to(number)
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
                    block = owner.add_child(Node("block", number, owner))
                    self._read_section(block, number + 1, closers[at])
                return closers[at]
        if keywords := _KEYWORDS.match(line):
            self._add_keywords(re.sub(r"\([^()]*\)", "", keywords[1]).split())
        elif not _NOT_PROSE.match(line):
            owner.prose.append(number)
            owner.has_body = True
        return number

    def _add_keywords(self, words: list[str]) -> None:
        bar = words.index("|") if "|" in words else len(words) - 1
        if done := [word for word in words[bar:] if word != "|"]:
            self.done_words |= dict.fromkeys(words[:bar], done[0]) | {word: word for word in done}


def undeclared_keyword(node: Node) -> str | None:
    """People often declare their keywords in Emacs's settings, which are not read."""
    word, _, rest = node.title.partition(" ")
    is_plain = node.kind == "heading" and rest and not (node.keyword or node.box)
    is_usual = _USUALLY_DONE.fullmatch(word) or _USUALLY_OPEN.fullmatch(word)
    return word if is_plain and is_usual else None


def recount(outline: Outline, node: Node) -> dict[int, str]:
    """Update the boxes and cookies above a new or newly ticked node. Returns the changed lines."""
    lines: dict[int, str] = {}
    if node.kind == "heading":
        for parent in _counting_headings(node):
            _set_cookies(outline, lines, [parent.line], _todo_states(outline, parent))
        return lines
    section = next(parent for parent in node.ancestors() if parent.kind in ("heading", "file"))
    recursive = "recursive" in section.cookie_data
    for parent in (node, *node.ancestors()):
        if parent.kind == "item" and parent.box:
            parent.box = _parent_box(parent)
            line, at = outline.lines[parent.line], parent.box_column
            lines[parent.line] = f"{line[:at]}{parent.box}{line[at + 1 :]}"
        if "todo" not in section.cookie_data:
            states = [item.box == "X" for item in _counted(parent, recursive) if item.box]
            _set_cookies(outline, lines, parent.prose, states)
        if parent is section:
            break
    return lines


def _title(text: str) -> str:
    return " ".join(COOKIE.sub("", text).split())


def _parent_box(parent: Node) -> str:
    boxes = {child.box for child in parent.children}
    if "-" in boxes or {" ", "X"} <= boxes:
        return "-"
    return "X" if "X" in boxes else " " if " " in boxes else parent.box


def _counted(parent: Node, recursive: bool) -> Iterator[Node]:
    for child in parent.children:
        if child.kind == "item":
            yield child
            if recursive:
                yield from _counted(child, recursive)
        elif child.kind == "block" and parent.kind != "item":
            yield from _counted(child, recursive)


def _counting_headings(node: Node) -> Iterator[Node]:
    parents = [parent for parent in node.ancestors() if parent.kind == "heading"]
    setter = next((parent for parent in parents if parent.cookie_data), None)
    reach = parents.index(setter) + 1 if setter and "recursive" in setter.cookie_data else 1
    for parent in parents[:reach]:
        if "checkbox" in parent.cookie_data:
            return
        yield parent


def _todo_states(outline: Outline, parent: Node) -> list[bool]:
    data = next((n.cookie_data for n in (parent, *parent.ancestors()) if n.cookie_data), "")
    below = list(parent.descendants() if "recursive" in data else parent.children)
    states = [outline.done_words[node.keyword] == node.keyword for node in below if node.keyword]
    # Emacs does not count a box in a heading, and its "[0/0]" would help nobody.
    return states or [node.box == "X" for node in below if node.kind == "heading" and node.box]


def _set_cookies(
    outline: Outline, lines: dict[int, str], numbers: Iterable[int], states: list[bool]
) -> None:
    done, total = sum(states), len(states)
    for number in numbers:
        line = lines.get(number, outline.lines[number])
        quoted = _QUOTED.sub(lambda found: " " * len(found[0]), line)
        for found in reversed(list(COOKIE.finditer(quoted))):
            cookie = f"[{100 * done // max(total, 1)}%]" if "%" in found[0] else f"[{done}/{total}]"
            lines[number] = line = line[: found.start()] + cookie + line[found.end() :]
