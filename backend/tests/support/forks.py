"""`python -m MODULE` without the seconds that importing CrewAI takes.

Each process is a fork of a server that has imported Crewyard and CrewAI, and has run nothing. It
ends without Python's clean-up, so a test of starting, importing or exiting needs a new process.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from multiprocessing import forkserver
from pathlib import Path
from unittest import mock

from support.cli import TESTS, Outcome


class Fork:
    """Like `subprocess.Popen`. Its output is added to the files `out` and `err`."""

    def __init__(self, module, *arguments, cwd, env, out, err):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["support.preloaded", __name__])
        with mock.patch.dict(os.environ, PYTHONPATH=str(TESTS)):
            forkserver.ensure_running()
        given = (module, list(map(str, arguments)), cwd, env, out, err)
        self._process = context.Process(target=_run, args=given)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if (code := self.poll()) is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return code

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        if self.poll() is None:
            self._process.kill()


def forked(module, *arguments, **env):
    """Run the module in a fork, and require success."""
    with tempfile.TemporaryDirectory() as folder:
        out, err = Path(folder, "out"), Path(folder, "err")
        fork = Fork(module, *arguments, cwd=Path.cwd(), env=os.environ | env, out=out, err=err)
        try:
            done = Outcome(fork.wait(), out.read_text("utf-8"), err.read_text("utf-8"))
        finally:
            fork.kill()
    assert done.code == 0, done.out + done.err
    return done


def _run(module, arguments, cwd, env, out, err):
    for number, path in ((1, out), (2, err)):
        with path.open("a") as file:
            os.dup2(file.fileno(), number)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, str(cwd))
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)
