"""SQL that is sent in as few round trips as it allows.

Work that runs share is written as `Steps`: a generator that yields a list of statements, and is
sent their results. `together` advances many of them at once, so a thousand runs need no more round
trips than one.
"""

import re
from collections import namedtuple
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ClauseElement, Connection, Dialect, text

T = TypeVar("T")

_CHARS_PER_MESSAGE = 8 * 2**20
_ROW_LOCK = re.compile(r" FOR UPDATE( SKIP LOCKED)?")


class CompiledSql:
    """Plain SQL with `:names`, for the paths that every run takes. It is compiled once for each
    dialect: building a statement with SQLAlchemy costs several times what SQLite takes to run it.
    """

    def __init__(self, sql: str) -> None:
        self._sql = sql
        self._compiled: dict[str, tuple[str, Sequence[str] | None]] = {}

    def __call__(self, values: Mapping[str, Any] | None = None, /, **more: Any) -> "Statement":
        return self, more if values is None else {**values, **more} if more else values

    def run(self, connection: Connection, values: Mapping[str, Any]) -> int:
        """Return the number of rows changed."""
        return execute(connection, [self(values)])[0].changed

    def compiled(self, dialect: Dialect) -> tuple[str, Sequence[str] | None]:
        if dialect.name not in self._compiled:
            # SQLite has one writer at a time, and no locks on rows.
            sql = _ROW_LOCK.sub("", self._sql) if dialect.name == "sqlite" else self._sql
            compiled = text(sql).compile(dialect=dialect)
            self._compiled[dialect.name] = (compiled.string, compiled.positiontup)
        return self._compiled[dialect.name]


class Result(NamedTuple):
    changed: int
    rows: list[Any]
    """Named tuples."""


Statement = tuple[CompiledSql, Mapping[str, Any]] | ClauseElement
Steps = Generator[Sequence[Statement], list[Result], T]


def steps(*statements: Statement) -> Steps[int]:
    """One step. It gives the number of rows that the last statement changed."""
    results = yield statements
    return results[-1].changed if results else 0


def together(many: Iterable[Steps[T]]) -> Steps[list[T]]:
    """Each step holds the next step of all that are unfinished, in their order."""
    all_steps = list(many)
    values: list[Any] = [None] * len(all_steps)
    due: list[tuple[int, Any]] = [(index, None) for index in range(len(all_steps))]
    while True:
        statements, spans = list[Statement](), list[tuple[int, int, int]]()
        for index, results in due:
            try:
                step = all_steps[index].send(results)
            except StopIteration as end:
                values[index] = end.value
            else:
                spans.append((index, len(statements), len(statements) + len(step)))
                statements += step
        if not spans:
            return values
        results = yield statements
        due = [(index, results[start:end]) for index, start, end in spans]


class Pipeline:
    """Sends steps on a connection. Statements whose results nobody needs go with the next trip."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._waiting: list[Statement] = []

    def later(self, *statements: Statement) -> None:
        self._waiting += statements

    def send(self, statements: Sequence[Statement] = ()) -> list[Result]:
        waiting, self._waiting = self._waiting, []
        return execute(self._connection, [*waiting, *statements])[len(waiting) :]

    def perform(self, work: Steps[T]) -> T:
        results: Any = None
        while True:
            try:
                step = work.send(results)
            except StopIteration as end:
                return end.value
            results = self.send(step) if step else []


def perform(connection: Connection, work: Steps[T]) -> T:
    return Pipeline(connection).perform(work)


def execute(connection: Connection, statements: Sequence[Statement]) -> list[Result]:
    dialect = connection.dialect
    driver = connection.connection.driver_connection
    compiled = (_compiled(statement, dialect) for statement in statements)
    try:
        return list((_on_sqlite if dialect.name == "sqlite" else _on_postgres)(driver, compiled))
    except dialect.loaded_dbapi.Error:
        # SQLAlchemy has seen none of this. It would try to roll back, and log a traceback.
        if getattr(driver, "closed", False):
            connection.invalidate()
        raise


def _compiled(statement: Statement, dialect: Dialect) -> tuple[str, Any]:
    if isinstance(statement, tuple):
        (sql, order), values = statement[0].compiled(dialect), statement[1]
    else:
        made: Any = statement.compile(dialect=dialect, compile_kwargs={"render_postcompile": True})
        sql, order, values = made.string, made.positiontup, made.params
    return sql, values if order is None else [values[name] for name in order]


def _on_sqlite(driver: Any, statements: Iterable[tuple[str, Any]]) -> Iterator[Result]:
    for sql, values in statements:
        cursor = driver.execute(sql, values)
        rows = _rows(cursor) if cursor.description else []
        yield Result(cursor.rowcount, rows)


def _on_postgres(driver: Any, statements: Iterable[tuple[Any, Any]]) -> Iterator[Result]:
    """The statements go as one message, with their values quoted by libpq.

    libpq's pipeline mode would bind the values apart. But a session in the middle of a pipeline is
    not idle, so no timeout would free the locks of a process that froze there.
    """
    from psycopg import ClientCursor

    with ClientCursor(driver) as cursor:
        for message in _messages(cursor.mogrify(sql, values) for sql, values in statements):
            cursor.execute(message.encode())
            while True:
                has_rows = cursor.pgresult and cursor.pgresult.nfields
                yield Result(cursor.rowcount, _rows(cursor) if has_rows else [])
                if not cursor.nextset():
                    break


def _messages(statements: Iterable[str]) -> Iterator[str]:
    held, size = list[str](), 0
    for sql in statements:
        held.append(sql)
        if (size := size + len(sql)) > _CHARS_PER_MESSAGE:
            yield ";".join(held)
            held, size = [], 0
    if held:
        yield ";".join(held)


def _rows(cursor: Any) -> list[Any]:
    return list(map(_row_type(*(column[0] for column in cursor.description))._make, cursor))


@lru_cache(maxsize=256)
def _row_type(*names: str) -> Any:
    return namedtuple("Row", names, rename=True)
