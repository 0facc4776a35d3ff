"""Filter, count and sum the rows of a document's table."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal

from pydantic import BaseModel

from ..config.schema import suggest
from ..db.knowledge_read import Passage
from ..errors import UsageError
from .figures import stated_figures
from .terms import fold

Row = Sequence[str]

_NUMBER = re.compile(
    r"(?P<open>\()?(?P<sign>[-+−])? ?(?:[$¥€£]|[A-Z]{3} )? ?(?P<inner>[-−(])? ?"
    r"(?P<digits>(?:\d{1,3}(?:,\d{3}){1,8}|\d{1,24})(?:\.\d{1,12})?|\.\d{1,12})"
    r" ?(?:[%元€]|[A-Z]{3})? ?\)?"
)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MAX_DATE_CHARS = 30


class Condition(BaseModel):
    column: str
    op: Literal["=", "!=", "contains", "<", "<=", ">", ">="]
    value: str | float


@dataclass
class Table:
    columns: list[str]
    first: Passage
    rows: list[Row] = field(default_factory=list)

    def has(self, columns: Iterable[str]) -> bool:
        return set(map(_plain, columns)) <= set(map(_plain, self.columns))

    def index(self, column: str) -> int:
        names = [_plain(name) for name in self.columns]
        if _plain(column) not in names:
            known = suggest(column, self.columns) or f" It has: {', '.join(self.columns)}."
            raise UsageError(f'The table has no column "{column[:100]}".{known}')
        return names.index(_plain(column))


def tables_in(passages: Iterable[Passage], mask: Callable[[str], str]) -> dict[int, Table]:
    """By number. Cells are redacted first, or a filter could spell out what a mask hides."""
    tables, mask = dict[int, Table](), lru_cache(maxsize=10_000)(mask)
    for passage in passages:
        if part := passage.table:
            if part.number not in tables:
                names = [mask(name) for name in part.columns]
                columns = [
                    name if name and name not in names[:at] else f"{name} #{at + 1}".strip()
                    for at, name in enumerate(names)
                ]
                tables[part.number] = Table(columns, passage)
            tables[part.number].rows += ([mask(cell) for cell in row] for row in part.rows)
    return tables


def matching(table: Table, conditions: Sequence[Condition]) -> list[Row]:
    tests = [(table.index(each.column), _test_for(each)) for each in conditions]
    return [row for row in table.rows if all(test(row[at]) for at, test in tests)]


def ordered(rows: Iterable[Row], at: int, descending: bool) -> list[Row]:
    """Numbers come first in either order, then dates, then text."""
    kinds = defaultdict[int, list[Row]](list)
    for row in rows:
        kinds[_comparable(row[at])[0]].append(row)
    return [
        row
        for kind in sorted(kinds)
        for row in sorted(kinds[kind], key=lambda r: _comparable(r[at]), reverse=descending)
    ]


def grouped(rows: Iterable[Row], at: int) -> list[list[Row]]:
    groups = defaultdict[str, list[Row]](list)
    for row in rows:
        groups[_plain(row[at])].append(row)
    return list(groups.values())


def numbers_in(rows: Iterable[Row], at: int) -> list[Decimal]:
    return [number for row in rows if (number := _number(row[at])) is not None]


def _test_for(condition: Condition) -> Callable[[str], bool]:
    value, op = condition.value, condition.op
    text = value if isinstance(value, str) else f"{Decimal(str(value)).normalize():f}"
    wanted = _comparable(text)
    if op == "contains":
        return lambda cell: _plain(text) in _plain(cell)
    if op in ("=", "!="):
        return lambda cell: (_comparable(cell) == wanted) is (op == "=")
    return lambda cell: (own := _comparable(cell))[0] == wanted[0] and _ORDERS[op](own, wanted)


@lru_cache(maxsize=10_000)
def _comparable(cell: str) -> tuple[int, Any]:
    """Its kind, and its value. Where a date can be read two ways, the month is taken first."""
    if (number := _number(cell)) is not None:
        return 0, number
    figures = stated_figures(cell) if len(cell) <= _MAX_DATE_CHARS else []
    if len(figures) == 1 and figures[0].dates and len(figures[0].text) == len(cell.strip()):
        start = cell.strip().partition("/")[0].lstrip("0")
        return 1, min(figures[0].dates, key=lambda day: str(day.month) != start)
    return 2, _plain(cell)


def _number(cell: str) -> Decimal | None:
    if not (found := _NUMBER.fullmatch(fold(cell).strip())):
        return None
    negative = found["open"] or found["inner"] or found["sign"] in ("-", "−")
    return Decimal(found["digits"].replace(",", "")) * (-1 if negative else 1)


def _plain(text: str) -> str:
    return " ".join(fold(text).casefold().split())
