"""A server on streamable HTTP.

Left to itself, the SDK's transport ends every call in flight when one request fails, and waits
for ever on an answer that broke off. So its client turns each failure into that request's answer.
"""

import contextlib
import json
import re
from collections.abc import AsyncIterator
from typing import Any

import httpx
from mcp import types
from mcp.client.streamable_http import streamable_http_client
from pydantic import ValidationError

from .messages import (
    MAX_MESSAGE_BYTES,
    TOO_LARGE,
    Incoming,
    NoAnswerError,
    Outgoing,
    encode,
    error_reply,
)

_CONNECT_SECONDS = 10
_NOTICE_SECONDS = 3
_MAX_REASON_CHARS = 300
_JSON, _EVENTS = "application/json", "text/event-stream"
_EVENT_ID = re.compile(rb"^id: ?\S", re.MULTILINE)


@contextlib.asynccontextmanager
async def http_streams(url: str, token: str) -> AsyncIterator[tuple[Incoming, Outgoing]]:
    try:
        host = httpx.URL(url).host
    except (httpx.InvalidURL, ValueError):
        raise NoAnswerError("its url is not a valid address") from None
    client = _Client(
        headers={"Authorization": f"Bearer {token}"} if token else {},
        # How long a call may take is the tool's timeout to say.
        timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=20),
        trust_env=host not in ("localhost", "127.0.0.1", "::1"),
    )
    async with client, streamable_http_client(url, http_client=client) as (incoming, outgoing, _):
        with incoming, outgoing:
            yield incoming, outgoing


class _Client(httpx.AsyncClient):
    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if request.method == "GET":
            return await super().send(request, **options)
        message = json.loads(await request.aread() or "{}")
        request_id = message.get("id") if "method" in message else None
        if request_id is None:
            # Later messages queue behind a notification, and the process's exit behind a DELETE.
            request.extensions["timeout"] = httpx.Timeout(_NOTICE_SECONDS).as_dict()
        try:
            response = await super().send(request, **options)
            if _moves_within_host(response):
                return response
            if request_id is not None:
                return await _checked(response, request_id)
            await response.aclose()
        except (httpx.HTTPError, NoAnswerError) as error:
            if request_id is not None:
                return _response(request, _JSON, content=_failure(request_id, error))
        return httpx.Response(202 if request.method == "POST" else 204, request=request)


def _moves_within_host(response: httpx.Response) -> bool:
    """The SDK follows these, such as /mcp to /mcp/."""
    if response.next_request is None or response.status_code not in (307, 308):
        return False
    old, new = response.request.url, response.next_request.url
    return new.netloc == old.netloc and new.scheme in (old.scheme, "https")


async def _checked(response: httpx.Response, request_id: types.RequestId) -> httpx.Response:
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if response.status_code == 200 and kind == _EVENTS:
        return _response(response.request, kind, response, stream=_Events(response, request_id))
    async with contextlib.aclosing(response):
        if response.status_code not in (200, 400):
            raise NoAnswerError(f"it answered HTTP {response.status_code}")
        body = bytearray()
        async for chunk in response.aiter_bytes():
            _extend(body, chunk)
    try:
        message = types.JSONRPCMessage.model_validate_json(body).root
    except ValidationError:
        message = None
    if response.status_code == 400:
        # Such as a server that speaks only a newer revision, and says which.
        said = f" ({message.error.message})" if isinstance(message, types.JSONRPCError) else ""
        raise NoAnswerError(f"it answered HTTP 400{said[:_MAX_REASON_CHARS]}")
    if message is None:
        raise NoAnswerError("its answer is not MCP")
    return _response(response.request, _JSON, response, content=bytes(body))


class _Events(httpx.AsyncByteStream):
    """Whole events only, and then an error if the stream breaks or ends. The SDK stops reading
    at the answer, and takes up again a stream that ends after an event with an id."""

    def __init__(self, response: httpx.Response, request_id: types.RequestId) -> None:
        self._response, self._request_id = response, request_id

    async def __aiter__(self) -> AsyncIterator[bytes]:
        pending, resumable = bytearray(), False
        try:
            async for chunk in self._response.aiter_bytes():
                _extend(pending, chunk)
                if pending.endswith((b"\n\n", b"\r\n\r\n", b"\r\r")):
                    resumable = resumable or bool(_EVENT_ID.search(pending))
                    yield bytes(pending)
                    pending.clear()
            yield bytes(pending) + b"\n\n"
            if not resumable:
                raise NoAnswerError("its stream ended with no answer")
        except (httpx.HTTPError, NoAnswerError) as error:
            yield b"data: " + _failure(self._request_id, error) + b"\n\n"

    async def aclose(self) -> None:
        await self._response.aclose()


def _extend(buffer: bytearray, chunk: bytes) -> None:
    buffer += chunk
    if len(buffer) > MAX_MESSAGE_BYTES:
        raise NoAnswerError(TOO_LARGE)


def _response(
    request: httpx.Request, kind: str, source: httpx.Response | None = None, **body: Any
) -> httpx.Response:
    session = source.headers.get("mcp-session-id") if source else None
    headers = {"content-type": kind} | ({"mcp-session-id": session} if session else {})
    return httpx.Response(200, headers=headers, request=request, **body)


def _failure(request_id: types.RequestId, error: Exception) -> bytes:
    ours = isinstance(error, NoAnswerError)
    text = str(error) if ours else f"the connection failed ({str(error) or type(error).__name__})"
    return encode(error_reply(request_id, text))
