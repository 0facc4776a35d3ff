"""Limits on what comes from callers, tools and models."""

import asyncio
import json
import os
import re
import sys
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from core.agent import agent_loop
from core.agent.crewai import conversation, request, runner
from core.config import thought_templates
from core.engine import checks, nesting
from core.llm.providers import hosted, pool
from core.thought import messages
from core.tools import builtin
from core.tools import builtin as file_reader
from core.tools.mcp import connection
from core.tools.mcp.transports import MAX_MESSAGE_BYTES
from core.tools.tool import DEFAULT_MAX_OUTPUT_CHARS
from core.util import retry
from crewyard import ModelError, ToolError, UsageError, create_crew, tool
from support.crews import text_of, three_agents, tool_results
from support.model_server import ModelServer, Raw, Reply, in_turn

from .inputs import gzipped, repeated, sparse, write
from .registry import limit

SLOW_IMPORTS = ("crewai", "crewai_tools", "trafilatura", "pypdfium2", "alembic.command")
MODEL = "openai/gpt-4o-mini"


@contextmanager
def crew_on(handler=None, **options):
    with ModelServer(handler or three_agents()) as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY="test")
        yield create_crew(model=MODEL, **options), server


@contextmanager
def running(handler=None, message="Do it.", options=None, then=None, **arguments):
    with crew_on(handler, **options or {}) as (crew, server):

        def run():
            result = crew.run(message, **arguments)
            return then(result, server.requests) if then else None

        yield run


def call_errors(result, requests):
    return " ".join(chain([call.error or "" for call in result.tool_calls], map(text_of, requests)))


@limit("Runs inside runs", nesting.MAX_DEPTH, far=1000)
@contextmanager
def nested_runs(size):
    begun = []

    def deeper() -> str:
        begun.append(1)
        try:
            return crew.run("Do it.").response if len(begun) < size else "Done."
        except UsageError as error:
            raise ToolError(str(error)) from None

    with crew_on(three_agents(calls=[("deeper", {})]), tools=[deeper]) as (crew, _):
        yield lambda: crew.run("Do it.") and len(begun)


@limit("A message", checks.MAX_MESSAGE_CHARS, "message is longer", far=500)
def message(size):
    return running(message="x" * size)


@limit("A run's inputs, together", request.MAX_INPUT_CHARS, "inputs are longer", far=100)
def run_inputs(size):
    return running(inputs={"a": "x" * size})


@limit("A tenant's, user's or session's id", checks.MAX_ID_CHARS, "printable char", far=10**5)
def session_id(size):
    return running(session_id="x" * size)


@limit("A session's history", conversation.MAX_TURNS, far=4)
@contextmanager
def history(size):
    with crew_on(three_agents("chat")) as (crew, server):
        for _ in range(size):
            crew.run("Hello walrus.", session_id="s")

        def run():
            server.requests.clear()
            crew.run("Goodbye.", session_id="s")
            return max(text_of(body).count("Hello walrus.") for body in server.requests)

        yield run


@limit("Tool calls in one reply", agent_loop.MAX_CALLS_AT_ONCE, "none was run", far=100)
def tool_calls(size):
    calls = [("calculator", {"expression": "1"})] * size
    return running(three_agents(calls=calls), then=call_errors)


@limit("A tool's output", DEFAULT_MAX_OUTPUT_CHARS, far=2000)
def tool_output(size):
    def dump() -> str:
        """Everything."""
        return "~" * size

    def shown(_, requests):
        return max(text.count("~") for body in requests for text in tool_results(body))

    return running(three_agents(calls=[("dump", {})]), options={"tools": [dump]}, then=shown)


def _with_tool(tools, call):
    write("crewai/tools.yaml", tools)
    write("crewai/agents.yaml", "a: {role: R, goal: G, backstory: B, tools: [t]}")
    write("crewai/tasks.yaml", "a: {description: '{message}', expected_output: E}")
    write("crewai/workflow.yaml", "steps: [a]")

    def handler(body):
        return Reply("Done.") if tool_results(body) else Reply(tool_calls=[("t", call)])

    return running(handler, options={"config_dir": Path.cwd()}, then=call_errors)


@limit("A file for the `read_file` tool", file_reader.MAX_FILE_BYTES, "larger than", far=100)
def tool_file(size):
    sparse("crewai/data/a.txt", size)
    return _with_tool("tools: {t: {builtin: read_file, root: data}}", {"file_path": "a.txt"})


@limit("An expression for `calculator`", builtin.MAX_EXPRESSION_CHARS, "is longer", far=10_000)
def expression(size):
    return lambda: builtin.calculator("(" * size)


def _with_server(program):
    servers = {"s": {"command": [sys.executable, "-c", program]}}

    def run():
        tools = json.dumps({"tools": {"t": {"mcp": "s"}}, "mcp_servers": servers})
        with _with_tool(tools, {}) as action:
            return action()

    return run


@limit("A message from an MCP server", MAX_MESSAGE_BYTES, "32 MB", far=30)
def mcp_message(size):
    return _with_server(
        f"import os\nfor _ in range({size} // 2**16 + 1): os.write(1, b'x' * 2**16)\ninput()"
    )


@limit("A `Retry-After` that is waited for", retry.MAX_WAIT_SECONDS, "429", far=10**6)
def retry_after(size):
    return running(lambda _: Raw(429, {}, headers={"Retry-After": str(size)}))


@limit("A reply: gzip", pool.MAX_REPLY_BYTES, "reply is over", far=16)
def reply_bomb(size):
    reply = Raw(200, gzipped(repeated(b" ", size)), headers={"Content-Encoding": "gzip"})
    return running(lambda _: reply)


@limit("A reply's text", hosted.MAX_TEXT_CHARACTERS, "reply is over", far=25)
def reply_text(size):
    return running(lambda _: Reply("x" * size))


@limit("A tool's time: set to 1 s", 1, "1 s", far=3600)
def tool_time(size):
    async def wait() -> str:
        """Takes its time."""
        return await asyncio.sleep(size, "Done.")

    options = {"tools": [tool(wait, timeout=1, idempotent=True)]}
    return running(three_agents(calls=[("wait", {})]), options=options, then=call_errors)


@limit("Requests for one call", retry.MAX_REQUESTS, far=1000)
@contextmanager
def failing_requests(size):
    failures = [Raw(503, {}, headers={"Retry-After": "0"})] * size
    with crew_on(in_turn(*failures, Reply("Done."))) as (crew, server):

        def run():
            with suppress(ModelError):
                crew.run("Do it.")
            return len(server.requests)

        yield run


@limit("A whole reply, or a stream's first event: lowered to 0.2 s", 1, "ime|no ", far=3600)
def reply_time(size):
    pool.REPLY_SECONDS = 0.2
    return running(lambda _: Reply("Done.", delay=size))


@limit("Between a stream's events, pings aside: lowered to 0.2 s", 1, "ime|no |stall", far=3600)
@contextmanager
def stalled_stream(size):
    pool.STALL_SECONDS = 0.2
    event = 'data: {"choices": [{"delta": {"content": "a"}}]}\n\n'
    stream = [event, *[": ping\n\n"] * (20 * size)]
    usual = three_agents("chat")

    def handler(body):
        slow = Raw(200, iter(stream), "text/event-stream", chunk_delay=0.05)
        return slow if body.get("stream") else usual(body)

    async def read(crew):
        return [event async for event in crew.stream("Hello.")]

    with crew_on(handler) as (crew, _):
        yield lambda: asyncio.run(read(crew))


@limit("An MCP server's start: lowered to 0.2 s", 1, "did not answer", far=30)
def mcp_start(size):
    connection.START_SECONDS = 0.2
    return _with_server(f"import time; time.sleep({size})")


@limit("Text for the office tools", builtin._MAX_CHARS, "^not read$", far=500)
def office_text(size):
    text = "Ann will call Bo by Monday. ".ljust(size - 1) + " Zed will be last."
    return lambda: None if "Zed" in str(builtin.generate_action_items(text)) else "not read"


@limit("Text searched for a required slot", messages.MAX_CHARACTERS, "^not found$", far=20)
def slot_text(size):
    text = "@".center(size + 2, "x")
    wanted = {"mark": thought_templates.Slot(patterns=(re.compile("@"),))}
    return lambda: (
        messages.find_slots(wanted, wanted, [text], messages.MAX_CHARACTERS) or "not found"
    )


@limit("Paused runs in one listing", runner.MAX_LISTED, "limit must be", far=10**6)
@contextmanager
def paused_runs(size):
    with crew_on() as (crew, _):
        yield lambda: crew.paused(limit=size)
