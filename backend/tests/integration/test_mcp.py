import asyncio
import contextlib
import json
import os
import subprocess
import sys
import time

import pytest

from core.tools.mcp import connection
from crewyard import ConfigError, RunTimeoutError, ToolServerError, create_crew
from crewyard.testing import ScriptedModel
from support import mcp_server
from support.crews import MODEL, config_folder, edit, text_of, three_agents, tool_results
from support.model_server import Reply

TOKEN = "desk-secret-0123456789"
STDIO = {"command": [sys.executable, mcp_server.__file__], "pass_env": ["DESK_TOKEN"]}


class Desk:
    """A config folder and its server, which notes its calls beside tools.yaml."""

    def __init__(self, parent, transport="stdio"):
        self.config = config_folder(parent)
        self.folder, self.transport = self.config / "crewai", transport
        self.server, self.process, self.port = STDIO, None, 0
        self._agents = (self.folder / "agents.yaml").read_text()

    def listen(self):
        self.process = subprocess.Popen(
            [*STDIO["command"], str(self.port), self.transport],
            cwd=self.folder,
            env=os.environ | {"DESK_TOKEN": TOKEN},
            stdout=subprocess.PIPE,
        )
        self.port = int(self.process.stdout.readline())
        self.server = {"url": f"http://127.0.0.1:{self.port}/mcp", "token_env": "DESK_TOKEN"}

    def stop(self):
        if self.process:
            with self.process:
                self.process.kill()

    def write(self, server=None, **tools):
        entries = {name: {"mcp": "desk", **rules} for name, rules in tools.items()}
        text = json.dumps({"tools": entries, "mcp_servers": {"desk": server or self.server}})
        config_folder(self.config.parent, tools=text, agents=self._agents)
        role = "  role: Execution Agent\n"
        edit(self.folder / "agents.yaml", role, f"{role}  tools: {list(tools)}\n")

    def crew(self, server=None, model=MODEL, **tools):
        self.write(server, **tools)
        return create_crew(model=model, config_dir=self.config)

    @property
    def calls(self):
        path = self.folder / "calls.txt"
        return path.read_text().splitlines() if path.exists() else []


@contextlib.contextmanager
def running(parent, transport):
    desk = Desk(parent, transport)
    try:
        if transport != "stdio":
            desk.listen()
        yield desk
    finally:
        desk.stop()


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("DESK_TOKEN", TOKEN)


@pytest.fixture(scope="module", params=["stdio", "events", "json"])
def shared_desk(request, tmp_path_factory):
    with running(tmp_path_factory.mktemp("desk"), request.param) as desk:
        yield desk


@pytest.fixture
def desk(shared_desk):
    (shared_desk.folder / "calls.txt").unlink(missing_ok=True)
    return shared_desk


@pytest.fixture
def use(model_server):
    def use(crew, name, timeout=None, **arguments):
        model_server.handler = three_agents(calls=[(name, arguments)])
        return crew.run("Go", timeout=timeout).tool_calls[0]

    return use


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_only_listed_tools_are_offered_or_reachable(desk, use, model_server):
    crew = desk.crew(ticket={"mcp_name": "find_ticket"})
    assert use(crew, "ticket", number=7, owner=None).output == "工单 7 of None is open"
    (offered,) = (tool["function"] for tool in model_server.requests[1]["tools"])
    assert (offered["name"], offered["description"]) == ("ticket", "Find a ticket by its number.")
    assert offered["parameters"]["required"] == ["number"]
    assert 'no tool named "wipe"' in use(crew, "wipe").error
    assert "number: 'x' is not of type 'integer'" in use(crew, "ticket", number="x").error
    assert desk.calls == ["find_ticket 7"]


def test_a_picture_reaches_the_model(desk, use, model_server):
    assert use(desk.crew(chart={}), "chart").output == "[The picture chart-1.png, attached]"
    assert "data:image/png;base64,iVBORw0KGg" in str(model_server.requests)


def test_errors_binary_content_and_the_cap(desk, use):
    crew = desk.crew(fail={}, picture={}, dump={"max_output_chars": 10})
    assert "no such queue (token [DESK_TOKEN])" in use(crew, "fail").error
    assert use(crew, "picture").output == "[image: image/png, 2,000 bytes, not shown]"
    cut = use(crew, "dump", size=300_000).output
    assert cut == "xxxxxxxxxx\n[Cut: 10 of 300000 characters are shown.]"


def test_approval_comes_before_the_server_is_called(desk, model_server):
    model_server.handler = three_agents(calls=[("wipe", {})])
    crew = desk.crew(wipe={"approval": True})
    refused, approved = crew.run("Wipe it"), crew.run("Wipe it")
    assert crew.resume(refused.run_id, approve=False).tool_calls[0].status == "refused"
    assert (approved.status, desk.calls) == ("awaiting_approval", [])
    assert crew.resume(approved.run_id, approve=True).tool_calls[0].output == "wiped"
    assert desk.calls == ["wipe"]


def test_a_timeout_cancels_the_call_on_the_server(desk, use):
    crew = desk.crew(slow={"timeout": 1}, wipe={})
    assert "no result in 1 seconds" in use(crew, "slow", seconds=60).error
    eventually(lambda: desk.calls == ["slow began", "slow cancelled"])
    assert use(crew, "wipe").output == "wiped"


def test_the_servers_idempotence_hint_is_not_trusted(desk, use):
    crew = desk.crew(slow={})
    with pytest.raises(RunTimeoutError) as stopped:
        use(crew, "slow", timeout=1.5, seconds=60)
    eventually(lambda: desk.calls == ["slow began", "slow cancelled"])
    assert crew.resume(stopped.value.run_id).tool_calls[0].status == "interrupted"
    assert desk.calls.count("slow began") == 1


async def test_concurrent_runs_each_get_their_own_result(desk, model_server):
    def execution(body):
        number = int(text_of(body).partition("Ticket #")[2].split()[0])
        results = tool_results(body)
        return (
            Reply(results[0])
            if results
            else Reply(tool_calls=[("find_ticket", {"number": number})])
        )

    model_server.handler = three_agents(execution=execution)
    crew = desk.crew(find_ticket={})
    results = await asyncio.gather(*(crew.arun(f"Ticket #{n} please") for n in range(30)))
    outputs = [result.tool_calls[0].output for result in results]
    assert outputs == [f"工单 {n} of nobody is open" for n in range(30)]
    assert len(desk.calls) == 30


def test_a_missing_tool_is_named_with_its_line(desk, model_server):
    expected = r'tools.yaml:1: .*"desk" has no tool "find_tickets". Did you mean "find_ticket"\?'
    with pytest.raises(ConfigError, match=expected):
        desk.crew(find_tickets={})


def test_crews_share_one_child_that_sees_only_what_it_is_passed(tmp_path, use, monkeypatch):
    monkeypatch.setenv("HOST_SECRET", "1")
    desk = Desk(tmp_path)
    first, second = (json.loads(use(desk.crew(about={}), "about").output) for _ in range(2))
    assert first["pid"] == second["pid"]
    assert {"PATH", "DESK_TOKEN"} <= set(first["variables"])
    assert not {"HOST_SECRET", "OPENAI_API_KEY"} & set(first["variables"])


@pytest.mark.parametrize("transport", ["stdio", "events", "json"])
@pytest.mark.one_pass
def test_a_server_that_dies_is_reconnected_for_the_next_call(tmp_path, use, transport):
    with running(tmp_path, transport) as desk:
        crew = desk.crew(crash={"idempotent": True}, wipe={})
        assert "may have taken effect" in use(crew, "crash").error
        if desk.process:
            desk.stop()
            if transport == "json":
                assert "the call was not made" in use(crew, "wipe").error
            desk.listen()
        assert use(crew, "wipe").output == "wiped"
        assert desk.calls == ["crash", "wipe"]


def test_a_server_starts_under_a_loop_policy_that_has_no_child_watcher(tmp_path, use, monkeypatch):
    """uvloop's policy has none, and a host may install it after Crewyard's loops have started."""

    def no_watcher():
        raise NotImplementedError

    monkeypatch.setattr(asyncio.get_event_loop_policy(), "get_child_watcher", no_watcher, False)
    assert use(Desk(tmp_path).crew(wipe={}), "wipe").output == "wiped"


def start_error(desk, server, kind=ToolServerError):
    with pytest.raises(kind) as caught:
        desk.crew(server, ScriptedModel(), wipe={})
    text = str(caught.value)
    assert caught.value.__context__ is None
    assert not any(noise in text for noise in (TOKEN, "Traceback", "ExceptionGroup"))
    return text


def test_a_program_that_cannot_start(tmp_path, capfd):
    desk = Desk(tmp_path)
    assert '"./absent" cannot be run (No such file' in start_error(desk, {"command": ["./absent"]})
    code = "import os; raise KeyError('bad login ' + os.environ['DESK_TOKEN'])"
    text = start_error(desk, STDIO | {"command": [sys.executable, "-c", code]})
    assert text.endswith("KeyError: 'bad login [DESK_TOKEN]'\n  (exit status 1)")
    assert capfd.readouterr() == ("", "")


def test_a_program_that_hangs_at_start_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "START_SECONDS", 0.5)
    script = 'trap "" TERM; echo $$ > pid; echo "Password:" >&2; exec sleep 60'
    desk = Desk(tmp_path)
    text = start_error(desk, {"command": ["sh", "-c", script]})
    assert "did not answer in 0.5 s" in text and text.endswith("Password:")
    assert not is_alive(int((desk.folder / "pid").read_text()))


def test_a_line_without_end_is_refused(tmp_path):
    code = "while True: print(end='x' * 2**20)"
    assert "over 32 MB" in start_error(Desk(tmp_path), {"command": [sys.executable, "-c", code]})


def test_an_http_server_that_cannot_be_used(tmp_path, monkeypatch):
    with running(tmp_path, "events") as desk:
        root = desk.server["url"].removesuffix("mcp")
        assert "its answer is not MCP" in start_error(desk, desk.server | {"url": root})
        assert "HTTP 404" in start_error(desk, desk.server | {"url": f"{root}x?key={TOKEN}"})
        desk.crew(desk.server | {"url": f"{root}mcp/"}, ScriptedModel(), wipe={})
        monkeypatch.setenv("DESK_TOKEN", f"{TOKEN}-old")
        assert 'HTTP 401. Check its "token_env"' in start_error(desk, desk.server)
        monkeypatch.delenv("DESK_TOKEN")
        assert "DESK_TOKEN is not set" in start_error(desk, desk.server, ConfigError)
    assert "cannot be reached: the connection failed" in start_error(desk, {"url": root})


HOST = """
import asyncio, json, logging, os, signal, sys, warnings
from crewyard import create_crew
from crewyard.testing import ScriptedModel, call

def state():
    watcher = getattr(asyncio.get_event_loop_policy(), "_watcher", None)
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    return watcher, handlers, logging.root.handlers[:], logging.root.level, dict(os.environ)

before = state()
model = ScriptedModel({"type": "action"}, call("about"), "Done", {"response": "Done"})
result = create_crew(model=model, config_dir=sys.argv[1]).run("Go")
assert state() == before
print(json.loads(result.tool_calls[0].output)["pid"])
"""


@pytest.mark.one_pass
def test_the_host_is_left_alone_and_children_end_with_it(tmp_path):
    desk = Desk(tmp_path)
    # A launcher that would outlive the end of its input.
    script = 'echo $$ > pid; "$@"; exec sleep 60'
    desk.write({"command": ["sh", "-c", script, "sh", *STDIO["command"]]}, about={})
    host = subprocess.run([sys.executable, "-c", HOST, desk.config], capture_output=True, text=True)
    assert (host.returncode, host.stderr) == (0, "")
    assert not is_alive(int(host.stdout))
    assert not is_alive(int((desk.folder / "pid").read_text()))


def test_a_tool_that_requires_a_task_is_waited_for_and_cancelled(tmp_path, use):
    desk = Desk(tmp_path)
    crew = desk.crew(export={"timeout": 2})
    done = use(crew, "export")
    assert (done.output, done.error) == ("exported", None)
    assert use(crew, "export", endless=True).status != "completed"
    eventually(lambda: desk.calls == ["export cancelled"])
