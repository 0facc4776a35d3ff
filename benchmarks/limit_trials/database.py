"""Limits on the database. Those on PostgreSQL are tried only where its programs are found."""

import asyncio
import os
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from core.config import thought_templates
from core.config.initial.init_data import open_database
from core.config.settings import load_settings
from core.db import postgres, sqlite, writer
from core.db.database import Database
from core.knowledge.audit import auditor
from core.thought.auditor import ThoughtAuditor
from crewyard import init_data
from support.postgres import PostgresServer, find_binaries

from .registry import limit
from .runs import crew_on
from .server import queueing

on_postgres = limit if find_binaries() else lambda *_, **__: lambda prepare: prepare


@cache
def _server():
    """It ends with the trial's process."""
    return PostgresServer(in_memory=True, fsync="off").__enter__()


def _after(seconds, release):
    timer = threading.Timer(seconds, release)
    timer.daemon = True
    timer.start()


@on_postgres("A process's connections to PostgreSQL", postgres.MAX_CONNECTIONS)
def connections(size):
    database = Database(_server().create_database())

    def backend(_):
        with database.read() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid(), pg_sleep(0.05)").scalar()

    return lambda: len(set(ThreadPoolExecutor(size).map(backend, range(size))))


@on_postgres("The wait for a connection: lowered to 0.2 s", 1, "too busy", far=3600)
def connection_wait(size):
    postgres.POOL_WAIT_SECONDS = 0.2
    database, held = Database(_server().create_database()), ExitStack()
    for _ in range(postgres.MAX_CONNECTIONS - 1):  # the last is kept for leases
        held.enter_context(database.engine.connect())
    _after(size, held.close)

    def ask():
        with database.read() as connection:
            connection.exec_driver_sql("SELECT 1")

    return ask


@on_postgres("The wait for a lock in PostgreSQL: lowered to 0.2 s", 1, "lock timeout", far=3600)
def lock_wait(size):
    postgres.LOCK_WAIT_SECONDS = 0.2
    database = Database(_server().create_database())
    postgres.advisory_lock(holder := database.engine.connect(), "trial")
    _after(size, holder.close)

    def ask():
        with database.write() as connection:
            postgres.advisory_lock(connection, "trial")

    return ask


@on_postgres("A tenant's queued runs: set to 5", 5)
def queued_runs(size):
    url = _server().create_database()
    os.environ.update(CREWYARD_DATABASE_URL=url, CREWYARD_MAX_QUEUED_RUNS="5")
    init_data()
    return queueing(size)


def _locked(path):
    holder = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    holder.execute("BEGIN IMMEDIATE")
    return holder


def _own_file():
    os.environ["CREWYARD_DATABASE_URL"] = f"sqlite:///{Path('trial.db').absolute()}"
    return open_database(load_settings())


@limit("The wait for SQLite's write lock: lowered to 0.2 s", 1, "has held it for", far=3600)
@contextmanager
def write_lock(size):
    sqlite._LOCK_WAIT_SECONDS = 0.2
    _own_file()
    with crew_on() as (crew, _):
        _after(size, _locked("trial.db").close)
        yield lambda: crew.run("Hello.")


@limit("A process's writes waiting to be committed: lowered to 20", 21, "overloaded", far=100)
@contextmanager
def backlog(size):
    writer.MAX_BACKLOG, writer.OUTAGE_SECONDS = 20, 0.2
    _own_file()
    with crew_on() as (crew, _):

        async def crowd():
            await asyncio.gather(*(crew.arun("Hello.") for _ in range(size)))

        _after(2, _locked("trial.db").close)
        yield lambda: asyncio.run(crowd())


@limit("Audit rows waiting to be written", auditor._MAX_WAITING, far=3)
def audit_rows(size):
    database = _own_file()
    audit = ThoughtAuditor(
        load_settings(), database, thought_templates.load_thought_templates(None)
    )
    holder = _locked("trial.db")
    audit.failed(ValueError(), "first", None)
    while audit._rows:  # the writer takes that one, and waits for the lock
        time.sleep(0.01)

    def note():
        for _ in range(size):
            audit.failed(ValueError(), "later", None)
        holder.close()
        audit.wait()
        with database.read() as connection:
            counted = "SELECT count(*) FROM crewyard_audit WHERE tenant_id = 'later'"
            return connection.exec_driver_sql(counted).scalar()

    return note
