"""Parents' boxes and `[1/2]` and `[50%]` cookies, counted as Emacs counts them."""

import re
from collections.abc import Iterable, Iterator

from .outline import COOKIE, Node, Outline

# A cookie's look-alike inside verbatim text, code or a link's target is not one.
_QUOTED = re.compile(
    r"""(?<![^\s('"{-])([=~])(?=\S).{0,500}?(?<=\S)\1(?![^\s.,;:!?'")}\[-])|\[\[[^\]\[]*\]"""
)


def recount(outline: Outline, node: Node) -> dict[int, str]:
    """The lines that change, from a node that is new or newly ticked up to its heading."""
    lines: dict[int, str] = {}
    if node.kind == "heading":
        for parent in _counting_headings(node):
            _set_cookies(outline, lines, [parent.line], _todo_states(outline, parent))
        return lines
    section = next(parent for parent in node.ancestors() if parent.kind in ("heading", "file"))
    recursive = "recursive" in section.cookie_data
    for parent in (node, *node.ancestors()):
        if parent.kind == "item" and parent.box:
            parent.box = _box_over(parent)
            line, at = outline.lines[parent.line], parent.box_column
            lines[parent.line] = f"{line[:at]}{parent.box}{line[at + 1 :]}"
        if "todo" not in section.cookie_data:
            states = [item.box == "X" for item in _counted(parent, recursive) if item.box]
            _set_cookies(outline, lines, parent.prose, states)
        if parent is section:
            break
    return lines


def _box_over(parent: Node) -> str:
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
