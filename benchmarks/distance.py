"""What a distant PostgreSQL costs: the throughput of runs at once against that with no delay, and
a burst of tools. It starts a PostgreSQL of its own, as the tests do.

    python benchmarks/distance.py
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from crewyard import Budget, create_crew, init_data, run_context, tool
from support.crews import three_agents
from support.distance import Distance
from support.model_server import ModelServer, Reply
from support.postgres import PostgresServer


def serve_model(delay, pipe):
    with ModelServer() as model:
        model.handler = three_agents(calls=[("pay", {})], delay=delay)
        pipe.send(model.url)
        pipe.recv()


@contextlib.contextmanager
def model_apart(delay):
    """In this process the model would halve the throughput, and so flatter the ratios."""
    here, there = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve_model, args=(delay, there)).start()
    try:
        yield here.recv()
    finally:
        here.send("stop")


def throughput(url, size, **options):
    """Runs a second, and round trips a run. A run is four model calls and a tool."""

    async def one(number):
        asked = {"session_id": f"{time.time()}-{number}"} if options else {}
        assert (await crew.arun(f"Pay {number}", **asked)).status == "completed"

    async def wave():
        began = time.monotonic()
        await asyncio.gather(*map(one, range(size.runs)))
        return size.runs / (time.monotonic() - began)

    crew = create_crew(database_url=url.url, tools=[tool(lambda: "paid", name="pay")], **options)
    asyncio.run(wave())
    before = url.round_trips
    rate = statistics.median(asyncio.run(wave()) for _ in range(size.repeats))
    return rate, (url.round_trips - before) / size.repeats / size.runs


def burst(url, model, count):
    """Each run's model answers at the same moment, so that all the tools fall due together."""
    paid, due = Counter(), time.monotonic() + 10

    def execution(body):
        if body["messages"][-1]["role"] == "tool":
            return Reply("Paid.")
        return Reply(tool_calls=[("pay", {})], delay=due - time.monotonic())

    async def all_runs():
        return await asyncio.gather(*(crew.arun(f"Pay {number}") for number in range(count)))

    model.handler = three_agents(execution=execution)
    pay = tool(lambda: paid.update([run_context().run_id]), name="pay")
    crew = create_crew(database_url=url, tools=[pay])
    completed = sum(result.status == "completed" for result in asyncio.run(all_runs()))
    once, seconds = sum(times == 1 for times in paid.values()), time.monotonic() - due
    return f"{completed} completed, {once} tools ran exactly once, all ended after {seconds:.1f} s"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--delay", type=float, default=0.5, help="seconds a model call")
    parser.add_argument("--repeats", type=int, default=5)
    size = parser.parse_args()
    with (
        PostgresServer() as server,
        model_apart(size.delay) as model_url,
        ModelServer() as model,
        tempfile.TemporaryDirectory() as home,
    ):
        os.environ.update(CREWYARD_HOME=home, OPENAI_BASE_URL=model_url, OPENAI_API_KEY="sk-none")
        init_data(database_url=(url := server.create_database()))
        budget = {"daily_budget": Budget(model_calls=10**9)}
        for title, options in (("Plain runs", {}), ("With sessions and a daily budget", budget)):
            print(f"{title}\n{'ms away':>8}{'runs/s':>9}{'ratio':>8}{'round trips a run':>20}")
            near = None
            for milliseconds in (0, 5, 15, 67):
                with Distance(url, milliseconds) as far:
                    rate, trips = throughput(far, size, **options)
                near = near or rate
                print(f"{milliseconds:8}{rate:9.1f}{rate / near:8.2f}{trips:20.2f}")
        os.environ["OPENAI_BASE_URL"] = model.url
        for count, milliseconds in ((600, 15), (70, 67)):
            with Distance(url, milliseconds) as far:
                print(f"{count} tools at {milliseconds} ms: {burst(far.url, model, count)}")


if __name__ == "__main__":
    main()
