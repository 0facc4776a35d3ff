from types import SimpleNamespace

import pytest

from core.util import retry


@pytest.fixture(params=["async", "blocking"])
def waits_for(request, monkeypatch):
    """Run an attempt that always fails, and return the waits between its requests."""

    async def run(status, headers, **limits):
        waits = []

        def fail():
            raise retry.http_failure(status, headers)

        async def sleep(seconds):
            waits.append(seconds)

        with monkeypatch.context() as patch, pytest.raises(retry.RequestFailure) as caught:
            if request.param == "async":
                patch.setattr(retry, "asyncio", SimpleNamespace(sleep=sleep))
                await retry.with_retries("A test", fail, **limits)
            else:
                patch.setattr(retry, "time", SimpleNamespace(sleep=waits.append))
                retry.with_retries_blocking("A test", fail, **limits)
        assert caught.value.requests == len(waits) + 1
        return waits

    return run


async def test_waits_double_up_to_the_callers_count(waits_for):
    first, second, third = await waits_for(503, {}, max_requests=4)
    assert 0.25 <= first <= 0.5 <= second <= 1 <= third <= 2


async def test_retry_after_is_obeyed_up_to_the_callers_limit(waits_for):
    first, second = await waits_for(429, {"retry-after": "5"}, max_wait=5)
    assert 5 <= first <= 6 and 5 <= second <= 6
    assert await waits_for(429, {"retry-after": "6"}, max_wait=5) == []


async def test_a_final_status_is_not_retried(waits_for):
    assert await waits_for(404, {"retry-after": "1"}) == []
