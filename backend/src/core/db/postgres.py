"""Connections to PostgreSQL, through psycopg 3.

Nothing is set or prepared for a session, so a pooler may give each transaction another connection.
"""

import contextlib
import zlib
from collections.abc import Iterator
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, func, select

from ..errors import MissingExtraError, UsageError
from .statement import CompiledSql, Pipeline, Statement

MAX_CONNECTIONS = 12
POOL_WAIT_SECONDS = 30
# How long a transaction may be idle, as when its process is frozen, and how long one waits for a
# lock. The wait is longer, so that it outlasts a frozen holder of the lock.
SILENCE_SECONDS, LOCK_WAIT_SECONDS = 5, 30
_SLOW_IDLE_SECONDS, _SLOW_LOCK_WAIT_SECONDS = 60, 120

# libpq's defaults would wait for minutes, or hours, on a server that has vanished.
_LIBPQ_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    "fallback_application_name": "crewyard",
    "client_encoding": "utf8",
}
_ASYNCPG_ONLY = ("ssl", "prepared_statement_cache_size", "statement_cache_size", "async_fallback")
_SSL_MODES = {"true": "require", "false": "disable"}

_BEGIN = [
    CompiledSql(sql)()
    for sql in (
        "BEGIN ISOLATION LEVEL READ COMMITTED",
        f"SET LOCAL idle_in_transaction_session_timeout = '{SILENCE_SECONDS}s'",
        f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'",
    )
]
_COMMIT = CompiledSql("COMMIT")()
_LOCK = CompiledSql("SELECT pg_advisory_xact_lock(:key)")
_LOCK_SHARED = CompiledSql("SELECT pg_advisory_xact_lock_shared(:key)")


def checked_url(url: URL) -> URL:
    """Normalise the URL for psycopg 3. A host's own may name asyncpg or psycopg2."""
    if "@" in f"{url.host}{url.database}":
        raise UsageError("The database URL has an @ too many. In a password, write it as %40.")
    query = {name: value for name, value in url.query.items() if name not in _ASYNCPG_ONLY}
    if ssl := url.query.get("ssl"):
        query.setdefault("sslmode", _SSL_MODES.get(str(ssl).lower(), ssl))
    return url.set(drivername="postgresql", query=query)


def libpq_defaults(url: URL) -> dict[str, Any]:
    return {name: value for name, value in _LIBPQ_DEFAULTS.items() if name not in url.query}


def open_engine(url: URL, connections: int = MAX_CONNECTIONS - 1) -> Engine:
    """One of a process's connections is left for its leases."""
    try:
        from psycopg.adapt import Dumper
    except ImportError:
        raise MissingExtraError("PostgreSQL", "postgres") from None

    class TextDumper(Dumper):
        def dump(self, obj: str) -> bytes:
            # PostgreSQL's text cannot hold NUL. An id with one is then simply not found.
            return obj.replace("\x00", "\ufffd").encode(errors="replace")

    def configure(driver: Any, _record: object) -> None:
        driver.adapters.register_dumper(str, TextDumper)

    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        hide_parameters=True,
        # The locks are designed for it, whatever the server's default is.
        isolation_level="READ COMMITTED",
        pool_size=connections,
        max_overflow=0,
        pool_timeout=POOL_WAIT_SECONDS,
        pool_pre_ping=True,
        pool_use_lifo=True,
        use_native_hstore=False,
        connect_args=libpq_defaults(url) | {"prepare_threshold": None},
    )
    event.listen(engine, "connect", configure)
    return engine


@contextlib.contextmanager
def transaction(connection: Connection, slow: bool) -> Iterator[None]:
    idle = _SLOW_IDLE_SECONDS if slow else SILENCE_SECONDS
    wait = _SLOW_LOCK_WAIT_SECONDS if slow else LOCK_WAIT_SECONDS
    with connection.begin():
        connection.exec_driver_sql(
            f"SET LOCAL idle_in_transaction_session_timeout = '{idle}s';"
            f" SET LOCAL lock_timeout = '{wait}s'"
        )
        yield


@contextlib.contextmanager
def pipeline(connection: Connection) -> Iterator[Pipeline]:
    """A transaction on a connection in autocommit mode. It begins with its first statements and
    commits with its last, so neither takes a round trip."""
    sending = Pipeline(connection)
    sending.later(*_BEGIN)
    try:
        yield sending
        sending.send([_COMMIT])
    except BaseException:
        try:
            if not connection.invalidated:
                driver: Any = connection.connection.driver_connection
                driver.rollback()
        except connection.dialect.loaded_dbapi.Error:
            connection.invalidate()
        raise


def lock(name: str, *, shared: bool = False) -> Statement:
    """Take a named lock until the transaction ends."""
    return (_LOCK_SHARED if shared else _LOCK)(key=zlib.crc32(f"crewyard {name}".encode()))


def advisory_lock(connection: Connection, name: str) -> None:
    """On SQLite, writers are serial anyway."""
    if connection.dialect.name == "postgresql":
        Pipeline(connection).send([lock(name)])


def require_unicode(connection: Connection) -> None:
    encoding = connection.scalar(select(func.current_setting("server_encoding")))
    if encoding not in ("UTF8", "SQL_ASCII"):
        raise UsageError(
            f"The database's encoding is {encoding}, which cannot hold every language. "
            "Create one with ENCODING 'UTF8'."
        )
