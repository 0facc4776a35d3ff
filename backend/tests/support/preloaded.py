"""What the server in `forks.py` imports, once for all its forks. Import it nowhere else."""

import gc
import os
import tempfile

# CrewAI notes some folders as it is imported. They must be neither the user's nor one test's.
_home = tempfile.TemporaryDirectory(prefix="crewyard-forks-")
for _name in list(os.environ):
    if _name.startswith(("CREWYARD_", "CREWAI_", "OPENAI_", "XDG_")):
        del os.environ[_name]
os.environ["HOME"] = _home.name
os.chdir(_home.name)

from crewyard._loader import load  # noqa: E402

load("agent.crewai.adapter").load()  # as Crewyard imports it, with its telemetry off
load("agent.crewai.factory")

import genai_prices.data  # noqa: E402, F401
import lancedb  # noqa: E402, F401
import openai.resources  # noqa: E402, F401

gc.freeze()
