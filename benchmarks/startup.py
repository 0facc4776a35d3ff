"""A fresh process's first answer, against `python -c "import crewai"` and Agno's first answer.

python benchmarks/startup.py
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time

from speed import HERE, PEERS_OFFLINE, ModelServer, play, python_for, texts

ONE_RUN = json.dumps({"runs": 1, "concurrent": False, "streamed": False})
OURS = """
from crewyard import create_crew

def lookup_order(order_id: str) -> str:
    return f"{order_id} has shipped"

crew = create_crew(model="openai/gpt-4o-mini", tools=[lookup_order])
print(crew.run("Where is PO-0123456789ab?").response, flush=True)
"""


def timed(command, expected, **options):
    """Seconds until its first line, and until the process has ended."""
    began, pipes = time.monotonic(), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes, **options) as process:
        print(ONE_RUN, file=process.stdin, flush=True)
        line, first = process.stdout.readline(), time.monotonic() - began
    if expected not in line or process.returncode:
        sys.exit(f"{command[-1]} went wrong: {line}")
    return first, time.monotonic() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    rounds = parser.parse_args().rounds
    agno = python_for("agno")
    # As installing with pip does.
    for folder in (HERE.parent / "backend/src", HERE / ".cache/agno/lib"):
        compileall.compile_dir(folder, quiet=2)
    commands = {
        "import crewai": ([sys.executable, "-c", "import crewai; print('ok', flush=True)"], "ok"),
        "Crewyard": ([sys.executable, "-c", OURS], "has shipped"),
        "Agno": ([agno, HERE / "runtimes/on_agno.py"], '"faults": []'),
    }
    with ModelServer() as model, tempfile.TemporaryDirectory() as home:
        model.handler = play(0)
        ours = {"HOME": home, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "benchmark"}
        ours |= {"PATH": os.environ.get("PATH", ""), "BENCHMARK_TEXTS": json.dumps(texts())}
        options = {"env": PEERS_OFFLINE | ours, "cwd": home}
        # The first round makes the database, and is not counted.
        _, *times = (
            {name: timed(*command, **options) for name, command in commands.items()}
            for _ in range(rounds + 1)
        )

    def ratio(ours, peer, theirs):
        return statistics.median(row["Crewyard"][ours] / row[peer][theirs] for row in times)

    for name in commands:
        first, whole = (statistics.median(row[name][at] for row in times) for at in (0, 1))
        print(f"{name:14} {first:.2f} s to its first line, {whole:.2f} s to its end")
    print(f"The first answer against the whole `import crewai`: {ratio(0, 'import crewai', 1):.2f}")
    print(f"Both without Python's exit: {ratio(0, 'import crewai', 0):.2f}")
    print(f"Both with it: {ratio(1, 'import crewai', 1):.2f}")
    print(f"The first answer against Agno's: {ratio(0, 'Agno', 0):.2f}")


if __name__ == "__main__":
    main()
