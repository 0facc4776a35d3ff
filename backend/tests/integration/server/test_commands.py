"""`crewyard serve` and `crewyard mcp`, each in a process of its own."""

import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

from crewyard import Knowledge
from support.cli import python
from support.crews import config_folder, edit, three_agents
from support.model_server import Reply
from support.serving import bearer, events_of, new_key, served
from support.waiting import wait_until

SHOP = '''
from crewyard import create_crew, tool

def stock(item: str) -> int:
    """How many there are."""
    print("counting", end="", flush=True)
    return 7

def refund(order_id: str) -> str:
    """Refund an order."""

crew = create_crew(tools=[stock, tool(refund, approval=True)])
'''
STOCK = [("stock", {"item": "x"})]


def test_serve(model_server, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    model_server.handler = three_agents(calls=STOCK)
    command = [sys.executable, "-m", "crewyard", "serve", "--port", "0", "--app", "shop:crew"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = server.stderr.readline()
            assert "openai/gpt-5.6-luna" in line
            address = re.search(r"http://127\.0\.0\.1:\d+", line)[0]
            result = httpx.post(f"{address}/api/runs", json={"message": "Count"}, timeout=60)
            assert result.json()["tool_calls"][0]["output"] == "7"
        finally:
            server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait(30)) == ("", 0)


@pytest.mark.one_pass
def test_a_server_that_stops_tells_those_who_wait(model_server, cli):
    model_server.handler = three_agents(execution=lambda _: Reply("Late.", delay=120))
    command = [sys.executable, "-m", "crewyard", "serve", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://[\d.:]+", server.stderr.readline())[0] + "/api/runs"
            orders = ({"message": "hi", "stream": stream} for stream in (False, True))
            threads = ThreadPoolExecutor()
            whole, streamed = (threads.submit(httpx.post, url, json=o, timeout=60) for o in orders)
            wait_until(lambda: len(model_server.requests) == 4)
        finally:
            server.send_signal(signal.SIGINT)
        with pytest.raises(subprocess.TimeoutExpired):
            server.wait(0.5)
        server.send_signal(signal.SIGINT)
        assert (server.stderr.read(), server.wait(30)) == ("", 0)
    assert whole.result().status_code == 503
    assert events_of(streamed.result().text)[-1] == ("error", whole.result().json())
    assert [run["status"] for run in cli("runs", "list", "--json").json] == ["cancelled"] * 2


def test_serve_gives_the_default_crew_documents(cli, model_server, tmp_path, monkeypatch):
    apps = []
    monkeypatch.setattr("core.runtime.server.serving.serve", lambda app, *_: apps.append(app))
    (tmp_path / "zoo.md").write_text("The zebra limit is 800.")
    Knowledge("zoo").add("zoo.md")
    model_server.handler = three_agents("question", answer="It is 800.", citations=[1])
    cli("serve", "--docs", "zoo.md")
    cli("serve", "--collection", "zoo")
    key = bearer(new_key("other"))
    found = []
    for app in apps:
        with served(app) as address:
            asked = {"json": {"message": "What is the zebra limit?"}, "timeout": 60}
            found.append(
                httpx.post(f"{address}/api/runs", headers=key, **asked).json()["grounding"]
            )
    assert found == ["supported", "unconfirmed"]


def test_serve_says_why_it_cannot_start(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in cli("serve", "--port", taken.getsockname()[1], expect=2).err
    assert "No provider" in cli("serve", "--port", 0, "--model", "nobody/x", expect=2).err
    assert "no config folder" in cli("serve", "--config", "nowhere", expect=2).err


@pytest.mark.one_pass
def test_without_the_extra():
    script = """
import sys
sys.modules.update(dict.fromkeys(["fastapi", "prometheus_client"]))
from crewyard import *
from crewyard.__main__ import main
import core.runtime.server.mcp
try:
    create_app()
except MissingExtraError as error:
    print(error)
sys.argv = ["crewyard", "serve"]
try:
    main()
except SystemExit as exit:
    print(exit.code)
"""
    outcome = python("-c", script)
    assert (
        outcome.out.endswith('pip install "path/to/clone[server]"\n2\n')
        and "[server]" in outcome.err
    )


@pytest.mark.one_pass
async def test_the_official_mcp_client(model_server, tmp_path):
    (tmp_path / "shop.py").write_text(SHOP)
    folder = config_folder(tmp_path)
    edit(folder / "scenarios/5_risk_check.yaml", "id: risk_check", "id: 风险")
    for tenant in ("acme", "other"):
        (tmp_path / f"{tenant}.md").write_text("The zebra limit is 800.")
        Knowledge("zoo", tenant_id=tenant).add(tmp_path / f"{tenant}.md", relative_to=tmp_path)
    arguments = ["mcp", "--tenant", "acme", "--app", "shop:crew", "--config", str(folder)]
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "crewyard", *arguments], env=os.environ, cwd=tmp_path
    )
    async with stdio_client(server, sys.__stderr__) as pipes, ClientSession(*pipes) as session:
        await session.initialize()
        names = [tool.name for tool in (await session.list_tools()).tools]
        assert len(names) >= 7 and all(re.fullmatch(r"[\w-]+", n, re.ASCII) for n in names)

        model_server.handler = three_agents(calls=STOCK, answer="有 7 个。")
        called = await session.call_tool("crewyard", {"message": "数一数"})
        result = called.structuredContent
        assert "有 7 个。" in called.content[0].text
        assert (result["response"], result["tool_calls"][0]["output"]) == ("有 7 个。", "7")
        model_server.handler = three_agents(calls=[("refund", {"order_id": "A1"})])
        heard = []

        async def hear(progress, _total, message):
            heard.append((progress, message))

        paused = await session.call_tool("knowledge_qa", {"message": "Refund A1"}, None, hear)
        assert paused.structuredContent["status"] == "awaiting_approval"
        numbers, messages = zip(*heard, strict=True)
        assert numbers == tuple(range(1, len(heard) + 1))
        assert {"starting", "intent: completed", "refund: awaiting_approval"} <= set(messages)

        found = await session.call_tool("search_knowledge", {"query": "zebra", "collection": "zoo"})
        assert [s["source_ref"] for s in found.structuredContent["snippets"]] == ["acme.md:1"]
        for name, given, said in [
            ("knowledge_q", {"message": "hi"}, "knowledge_qa"),
            ("crewyard", {}, "message"),
            ("search_knowledge", {"query": "zebra", "tenant_id": "other"}, "tenant_id"),
        ]:
            failed = await session.call_tool(name, given)
            assert failed.isError and said in failed.content[0].text
