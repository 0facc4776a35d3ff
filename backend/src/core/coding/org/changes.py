"""Reword, split, drop and move tasks. Besides them, only the boxes and cookies above change."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, Field

from ..source import TextFile
from .outline import COOKIE, Node
from .plan import Plan, chain_of, task_text


class Change(BaseModel):
    action: Literal["reword", "split", "drop", "move"]
    task: str
    titles: list[str] = Field(default=[], max_length=50)
    before: str | None = None


def changed(plan: Plan, changes: Sequence[Change]) -> tuple[Plan, list[Change]]:
    """And those that could not be made. A move may name a task by its old title or its new one."""
    moves = [change for change in changes if change.action == "move"]
    # A main task's title is in its subtasks' ids, so it changes last.
    others = sorted((c for c in changes if c.action != "move"), key=lambda c: "/" not in c.task)
    plan, unmade = _each(plan, moves)
    return _each(plan, [*others, *unmade])


def _each(plan: Plan, changes: Sequence[Change]) -> tuple[Plan, list[Change]]:
    unmade = []
    for change in changes:
        node = _named(plan, change.task)
        if (after := node and _apply(plan, node, change)) is None:
            unmade.append(change)
        plan = after or plan
    return plan, unmade


def _named(plan: Plan, name: str) -> Node | None:
    """By a task's id, or else by a title that only one task or main task has."""
    if task := next((task for task in plan.tasks if task.id == name.strip()), None):
        return task.node
    wanted = " ".join(name.replace("\\/", "/").casefold().split())
    nodes = {node for task in plan.tasks for node in chain_of(task.node)}
    found = [node for node in nodes if node.title.casefold() == wanted]
    return found[0] if len(found) == 1 else None


def _apply(plan: Plan, node: Node, change: Change) -> Plan | None:
    if change.action == "drop":
        return _dropped(plan, node)
    if change.action == "move":
        target = _named(plan, change.before) if change.before else None
        return None if change.before and target is None else _moved(plan, node, target)
    titles = [title for title in map(task_text, change.titles) if title]
    is_task = any(task.node is node for task in plan.tasks)
    if not titles or (titles[1:] and not is_task):
        return None
    at, more = plan.after(node, titles[1:])
    source = plan.source.changed({node.line: _retitled(plan, node, titles[0])})
    return Plan(source.spliced(at, at, more)).recounted(node.line)


def _retitled(plan: Plan, node: Node, title: str) -> str:
    line = plan.source.lines[node.line]
    title = plan.heading_text(title) if node.kind == "heading" else title
    kept = [*COOKIE.findall(line, node.title_column), node.tags.strip()]
    return " ".join(filter(None, (line[: node.title_column] + title, *kept)))


def _dropped(plan: Plan, node: Node) -> Plan:
    """A main task goes with its last subtask, unless it has a text of its own."""
    while (
        (up := node.parent) and up.children == [node] and up in chain_of(node) and not up.has_body
    ):
        node = up
    start, stop = _span(plan.source, node)
    left = _sibling_line(node, start, stop)
    after = Plan(plan.source.spliced(start, stop, []))
    return after if left is None else after.recounted(left)


def _moved(plan: Plan, node: Node, target: Node | None) -> Plan | None:
    """With no target, it goes to the end of its own list."""
    while target and len(chain_of(target)) > len(chain_of(node)):
        target = target.parent
    if target and len(chain_of(target)) < len(chain_of(node)):
        target = (
            next((child for child in target.children if child.kind == node.kind), None) or target
        )
    if target and (target.kind, target.level) != (node.kind, node.level):
        return None
    last = [each for each in (node.parent or node).children if each.kind == node.kind][-1]
    (start, stop), to = (
        _span(plan.source, node),
        target.line if target else _span(plan.source, last)[1],
    )
    if start <= to <= stop:
        return plan
    block, left = plan.source.lines[start:stop], _sibling_line(node, start, stop)
    to -= len(block) * (to > start)
    after = Plan(plan.source.spliced(start, stop, []).spliced(to, to, block))
    if target is None or target.parent is node.parent:
        return after
    after = after.recounted(to)
    return after if left is None else after.recounted(left + len(block) * (left >= to))


def _span(source: TextFile, node: Node) -> tuple[int, int]:
    """With the blank line after it, where blank lines part the entries."""
    lines, stop = source.lines, node.last + 1
    is_spaced = (
        stop < len(lines)
        and not lines[stop].strip()
        and not (node.line and lines[node.line - 1].strip())
    )
    return node.line, stop + is_spaced


def _sibling_line(node: Node, start: int, stop: int) -> int | None:
    """Where another of its list is, once these lines are gone."""
    others = (n for n in (node.parent or node).children if n is not node and n.kind == node.kind)
    return next((n.line - (stop - start) * (n.line >= stop) for n in others), None)
