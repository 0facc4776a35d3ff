"""Kill runs for real, and resume them in other processes. It prints what happened, as JSON.

CrewAI is imported once, and every attempt is a fork.
"""

import contextlib
import json
import os
import signal
import sys
from pathlib import Path

from core.db.database import Database
from crewyard import create_crew, run_context, tool
from support.database import sql

SCRATCH = Path(sys.argv[2])
kill_in = None


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def effect(name):
    context = run_context()
    with (SCRATCH / context.tenant_id).open("a") as ledger:
        ledger.write(f"{name} {context.idempotency_key}\n")
    if kill_in == name:
        die()
    return f"{name} done"


def effects(tenant):
    path = SCRATCH / tenant
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


crew = create_crew(
    tools=[
        tool(lambda: effect("reserve"), name="reserve", idempotent=True),
        tool(lambda: effect("charge"), name="charge"),
        tool(lambda: effect("ship"), name="ship", approval=True),
    ]
)


def fork(work):
    reading, writing = os.pipe()
    if (pid := os.fork()) == 0:
        try:
            value = work().model_dump(mode="json")
        except Exception as error:
            value = {"status": type(error).__name__}
        os.write(writing, json.dumps(value).encode())
        os._exit(0)
    os.close(writing)

    def outcome():
        with os.fdopen(reading) as pipe:
            printed = pipe.read()
        os.waitpid(pid, 0)
        return json.loads(printed) if printed else None

    return outcome


def run_id_of(tenant):
    [(run_id,)] = sql("SELECT id FROM crewyard_runs WHERE tenant_id = :tenant", tenant=tenant)
    return run_id


def see_through(tenant, result):
    """Approve whatever is pending, as a person would who has checked that it has not happened."""
    while result.status == "awaiting_approval":
        happened = {name for name, _ in effects(tenant)}
        fresh = all(call.name not in happened for call in result.tool_calls if call.is_pending)
        result = crew.resume(result.run_id, approve=fresh)
    return result


def start(tenant):
    return see_through(tenant, crew.run(f"order for {tenant}.", tenant_id=tenant, session_id="s"))


def killed_after_commit(number, tenant):
    transaction, commits = Database.write_on_kept_connection, []

    @contextlib.contextmanager
    def counted(*arguments):
        with transaction(*arguments) as pipeline:
            yield pipeline
        commits.append(None)
        if len(commits) == number:
            die()

    Database.write_on_kept_connection = counted
    return start(tenant)


def every_boundary():
    trials = []
    while True:
        number = len(trials) + 1
        tenant = f"t{number}"
        whole = fork(lambda n=number, t=tenant: killed_after_commit(n, t))()
        result = whole or fork(lambda t=tenant: see_through(t, crew.resume(run_id_of(t))))()
        trials.append({"tenant": tenant, "result": result, "effects": effects(tenant)})
        if whole:
            return trials


def in_flight():
    def killed_in(name):
        global kill_in
        kill_in = name
        return start(name)

    trials = {}
    for name in ("reserve", "charge"):
        assert fork(lambda n=name: killed_in(n))() is None
        resumed = fork(lambda n=name: crew.resume(run_id_of(n)))()
        trials[name] = {"result": resumed, "effects": effects(name)}
    return trials


def racing_approvals():
    run_id = fork(lambda: crew.run("order", tenant_id="race"))()["run_id"]
    racers = [fork(lambda: crew.resume(run_id, approve=True)) for _ in range(6)]
    return {"statuses": [racer()["status"] for racer in racers], "effects": effects("race")}


print(json.dumps({name: globals()[name]() for name in sys.argv[1].split(",")}))
