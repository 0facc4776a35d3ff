"""The project's HTTP requests to models.

Embedding functions, CrewAI's JSON converter and a project's own SDK client do not go through a
`crewai.LLM`. Those that use httpx are journalled here, and the others are reported.
"""

import contextlib
import http.client
import json
import os
import re
import ssl
from collections.abc import Iterator
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx

from ....config.catalog import LLMCatalog
from ....llm.providers.endpoint import base_url
from ....llm.types import ModelRequest, Tokens
from ....util.hashing import canonical_json
from ....util.sse import EventSplitter
from .model_calls import ModelCall, Readable, Reported
from .scope import RunStopped, Scope, intercept
from .values import plain

_MODEL_PATH = re.compile(
    r"/(completions|v1/responses|v1/messages|embeddings|api/(chat|generate|embed))$"
    r"|/models/(?P<google>[^/:]+):\w*(enerateContent|mbedContents?)$|/model/.+/(converse|invoke)"
)
# The engine's deadline must pass first, so that it is the cause that the run reports.
_AFTER_DEADLINE_SECONDS = 0.05
_SHOWN_CHARS = 20_000


def watch_http() -> None:
    intercept(httpx.Client, "send", _send)
    intercept(httpx.AsyncClient, "send", _asend)
    intercept(http.client.HTTPConnection, "putrequest", _report_escape)
    for transport in (httpx.HTTPTransport, httpx.AsyncHTTPTransport):
        intercept(transport, "__init__", _share_authorities)


class _Refused(Exception):
    """The response is not a success. Its text is the response, as JSON."""


def _send(scope: Scope, send: Any, _client: object, request: httpx.Request, **options: Any) -> Any:
    if (call := _model_call(scope, request)) is None:
        return send(request, **options)

    def exchange() -> dict[str, Any]:
        _bind_to_deadline(scope, request)
        return _stored(call, send(request, **options | {"stream": False}))

    try:
        return _response(call.make(exchange), request)
    except _Refused as refusal:
        return _response(json.loads(str(refusal)), request)


async def _asend(
    scope: Scope, send: Any, _client: object, request: httpx.Request, **options: Any
) -> Any:
    if (call := _model_call(scope, request)) is None:
        return await send(request, **options)

    async def exchange() -> dict[str, Any]:
        _bind_to_deadline(scope, request)
        return _stored(call, await send(request, **options | {"stream": False}))

    try:
        return _response(await call.amake(exchange), request)
    except _Refused as refusal:
        return _response(json.loads(str(refusal)), request)


def _model_call(scope: Scope, request: httpx.Request) -> ModelCall | None:
    """None for a request that is no model's, or that a journalled call is making."""
    if scope.model_call:
        _bind_to_deadline(scope, request)
        return None
    if request.method != "POST" or not (path := _MODEL_PATH.search(request.url.path)):
        return None
    try:
        body = plain(json.loads(request.content))
        model = path["google"] or body["model"]
    except (httpx.RequestNotRead, ValueError, LookupError, TypeError):
        return None
    name = f"{_provider_at(str(request.url), scope.project.catalog, bool(path['google']))}/{model}"
    message = {"role": "user", "content": canonical_json(body)}
    return ModelCall(scope, name, ModelRequest([message]), {"path": path[0]}, _readable)


def _bind_to_deadline(scope: Scope, request: httpx.Request) -> None:
    run = scope.project.run
    if not run.is_live():
        raise RunStopped  # or the client would go on with its retries
    if (left := run.attempt.time_left) is not None:
        own, left = request.extensions.get("timeout", {}), left + _AFTER_DEADLINE_SECONDS
        phases = ("connect", "read", "write", "pool")
        request.extensions["timeout"] = {
            phase: min(own.get(phase) or left, left) for phase in phases
        }


def _stored(call: ModelCall, response: httpx.Response) -> dict[str, Any]:
    kept = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
    headers = {name: response.headers[name] for name in kept if name in response.headers}
    stored = {"status": response.status_code, "headers": headers, "text": response.text}
    if not response.is_success:
        raise _Refused(json.dumps(stored))
    if tokens := _tokens(response):
        call.reported.append(Reported(call.name, tokens))
    return stored


def _response(stored: dict[str, Any], request: httpx.Request) -> httpx.Response:
    content = stored["text"].encode()
    return httpx.Response(
        stored["status"], headers=stored["headers"], content=content, request=request
    )


def _readable(stored: dict[str, Any]) -> Readable:
    return Readable(stored["text"] if len(stored["text"]) <= _SHOWN_CHARS else "")


def _tokens(response: httpx.Response) -> Tokens | None:
    """From the usage of OpenAI's, Anthropic's, Google's or Ollama's replies, whole or streamed."""
    usage: dict[str, Any] = {}
    for data in _json_objects(response):
        data = data.get("response") if isinstance(data.get("response"), dict) else data
        inner = data.get("message") if data.get("type") == "message_start" else data
        found = inner.get("usage") or inner.get("usageMetadata") or inner
        usage |= {name: value for name, value in found.items() if value}

    def count(*names: str) -> int:
        return sum(n for name in names if isinstance(n := usage.get(name), int))

    read, written = count("cache_read_input_tokens"), count("cache_creation_input_tokens")
    sent = count("prompt_tokens", "input_tokens", "promptTokenCount", "prompt_eval_count")
    details = usage.get("prompt_tokens_details") or usage.get("input_tokens_details") or {}
    cached = read + count("cachedContentTokenCount") + (details.get("cached_tokens") or 0)
    output = count("completion_tokens", "output_tokens", "eval_count")
    output += count("candidatesTokenCount", "thoughtsTokenCount")
    return Tokens(sent + read + written, output, cached, written) if sent else None


def _json_objects(response: httpx.Response) -> Iterator[Any]:
    kind, texts = response.headers.get("content-type", ""), [response.content]
    if "event-stream" in kind:
        texts = [event.field(b"data") for event in EventSplitter().feed(response.content + b"\n\n")]
    elif "ndjson" in kind:
        texts = response.content.splitlines()
    for text in texts:
        with contextlib.suppress(ValueError):
            if isinstance(data := json.loads(text), dict):
                yield data


def _provider_at(url: str, catalog: LLMCatalog, is_google: bool) -> str:
    own = (p.name for p in catalog.providers if base_url(p) and url.startswith(base_url(p)))
    usual = "gemini" if is_google else "anthropic" if url.endswith("/messages") else "openai"
    return next(own, usual)


def _report_escape(
    scope: Scope, put: Any, connection: Any, method: str, url: str, *args: Any, **kwargs: Any
) -> None:
    path = urlsplit(url).path
    if method == "POST" and not scope.within and _MODEL_PATH.search(path):
        scope.project.warn("escaped", address=f"{connection.host}{path}")
    put(method, url, *args, **kwargs)


def _share_authorities(
    _scope: Scope, init: Any, _transport: object, *args: Any, **kwargs: Any
) -> None:
    """Each `LLM` makes two clients, and reading the authorities for them is half of a run's CPU."""
    usual = kwargs.get("verify", True) is True and not (kwargs.get("cert") or kwargs.get("http2"))
    if usual and not args:
        places = map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR"))
        kwargs["verify"] = _authorities(kwargs.get("trust_env", True), ssl.SSLContext, *places)
    init(*args, **kwargs)


@cache
def _authorities(trust_env: bool, *_key: object) -> ssl.SSLContext:
    """The class is in the key because gevent's patch replaces it, and breaks older contexts."""
    return httpx.create_ssl_context(trust_env=trust_env)
