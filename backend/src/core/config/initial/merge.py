"""The three-way merge of one table: what was last seeded, the YAML, and the rows."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict
from sqlalchemy import Table

from ...db.catalog import Row, in_order, label
from ..catalog import value_fault

RowKey = tuple[Any, ...]


class Change(BaseModel):
    model_config = ConfigDict(frozen=True)

    table: str
    action: Literal["add", "update", "remove", "reorder"]
    row: str | None = None
    fields: tuple[str, ...] = ()


class Conflict(BaseModel):
    """The YAML and the database both changed. The database's side was kept."""

    model_config = ConfigDict(frozen=True)

    table: str
    row: str
    field: str | None = None
    message: str


@dataclass
class Merge:
    table: Table
    rows: dict[RowKey, Row]
    """What the table should hold."""
    base: list[Row] = field(default_factory=list)
    """What to remember as seeded. A conflict keeps its old base, and so is reported again."""
    changes: list[Change] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)

    def change(self, action: Any, row: Row, fields: tuple[str, ...] = ()) -> None:
        name = label(self.table, row)
        self.changes.append(Change(table=self.table.name, action=action, row=name, fields=fields))

    def conflict(self, row: Row, message: str, column: str | None = None) -> None:
        name = label(self.table, row)
        self.conflicts.append(
            Conflict(table=self.table.name, row=name, field=column, message=message)
        )


def by_key(table: Table, rows: list[Row]) -> dict[RowKey, Row]:
    return {tuple(row[column.name] for column in table.primary_key): row for row in rows}


def merge(table: Table, seeded: list[Row], wanted: list[Row], rows: list[Row]) -> Merge:
    ordered = in_order(table, rows)
    bases, entries, before = (by_key(table, side) for side in (seeded, wanted, ordered))
    result = Merge(table, dict(before))
    for key, entry in entries.items():
        base, row = bases.get(key), before.get(key)
        if row is not None:
            result.rows[key] = _merge_fields(result, base or {}, entry, row)
        elif base is None:
            result.rows[key] = entry
            result.base.append(entry)
            result.change("add", entry)
        else:
            result.base.append(base)
            if _differs(base, entry):
                result.conflict(entry, "changed in the YAML, but its row was deleted.")
    for key, base in bases.items():
        if key in entries or key not in before:
            continue
        if _differs(base, before[key]):
            result.conflict(base, "removed from the YAML, but its row was edited. It stays.")
        else:
            del result.rows[key]
            result.change("remove", base)
    after = by_key(table, in_order(table, list(result.rows.values())))
    if [key for key in before if key in after] != [key for key in after if key in before]:
        result.changes.append(Change(table=table.name, action="reorder"))
    return result


def _merge_fields(result: Merge, base: Row, entry: Row, row: Row) -> Row:
    updates, remembered = {}, dict(entry)
    for column, new in entry.items():
        old, current = base.get(column), row.get(column)
        if new in (old, current):
            continue
        if current == old:
            updates[column] = new
        # One entry added to the YAML moves all those below it, which is no quarrel.
        elif column != "position":
            remembered[column] = old
            shown = "an invalid value" if value_fault(column, current) else _brief(current)
            message = f"the YAML now has {_brief(new)}, but the row was edited to {shown}."
            result.conflict(row, message, column)
    if fields := tuple(column for column in updates if column != "position"):
        result.change("update", row, fields)
    result.base.append(remembered)
    return row | updates


def _differs(base: Row, other: Row) -> bool:
    return any(other.get(k) != value for k, value in base.items() if k != "position")


def _brief(value: Any) -> str:
    text = "no value" if value is None else repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
