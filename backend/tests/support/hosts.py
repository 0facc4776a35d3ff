"""Serve `host_app.py` with gunicorn or Celery, send it requests, and stop it."""

import contextlib
import itertools
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from support.cli import TESTS
from support.crews import config_folder, edit, text_of, three_agents, tool_results
from support.model_server import ModelServer, Reply
from support.tls import make_authority, server_tls

WAYS = ("run", "arun", "stream", "durable")
AT_ONCE = 8
_WAIT_SECONDS = 90
# As Python exits, `logging` asks gevent, which is half gone, for the thread's id.
_AFTER_A_LATE_PATCH = re.compile(r"Traceback .*\n(?=.* in _removeHandlerRef\n)")

_MCP_SERVER = """
import json, sys

for line in sys.stdin:
    request = json.loads(line)
    order = request.get("params", {}).get("arguments", {}).get("order")
    result = {
        "protocolVersion": "2025-06-18",
        "serverInfo": {"name": "depot", "version": "1"},
        "capabilities": {},
        "tools": [{"name": "ship", "inputSchema": {"type": "object"}}],
        "content": [{"type": "text", "text": f"mcp {order}"}],
    }
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def faults_in(host, *, requests=AT_ONCE, processes=1, database_url=None):
    """What went wrong: a wrong answer, an exit status other than 0, or a traceback in the log.

    `host` is such as "django gevent preload" or "celery prefork". With "preload", the parent makes
    runs before it forks. With "patch-first", it has also applied gevent's patch.
    """
    framework, pool, *options = host.split()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = stack.enter_context(ModelServer(_model, server_tls(make_authority(folder))))
        _write_config(folder)
        env = {
            "PATH": os.environ["PATH"],
            "PYTHONPATH": os.pathsep.join([str(TESTS), *filter(None, [os.getenv("PYTHONPATH")])]),
            "HOME": str(folder),
            "CREWYARD_DATABASE_URL": database_url or f"sqlite:///{folder}/crewyard.db",
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": "sk-test",
            "SSL_CERT_FILE": str(folder / "cert"),
            "HOST_FRAMEWORK": framework,
            "HOST_WARM_UP": " ".join(WAYS) if options else "",
        }
        if framework == "celery":
            env["HOST_BROKER"] = f"sqlite:///{folder}/broker.db"
            size = AT_ONCE if pool == "gevent" else processes
            command = f"celery -A support.host_app:celery worker -P {pool} -c {size}"
            ask, sockets = _celery_client(stack, env["HOST_BROKER"]), []
        else:
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            ask, sockets = _http_client(listener), [listener.fileno()]
            command = f"gunicorn -b fd://{sockets[0]} -w {processes} -t {_WAIT_SECONDS} -k {pool}"
            command += " --threads 4" * (pool == "gthread") + " --preload" * bool(options)
            command += f" support.host_app:on_{framework}()"
        if "patch-first" in options:
            # CrewAI's own threads would live on in the workers, and fail as those exit.
            env["HOST_WARM_UP"] = env["HOST_WARM_UP"].replace("durable", "")
            patch = "from gevent import monkey\nmonkey.patch_all()\n"
            (folder / "gunicorn.conf.py").write_text(patch)
        process = subprocess.Popen(
            [sys.executable, "-m", *command.split()],
            cwd=folder,
            env=env,
            stdout=stack.enter_context((folder / "log").open("w")),
            stderr=subprocess.STDOUT,
            pass_fds=sockets,
            start_new_session=True,
        )
        try:
            faults = list(_wrong_answers(ask, requests))
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(25)
            if process.returncode != 0:
                faults.append(f"exit status {process.returncode}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log = (folder / "log").read_text()
        if pool == "gevent" and options == ["preload"]:
            log = _AFTER_A_LATE_PATCH.sub("", log)
        return [*faults, log] if faults or "Traceback" in log else []


def _wrong_answers(ask, requests):
    cases = list(zip(itertools.cycle(WAYS), range(1, requests + 1)))
    with ThreadPoolExecutor(AT_ONCE) as pool:
        answers = [pool.submit(ask, *case) for case in cases]
    for (way, number), answer in zip(cases, answers, strict=True):
        tools = ["sync"] if way == "durable" else ["async", "mcp", "sync"]
        given = answer.exception() or answer.result()
        if given != " ".join(f"{tool} order-{number}" for tool in tools):
            yield f"{way} {number}: {given!r:.200}"


def _http_client(listener):
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    options = {"timeout": _WAIT_SECONDS, "trust_env": False}
    return lambda way, number: httpx.get(f"{url}/{way}/{number}", **options).text


def _celery_client(stack, broker):
    from celery import Celery

    client = Celery(broker=f"sqla+{broker}", backend=f"db+{broker}", set_as_current=False)
    stack.callback(client.close)
    # The tables are made on first use, which two processes must not do at once.
    client.control.purge()
    client.AsyncResult("none").ready()
    return lambda *given: client.send_task("handle", given).get(_WAIT_SECONDS, interval=0.1)


def _model(body):
    """A marker reaches the answer only through each of the tools."""
    marker = re.search(r"order-\d+", text_of(body))[0]
    calls = [(tool["function"]["name"], {"order": marker}) for tool in body.get("tools", ())]
    if "You are Clerk" in text_of(body):
        results = tool_results(body)
        return Reply(" ".join(results)) if results else Reply(tool_calls=calls)

    def answer(body):
        return " ".join(sorted(set(re.findall(r"(?:a?sync|mcp) order-\d+", text_of(body)))))

    return three_agents(calls=calls, answer=answer, delay=0.02)(body)


def _write_config(folder):
    (folder / "server.py").write_text(_MCP_SERVER)
    tools = f"""
        mcp_servers: {{depot: {{command: ["{sys.executable}", "{folder / "server.py"}"]}}}}
        tools: {{ship: {{mcp: depot}}}}
    """
    config = config_folder(folder, tools=tools)
    edit(config / "crewai/agents.yaml", "execution:\n", "execution:\n  tools: [ship]\n")
