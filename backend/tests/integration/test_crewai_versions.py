"""A run that was paused beside one version of CrewAI goes on beside another."""

import os
import subprocess
from importlib.metadata import version

import pytest

from crewyard import create_crew
from support import prompt_paths
from support.cli import TESTS
from support.crews import three_agents
from support.released import REFUND

PAUSE = """
import crewyard, crewai
from support.prompt_paths import lookup, refund

print(crewai.__version__, crewyard.create_crew(tools=[lookup, refund]).run("Refund A1").run_id)
"""


@pytest.mark.skipif("CREWYARD_TEST_OTHER_PYTHON" not in os.environ, reason="run: make test-crewai")
def test_no_call_is_repeated(model_server):
    model_server.handler = three_agents(calls=REFUND)
    command = [os.environ["CREWYARD_TEST_OTHER_PYTHON"], "-c", PAUSE]
    environment = os.environ | {"PYTHONPATH": str(TESTS), "CREWAI_DISABLE_TELEMETRY": "true"}
    theirs, run_id = subprocess.check_output(command, env=environment, text=True).split()
    assert theirs != version("crewai")
    prompt_paths.called.clear()
    crew = create_crew(tools=[prompt_paths.lookup, prompt_paths.refund])
    done = crew.resume(run_id, approve=True)
    assert (done.status, prompt_paths.called) == ("completed", ["refund"])
    assert len(model_server.requests) == 4
