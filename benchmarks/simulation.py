"""Runs on two workers, through random kills, deploys, lost connections, slow commits and approvals
that are sent twice. It starts a PostgreSQL of its own, as the tests do.

    python benchmarks/simulation.py --seed 7
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from support.model_server import ModelServer
from support.postgres import PostgresServer
from support.simulation import simulate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3000)
    parser.add_argument("--at-once", type=int, default=50)
    parser.add_argument("--pause", type=float, default=2, help="mean seconds between faults")
    size, began = vars(parser.parse_args()), time.monotonic()
    with PostgresServer() as server, ModelServer() as model, tempfile.TemporaryDirectory() as home:
        os.environ.update(CREWYARD_HOME=home, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="sk-none")
        url = server.create_database()
        report = simulate(url, model, Path(home), os.environ.__setitem__, **size)
    print(f"{size['runs']:,} runs in {time.monotonic() - began:.0f} s")
    print(f"Faults: {dict(report.faults)}\nSeen: {dict(report.seen)}")
    print(f"Broken invariants: {dict(report.broken) or 'none'}")
    sys.exit(1 if report.broken else 0)


if __name__ == "__main__":
    main()
