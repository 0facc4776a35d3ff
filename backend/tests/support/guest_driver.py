"""A host that notes the state of its process, runs the crew, and prints what has changed."""

import gc
import json
import logging
import os
import signal
import sys
import threading
import warnings

from opentelemetry import trace

contacted = set()


def watch(event, arguments):
    if event == "socket.connect":
        contacted.add(str(arguments[1][0]))
    elif event == "socket.getaddrinfo":
        contacted.add(str(arguments[0]))


def state():
    return {
        "environment": dict(os.environ),
        "signals": [signal.getsignal(number) for number in signal.valid_signals()],
        "logging": (list(logging.root.handlers), logging.root.level, logging.root.manager.disable),
        "warnings": (warnings.warn, warnings.showwarning, list(warnings.filters)),
        "streams": (sys.stdout, sys.stderr, sys.stdin),
        "hooks": (sys.excepthook, threading.excepthook),
        "collector": (gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()),
        "tracing": trace.get_tracer_provider(),
    }


sys.addaudithook(watch)
before = state()

import crewyard  # noqa: E402

crew = crewyard.create_crew(config_dir=sys.argv[1], knowledge=sys.argv[2])
result = crew.run("How long is parental leave?", session_id="s")
after = state()
report = {
    "response": result.response,
    "changed": {name: repr(after[name])[:900] for name in before if before[name] != after[name]},
    "contacted": sorted(contacted),
    "unwanted": [name for name in ("fitz", "pymupdf", "torch") if name in sys.modules],
}
print(json.dumps(report))
