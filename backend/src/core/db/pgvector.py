"""Vector search on PostgreSQL.

Vectors are stored as on SQLite, with or without the extension. Once it is there, the table gets a
column that PostgreSQL computes from those bytes, so nothing need be embedded again.
"""

import math
import time
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Double, Select, bindparam, text, type_coerce
from sqlalchemy.exc import DBAPIError

from .knowledge_tables import vectors

if TYPE_CHECKING:
    import numpy as np

COLUMN = "embedding"
HOW_TO_INSTALL = (
    "Install pgvector on the database server, have a superuser run CREATE EXTENSION vector in "
    "this database, and then run: crewyard init-data"
)

_UNPACK = """
CREATE OR REPLACE FUNCTION crewyard_unpack(packed bytea) RETURNS real[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT ARRAY(
        SELECT ((get_byte(packed, at) # 128) - 128)::real
        FROM generate_series(0, length(packed) - 1) AS at ORDER BY at
    )
$$"""
_COLUMNS_SCHEMA = text(
    "SELECT typnamespace::regnamespace::text FROM pg_attribute JOIN pg_type t ON t.oid = atttypid"
    f" WHERE attrelid = to_regclass('{vectors.name}') AND attname = '{COLUMN}'"
)
_EXTENSIONS_SCHEMA = text(
    "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
)
_QUERY_CANCELED = "57014"


def schema_in_use(connection: Connection) -> str | None:
    """The extension's schema, which need not be on the search path. None until `enable` works."""
    return connection.scalar(_COLUMNS_SCHEMA)


def enable(connection: Connection) -> str | None:
    """Add the column, or else say why it cannot be done. The transaction goes on either way."""
    try:
        with connection.begin_nested():
            connection.execute(text("CREATE EXTENSION IF NOT EXISTS vector"))
            kind = f"{connection.scalar(_EXTENSIONS_SCHEMA)}.vector"
            connection.execute(text(_UNPACK))
            computed = f"GENERATED ALWAYS AS (CAST(crewyard_unpack(vector) AS {kind})) STORED"
            connection.execute(text(f"ALTER TABLE {vectors.name} ADD {COLUMN} {kind} {computed}"))
    except DBAPIError as error:
        if error.connection_invalidated:
            raise
        return str(error.orig).partition("\n")[0]
    return None


def nearest(
    connection: Connection,
    schema: str,
    ids: Select[Any],
    vector: "np.ndarray",
    limit: int,
    deadline: float,
) -> dict[int, float]:
    """The cosines of the closest of these passages, by an exact scan."""
    asked = bindparam("asked", str(vector.tolist()))
    measure = text(f"{schema}.cosine_distance({COLUMN}, CAST(:asked AS {schema}.vector))")
    distance = type_coerce(measure.bindparams(asked), Double).label("distance")
    closest = ids.add_columns(distance).order_by(distance, vectors.c.passage_id).limit(limit)
    if math.isinf(deadline):
        rows = connection.execute(closest).all()
    else:
        rows = _within(connection, closest, deadline - time.monotonic())
    # A vector of zeros has no direction.
    return {id: 0 if math.isnan(distance) else 1 - distance for id, distance in rows}


def _within(connection: Connection, query: Select[Any], seconds: float) -> list[Any]:
    """Run with a timeout. Rolling back the savepoint lifts it and keeps the snapshot usable."""
    if seconds <= 0:
        raise TimeoutError
    try:
        with connection.begin_nested() as savepoint:
            connection.exec_driver_sql(f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}")
            rows = list(connection.execute(query))
            savepoint.rollback()
    except DBAPIError as error:
        if getattr(error.orig, "sqlstate", None) == _QUERY_CANCELED:
            raise TimeoutError from None
        raise
    return rows
