"""What every runtime shares: the workload's parts, and the loop that obeys `speed.py`.

The peers' environments import it too, so it needs nothing but pydantic.
"""

import asyncio
import gc
import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

MODEL = "gpt-4o-mini"
TEXTS = json.loads(os.environ["BENCHMARK_TEXTS"])
"""By agent: role, goal, backstory, description and expected_output."""
SETTLE_SECONDS = 0.3


class Intent(BaseModel):
    type: Literal["chat", "question", "action", "unclear"]
    confidence: float
    plan: list[str]


class Answer(BaseModel):
    response: str
    citations: list[int]
    next_steps: list[str]


def lookup_order(order_id: str) -> str:
    """Look up the status of an order."""
    return f"{order_id} has shipped"


def persona(agent):
    return "You are {role}. {backstory}\nYour goal: {goal}".format_map(TEXTS[agent])


def prompt(agent, message, *earlier_outputs):
    task = "{description}\nExpected output: {expected_output}".format_map(TEXTS[agent])
    return "\n\n".join([task, f"The user's message:\n{message}", *earlier_outputs])


def serve(answer, stream=None):
    """`answer(message)` is one run, and `stream(message)` yields the text of one agent's run.
    Each line of stdin asks for a batch of runs."""
    # Whatever a library prints must not be taken for a report.
    reports = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    with asyncio.Runner() as runner:
        for line in sys.stdin:
            print(json.dumps(runner.run(_batch(answer, stream, **json.loads(line)))), file=reports)


async def _batch(answer, stream, runs, concurrent, streamed):
    faults, waits = [], []

    async def joined(message):
        start = time.perf_counter()
        pieces = [(time.perf_counter(), text) async for text in stream(message) if text]
        waits.append(pieces[0][0] - start)
        return "".join(text for _, text in pieces)

    async def one():
        marker = f"PO-{uuid.uuid4().hex[:12]}"
        try:
            response = await (joined if streamed else answer)(f"Where is order {marker}?")
        except Exception as error:
            response = error
        if response != lookup_order(marker):
            faults.append(f"{marker} got {response!r}"[:500])

    cpu, start = time.process_time(), time.perf_counter()
    if concurrent:
        await asyncio.gather(*(one() for _ in range(runs)))
    else:
        for _ in range(runs):
            await one()
    seconds = time.perf_counter() - start
    # Work that a runtime leaves to background threads is still its CPU.
    await asyncio.sleep(SETTLE_SECONDS)
    cpu = time.process_time() - cpu
    gc.collect()
    times = {"seconds": seconds, "cpu_seconds": cpu, "first_text_seconds": waits}
    return times | {"rss_mb": _rss_mb(), "faults": faults}


def _rss_mb():
    if (statm := Path("/proc/self/statm")).exists():
        return int(statm.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(os.getpid())])) * 1024 / 1e6
