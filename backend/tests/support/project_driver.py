"""Run one project on plain CrewAI, then durably, then killed after every nth journal write.
It prints what happened, as JSON. CrewAI is imported once, and every attempt is a fork.

Each attempt has its own API key, by which the test counts its requests.
"""

import contextlib
import gc
import itertools
import json
import os
import signal
import sys
import traceback
from pathlib import Path

from core.agent.crewai.durable.http_calls import _authorities
from core.db.database import Database
from crewyard import durable
from support.database import sql

durable(dict)  # so that it is Crewyard that imports CrewAI, with its telemetry off
# What each fork would otherwise import for itself.
import genai_prices.data  # noqa: E402, F401
import lancedb.background_loop  # noqa: E402
import openai.resources  # noqa: E402, F401

from support.projects import PROJECTS  # noqa: E402

NAME, SCRATCH, STRIDE = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3])
INPUTS = {"topic": "tea"}
ANSWERS = {"human_input": ["Shorter", ""], "human_feedback": ["Yes"], "ask": ["Leeds"]}


def effects(trial):
    path = SCRATCH / trial
    return sorted(path.read_text().splitlines()) if path.exists() else []


def fork(trial, attempt, work):
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        os.environ.update(OPENAI_API_KEY=f"{trial}-{attempt}", LEDGER=str(SCRATCH / trial))
        os.dup2(2, 1)
        signal.alarm(120)  # a fork that hangs must not outlive its test
        lancedb.background_loop.LOOP.__init__()  # older versions do not restart their thread
        try:
            os.write(writing, json.dumps(work()).encode())
        except BaseException:
            os.write(writing, json.dumps({"status": traceback.format_exc()}).encode())
        os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        printed = pipe.read()
    os.waitpid(pid, 0)
    return json.loads(printed) if printed else None


def plain():
    import builtins

    typed = iter(ANSWERS["human_input"] if NAME == "review" else ["Yes", "Leeds"])
    builtins.input = lambda *_: next(typed)
    os.environ.update(CREWAI_STORAGE_DIR=str(SCRATCH / "crewai"), CREWAI_TESTING="true")
    output = PROJECTS[NAME]().kickoff(inputs=INPUTS)
    if hasattr(output, "raw"):
        outputs = [task.raw for task in output.tasks_output if task.raw]
        return {"response": output.raw, "outputs": outputs, "data": output.to_dict() or None}
    return {
        "response": output if isinstance(output, str) else json.dumps(output, separators=(",", ":"))
    }


def see_through(trial, begin):
    """Approve what is pending, as a person would who has checked that it has not happened."""
    app = durable(PROJECTS[NAME], approval=["pay"] if "pay" in effects("plain") else [])
    result = begin(app)
    while result.status in ("awaiting_approval", "awaiting_input"):
        call = next(call for call in result.tool_calls if call.is_pending)
        if call.status == "awaiting_input":
            [(given,)] = sql(
                "SELECT count(*) FROM crewyard_entries WHERE run_id = :id AND name = :name"
                " AND status = 'done'",
                id=result.run_id,
                name=call.name,
            )
            result = app.resume(result.run_id, answer=ANSWERS[call.name][given])
        elif call.name.removeprefix("@") in effects(trial):
            return {"status": "killed while a tool ran"}
        else:
            result = app.resume(result.run_id, approve=True, call_id=call.id)
    return result.model_dump(mode="json")


def killed_after_commit(number, trial):
    transaction, commits = Database.write_on_kept_connection, itertools.count(1)

    @contextlib.contextmanager
    def counted(*arguments):
        with transaction(*arguments) as pipeline:
            yield pipeline
        if next(commits) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def begin(app):
        Database.write_on_kept_connection = counted
        return app.run(inputs=INPUTS, tenant_id=trial)

    return see_through(trial, begin)


def resumed(trial):
    [(run_id,)] = sql("SELECT id FROM crewyard_runs WHERE tenant_id = :tenant", tenant=trial)
    [(finished,)] = sql(
        "SELECT count(*) FROM crewyard_entries WHERE run_id = :id AND kind = 'model'"
        " AND status = 'done'",
        id=run_id,
    )
    return see_through(trial, lambda app: app.resume(run_id)) | {"finished_before": finished}


def trials():
    yield {"trial": "plain", "result": fork("plain", "first", plain), "effects": effects("plain")}
    for number in itertools.count(min(STRIDE, 3), STRIDE):
        trial = f"t{number}"
        whole = fork(trial, "first", lambda n=number, t=trial: killed_after_commit(n, t))
        result = whole or fork(trial, "resumed", lambda t=trial: resumed(t))
        yield {"trial": trial, "result": result, "effects": effects(trial)}
        if whole:
            return


_authorities(True, *map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR")))
gc.freeze()
print(json.dumps(list(trials())))
