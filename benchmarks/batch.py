"""`crewyard batch` on SQLite, killed half way and run again; then its memory at several sizes.

A row is one agent, one tool call and two model calls, against a server on loopback. It needs Linux.

    python benchmarks/batch.py
"""

import argparse
import contextlib
import csv
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from support.crews import edit, text_of, tool_results
from support.model_server import ModelServer, Reply

CREWYARD = [sys.executable, "-m", "crewyard"]
FINISHED_CALLS = """
    SELECT runs.request, count(*) FROM crewyard_entries entries
    JOIN crewyard_runs runs ON runs.id = entries.run_id
    WHERE entries.kind = 'model' AND entries.status = 'done' GROUP BY runs.id
"""


def row_in(text):
    return int(re.search(r"Double (\d+)", text)[1])


@contextlib.contextmanager
def project(rows):
    """Gives its folder, a function that starts the batch, and a count of each row's nth request."""
    asked = Counter()

    def play(body):
        server.requests.clear()
        row, results = row_in(text_of(body)), tool_results(body)
        asked[row, len(results)] += 1
        call = ("calculator", {"expression": f"{row} * 2"})
        return Reply(results[0], delay=0.02) if results else Reply(tool_calls=[call], delay=0.02)

    with tempfile.TemporaryDirectory() as home, ModelServer(play) as server:
        folder, keys = Path(home), {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "unused"}
        options = {"cwd": home, "env": {"PATH": os.environ["PATH"], "HOME": home, **keys}}
        options |= {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run([*CREWYARD, "init", "--preset", "single"], check=True, **options)
        edit(folder / "configs/crewai/agents.yaml", "  role:", "  tools: [calculator]\n  role:")
        lines = (f"Double {row}. {'Some words. ' * 20}\n" for row in range(rows))
        (folder / "rows.csv").write_text("message\n" + "".join(lines))
        yield folder, lambda: subprocess.Popen([*CREWYARD, "batch", "rows.csv"], **options), asked


def finish(process, folder, rows):
    """Its peak memory in MB, once every row has its own answer."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    with (folder / "rows.results.csv").open() as file:
        answers = [row["response"] for row in csv.DictReader(file)]
    if process.returncode or answers != [str(row * 2) for row in range(rows)]:
        sys.exit("Some rows have no answer, or a wrong one.")
    return usage.ru_maxrss / 1024


def killed(rows):
    with project(rows) as (folder, start, asked):
        process = start()
        while len(asked) < rows and process.poll() is None:
            time.sleep(0.01)
        process.kill()
        process.wait()
        with contextlib.closing(sqlite3.connect(folder / ".crewyard/crewyard.db")) as database:
            done = {row_in(request): calls for request, calls in database.execute(FINISHED_CALLS)}
        finish(start(), folder, rows)
    twice = [(row, call) for (row, call), times in asked.items() if times > 1]
    repeated = sum(call < done.get(row, 0) for row, call in twice)
    print(f"{rows:,} rows, killed after {sum(done.values()):,} of {2 * rows:,} model calls")
    print(f"Sent again: {repeated} that had finished, {len(twice) - repeated} that were in flight")
    return repeated


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5000)
    rows = parser.parse_args().rows
    repeated = killed(rows)
    for size in (rows // 5, rows, rows * 3):
        with project(size) as (folder, start, _):
            print(f"{size:,} rows: {finish(start(), folder, size):.0f} MB at the peak")
    sys.exit(1 if repeated else 0)


if __name__ == "__main__":
    main()
