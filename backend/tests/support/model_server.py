"""A model provider on loopback, for tests and benchmarks."""

import asyncio
import contextlib
import itertools
import json
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from aiohttp import web

from support.protocols import as_message, as_response, pieces

OPEN_FILES = 8192


@dataclass(frozen=True)
class Reply:
    """An answer in the request's protocol, streamed if the request asks for that."""

    text: str = ""
    tool_calls: Sequence[tuple[str, dict]] = ()
    delay: float = 0.0
    usage: tuple[int, int] | None = (100, 10)
    finish_reason: str | None = None
    """Unset, it is `tool_calls` or `stop`."""
    chunk_delay: float = 0.0
    cached: tuple[int, int] = (0, 0)
    """Of the input's tokens, those read from the cache and written to it."""


@dataclass(frozen=True)
class Raw:
    """Any response. The body is text, bytes, a dict or list to send as JSON, or else an
    iterator of chunks, which may be endless."""

    status: int = 200
    body: str | bytes | dict | list | Iterable[str | bytes] = ""
    content_type: str = "application/json"
    headers: dict[str, str] = field(default_factory=dict)
    chunk_delay: float = 0.0


def in_turn(*replies):
    """A handler that gives these replies in order, and then the last for ever."""
    turns = itertools.chain(replies, itertools.repeat(replies[-1]))
    return lambda body: next(turns)


class ModelServer:
    """Answers every POST with `handler(body)`, which runs on the server's loop and must not block.

    An exception in the handler is answered with a 400, and raised when the server stops.
    """

    def __init__(self, handler=None, tls=None):
        self._tls = tls
        self.handler = handler or (lambda body: Reply("ok"))
        self.url = ""
        self.requests = []
        self.headers = []
        self.paths = []
        self.aborted = 0
        """Requests whose client hung up before the reply ended."""
        self.in_flight = 0
        self.most_in_flight = 0
        self._errors = []
        self._call_ids = itertools.count(1)

    def __enter__(self):
        _allow_open_files()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._errors:
            raise self._errors[0]

    def more_addresses(self, count):
        """Further ports, each of which a client takes for another host."""

        async def listen():
            for _ in range(count):
                await web.TCPSite(self._runner, "127.0.0.1", 0).start()

        asyncio.run_coroutine_threadsafe(listen(), self._loop).result()
        ports = {port for _, port in self._runner.addresses}
        return [f"http://127.0.0.1:{port}/v1" for port in ports if f":{port}/" not in self.url]

    @property
    def connections(self):
        return len(self._runner.server.connections)

    async def _start(self):
        server = web.Server(self._serve, handler_cancellation=True, access_log=None)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=4096, ssl_context=self._tls).start()
        scheme = "https" if self._tls else "http"
        self.url = f"{scheme}://127.0.0.1:{self._runner.addresses[0][1]}/v1"

    async def _serve(self, request):
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            body = json.loads(await request.content.read())
            self.headers.append(request.headers)
            self.paths.append(request.path)
            self.requests.append(body)
            try:
                reply = self.handler(body)
            except Exception as error:
                self._errors.append(error)
                reply = Raw(400, {"error": {"message": f"The handler raised {error!r}"}})
            if isinstance(reply, Reply):
                await asyncio.sleep(reply.delay)
                reply = self._render(reply, body, request.path)
            return await _send(request, reply)
        except (asyncio.CancelledError, ConnectionError):
            self.aborted += 1
            raise asyncio.CancelledError from None
        finally:
            self.in_flight -= 1

    def _render(self, reply, body, path):
        if path.endswith(("/responses", "/messages", "Predict")):
            render = as_response if path.endswith("/responses") else as_message
            whole, events = render(reply, body, self._call_ids)
            lines = (f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
            stream = Raw(200, lines, "text/event-stream", chunk_delay=reply.chunk_delay)
            return stream if body.get("stream") else Raw(200, whole)
        calls = [
            {
                "id": f"call_{next(self._call_ids)}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for name, arguments in reply.tool_calls
        ]
        finish = reply.finish_reason or ("tool_calls" if calls else "stop")
        usage = reply.usage and {
            "prompt_tokens": reply.usage[0],
            "completion_tokens": reply.usage[1],
            "total_tokens": sum(reply.usage),
        }
        head = {"id": "chatcmpl-1", "created": 0, "model": body.get("model")}
        if body.get("stream"):
            head["object"] = "chat.completion.chunk"
            chunks = [
                {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
                for delta in _deltas(reply.text, calls)
            ]
            chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
            chunks.append({"choices": [], "usage": usage})
            events = [*(json.dumps(head | chunk) for chunk in chunks), "[DONE]"]
            lines = (f"data: {event}\n\n" for event in events)
            return Raw(200, lines, "text/event-stream", chunk_delay=reply.chunk_delay)
        message = {"role": "assistant", "content": reply.text or None}
        if calls:
            message["tool_calls"] = calls
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return Raw(200, head | {"object": "chat.completion", "choices": [choice], "usage": usage})


def _deltas(text, calls):
    yield {"role": "assistant", "content": ""}
    yield from ({"content": piece} for piece in pieces(text))
    for index, call in enumerate(calls):
        opening = call | {"index": index, "function": call["function"] | {"arguments": ""}}
        yield {"tool_calls": [opening]}
        for piece in pieces(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _encode(data):
    return data.encode() if isinstance(data, str) else data


async def _send(request, raw):
    headers = {"Content-Type": raw.content_type, **raw.headers}
    body = json.dumps(raw.body) if isinstance(raw.body, dict | list) else raw.body
    if isinstance(body, str | bytes):
        return web.Response(status=raw.status, body=_encode(body), headers=headers)
    response = web.StreamResponse(status=raw.status, headers=headers)
    await response.prepare(request)
    for number, chunk in enumerate(body):
        if number:
            await asyncio.sleep(raw.chunk_delay)
        await response.write(_encode(chunk))
    await response.write_eof()
    return response


def _allow_open_files():
    """Both ends of every connection are in this process, and the usual limit is 1,024."""
    with contextlib.suppress(ImportError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
