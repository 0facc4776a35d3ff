"""Crewyard, with its journal on, against plain CrewAI, pydantic-ai and Agno. `crewyard` is our own
executor, and `durable` is CrewAI's under our journal.

A run is three agents, one tool call and four model calls. Each runtime has a process of its own;
this one serves the model on loopback. The peers are installed with uv on first use.

    python benchmarks/speed.py
    python benchmarks/speed.py --runtimes crewyard --measures cpu
"""

import argparse
import contextlib
import json
import os
import platform
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from crewyard import load_crewai_template
from support.crews import agent_of, text_of, tool_results
from support.model_server import ModelServer, Reply

HERE = Path(__file__).absolute().parent
OURS = ("crewyard", "durable")
PEERS = {
    "crewai": ["crewai==1.15.30"],
    "pydantic-ai": ["pydantic-ai-slim[openai]==2.82.0", "openai==3.76.1"],
    "agno": ["agno==3.1.10", "openai==3.76.1"],
}
PEERS_OFFLINE = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_DISABLE_VERSION_CHECK": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
    "AGNO_TELEMETRY": "false",
    "PYTHON_DOTENV_DISABLED": "1",
}
CALLS_PER_RUN, CALLS_OF_ONE_AGENT = 4, 2
FIRST_TEXT_LATENCY, FIRST_TEXT_RUNS = 0.8, 3
WARM_UP_RUNS, ROUND_RUNS = 10, 20
MEMORY_WARM_UP_RUNS, MEMORY_RUNS = 100, 1000
BURST_RUNS, CROWD_RUNS, LATENCY = 200, 1000, 0.5


def play(delay):
    """The model. An answer gets its order's number only by way of the tool's result."""

    def handler(body):
        agent, text = agent_of(body), text_of(body)
        markers = set(re.findall(r"PO-[0-9a-f]{12}", text))
        if len(markers) != 1:
            return Reply(f"This prompt names {len(markers)} orders.")
        if agent == "intent":
            result = {"type": "action", "confidence": 0.9, "plan": ["Look up the order"]}
        elif agent == "organization":
            found = re.search(r"PO-\w+ has shipped", text)
            result = {"response": found[0] if found else "?", "citations": [], "next_steps": []}
        elif results := tool_results(body):
            return Reply(results[0], delay=delay)
        else:
            return Reply(tool_calls=[("lookup_order", {"order_id": markers.pop()})], delay=delay)
        return Reply(json.dumps(result), delay=delay)

    return handler


def python_for(runtime):
    if runtime not in PEERS:
        return sys.executable
    folder, wanted = HERE / ".cache" / runtime, "\n".join([sys.version, *PEERS[runtime]])
    python, stamp = folder / "bin" / "python", folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != wanted:
        if not shutil.which("uv"):
            sys.exit(f"Installing {runtime} needs uv. Run: pip install uv")
        progress(f"installing {runtime}")
        subprocess.run(["uv", "-q", "venv", "--clear", "-p", sys.executable, folder], check=True)
        # From outside the project, whose own pins uv would otherwise lay on the peer.
        install = ["uv", "-q", "pip", "install", "-p", python, *PEERS[runtime]]
        subprocess.run(install, check=True, cwd=tempfile.gettempdir())
        stamp.write_text(wanted)
    return python


def texts():
    template = load_crewai_template()
    return {
        name: agent.model_dump(include={"role", "goal", "backstory"})
        | template.tasks[name].model_dump(include={"description", "expected_output"})
        for name, agent in template.agents.items()
    }


class Worker:
    """A runtime's process. It sees none of the user's keys, settings or files."""

    def __init__(self, runtime, server, stack):
        self.runtime, self._server = runtime, server
        # Not the system's temporary folder, which may be in memory and so flatter the journal.
        (HERE / ".cache").mkdir(exist_ok=True)
        home = stack.enter_context(tempfile.TemporaryDirectory(dir=HERE / ".cache"))
        environment = PEERS_OFFLINE | {
            "PATH": os.environ.get("PATH", ""),
            "HOME": home,
            "OPENAI_BASE_URL": server.url,
            "OPENAI_API_KEY": "benchmark",
            "BENCHMARK_TEXTS": json.dumps(texts()),
        }
        command = [python_for(runtime), HERE / "runtimes" / f"on_{runtime.replace('-', '_')}.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = stack.enter_context(
            subprocess.Popen(command, env=environment, cwd=home, **pipes)
        )
        self.batch(WARM_UP_RUNS)

    def batch(self, runs, concurrent=False, streamed=False):
        """A figure for runs that went wrong would mean nothing, so any fault ends the benchmark."""
        server = self._server
        delay = FIRST_TEXT_LATENCY if streamed else LATENCY if concurrent else 0
        server.handler, server.most_in_flight = play(delay), 0
        server.requests, server.headers, server.paths = [], [], []
        order = json.dumps({"runs": runs, "concurrent": concurrent, "streamed": streamed})
        print(order, file=self._process.stdin, flush=True)
        if not (line := self._process.stdout.readline()):
            sys.exit(f"{self.runtime}: its process ended.")
        report = json.loads(line)
        if faults := report["faults"]:
            sys.exit(f"{self.runtime}: {len(faults)} of {runs} runs went wrong. {faults[0]}")
        if len(server.requests) != runs * (CALLS_OF_ONE_AGENT if streamed else CALLS_PER_RUN):
            sys.exit(f"{self.runtime}: {runs} runs made {len(server.requests)} model calls.")
        return report | {"most_in_flight": server.most_in_flight}


def memory(worker):
    before = worker.batch(MEMORY_WARM_UP_RUNS)["rss_mb"]
    growth = worker.batch(MEMORY_RUNS)["rss_mb"] - before
    return {"runs": MEMORY_RUNS, "rss_mb": before, "growth_mb": growth}


def cpu(workers, rounds):
    """The runtimes take turns, so that a change in the machine's load falls on them all."""
    samples = {name: [] for name in workers}
    for number in range(rounds):
        progress(f"cpu, round {number + 1} of {rounds}")
        for name, worker in workers.items():
            samples[name].append(worker.batch(ROUND_RUNS)["cpu_seconds"] * 1000 / ROUND_RUNS)
    return {
        name: {"ms_per_run": statistics.median(ms), "least": min(ms), "most": max(ms)}
        for name, ms in samples.items()
    }


def first_text(workers, rounds):
    """One streaming agent with one tool: the preset `single`, and a plain pydantic-ai agent."""
    samples = {name: [] for name in workers if name in ("crewyard", "pydantic-ai")}
    for number in range(rounds):
        progress(f"first text, round {number + 1} of {rounds}")
        for name, waits in samples.items():
            waits += workers[name].batch(FIRST_TEXT_RUNS, streamed=True)["first_text_seconds"]
    return {
        name: {"seconds": statistics.median(waits), "least": min(waits), "most": max(waits)}
        for name, waits in samples.items()
    }


def burst(worker, runs):
    progress(f"{runs} runs at once on {worker.runtime}")
    report = worker.batch(runs, concurrent=True)
    return {
        "runs": runs,
        "seconds": report["seconds"],
        "runs_per_second": runs / report["seconds"],
        "most_in_flight": report["most_in_flight"],
    }


def with_ratios(rows, key):
    ours = {name: rows[name][key] for name in OURS if name in rows}
    return {
        name: row | {f"{own}_ratio": figure / row[key] for own, figure in ours.items()}
        for name, row in rows.items()
    }


def measure(runtimes, measures, rounds):
    results = {}
    with ModelServer() as server, contextlib.ExitStack() as stack:
        workers = {name: Worker(name, server, stack) for name in runtimes}
        ours = workers.get("crewyard")
        # Before any burst, whose freed memory would hide growth.
        if ours and "memory" in measures:
            progress("memory")
            results["memory"] = {"crewyard": memory(ours)}
        if "cpu" in measures:
            results["cpu"] = with_ratios(cpu(workers, rounds), "ms_per_run")
        if ours and "first_text" in measures:
            results["first_text"] = with_ratios(first_text(workers, rounds), "seconds")
        if "burst" in measures:
            rows = {name: burst(worker, BURST_RUNS) for name, worker in workers.items()}
            results["burst"] = with_ratios(rows, "runs_per_second")
        if ours and "crowd" in measures:
            results["crowd"] = {"crewyard": burst(ours, CROWD_RUNS)}
    return results


def progress(text):
    print(text, file=sys.stderr)


def show(results):
    for title, rows in results.items():
        columns = next(iter(rows.values()))
        print(f"\n{title:12}" + "".join(f"{column:>17}" for column in columns))
        for name, row in rows.items():
            print(f"{name:12}" + "".join(f"{value:17.4g}" for value in row.values()))


def main():
    runtimes, measures = [*OURS, *PEERS], ["cpu", "first_text", "burst", "crowd", "memory"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runtimes", nargs="+", choices=runtimes, default=runtimes)
    parser.add_argument(
        "--measures",
        nargs="+",
        choices=measures,
        default=measures,
        help=f"cpu: a run's, at no latency. burst: {BURST_RUNS} runs at once, {LATENCY} s a call. "
        f"first_text: of one agent with a tool, {FIRST_TEXT_LATENCY} s a call. "
        f"For Crewyard only, crowd: a burst of {CROWD_RUNS}; memory: growth over {MEMORY_RUNS}.",
    )
    parser.add_argument("--rounds", type=int, default=7, help=f"of {ROUND_RUNS} runs, for cpu")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    results = measure(dict.fromkeys(options.runtimes), options.measures, options.rounds)
    machine = {
        "python": platform.python_version(),
        "cores": os.cpu_count(),
        "load_average": round(os.getloadavg()[1], 1),
    }
    if options.json:
        print(json.dumps({"machine": machine, "peers": PEERS, **results}, indent=2))
    else:
        print(", ".join(f"{name} {value}" for name, value in machine.items()))
        show(results)


if __name__ == "__main__":
    main()
