"""The command line, in this process (quick) or in another (real)."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from core.runtime.cli import main

TESTS = Path(__file__).parent.parent
ROOT = TESTS.parent.parent


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def in_process(monkeypatch, capsys):
    def run(*arguments, expect=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["crewyard", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        outcome = Outcome(exit_.value.code or 0, *capsys.readouterr())
        assert expect in (None, outcome.code), outcome
        return outcome

    monkeypatch.setattr(sys, "path", list(sys.path))
    return run


def python(*arguments, cwd=None, **env):
    """Run Python in a new process that can import `support`, and require success."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(TESTS), **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return Outcome(0, done.stdout, done.stderr)
