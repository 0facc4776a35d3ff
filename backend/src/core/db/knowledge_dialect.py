"""The knowledge store's SQL that differs from one database to another. See also `pgvector`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Executable, Table
from sqlalchemy.dialects import postgresql, sqlite

from .database import Database

_SCAN_ROWS = 2048
_INSERT_ROWS = 50_000


def hold_snapshot(connection: Connection) -> None:
    """From here on the connection sees one state, so a search never meets half of an edit."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN")
    else:
        connection.execution_options(isolation_level="REPEATABLE READ")


def insert_missing(connection: Connection, table: Table, values: dict[str, Any]) -> None:
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    connection.execute(insert(table).values(values).on_conflict_do_nothing())


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Tuples in column order, straight to the driver: an index has millions of rows."""
    into = f"INSERT INTO {table.name} ({', '.join(table.c.keys())})"
    for start in range(0, len(rows), _INSERT_ROWS):
        part = list(rows[start : start + _INSERT_ROWS])
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"{into} VALUES ({', '.join('?' * len(table.c))})", part)
            continue
        # Not COPY, during which the server would wait for a frozen process for ever.
        kinds = (column.type.compile(connection.dialect).split()[0] for column in table.c)
        arrays = ", ".join(f"%s::{kind}[]" for kind in kinds)
        columns = tuple(map(list, zip(*part, strict=True)))
        connection.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays})", columns)


def refresh_statistics(database: Database, tables: Sequence[Table]) -> None:
    """PostgreSQL takes a shelf that it has not sampled for empty, and then reads all of it for each
    lookup. By itself it samples only when a whole table has changed by a tenth."""
    if not database.is_sqlite:
        with database.write() as connection:
            names = ", ".join(table.name for table in tables)
            connection.exec_driver_sql(f"ANALYZE (SKIP_LOCKED) {names}")


def pack(vector: np.ndarray) -> bytes:
    """A byte for each dimension. Only the direction is kept, which is all that a cosine needs."""
    return np.round(vector * (127 / max(np.abs(vector).max(), 1e-12))).astype(np.int8).tobytes()


def scan(
    connection: Connection, rows: Executable, vector: np.ndarray, limit: int, deadline: float
) -> dict[int, float]:
    """The cosines of the closest of `rows` (an id and a packed vector), by an exact scan."""
    ids, cosines = np.empty(0, np.int64), np.empty(0, np.float32)
    with connection.execute(rows) as result:
        for part in result.partitions(_SCAN_ROWS):
            if time.monotonic() > deadline:
                raise TimeoutError
            matrix = np.frombuffer(b"".join([row[1] for row in part]), np.int8)
            matrix = matrix.reshape(len(part), -1).astype(np.float32)
            # Unlike `@`, einsum starts no threads and gives a row the same sum wherever it is.
            lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(1)
            cosines = np.append(cosines, np.einsum("ij,j->i", matrix, vector) / lengths)
            ids = np.append(ids, [row[0] for row in part])
            best = np.lexsort((ids, -cosines))[:limit]
            ids, cosines = ids[best], cosines[best]
    return dict(zip(ids.tolist(), cosines.tolist(), strict=True))
