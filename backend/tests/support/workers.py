"""Real `crewyard worker` processes."""

import json
import os
import subprocess
import sys
import time

from support.cli import TESTS
from support.forks import Fork

START_SECONDS = 120


class Worker:
    def __init__(self, log, arguments, env, forked):
        self._log = log
        command = ("crewyard", "worker", *map(str, arguments))
        env = {**os.environ, "PYTHONPATH": str(TESTS), **env}
        with log.open("w") as output:
            if forked:
                self.process = Fork(*command, env=env, cwd=log.parent, out=log, err=log)
            else:
                self.process = subprocess.Popen(
                    [sys.executable, "-m", *command],
                    env=env,
                    cwd=log.parent,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                )
        self.pid = self.process.pid

    @property
    def log(self):
        return self._log.read_text(encoding="utf-8")

    @property
    def is_alive(self):
        return self.process.poll() is None

    def ready(self):
        deadline = time.monotonic() + START_SECONDS
        while "is ready" not in self.log:
            assert self.is_alive and time.monotonic() < deadline, self.log
            time.sleep(0.05)
        return self

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Fleet:
    """Its workers note each side effect in one ledger, and are killed at the end."""

    def __init__(self, folder, **env):
        self.folder, self.workers = folder, []
        self._ledger = folder / "ledger.jsonl"
        self._ledger.touch()
        self._env = {"LEDGER": str(self._ledger), **env}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def spawn(self, *arguments, app="support.worker_app:crew", forked=False, **env):
        log = self.folder / f"worker-{len(self.workers)}.log"
        arguments = ("--app", app, *arguments) if app else arguments
        self.workers.append(Worker(log, arguments, self._env | env, forked))
        return self.workers[-1]

    def start(self, count, *arguments, **more):
        return [worker.ready() for worker in [self.spawn(*arguments, **more) for _ in range(count)]]

    def effects(self):
        return [json.loads(line) for line in self._ledger.read_text().splitlines()]

    def done(self):
        return [effect["what"] for effect in self.effects()]

    def release(self, order):
        (self.folder / order).touch()
