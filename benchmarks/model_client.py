"""CPU for one model call: Crewyard's client against OpenAI's SDK, on the same local server.

Only the client's thread is counted. Run: python benchmarks/model_client.py
"""

import os
import statistics
import sys
import time
from pathlib import Path

from openai import AsyncOpenAI

sys.path.insert(0, str(Path(__file__).parents[1] / "backend" / "tests"))

from core.engine.loop import engine_loop
from core.llm.registry import resolve_model
from core.llm.types import ModelRequest
from support.hosted import CATALOG, TOOL
from support.model_server import ModelServer, Reply

ROUNDS, CALLS = 7, 100
MESSAGES = [
    {"role": "system", "content": "You answer questions about orders. " * 40},
    {"role": "user", "content": "Where is order A1?"},
]


async def cpu_ms(call):
    start = time.thread_time()
    for _ in range(CALLS):
        await call()
    return (time.thread_time() - start) * 1000 / CALLS


async def main():
    model = resolve_model("openai/gpt-4o-mini", CATALOG)
    request = ModelRequest(MESSAGES, [TOOL])
    arguments = {
        "model": "gpt-4o-mini",
        "messages": MESSAGES,
        "tools": [{"type": "function", "function": TOOL}],
    }
    async with AsyncOpenAI(max_retries=0) as sdk:

        async def sdk_stream():
            async for _ in await sdk.chat.completions.create(**arguments, stream=True):
                pass

        pairs = {
            "whole": (
                lambda: model.complete(request),
                lambda: sdk.chat.completions.create(**arguments),
            ),
            "streamed": (lambda: model.complete(request, lambda text: None), sdk_stream),
        }
        for name, pair in pairs.items():
            rounds = [[await cpu_ms(call) for call in pair] for _ in range(ROUNDS + 1)][1:]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            print(f"{name}: Crewyard {ours:.2f} ms, SDK {theirs:.2f} ms, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    with ModelServer(lambda body: Reply("It has shipped. " * 5)) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="benchmark")
        engine_loop.wait(main())
