"""The tasks of an Org outline: ticking one, adding more, and finding one again after edits."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel
from rapidfuzz import fuzz

from ...util.hashing import digest
from ..source import TextFile, single_line
from .outline import COOKIE, Node, Outline, recount
from .repeats import is_resting, repeated, repeats

MAX_TITLE_CHARS = 200

_LEADING_SYNTAX = re.compile(r"^(?:(?:[-+*]+|#+|\d+[.)]) +|\[(?:[ Xx-]|[#@][\w:]+)\] *)+")
_MIN_TYPO_SIMILARITY = 88
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


@dataclass(frozen=True)
class Task:
    path: tuple[str, ...]
    """The titles, from its main task down to its own."""
    twin: int
    """How many earlier tasks have the same path."""
    done: bool
    node: Node

    @property
    def id(self) -> str:
        """The first slash that has no backslash ends the main task's title."""
        joined = "/".join([self.path[0].replace("/", "\\/"), *self.path[1:]])
        return f"{joined} #{self.twin + 1}" if self.twin else joined


class Plan:
    def __init__(self, source: TextFile) -> None:
        self.source, self.outline = source, Outline(source.lines)
        self.tasks: list[Task] = []
        """The leaf tasks only, since a parent is done when its children are."""
        seen: Counter[tuple[str, ...]] = Counter()
        for node, closed in self._leaves(self.outline.root, False):
            path = tuple(each.title for each in chain_of(node))
            done = closed or self.outline.is_done(node) or is_resting(source, node, datetime.now())
            self.tasks.append(Task(path, seen[path], done, node))
            seen[path] += 1

    @property
    def first_open(self) -> Task | None:
        return next((task for task in self.tasks if not task.done), None)

    def next_task(self, first: Sequence[str]) -> Task | None:
        """These main tasks come before the others."""
        waiting = [task for task in self.tasks if not task.done]
        theirs = (task for main in first for task in waiting if task.path[0] == main)
        return next(theirs, self.first_open)

    def notes_of(self, task: Task, *, above: bool = False) -> str:
        """What the user wrote under a task, and with `above` under the headings that it is in."""
        lines, listed = (
            self.source.lines,
            {n for t in self.tasks for n in (t.node, *t.node.ancestors())},
        )
        numbers = []
        for node in reversed([*task.node.ancestors()][:-1] if above else []):
            others = {n for c in node.children if c in listed for n in range(c.line, c.last + 1)}
            numbers += (
                n for n in range(node.line + 1, node.last + 1) if n not in others and lines[n]
            )
        return "\n".join(
            lines[n] for n in (*numbers, *range(task.node.line + 1, task.node.last + 1))
        )

    def ticked(self, task: Task) -> "Plan":
        """A task that is done already only has its cookies brought up to date."""
        node, line = task.node, self.source.lines[task.node.line]
        if task.done:
            return self.recounted(node.line)
        if repeats(self.source, node):
            return Plan(
                repeated(self.source, node, self.outline.done_words[node.keyword], datetime.now())
            )
        if node.box:
            line = f"{line[: node.box_column]}X{line[node.box_column + 1 :]}"
        if node.keyword or not node.box:
            words, rest = self.outline.done_words, line[node.column + len(node.keyword) :]
            done = words.get(node.keyword) or next(iter(words.values()))
            line = f"{line[: node.column]}{done}{'' if node.keyword else ' '}{rest}"
        return Plan(self.source.changed({node.line: line})).recounted(node.line)

    def extended(self, main: str, subtasks: Sequence[str]) -> "Plan":
        """Subtasks join a main task of that title. One that is open there is not added again."""
        main = self.heading_text(main)
        siblings = [task for task in self.tasks if task.path[0].casefold() == main.casefold()]
        waiting = {task.path[-1].casefold() for task in siblings if not task.done}
        titles = {title.casefold(): title for title in map(task_text, subtasks) if title}
        if not main or not (new := [t for key, t in titles.items() if key not in waiting]):
            return self
        like = next((task.node for task in reversed(siblings) if self._can_follow(task)), None)
        at, lines = self._after_last(like, new) if like else self._new_main(main, new)
        return Plan(self.source.spliced(at, at, lines)).recounted(at + len(lines) - 1)

    def _leaves(self, parent: Node, closed: bool) -> Iterator[tuple[Node, bool]]:
        bare = self._bare_tasks(parent)
        for node in parent.children:
            heading = node.kind == "heading"
            if node.kind == "block" or (heading and _is_ignored(node)):
                continue
            below = list(self._leaves(node, closed or (heading and self.outline.is_done(node))))
            yield from below
            if not below and node.title and (node.box or node.keyword or node in bare):
                yield node, closed

    def _bare_tasks(self, parent: Node) -> set[Node]:
        """The headings that are tasks although they have no keyword: those that read as a list, and
        not as the sections of a checklist or a text."""
        headings = [n for n in parent.children if n.kind == "heading" and n.level > 1]
        if any(self._is_marked(below) for node in headings for below in node.descendants()):
            return set()
        plain = {node for node in headings if not _is_tracked(node)}
        empty = {node for node in plain if not (node.has_body or node.children)}
        # Where TODO marks the tasks, a heading with only a text is not one.
        if any(map(self._is_marked, headings)):
            return empty
        begun = not _is_tracked(parent) and any(node.keyword for node in headings)
        return plain if empty or begun else set()

    def _is_marked(self, node: Node) -> bool:
        """Whether it has a box or an open keyword. DONE may only be a ticked bare heading."""
        return bool(node.box or (node.keyword and not self.outline.is_done(node)))

    def recounted(self, line: int) -> "Plan":
        outline = Outline(self.source.lines)
        node = next(node for node in outline.root.descendants() if node.line == line)
        return Plan(self.source.changed(recount(outline, node)))

    def _can_follow(self, task: Task) -> bool:
        return len(task.path) == 2 and not self._is_closed(task.node)

    def _after_last(self, like: Node, titles: list[str]) -> tuple[int, list[str]]:
        return self.after(
            [n for n in (like.parent or like).children if n.kind == like.kind][-1], titles
        )

    def after(self, like: Node, titles: list[str]) -> tuple[int, list[str]]:
        """Where to insert new siblings after `like`, and their lines, in its style."""
        if like.kind == "heading":
            start = f"{'*' * like.level} {next(iter(self.outline.done_words))} "
            return like.last + 1, [start + self.heading_text(title) for title in titles]
        indent, bullet = re.findall(r"([ \t]*)(\S+)", self.source.lines[like.line])[0]
        bullets = (
            f"{int(bullet[:-1]) + n}{bullet[-1]}" if bullet[0].isdigit() else bullet
            for n in range(1, len(titles) + 1)
        )
        return like.last + 1, [f"{indent}{b} [ ] {t}" for b, t in zip(bullets, titles, strict=True)]

    def _new_main(self, main: str, titles: list[str]) -> tuple[int, list[str]]:
        """Where to insert a new main task, and its lines, in the style of the last main task."""
        like = chain_of(self.tasks[-1].node)[0] if self.tasks else None
        like = None if like and self._is_closed(like) else like
        cookie = "[%]" if like and "%]" in self.source.lines[like.line] else "[/]"
        items = [f"- [ ] {title}" for title in titles]
        if like and like.kind == "item":
            at, (first,) = self._after_last(like, [f"{main} {cookie}"])
            return at, [first, *(" " * first.expandtabs().index("[ ]") + item for item in items)]
        if like and like.parent and like.level > 1 and like.kind == "heading":
            return like.parent.last + 1, [f"{'*' * like.level} {main} {cookie}", *items]
        lines = self.source.lines
        gap = [""] if lines and lines[-1].strip() else []
        return len(lines), [*gap, f"* {main} {cookie}", *items]

    def _is_closed(self, node: Node) -> bool:
        return any(n.kind == "heading" and self.outline.is_done(n) for n in node.ancestors())

    def heading_text(self, text: str) -> str:
        """Escape a first or last word that Org would read as a keyword or a tag."""
        title = task_text(text)
        first = title.partition(" ")[0]
        if first == "COMMENT" or first in self.outline.done_words:
            title = f'"{first}"{title[len(first) :]}'
        return f"{title}." if re.search(r"(^| ):[\w@#%:]+:$", title) else title


def task_text(text: str) -> str:
    """A model's title, with nothing that Org would read as structure."""
    title = single_line(text, MAX_TITLE_CHARS)
    title = COOKIE.sub(lambda found: f"({found[0][1:-1]})", title)
    return _LEADING_SYNTAX.sub("", title).replace(" ::", ":").strip()


def chain_of(node: Node) -> list[Node]:
    """The nodes from the main task down to `node`. A heading that only groups them is left out."""
    chain = [*reversed([n for n in node.ancestors() if n.kind != "file"]), node]
    while len(chain) > 2 and chain[1].has_cookie and not _is_tracked(chain[0]):
        del chain[0]
    return chain


class Bookmark(BaseModel):
    id: str
    path: tuple[str, ...]
    twin: int
    twins: tuple[bool, ...]
    """Whether each task of this path was done."""
    others: tuple[str, ...]
    """Hashes of the tasks that existed then. None of those can be this task under a new name."""
    namesakes: int
    """How many tasks had its title, under any main task."""

    @classmethod
    def of(cls, plan: Plan, task: Task) -> "Bookmark":
        return cls(
            id=task.id,
            path=task.path,
            twin=task.twin,
            twins=tuple(each.done for each in plan.tasks if each.path == task.path),
            others=tuple(map(_key, plan.tasks)),
            namesakes=sum(each.path[-1] == task.path[-1] for each in plan.tasks),
        )

    def find(self, plan: Plan) -> Task | None:
        """The task, or None if in doubt: drafting a task twice is better than skipping one."""
        if twins := [task for task in plan.tasks if task.path == self.path]:
            return self._pick_duplicate(twins)
        known = set(self.others)
        new_tasks = [task for task in plan.tasks if _key(task) not in known]
        namesakes = sum(task.path[-1] == self.path[-1] for task in plan.tasks)
        moved = [task for task in new_tasks if task.path[-1] == self.path[-1]]
        reworded = [
            task
            for task in new_tasks
            if task.path[:-1] == self.path[:-1] and _is_reworded(self.path[-1], task.path[-1])
        ]
        found = moved if moved and namesakes == self.namesakes else reworded
        return found[0] if len(found) == len(self.twins) == 1 else None

    def _pick_duplicate(self, twins: list[Task]) -> Task | None:
        if len(twins) == len(self.twins):
            return twins[self.twin]
        waiting = [task for task in twins if not task.done]
        return waiting[0] if waiting and len(waiting) >= self.twins.count(False) else None


def _is_tracked(node: Node) -> bool:
    return node.kind == "item" or bool(node.has_cookie or node.keyword or node.box)


def _is_ignored(heading: Node) -> bool:
    return heading.title.partition(" ")[0] == "COMMENT" or ":ARCHIVE:" in heading.tags


def _key(task: Task) -> str:
    return digest("\n".join(task.path))[:10]


def _is_reworded(old: str, new: str) -> bool:
    """Whether the new title only adds words to the old one, or corrects a typo in it."""
    before, after = _WORD.findall(old.casefold()), _WORD.findall(new.casefold())
    if before and set(before) <= set(after):
        return True
    same_numbers = re.findall(r"\d+", old) == re.findall(r"\d+", new)
    return same_numbers and fuzz.ratio(old.casefold(), new.casefold()) >= _MIN_TYPO_SIMILARITY
