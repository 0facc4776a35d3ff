"""SQL for the paths that every run takes."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, text


class CompiledSql:
    """Plain SQL with `:names`, compiled once for each dialect and run on the driver's cursor.

    Going through `Connection.execute` would cost several times what SQLite itself takes.
    """

    def __init__(self, sql: str) -> None:
        self._text = text(sql)
        self._compiled: dict[str, tuple[str, list[str] | None]] = {}

    def run(self, connection: Connection, values: Mapping[str, Any]) -> int:
        """Return the number of rows changed."""
        dialect = connection.dialect
        if dialect.driver not in self._compiled:
            compiled = self._text.compile(dialect=dialect)
            self._compiled[dialect.driver] = (compiled.string, compiled.positiontup)
        sql, order = self._compiled[dialect.driver]
        cursor = connection.connection.cursor()
        try:
            cursor.execute(sql, values if order is None else [values[name] for name in order])
            return cursor.rowcount
        finally:
            cursor.close()
