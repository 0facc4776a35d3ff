"""Crewyard in real hosts: Django and Flask under gunicorn, and Celery, on both databases.

Each host has two processes, and gets 16 requests, 8 at a time, and then SIGTERM. It passes if every
answer is right, it exits with status 0, and its log has no traceback.

    uv run python benchmarks/hosts.py
    uv run python benchmarks/hosts.py --only gevent sqlite
"""

import argparse
import itertools
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).absolute().parent.parent / "backend" / "tests"))

from crewyard import init_data
from support.hosts import faults_in
from support.postgres import PostgresServer

HOSTS = [
    *itertools.product(["django", "flask"], ["sync", "gthread"], ["", "preload"]),
    *itertools.product(["django", "flask"], ["gevent"], ["", "patch-first"]),
    # Django's own connections fail if it is imported before gevent's patch.
    ("flask", "gevent", "preload"),
    *itertools.product(["celery"], ["prefork"], ["", "preload"]),
    ("celery", "gevent"),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--only", nargs="*", default=[], help="words that a line must have")
    only, failed = set(parser.parse_args().only), False
    with PostgresServer() as postgres:
        for words, database in itertools.product(HOSTS, ["sqlite", "postgresql"]):
            if not only <= {*words, database}:
                continue
            host, url = " ".join(words).strip(), None
            if database == "postgresql":
                init_data(database_url=(url := postgres.create_database()))
            faults = faults_in(host, requests=16, processes=2, database_url=url)
            print(host, database, "FAILED" if faults else "passed", flush=True)
            for fault in faults:
                print(fault, file=sys.stderr)
            failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
