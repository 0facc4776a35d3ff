"""200 runs that each pay once, on three workers, while two are killed, one is frozen and thawed,
and PostgreSQL crashes. It starts a PostgreSQL of its own, as the tests do.

    python benchmarks/worker_faults.py
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from support.faults import run_with_faults
from support.model_server import ModelServer
from support.postgres import PostgresServer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--kills", type=int, default=2)
    parser.add_argument("--concurrency", type=int, default=8)
    parser.add_argument("--delay", type=float, default=1.0, help="seconds a model or tool call")
    parser.add_argument("--outage", type=float, default=12, help="seconds without PostgreSQL")
    parser.add_argument("--milliseconds", type=float, default=5, help="to PostgreSQL and back")
    size = vars(parser.parse_args())
    with PostgresServer() as server, ModelServer() as model, tempfile.TemporaryDirectory() as home:
        os.environ.update(CREWYARD_HOME=home, OPENAI_BASE_URL=model.url, OPENAI_API_KEY="sk-none")
        report = run_with_faults(server, model, Path(home), os.environ.__setitem__, **size)
    lost = report.runs - report.completed - report.asked
    print(f"{report.runs} runs: {report.completed} completed, {report.asked} asked, {lost} lost")
    print(f"Paid twice: {report.paid_twice}. Completed unpaid: {report.completed_unpaid}.")
    print(f"Calls by the thawed worker for runs that it had lost: {report.calls_after_thaw}")
    for fault, runs, seconds in report.takeovers:
        print(f"{fault}: the last of {runs} runs went on elsewhere after {seconds:.1f} s")
    print(
        f"PostgreSQL crashed with {report.unfinished_at_crash} runs unfinished; "
        f"{report.moved_by_crash} changed workers because of it"
    )
    wrong = lost + report.paid_twice + report.completed_unpaid + report.calls_after_thaw
    sys.exit(1 if wrong else 0)


if __name__ == "__main__":
    main()
