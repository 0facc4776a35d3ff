"""Finding a task again in a file that the user has since edited."""

import re

from pydantic import BaseModel
from rapidfuzz import fuzz

from ...config.hashing import digest
from .plan import Plan, Task

_RESPELLED = 88
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")


class Bookmark(BaseModel):
    id: str
    path: tuple[str, ...]
    twin: int
    twins: tuple[bool, ...]
    """Whether each task of this path was done."""
    others: tuple[str, ...]
    """Hashes of the tasks that were there beside it, none of which can be this one renamed."""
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
        """None where there is any doubt: drafting a task twice is better than skipping one."""
        if twins := [task for task in plan.tasks if task.path == self.path]:
            return self._among(twins)
        known = set(self.others)
        strangers = [task for task in plan.tasks if _key(task) not in known]
        namesakes = sum(task.path[-1] == self.path[-1] for task in plan.tasks)
        moved = [task for task in strangers if task.path[-1] == self.path[-1]]
        reworded = [
            task
            for task in strangers
            if task.path[:-1] == self.path[:-1] and _says_the_same(self.path[-1], task.path[-1])
        ]
        found = moved if moved and namesakes == self.namesakes else reworded
        return found[0] if len(found) == len(self.twins) == 1 else None

    def _among(self, twins: list[Task]) -> Task | None:
        if len(twins) == len(self.twins):
            return twins[self.twin]
        waiting = [task for task in twins if not task.done]
        return waiting[0] if waiting and len(waiting) >= self.twins.count(False) else None


def _key(task: Task) -> str:
    return digest("\n".join(task.path))[:10]


def _says_the_same(old: str, new: str) -> bool:
    """It has gained words, or a slip in it has been mended."""
    before, after = _WORD.findall(old.casefold()), _WORD.findall(new.casefold())
    if before and set(before) <= set(after):
        return True
    same_numbers = re.findall(r"\d+", old) == re.findall(r"\d+", new)
    return same_numbers and fuzz.ratio(old.casefold(), new.casefold()) >= _RESPELLED
