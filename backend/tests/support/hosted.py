"""Calling hosted models in tests."""

import asyncio
import json
import time

from core.config.catalog import LLMCatalog
from core.config.folder import config_file
from core.config.schema import load
from core.config.yaml_reader import read_yaml
from core.engine.loop import engine_loop
from core.llm.registry import resolve_model
from core.llm.types import ModelRequest
from support.model_server import Raw

CATALOG = load(read_yaml(config_file(None, "database/llm_catalog.yaml")), LLMCatalog)
KEY = "sk-secret-4f9a81c2d7"
QUESTION = {"role": "user", "content": "Answer in JSON."}
TOOL = {"name": "stock", "description": "Count stock.", "parameters": {"type": "object"}}
SCHEMA = {
    "title": "Count",
    "type": "object",
    "properties": {"n": {"type": "integer", "minimum": 0}},
    "required": ["n"],
}


def call(name="openai/gpt-4o-mini", on_text=None, catalog=CATALOG, timeout=30, **request):
    async def work():
        async with asyncio.timeout(timeout):
            asked = ModelRequest(**{"messages": [QUESTION], **request})
            return await resolve_model(name, catalog).complete(asked, on_text)

    return engine_loop.wait(work())


def speaking(protocol):
    """The catalog, with this protocol for its first provider."""
    first = CATALOG.providers[0].model_copy(update={"protocol": protocol})
    return CATALOG.model_copy(update={"providers": (first, *CATALOG.providers[1:])})


def after_tools(reply):
    """The messages that follow a reply's tool calls."""
    results = [{"role": "tool", "tool_call_id": c.id, "content": "7"} for c in reply.tool_calls]
    return json.loads(json.dumps([QUESTION, reply.as_message(), *results]))


def completion(message, finish="stop", **more):
    return Raw(body={"choices": [{"message": message, "finish_reason": finish}], **more})


def delta(finish=None, **part):
    return {"choices": [{"delta": part, "finish_reason": finish}]}


def stream(*events):
    lines = (f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)
    return Raw(body="".join(lines), content_type="text/event-stream")


def error(status, message="No.", headers=None, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers=headers or {})


def eventually(condition):
    deadline = time.monotonic() + 10
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()
