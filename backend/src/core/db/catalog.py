"""The catalogs as the runtime reads them. Operators edit these rows, so each is checked."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, Table, delete, literal_column, select, text

from ..config.catalog import CatalogModel, LLMCatalog, Provider, UserAgent, value_fault
from ..config.schema import Section
from ..errors import UsageError
from .database import Database
from .tables import models, providers, user_agents

S = TypeVar("S", bound=Section)

Row = dict[str, Any]
"""Values by column, with JSON decoded."""

_JSON = ("capabilities", "quirks", "fallbacks", "tools", "headers", "extra_body")
_COLUMNS = [column.name for column in user_agents.columns]
_PUT_USER_AGENT = text(
    f"INSERT INTO {user_agents.name} ({', '.join(_COLUMNS)})"
    f" VALUES ({', '.join(f':{name}' for name in _COLUMNS)})"
    " ON CONFLICT (name, tenant_id, user_id) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)
)


def read_catalog(database: Database) -> LLMCatalog:
    """In catalog order. Deleting a provider's row takes its models out too."""
    with database.read() as connection:
        found = _entries(connection, providers, Provider)
        listed = _entries(connection, models, CatalogModel)
    names = {provider.name for provider in found}
    return LLMCatalog(
        providers=tuple(found), models=tuple(m for m in listed if m.provider in names)
    )


def find_user_agent(
    connection: Connection, name: str, tenant_id: str | None, user_id: str | None
) -> Row | None:
    """The row that applies: the user's own, else the tenant's, else that for every tenant."""
    rows = user_agent_rows(connection, tenant_id, user_id, user_agents.c.name == name)
    return max(rows, key=lambda row: (bool(row["user_id"]), bool(row["tenant_id"])), default=None)


def user_agent_rows(
    connection: Connection, tenant_id: str | None, user_id: str | None, *where: ColumnElement[bool]
) -> list[Row]:
    """Those that this user of this tenant may choose."""
    owners = (("tenant_id", tenant_id), ("user_id", user_id))
    visible = (user_agents.c[column].in_(["", owner or ""]) for column, owner in owners)
    return read_rows(connection, user_agents, *visible, *where)


def user_agent_names(database: Database) -> list[str]:
    with database.read() as connection:
        return sorted(connection.scalars(select(user_agents.c.name).distinct()))


def user_agent_targets(connection: Connection) -> list[tuple[str, str]]:
    """Each name, with the agent that it overrides."""
    rows = connection.execute(select(user_agents.c.name, user_agents.c.agent).distinct())
    return sorted(
        {(name, agent or UserAgent.model_fields["agent"].default) for name, agent in rows}
    )


def put_user_agent(connection: Connection, entry: UserAgent) -> None:
    values = stored(to_row(user_agents, entry, 0))
    connection.execute(_PUT_USER_AGENT, values)


def delete_user_agents(
    connection: Connection, tenant_id: str | None, user_id: str | None, name: str | None = None
) -> int:
    """Exactly this owner's row of that name, or with no name all of this owner's."""
    wanted = {"tenant_id": tenant_id or "", "user_id": user_id or "", "name": name}
    where = (user_agents.c[key] == value for key, value in wanted.items() if value is not None)
    return connection.execute(delete(user_agents).where(*where)).rowcount


def read_rows(connection: Connection, table: Table, *where: ColumnElement[bool]) -> list[Row]:
    """Rows as they are stored, however wrong. Those with no position come last."""
    # The query is untyped, since SQLAlchemy would read the text 'false' in a SQLite column as True.
    query = select(literal_column("*")).select_from(table).where(*where)
    rows = [dict(row) for row in connection.execute(query).mappings()]
    for row in rows:
        for column in _JSON:
            if isinstance(row.get(column), str):
                with contextlib.suppress(ValueError, RecursionError):
                    row[column] = json.loads(row[column])
    return in_order(table, rows)


def in_order(table: Table, rows: list[Row]) -> list[Row]:
    def place(row: Row) -> tuple[float, str]:
        position = row.get("position")
        return position if isinstance(position, int | float) else float("inf"), label(table, row)

    return sorted(rows, key=place)


def to_row(table: Table, entry: Section, position: int) -> Row:
    row = entry.model_dump(mode="json")
    if table is user_agents:
        return row | {"tenant_id": row["tenant_id"] or "", "user_id": row["user_id"] or ""}
    return row | {"position": position}


def stored(row: Row) -> dict[str, Any]:
    return {
        column: json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
        for column, value in row.items()
    }


def label(table: Table, row: Row) -> str:
    """A row's key as people write it."""
    if table is models:
        return f"{row['provider']}/{row['name']}"
    owners = [f"{kind} {row[f'{kind}_id']}" for kind in ("tenant", "user") if row.get(f"{kind}_id")]
    return f"{row['name']} ({', '.join(owners)})" if owners else str(row["name"])


def to_entry(table: Table, shape: type[S], row: Row) -> S:
    """Raise `UsageError`, naming the table, the row and the column, if the row is broken."""
    fields = {
        column: value
        for column, value in row.items()
        if column in shape.model_fields
        and value is not None
        and (column, value) not in (("tenant_id", ""), ("user_id", ""))
    }
    faults = [f"{k} {fault}" for k, v in fields.items() if (fault := value_fault(k, v))]
    try:
        entry = shape.model_validate(fields)
        if not faults:
            return entry
    except ValidationError as error:
        faults.extend(_describe(error))
    raise UsageError(
        f'Table {table.name}, row "{label(table, row)}": {" ".join(faults)} Mend the row with SQL.'
    )


def _describe(error: ValidationError) -> Iterator[str]:
    for fault in error.errors():
        if fault["type"] == "tuple_type":
            yield f'{fault["loc"][0]} must be a JSON list, such as ["a", "b"].'
        elif fault["type"] == "string_too_short":
            yield f"{fault['loc'][0]} is empty. Give it a value, or NULL."
        else:
            yield f"{fault['loc'][0]} {fault['msg'].replace('Input should', 'must')}."


def _entries(
    connection: Connection, table: Table, shape: type[S], *where: ColumnElement[bool]
) -> list[S]:
    return [to_entry(table, shape, row) for row in read_rows(connection, table, *where)]
