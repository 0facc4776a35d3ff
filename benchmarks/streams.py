"""Concurrent streams through `crewyard serve`, and clients that disconnect.

The server has a process of its own, and a key. This one is the clients, and the model on
loopback. A run is three model calls, and the last one streams its answer.

    python benchmarks/streams.py
    python benchmarks/streams.py --streams 500
"""

import argparse
import asyncio
import contextlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import aiohttp

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from support.crews import text_of, three_agents
from support.model_server import ModelServer

LATENCY, CHUNK_SECONDS = 0.5, 0.02
SLOW_CALL, PATIENCE = 8.0, 120
RUNS, CHAT = "/api/runs", "/v1/chat/completions"


def answer_for(caller):
    return f"This answer is for {caller}, and for nobody else. " * 4 + "That is all."


def play(delay):
    def answer(body):
        return answer_for(" and ".join(sorted(set(re.findall(r"caller \d+", text_of(body))))))

    return three_agents(answer=answer, delay=delay, chunk_delay=CHUNK_SECONDS)


def body_for(path, message, stream):
    if path == RUNS:
        return {"message": message, "stream": stream}
    return {
        "model": "crewyard",
        "messages": [{"role": "user", "content": message}],
        "stream": stream,
    }


async def follow(session, path, caller):
    """Whether the right answer came whole, and the seconds to its first text and to its end."""
    started, first, text, ended = time.monotonic(), None, "", False
    async with session.post(path, json=body_for(path, caller, True)) as response:
        async for line in response.content:
            ended |= line.startswith((b"event: result", b"data: [DONE]"))
            if line.startswith(b"data: {"):
                data = json.loads(line[6:])
                delta = data["choices"][0]["delta"] if "choices" in data else {}
                text += delta.get("content") or data.get("text", "")
                first = first or (time.monotonic() - started if text else None)
    return ended and text == answer_for(caller), first or float("nan"), time.monotonic() - started


async def finishing(session, model, path, streams):
    model.handler, model.most_in_flight = play(LATENCY), 0
    await follow(session, path, "caller 0")
    *_, alone = await follow(session, path, "caller 0")
    done = await asyncio.gather(*(follow(session, path, f"caller {n}") for n in range(streams)))
    right, firsts, ends = zip(*done, strict=True)
    print(
        f"{path}: {sum(right)} of {streams} streams right; {model.most_in_flight} model calls at "
        f"once; median first text {statistics.median(firsts):.1f} s; slowest {max(ends):.1f} s, "
        f"{max(ends) / alone:.1f} times one alone ({alone:.1f} s)"
    )
    return all(right)


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        await asyncio.sleep(0.005)


async def leaving(session, model, path, stream, clients):
    """Each client hangs up during its run's first model call."""

    async def ask():
        async with session.post(path, json=body_for(path, "caller 0", stream)) as response:
            await response.read()

    model.handler, before, aborted = play(SLOW_CALL), len(model.requests), model.aborted
    asking = [asyncio.create_task(ask()) for _ in range(clients)]
    await until(lambda: model.in_flight == clients)
    left = time.monotonic()
    for task in asking:
        task.cancel()
    await until(lambda: not model.in_flight)
    took = time.monotonic() - left
    await asyncio.sleep(SLOW_CALL)
    stopped, later = model.aborted - aborted, len(model.requests) - before - clients
    print(
        f"{path}, {'streamed' if stream else 'not streamed'}: {clients} clients left; {stopped} "
        f"model calls aborted within {took:.2f} s; {later} made afterwards"
    )
    return stopped == clients and not later


@contextlib.contextmanager
def server(model):
    """Its address and a key."""
    with tempfile.TemporaryDirectory() as home:
        env = {name: value for name, value in os.environ.items() if "CREWYARD_" not in name}
        env |= {"CREWYARD_HOME": home, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused"}
        command, options = [sys.executable, "-m", "crewyard"], {"env": env, "cwd": home}
        made = subprocess.check_output([*command, "keys", "create", "--json"], **options)
        command += ["serve", "--port", "0", "--model", "openai/gpt-4o-mini"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
            try:
                yield (
                    re.search(r"http://\S+", process.stderr.readline())[0],
                    json.loads(made)["key"],
                )
            finally:
                process.terminate()
                sys.stderr.write(process.stderr.read())


async def measure(model, address, key, streams):
    headers, unlimited = {"Authorization": f"Bearer {key}"}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(address, headers=headers, connector=unlimited) as session:
        held = [await finishing(session, model, path, streams) for path in (RUNS, CHAT)]
        for path in (RUNS, CHAT):
            held += [await leaving(session, model, path, s, streams) for s in (True, False)]
    return all(held)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--streams", type=int, default=100)
    streams = parser.parse_args().streams
    with ModelServer() as model, server(model) as (address, key):
        sys.exit(0 if asyncio.run(measure(model, address, key, streams)) else 1)


if __name__ == "__main__":
    main()
