"""Limits on requests to a model's provider."""

import asyncio
import json
import socket
from contextlib import ExitStack, contextmanager

from core.config.catalog import Provider
from core.engine.loop import engine_loop
from core.llm import structured
from core.llm.providers import pool
from core.llm.providers.hosted import HostedModel
from core.llm.types import ModelRequest
from support.model_server import ModelServer, Reply

from .registry import limit

_HELLO = ModelRequest(messages=[{"role": "user", "content": "Hello."}])


def _model(url):
    return HostedModel(Provider(name="own", base_url=url, api_key_required=False), "m", None)


@limit("Connecting: lowered to 0.2 s", 2, "cannot connect.*Timeout")
@contextmanager
def connecting(size):
    """A server that accepts nobody, with `size` callers ahead of us."""
    pool.CONNECT_SECONDS = 0.2
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, ExitStack() as callers:
        for _ in range(size):
            caller = callers.enter_context(socket.socket())
            caller.setblocking(False)
            caller.connect_ex(listener.getsockname())
        model = _model(f"http://127.0.0.1:{listener.getsockname()[1]}/v1")
        yield lambda: engine_loop.wait(model.complete(_HELLO))


_AT_ONCE = Provider.model_fields["max_concurrency"].default


@limit("A process's requests to a provider at once", _AT_ONCE, far=2)
@contextmanager
def requests_at_once(size):
    async def ask(model):
        await asyncio.gather(*(model.complete(_HELLO) for _ in range(size)))
        return server.most_in_flight

    with ModelServer(lambda _: Reply("Hello.", delay=1)) as server:
        yield lambda: engine_loop.wait(ask(_model(server.url)))


def _object(**fields):
    return {"type": "object", "properties": fields}


@limit("Nesting in a simplified tool schema", structured._MAX_DEPTH, far=1000)
def schema_depth(size):
    schema = {"type": "string"}
    for _ in range(size):
        schema = _object(inner=schema)
    return lambda: json.dumps(structured.plain_schema(schema)).count("inner")


@limit("Its parts, with references written out", structured._MAX_NODES, far=10**12)
def schema_parts(size):
    levels = len(str(size))
    parts = {
        f"d{n}": _object(**{f"f{k}": {"$ref": f"#/$defs/d{n + 1}"} for k in range(10)})
        for n in range(levels)
    }
    schema = parts["d0"] | {"$defs": parts | {f"d{levels}": {"type": "string"}}}
    return lambda: json.dumps(structured.plain_schema(schema)).count('"type"')
