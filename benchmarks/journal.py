"""A large journal, on both databases: what rounds of tools store, how fast runs are listed, a purge
beside live runs, and the upgrade of a database from release 0.1.0.

    python benchmarks/journal.py
"""

import argparse
import contextlib
import hashlib
import os
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
import timeit
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from sqlalchemy import inspect, text

from core.engine.history import report_runs
from crewyard import create_crew, init_data, tool
from promises.test_stored import copy_to_postgres
from support.crews import three_agents
from support.database import current, sql
from support.journals import add_runs, rounds_crew, stored_bytes
from support.model_server import ModelServer
from support.postgres import PostgresServer
from support.released import KEPT

CREWYARD = [sys.executable, "-m", "crewyard"]
SMALL = 1000


def rounds(model, folder):
    init_data()
    sizes = {}
    for count in (10, 40):
        before = stored_bytes()
        rounds_crew(model, folder, count).run("Read them all")
        sizes[count] = stored_bytes() - before
    print(f"  10 and 40 rounds: {sizes[10]:,} and {sizes[40]:,} bytes, {sizes[40] / sizes[10]:.2f}")


def lists_and_purge(model, count):
    """The small journal has the same paused runs, and the same quiet tenant, as the large one."""
    init_data()
    model.handler = three_agents(calls=[("pay", {})])
    crew = create_crew(tools=[tool(lambda: "paid", name="pay", approval=True)])
    like = crew.resume(crew.run("Pay").run_id, approve=True).run_id
    for _ in range(20):
        crew.run("Pay", tenant_id="quiet")
    asked = {
        "paused()": crew.paused,
        "paused(tenant)": lambda: crew.paused(tenant_id="quiet"),
        "a busy tenant's list": lambda: report_runs(current(), 20, tenant_id="t1"),
        "a quiet tenant's list": lambda: report_runs(current(), 20, tenant_id="quiet"),
        "everyone's list": lambda: report_runs(current(), 20),
        "the failed runs": lambda: report_runs(current(), 20, statuses=["failed"]),
    }
    times = []
    for more in (SMALL, count - SMALL):
        add_runs(like, more)
        if not current().is_sqlite:
            sql("ANALYZE")
        times.append({k: min(timeit.repeat(ask, number=5, repeat=9)) for k, ask in asked.items()})
    for name in asked:
        small, large = times[0][name], times[1][name]
        print(f"  {name}: {200 * large:.1f} ms, {large / small:.2f} of that at {SMALL:,} runs")

    def live():
        seconds, failures, largest = [], 0, 0
        while purging.poll() is None:
            began = time.monotonic()
            try:
                failures += crew.resume(crew.run("Pay").run_id, approve=True).status != "completed"
            except Exception:
                failures += 1
            seconds.append(time.monotonic() - began)
            with contextlib.suppress(OSError):
                largest = max(largest, Path(f"{current().engine.url.database}-wal").stat().st_size)
            time.sleep(0.2)
        return len(seconds), failures, max(seconds), largest

    current().truncate_wal()  # which adding the runs in one transaction has filled
    began, command = time.monotonic(), [*CREWYARD, "runs", "purge", "--older-than", "1"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as purging:
        with ThreadPoolExecutor(4) as pool:
            runs, failures, slowest, logs = zip(*pool.map(lambda _: live(), range(4)), strict=True)
        said = purging.stdout.readline().strip()
    log = f", a log of at most {max(logs) / 2**20:.0f} MB" if current().is_sqlite else ""
    print(f"  {said} It took {time.monotonic() - began:.0f} s{log}.")
    print(f"  Live runs: {sum(runs)}, failed: {sum(failures)}, slowest: {max(slowest):.1f} s")


def upgrade(count):
    file = current().engine.url.database if current().is_sqlite else ":memory:"
    with contextlib.closing(sqlite3.connect(file)) as old:
        old.row_factory = sqlite3.Row
        old.executescript((KEPT / "0.1.0/crewyard.sql").read_text("utf-8"))
        if not current().is_sqlite:
            copy_to_postgres(old)
    add_runs(sql("SELECT id FROM crewyard_runs WHERE status = 'completed'")[0][0], count)
    with current().read() as connection:
        tables = ("crewyard_runs", "crewyard_entries")
        columns = {t: [c["name"] for c in inspect(connection).get_columns(t)] for t in tables}

    def state():
        rows, total = 0, 0
        with current().read() as connection:
            for table, names in columns.items():
                query = text(f"SELECT {', '.join(names)} FROM {table}")
                for row in connection.execute(query.execution_options(yield_per=2000)):
                    total += int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest())
                    rows += 1
        return sql("SELECT * FROM crewyard_alembic_version")[0][0], rows, total

    before = state()
    for number, at in ((signal.SIGINT, "by_tenant"), (signal.SIGKILL, "by_status")):
        with subprocess.Popen([*CREWYARD, "init-data"], stderr=subprocess.PIPE, text=True) as cut:
            next(line for line in cut.stderr if at in line)
            cut.send_signal(number)
            cut.communicate()
        print(f"  After {number.name} in the upgrade, all is as it was: {state() == before}")
    said = subprocess.run([*CREWYARD, "init-data"], capture_output=True, text=True, check=True)
    print(*(f"  | {line}" for line in said.stderr.splitlines()), sep="\n")
    schema, *after = state()
    print(f"  At schema {schema}, all {before[1]:,} rows are the same: {after == list(before[1:])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200_000)
    parser.add_argument("--only", choices=("SQLite", "PostgreSQL"))
    size = parser.parse_args()
    with PostgresServer() as server, ModelServer() as model:
        os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="sk-none")
        trials = (
            lambda home: rounds(model, home),
            lambda _: lists_and_purge(model, size.runs),
            lambda _: upgrade(size.runs),
        )
        for name in [size.only] if size.only else ("SQLite", "PostgreSQL"):
            print(name, flush=True)
            for trial in trials:
                with tempfile.TemporaryDirectory() as home:
                    url = "" if name == "SQLite" else server.create_database()
                    os.environ.update(CREWYARD_HOME=home, CREWYARD_DATABASE_URL=url)
                    trial(Path(home))
                if url:
                    server.drop_database(url)


if __name__ == "__main__":
    main()
