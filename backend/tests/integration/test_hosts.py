"""Real hosts, and consoles of other encodings. benchmarks/hosts.py tries every host."""

import io
import json
import sys

import pytest

from core.runtime.cli import main
from support.crews import three_agents
from support.hosts import faults_in

ANSWER = "café → 年假 😀"


@pytest.mark.one_pass
@pytest.mark.parametrize(
    "host",
    [
        "django gevent patch-first",
        "flask gevent preload",
        "celery prefork preload",
        "celery gevent",
    ],
)
def test_runs_and_the_hosts_own_work_go_on_side_by_side(host):
    assert not (faults := faults_in(host)), "\n".join(faults)


@pytest.mark.one_pass
@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_console_that_is_not_utf8(model_server, monkeypatch, tmp_path, encoding):
    def printed(*arguments, typed=b""):
        stdout = io.TextIOWrapper(io.BytesIO(), encoding)
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(sys, "stdout", stdout)
            patch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed), encoding))
            patch.setattr(sys, "argv", ["crewyard", *arguments])
            main()
        assert stop.value.code == (2 if "--config" in arguments else 0)
        stdout.flush()
        return stdout.buffer.getvalue()

    monkeypatch.chdir(tmp_path)
    model_server.handler = three_agents(answer=ANSWER)
    escaped = ANSWER.encode(encoding, "backslashreplace")
    assert escaped in printed("run", "hi")
    assert escaped in printed("chat", typed=b"hi \x81\n")
    result = json.loads(printed("run", ANSWER, "--json").decode("ascii"))
    assert result["response"] == ANSWER
    assert escaped in printed("runs", "show", result["run_id"])
    assert ANSWER in str(json.loads(printed("runs", "show", result["run_id"], "--json")))
    assert (
        "年假" in json.loads(printed("run", "hi", "--config", "年假", "--json"))["error"]["message"]
    )
    assert printed("scenarios")
