"""The HTTP connection pool for all providers. It is slow to import, so a thread imports it."""

import asyncio
import time
from collections.abc import Callable, Mapping
from typing import Any

import aiohttp
import jiter
from aiohttp.http import HttpProcessingError

from ...engine.loop import engine_loop
from ...util.network import Route
from ...util.retry import RequestFailure, retry_after
from ...util.sse import EventSplitter
from .wire import provider_failure

CONNECT_SECONDS = 10
REPLY_SECONDS = 600
"""How long a whole reply, or a stream's first event, may take."""
STALL_SECONDS = 300
"""How long a stream may go without an event. Pings do not count."""
_DRAIN_SECONDS = 1
"""How long to wait for a response to end after its last event, to reuse the connection."""
MAX_REPLY_BYTES = 64 * 2**20
_MAX_ERROR_BYTES = 2**16
MAX_IDLE_HOSTS = 64
_IDLE_SECONDS = 15


class Pool:
    def __init__(self) -> None:
        self._last_used: dict[str, float] = {}

    async def post(
        self,
        url: str,
        route: Route,
        headers: Mapping[str, str],
        body: bytes,
        receive: Callable[[Any], None],
        on_sent: Callable[[], None],
    ) -> bool:
        """Call `receive` with the reply's JSON, or each event's. Return whether it streamed."""
        session = engine_loop.shared(self, self._open, aiohttp.ClientSession.close)
        deadline = asyncio.timeout(REPLY_SECONDS)
        if not self._may_keep_alive(url):
            headers = {**headers, "Connection": "close"}
        try:
            async with (
                deadline,
                # A redirect would carry the key and the prompt to an address that nobody chose.
                session.post(
                    url,
                    data=body,
                    headers=headers,
                    proxy=route.proxy,
                    ssl=route.tls,
                    allow_redirects=False,
                    trace_request_ctx={"on_sent": on_sent},
                ) as response,
            ):
                if response.status >= 300:
                    raise await _response_failure(response)
                if response.content_type == "text/event-stream":
                    await _read_events(response, deadline, receive)
                    return True
                data = await _read(response, MAX_REPLY_BYTES)
        except (aiohttp.ClientError, HttpProcessingError) as error:
            raise _connection_failure(error) from None
        except TimeoutError:
            if not deadline.expired():
                raise
            failure = RequestFailure("timed out waiting for the reply", retry=True)
            failure.timed_out = True
            raise failure from None
        _check_size(len(data))
        receive(_decode(data))
        return False

    def _may_keep_alive(self, url: str) -> bool:
        """A thousand tenants with addresses of their own must not leave a thousand sockets open."""
        host, now = url.split("/")[2], time.monotonic()
        if host not in self._last_used and len(self._last_used) >= MAX_IDLE_HOSTS:
            recent = (item for item in self._last_used.items() if now - item[1] < _IDLE_SECONDS)
            self._last_used = dict(recent)
        if may := host in self._last_used or len(self._last_used) < MAX_IDLE_HOSTS:
            self._last_used[host] = now
        return may

    def _open(self) -> aiohttp.ClientSession:
        tracing = aiohttp.TraceConfig()
        tracing.on_request_headers_sent.append(_sent)
        return aiohttp.ClientSession(
            trace_configs=[tracing],
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS),
            timeout=aiohttp.ClientTimeout(total=None, connect=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Content-Type": "application/json", "User-Agent": "crewyard"},
        )


async def _sent(_session: object, context: Any, _headers: object) -> None:
    context.trace_request_ctx["on_sent"]()


async def _read(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The body, or just over `limit` bytes of it."""
    data = bytearray()
    while len(data) <= limit and (chunk := await response.content.readany()):
        data += chunk
    return bytes(data)


async def _read_events(
    response: aiohttp.ClientResponse, deadline: asyncio.Timeout, receive: Callable[[Any], None]
) -> None:
    splitter, size, loop = EventSplitter(), 0, asyncio.get_running_loop()
    while True:
        chunk = await response.content.readany()
        _check_size(size := size + len(chunk))
        progressed = False
        for data in filter(None, (event.field(b"data") for event in splitter.feed(chunk))):
            event = None if data == b"[DONE]" else _decode(data)
            kind = event.get("type") if isinstance(event, dict) else None
            if event is None or kind == "message_stop":
                return await _drain(response)
            if kind not in ("ping", "keepalive"):
                progressed = True
                receive(event)
            if kind in ("response.completed", "response.incomplete"):
                return await _drain(response)
        if not chunk:
            return None
        if progressed and not deadline.expired():
            deadline.reschedule(loop.time() + STALL_SECONDS)


async def _drain(response: aiohttp.ClientResponse) -> None:
    try:
        async with asyncio.timeout(_DRAIN_SECONDS):
            await _read(response, _MAX_ERROR_BYTES)
    except (TimeoutError, aiohttp.ClientError, HttpProcessingError):
        response.close()


async def _response_failure(response: aiohttp.ClientResponse) -> RequestFailure:
    data = await _read(response, _MAX_ERROR_BYTES)
    try:
        body = jiter.from_json(data)
    except ValueError:
        body = response.reason if "html" in response.content_type else data.decode(errors="replace")
    if response.status < 400:
        body = "redirects are not followed. Give the final address as the base URL"
    failure = provider_failure(body, response.status)
    if (wait := retry_after(response.headers)) is not None:
        failure.wait = wait
    # OpenAI's and Anthropic's own clients obey this over the status.
    should_retry = response.headers.get("x-should-retry", "")
    failure.retry = {"true": True, "false": False}.get(should_retry, failure.retry)
    return failure


def _connection_failure(error: Exception) -> RequestFailure:
    """aiohttp's own wording is left out, as it can hold a proxy's password."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        text = "its certificate is not trusted. To trust another authority, set SSL_CERT_FILE"
        return RequestFailure(text, retry=False)
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp.ClientHttpProxyError):
        text = "cannot connect through the proxy. Check HTTPS_PROXY and NO_PROXY"
    elif isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        text = "cannot connect. Check the address, and that the server is running"
    else:
        text = "the connection broke"
    return RequestFailure(f"{text} ({type(error).__name__})", retry=True)


def _check_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise RequestFailure(f"the reply is over {MAX_REPLY_BYTES // 2**20} MB", retry=False)


def _decode(data: bytes) -> Any:
    try:
        return jiter.from_json(data, allow_inf_nan=False, cache_mode="keys")
    except ValueError:
        raise RequestFailure("the reply is not JSON. Check the base URL", retry=True) from None
