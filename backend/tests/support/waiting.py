import asyncio
import time

PATIENCE = 30


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never came to pass"
        time.sleep(0.01)


async def until(condition):
    await asyncio.to_thread(wait_until, condition)
