"""Each project gives plain CrewAI's result, however often its process is killed."""

import os
from collections import Counter

import pytest

from support.any_model import any_model, without_serials
from support.forks import forked

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.one_pass,
]

NAMES = """tools_and_types parallel_tools react hierarchy planning reasoning guardrails_and_json
memory knowledge async_tasks review Untidy ManyWays OwnThreads ClientRunsTheTool Feedback"""
# 1 kills each project after every write in turn, which takes too long for CI.
STRIDE = int(os.environ.get("CREWYARD_TEST_KILL_STRIDE", "5"))


def outcome(result):
    calls = sorted((call["name"], call["status"]) for call in result.get("tool_calls", ()))
    kept = {key: result.get(key) for key in ("status", "response", "data", "outputs")}
    return without_serials(kept | {"calls": calls})


@pytest.mark.parametrize("name", NAMES.split())
def test_killed_after_journal_writes(model_server, tmp_path, name):
    model_server.handler = any_model
    ran = forked("support.project_driver", name, tmp_path, str(STRIDE), HOME=str(tmp_path))
    plain, *killed, whole = ran.json
    asked = Counter(h["Authorization"].removeprefix("Bearer ") for h in model_server.headers)

    result, expected = without_serials(whole["result"]), without_serials(plain["result"])
    assert result["status"] == "completed", result["status"]
    assert [each for each in result["warnings"] if "differently in lucky" not in each] == []
    assert result["usage"]["cost_usd"] or name == "react"
    assert result["response"] == expected.get("response"), expected
    if "outputs" in expected:
        assert sorted(result["outputs"].values()) == sorted(expected["outputs"])
        assert result["data"] == expected["data"]
    assert whole["effects"] == plain["effects"]
    total = asked[f"{whole['trial']}-first"]
    assert total == asked["plain-first"] == result["usage"]["model_calls"]

    assert len(killed) >= max(1, total // STRIDE)
    for trial in killed:
        assert len(set(trial["effects"])) == len(trial["effects"])
        if trial["result"]["status"] == "killed while a tool ran":
            assert name in ("parallel_tools", "async_tasks", "ManyWays")
            continue
        assert outcome(trial["result"]) == outcome(whole["result"]), trial["result"]["status"]
        assert all("differently in lucky" in each for each in trial["result"]["warnings"])
        assert trial["effects"] == whole["effects"]
        assert trial["result"]["finished_before"] + asked[f"{trial['trial']}-resumed"] == total
        assert trial["result"]["usage"] == whole["result"]["usage"]
