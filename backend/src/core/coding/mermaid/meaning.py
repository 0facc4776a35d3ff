"""What Mermaid refuses in a diagram whose every line is well formed."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from .flowchart import FLOWCHART, count_links
from .grammar import Statement
from .other_types import C4, CLASSES, MINDMAP, SEQUENCE, SERVICES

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
