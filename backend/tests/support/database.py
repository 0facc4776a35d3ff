"""The test's own database, SQLite or PostgreSQL, as an operator reaches it."""

import contextlib

from sqlalchemy import inspect, text

from core.config.settings import load_settings
from core.db.database import connect


def current():
    return connect(load_settings().resolved_database_url)


def sql(statement, **values):
    """Run and commit one statement with `:names`, and give its rows as tuples."""
    with current().write() as connection:
        result = connection.execute(text(statement), values)
        return [tuple(row) for row in result] if result.returns_rows else []


@contextlib.contextmanager
def locked():
    """Nobody else can write."""
    with current().read() as connection:
        tables = ", ".join(inspect(connection).get_table_names())
        lock = "BEGIN IMMEDIATE" if current().is_sqlite else f"LOCK {tables} IN EXCLUSIVE MODE"
        connection.exec_driver_sql(lock)
        yield


def stored_files():
    return sql("SELECT hash FROM crewyard_blobs WHERE hash NOT LIKE 'm%'")


def dump():
    """Every row of every table, by table."""
    with current().read() as connection:
        names = inspect(connection).get_table_names()
    return {name: sorted(sql(f"SELECT * FROM {name}"), key=repr) for name in names}


def is_stored(words):
    """Whether the words are in SQLite's files, deleted or not, or in a row on PostgreSQL."""
    if not current().is_sqlite:
        return words in repr(dump())
    files = list(load_settings().home.glob("crewyard.db*"))
    assert files
    return any(words.encode() in file.read_bytes() for file in files)
