"""Fetch a URL within limits of time, size and rate. Private addresses must be allowed first."""

import asyncio
import base64
import os
import re
import socket
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from ...engine.loop import engine_loop, in_pool
from ...errors import UsageError
from ...util.network import ProxySettingError, Route, route_to
from ...util.retry import MAX_WAIT_SECONDS, RequestFailure, http_failure, with_retries
from ...util.text import page_text
from ..policy import SearchPolicy
from .base import SourceError

_ALLOW_PRIVATE = "SEARCH_AGENT_ALLOW_PRIVATE"
MAX_REDIRECTS = 5

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; crewyard)",
    "Accept": "text/html, application/xml, application/json;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip, deflate",
    # SearXNG's limiter refuses a request without it.
    "Accept-Language": "en, zh;q=0.9, *;q=0.5",
}
_VALIDATORS = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}
_MAX_HEADER_BYTES = 2**17
_NOT_TEXT = ("image/", "audio/", "video/", "application/pdf", "application/zip")
_REFUSED = f"it leads to a private address, which {_ALLOW_PRIVATE} can allow"

_GLOBAL_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Azure's host agent, and blocks that some releases of Python take for public.
_ALSO_PRIVATE = [ip_network(n) for n in ("168.63.129.16/32", "192.0.0.0/24", "2001::/23")]

_PROXY_ERRORS = (aiohttp.ClientProxyConnectionError, aiohttp.ClientHttpProxyError)

_MAX_IDLE_HOSTS = 1000
_MAX_PAUSE_SECONDS = 3600


def is_public(address: str) -> bool:
    ip = _unwrapped(address)
    if ip.is_multicast or any(ip in network for network in _ALSO_PRIVATE):
        return False
    return ip.is_global and (ip.version == 4 or ip in _GLOBAL_V6)


@dataclass(frozen=True, slots=True)
class PrivateAllowlist:
    """The private hosts and networks that the operator allows. It never comes from the database."""

    everything: bool = False
    names: frozenset[str] = frozenset()
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    def covers(self, host: str, address: str) -> bool:
        ip = _unwrapped(address)
        return self.covers_name(host) or any(ip in network for network in self.networks)

    def covers_name(self, host: str) -> bool:
        return self.everything or host.lower().rstrip(".") in self.names


def private_allowlist() -> PrivateAllowlist:
    setting = os.environ.get(_ALLOW_PRIVATE, "").strip().lower()
    if setting in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        return PrivateAllowlist(everything=setting in ("1", "true", "yes", "on"))
    names, networks = set[str](), list[IPv4Network | IPv6Network]()
    for entry in re.findall(r"[^\s,]+", setting):
        try:
            networks.append(ip_network(entry, strict=False))
        except ValueError:
            if not re.fullmatch(r"[\w.-]*[a-z][\w.-]*", entry):
                raise UsageError(
                    f'{_ALLOW_PRIVATE} takes "true", or names and networks with commas between '
                    'them, such as "wiki.corp,10.2.0.0/16". Leave out schemes and ports.'
                ) from None
            names.add(entry.rstrip("."))
    return PrivateAllowlist(False, frozenset(names), tuple(networks))


@dataclass(frozen=True, slots=True)
class Response:
    url: str
    """The final URL after redirects, without any password."""
    content_type: str
    charset: str | None
    data: bytes
    inside: bool
    """Whether the source's own URL is at a private address."""
    validators: Mapping[str, str] = field(default_factory=dict)
    """The headers that ask whether it has changed since."""
    is_unchanged: bool = False

    @property
    def text(self) -> str:
        """The decoded body. This can be slow, as the encoding may have to be guessed."""
        try:
            return page_text(self.data, self.charset)
        except UsageError:
            raise SourceError("it is not text in a known encoding") from None


class Fetcher:
    """Fetches for one source, whose configured URL is `home`. The operator chose that URL, so it
    may be private. A password in it is sent only to the same origin."""

    def __init__(self, home: str | None, policy: SearchPolicy, allowed: PrivateAllowlist) -> None:
        self._home = URL(home) if home else None
        self._policy, self._allowed = policy, allowed

    async def ask(self, url: str, validators: Mapping[str, str] | None = None) -> Response:
        """Fetch a URL that the source built from `home`."""
        return await self._get(url, None, validators or {})

    async def follow(
        self, url: str, inside: bool, validators: Mapping[str, str] | None = None
    ) -> Response:
        """Fetch a link found in a result. One to the origin of `home` may be private only if
        `inside` is true: the owner of a public feed could point its name elsewhere at any time."""
        return await self._get(url, inside, validators or {})

    async def _get(self, link: str, inside: bool | None, validators: Mapping[str, str]) -> Response:
        url = _parsed(link)
        for _ in range(MAX_REDIRECTS + 1):
            trusted = self._is_home(url) and inside is not False
            guard = _AddressGuard(url.host or "", self._allowed, trusted)
            # Where a proxy connects to cannot be checked, so it gets only what needs no check.
            direct = not (trusted or self._allowed.covers_name(guard.host))
            try:
                route = await in_pool("pages", partial(route_to, str(url), direct=direct))
                result = await with_retries(
                    "A fetch", partial(self._request, url, route, guard, validators)
                )
            except ProxySettingError as error:
                raise SourceError(str(error).rstrip(".")) from None
            except RequestFailure as failure:
                raise SourceError(str(failure), failure.status) from None
            if inside is None:
                inside = not route.proxy and not any(map(is_public, guard.opened))
            if not isinstance(result, str):
                return replace(result, inside=inside)
            url = _parsed(result, url)
        raise SourceError(f"it redirects more than {MAX_REDIRECTS} times")

    async def _request(
        self, url: URL, route: Route, guard: "_AddressGuard", validators: Mapping[str, str]
    ) -> Response | str:
        """A text is a redirect's location."""
        limiter, seconds = (
            HostRateLimiter.of(guard.host, url.port),
            self._policy.fetch_timeout_seconds,
        )
        await limiter.wait(self._policy.requests_per_second)
        try:
            # A session of its own, since a kept connection would not pass the guard again.
            async with (
                asyncio.timeout(seconds),
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(
                        ssl=route.tls, socket_factory=guard, resolver=aiohttp.ThreadedResolver()
                    ),
                    timeout=aiohttp.ClientTimeout(),
                    headers={**_HEADERS, **self._password_for(url), **validators},
                    max_field_size=_MAX_HEADER_BYTES,
                    max_line_size=_MAX_HEADER_BYTES,
                ) as session,
                session.get(url, proxy=route.proxy, allow_redirects=False) as response,
            ):
                if response.status == 304 and validators:
                    return Response(str(url), "", None, b"", False, is_unchanged=True)
                if 300 < response.status < 309 and "Location" in response.headers:
                    return response.headers["Location"]
                if response.status >= 300:
                    failure = http_failure(response.status, response.headers)
                    limiter.pause(failure.wait or 0)
                    raise failure
                given = ((name, response.headers.get(of, "")) for name, of in _VALIDATORS.items())
                own = {
                    name: text
                    for name, text in given
                    if text and text.isascii() and text.isprintable()
                }
                body = response.content_type, response.charset, await self._read(response)
                return Response(str(url), *body, False, own)
        except TimeoutError:
            raise SourceError(f"no answer in {seconds:g} s") from None
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
            raise _connection_failure(error, guard) from None

    async def _read(self, response: aiohttp.ClientResponse) -> bytes:
        if response.content_type.startswith(_NOT_TEXT):
            raise SourceError("it is not a web page")
        data, limit = bytearray(), self._policy.max_fetch_mb
        # aiohttp inflates only as much as is read.
        async for chunk in response.content.iter_chunked(2**16):
            data += chunk
            if len(data) > limit * 2**20:
                raise SourceError(f"it is larger than max_fetch_mb, {limit:g} MB")
        return bytes(data)

    def _is_home(self, url: URL) -> bool:
        home = self._home
        return bool(home) and (url.scheme, url.host, url.port) == (
            home.scheme,
            home.host,
            home.port,
        )

    def _password_for(self, url: URL) -> dict[str, str]:
        if not (self._home and self._is_home(url) and (self._home.user or self._home.password)):
            return {}
        pair = f"{self._home.user or ''}:{self._home.password or ''}"
        return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}


@dataclass(slots=True)
class HostRateLimiter:
    """Spaces out the requests to one host, over all the searches of this process."""

    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _not_before: float = 0.0
    _paused_until: float = 0.0

    @staticmethod
    def of(host: str, port: int | None) -> "HostRateLimiter":
        limiters = engine_loop.shared(
            HostRateLimiter, dict[tuple[str, int | None], HostRateLimiter]
        )
        if len(limiters) > _MAX_IDLE_HOSTS:
            for idle in [key for key, limiter in limiters.items() if limiter._is_idle]:
                del limiters[idle]
        return limiters.setdefault((host, port), HostRateLimiter())

    async def wait(self, per_second: float) -> None:
        async with self._lock:
            while (left := max(self._not_before, self._paused_until) - time.monotonic()) > 0:
                if self._paused_until - time.monotonic() > MAX_WAIT_SECONDS:
                    raise SourceError(f"HTTP 429, and asked to wait {left:.0f} s", 429)
                await asyncio.sleep(left)
            self._not_before = time.monotonic() + 1 / per_second

    def pause(self, seconds: float) -> None:
        """Retry-After holds for every request to the host, not only the one that got it."""
        until = time.monotonic() + min(seconds, _MAX_PAUSE_SECONDS)
        self._paused_until = max(self._paused_until, until)

    @property
    def _is_idle(self) -> bool:
        until = max(self._not_before, self._paused_until)
        return not self._lock.locked() and until < time.monotonic()


@dataclass(slots=True)
class _AddressGuard:
    """A socket factory that refuses private addresses. It checks the address that is actually
    connected to, so neither an odd spelling nor a changed DNS answer gets past it."""

    host: str
    allowed: PrivateAllowlist
    trusted: bool
    opened: list[str] = field(default_factory=list)
    refused: bool = False

    def __call__(self, info: Any) -> socket.socket:
        family, kind, protocol, _, (address, *_) = info
        if not (self.trusted or is_public(address) or self.allowed.covers(self.host, address)):
            self.refused = True
            raise PermissionError(_REFUSED)
        self.opened.append(address)
        return socket.socket(family, kind, protocol)


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


def _parsed(link: str, base: URL | None = None) -> URL:
    try:
        # The link is not quoted again, since that would break a signed one.
        url = URL(link, encoded=link.isascii() and link.isprintable() and " " not in link)
        url = base.join(url) if base else url
        if url.scheme in ("http", "https") and url.host and url.port:
            return url.with_user(None).with_fragment(None)
    except ValueError:
        pass
    raise SourceError("it does not lead to an http or https address")


def _connection_failure(error: Exception, guard: _AddressGuard) -> RequestFailure:
    """aiohttp's own wording is left out, as it can hold the link."""
    if guard.refused and not guard.opened:
        return RequestFailure(_REFUSED, retry=False)
    causes = (
        (_PROXY_ERRORS, "cannot connect through the proxy", True),
        (aiohttp.ClientSSLError, "its certificate is not trusted, or TLS failed", False),
        (aiohttp.ClientConnectorDNSError, "its host was not found", False),
        (aiohttp.ClientConnectorError, "cannot connect", True),
        (ValueError, "its address is not valid", False),
        (Exception, "the connection broke", True),
    )
    text, retry = next((text, retry) for kind, text, retry in causes if isinstance(error, kind))
    return RequestFailure(text, retry=retry)
