"""The throughput of four workers against one, and what a queued run costs PostgreSQL.

A run is four model calls and a tool. The model is on loopback, and answers after a fixed delay.
It starts a PostgreSQL of its own, as the tests do, and reads CPU times from /proc (Linux).

    python benchmarks/worker_scale.py
"""

import argparse
import asyncio
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from crewyard import init_data
from support import worker_app
from support.database import sql
from support.distance import Distance
from support.model_server import ModelServer
from support.postgres import PostgresServer
from support.workers import Fleet

TENANTS = 4
# PostgreSQL's processes report their counts at most this late.
STATISTICS_SECONDS = 11
COUNTS = {
    "transactions that write": "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint",
    "rows written": "SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_user_tables",
    "bytes of WAL": "SELECT pg_current_wal_lsn() - '0/0'",
    "bytes stored": "SELECT pg_database_size(current_database())",
}


def cpu_seconds(pid, children=False):
    """With those of its children that have ended, and if asked of those that have not."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    living = Path(f"/proc/{pid}/task/{pid}/children").read_text().split() if children else []
    return own + sum(map(cpu_seconds, living))


def counts(server, workers):
    postmaster = (server.folder / "data/postmaster.pid").read_text().split()[0]
    found = {name: float(sql(query)[0][0]) for name, query in COUNTS.items()}
    found["CPU ms in PostgreSQL"] = 1000 * cpu_seconds(postmaster, children=True)
    found["CPU ms in workers"] = 1000 * sum(cpu_seconds(worker.pid) for worker in workers)
    return found


async def batch(crew, runs):
    """Runs a second, from the first submit to the last result."""

    async def one(number):
        run_id = await crew.asubmit(f"Please pay o{number}", tenant_id=f"t{number % TENANTS}")
        assert (await crew.await_result(run_id)).response == f"paid o{number}"

    began = time.monotonic()
    await asyncio.gather(*map(one, range(runs)))
    return runs / (time.monotonic() - began)


def measure(server, model, folder, size):
    init_data()
    crew, rates = worker_app.crew(), {}
    with Fleet(folder) as fleet:
        for count in (1, 4):
            fleet.start(count - len(fleet.workers), "--concurrency", size.concurrency)
            model.handler = worker_app.obedient()
            asyncio.run(batch(crew, 2 * count * size.concurrency))  # imports and connections
            model.handler = worker_app.obedient(size.delay)
            time.sleep(STATISTICS_SECONDS)
            before, began = counts(server, fleet.workers), time.monotonic()
            rates[count] = asyncio.run(batch(crew, size.runs))
            busy, seconds = counts(server, fleet.workers), time.monotonic() - began
            ideal = count * size.concurrency / (4 * size.delay)
            print(f"Workers: {count}. {rates[count]:.2f} runs/s, of an ideal {ideal:.2f}")
        print(f"Four workers against one: {rates[4] / rates[1]:.2f}")
        time.sleep(STATISTICS_SECONDS)
        settled = counts(server, fleet.workers)
        connections = sql("SELECT count(*) FROM pg_stat_activity WHERE datname IS NOT NULL")[0][0]
        time.sleep(STATISTICS_SECONDS)
        idle = counts(server, fleet.workers)
    print(f"\n{'':26}{'a run':>10}{'an idle worker, a second':>28}")
    for name in before:
        resting = (idle[name] - settled[name]) / STATISTICS_SECONDS / 4
        after = settled if name == "rows written" else busy
        print(f"{name:26}{(after[name] - before[name]) / size.runs:10,.1f}{resting:28,.1f}")
    print(f"Over {seconds:.0f} s. Four workers and this client hold {connections} connections.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--concurrency", type=int, default=10)
    parser.add_argument("--delay", type=float, default=0.5, help="seconds a model call")
    parser.add_argument("--milliseconds", type=float, default=5, help="to PostgreSQL and back")
    size = parser.parse_args()
    with PostgresServer() as server, ModelServer() as model, tempfile.TemporaryDirectory() as home:
        os.environ.update(CREWYARD_HOME=home, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="sk-none")
        with Distance(server.create_database(), size.milliseconds) as far:
            os.environ["CREWYARD_DATABASE_URL"] = far.url
            measure(server, model, Path(home), size)


if __name__ == "__main__":
    main()
