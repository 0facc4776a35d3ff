"""Ctrl-C, a full disk and a locked database: a clear message, and nothing lost."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from core.db import sqlite
from crewyard import RunTimeoutError, create_crew
from support.crews import agent_of, three_agents
from support.database import locked
from support.model_server import Reply
from support.waiting import wait_until

pytestmark = pytest.mark.one_pass


def start(*arguments, max_file_bytes=None, **options):
    def prepare():
        if max_file_bytes:
            resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [sys.executable, "-m", "crewyard", *arguments]
    return subprocess.Popen(command, text=True, preexec_fn=prepare, **pipes)


def ending(process):
    said = process.communicate()[1]
    assert "Traceback" not in said
    return process.returncode, said


def test_a_run_goes_on_after_ctrl_c(model_server, cli):
    cli("init", "my configs")
    model_server.handler = three_agents(execution=lambda body: Reply("Late.", delay=120))
    running = start("run", "hi", "--config", "my configs")
    wait_until(lambda: len(model_server.requests) == 2)
    running.send_signal(signal.SIGINT)
    code, said = ending(running)
    run_id = cli("runs", "list", "--json").json[0]["run_id"]
    assert (code, f"crewyard runs resume {run_id} --config 'my configs'\n" in said) == (130, True)
    model_server.handler = three_agents()
    assert cli("runs", "resume", run_id).out.startswith("Done.")
    assert [agent_of(body) for body in model_server.requests].count("intent") == 1


def test_ctrl_c_ends_the_wait_for_a_locked_database(cli):
    cli("init-data")
    with locked():
        waiting = start("keys", "create")
        assert "locked" in waiting.stderr.readline()
        time.sleep(0.5)  # Rich prints a line again if it is interrupted just after writing it
        waiting.send_signal(signal.SIGINT)
        assert ending(waiting) == (130, "Stopped.\n")


def test_a_locked_database_is_named_as_the_cause(model_server, cli, monkeypatch):
    crew = create_crew()
    with locked(), pytest.raises(RunTimeoutError, match="database was locked"):
        crew.run("hi", timeout=1)
    monkeypatch.setattr(sqlite, "_LOCK_WAIT_SECONDS", 0)
    with locked():
        assert "Another connection has held it" in cli("init-data", expect=1).err


def test_indexing_goes_on_once_the_disk_has_room(cli):
    records = ({"_id": n, "text": " ".join(f"w{n}x{k}" for k in range(60))} for n in range(1500))
    Path("big.jsonl").write_text("\n".join(map(json.dumps, records)))
    cli("init-data")
    code, said = ending(start("knowledge", "add", "big.jsonl", max_file_bytes=2**20))
    assert (code, "disk has room" in said) == (1, True)
    cli("knowledge", "add", "big.jsonl")
    assert cli("knowledge", "list", "--json").json["files"][0]["documents"] == 1500


def test_init_leaves_no_half_file_to_be_kept(cli):
    code, said = ending(start("init", max_file_bytes=9000))
    assert (code, said.startswith("Cannot write configs")) == (2, True)
    cli("init")
    cli("init", "whole")
    files = [p.relative_to("whole") for p in Path("whole").rglob("*") if p.is_file()]
    assert all(Path("configs", f).read_bytes() == Path("whole", f).read_bytes() for f in files)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_output_that_has_no_room(cli):
    with Path("/dev/full").open("w") as full:
        said = f"Cannot write the output: {os.strerror(28)}.\n"
        assert ending(start("models", "--json", stdout=full)) == (1, said)
