"""Which addresses a link from the web may lead to."""

import asyncio
import base64
import os
import re
import socket
import time
from dataclasses import dataclass, field
from functools import cache, partial
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

import aiohttp
from aiohttp.http import HttpProcessingError
from yarl import URL

from ...engine.loop import engine_loop, in_pool
from ...errors import UsageError
from ...llm.providers.pool import tls_context
from ...llm.providers.retry import MAX_WAIT_SECONDS, RequestFailure, retry_after, with_retries
from ...util.text import page_text
from ..policy import SearchPolicy
from .base import SourceError

# MERGED from search.sources.addresses: Which addresses a link from the web may lead to.
ALLOW_PRIVATE = "SEARCH_AGENT_ALLOW_PRIVATE"

_GLOBAL_V6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Azure's host agent, and blocks that some releases of Python take for public.
_ALSO_PRIVATE = [ip_network(n) for n in ("168.63.129.16/32", "192.0.0.0/24", "2001::/23")]


def is_public(address: str) -> bool:
    ip = _unwrapped(address)
    if ip.is_multicast or any(ip in network for network in _ALSO_PRIVATE):
        return False
    return ip.is_global and (ip.version == 4 or ip in _GLOBAL_V6)


def _unwrapped(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that stands for an IPv4 one is judged as that."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv4Address):
        return ip
    return IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour or ip


@dataclass(frozen=True, slots=True)
class Allowed:
    """The private places that the operator has opened. It is never read from the database."""

    everything: bool = False
    names: frozenset[str] = frozenset()
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    def covers(self, host: str, address: str) -> bool:
        if self.everything or host.lower().rstrip(".") in self.names:
            return True
        return any(_unwrapped(address) in network for network in self.networks)


def allowed_by_operator() -> Allowed:
    said = os.environ.get(ALLOW_PRIVATE, "").strip().lower()
    if said in ("", "0", "false", "no", "off", "1", "true", "yes", "on"):
        return Allowed(everything=said in ("1", "true", "yes", "on"))
    names, networks = set[str](), list[IPv4Network | IPv6Network]()
    for entry in re.findall(r"[^\s,]+", said):
        try:
            networks.append(ip_network(entry, strict=False))
        except ValueError:
            if not re.fullmatch(r"[\w.-]*[a-z][\w.-]*", entry):
                raise UsageError(
                    f'{ALLOW_PRIVATE} takes "true", or names and networks with commas between '
                    'them, such as "wiki.corp,10.2.0.0/16". Leave out schemes and ports.'
                ) from None
            names.add(entry.rstrip("."))
    return Allowed(False, frozenset(names), tuple(networks))


# MERGED from search.sources.pacing: The rate of requests to each host, over all the searches of this process.
_HOSTS_REMEMBERED = 1000
_LONGEST_REST = 3600


@dataclass(slots=True)
class Pace:
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    _not_before: float = 0.0
    _resting_until: float = 0.0

    @staticmethod
    def of(host: str, port: int | None) -> "Pace":
        paces = engine_loop.shared(Pace, dict[tuple[str, int | None], Pace])
        if len(paces) > _HOSTS_REMEMBERED:
            for idle in [key for key, pace in paces.items() if pace._is_idle]:
                del paces[idle]
        return paces.setdefault((host, port), Pace())

    async def wait(self, per_second: float) -> None:
        async with self._turn:
            while (left := max(self._not_before, self._resting_until) - time.monotonic()) > 0:
                if self._resting_until - time.monotonic() > MAX_WAIT_SECONDS:
                    raise SourceError(f"HTTP 429, and asked to wait {left:.0f} s", 429)
                await asyncio.sleep(left)
            self._not_before = time.monotonic() + 1 / per_second

    def rest(self, seconds: float) -> None:
        """Retry-After holds for every request to the host, not only the one that got it."""
        until = time.monotonic() + min(seconds, _LONGEST_REST)
        self._resting_until = max(self._resting_until, until)

    @property
    def _is_idle(self) -> bool:
        until = max(self._not_before, self._resting_until)
        return not self._turn.locked() and until < time.monotonic()


# MERGED from search.sources.fetching: GET, within limits of time, size and rate, and never to a private address unasked.
MAX_REDIRECTS = 5

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; crewyard)",
    "Accept": "text/html, application/xml, application/json;q=0.9, */*;q=0.5",
    "Accept-Encoding": "gzip, deflate",
    # SearXNG's limiter refuses a request without it.
    "Accept-Language": "en, zh;q=0.9, *;q=0.5",
}
_NOT_TEXT = ("image/", "audio/", "video/", "application/pdf", "application/zip")
_REFUSED = f"it leads to a private address, which {ALLOW_PRIVATE} can allow"


@dataclass(frozen=True, slots=True)
class Response:
    url: str
    """After redirects, and without a password."""
    content_type: str
    charset: str | None
    data: bytes
    inside: bool
    """Whether the home is at a private address."""

    @property
    def text(self) -> str:
        """It blocks, as the encoding may have to be guessed."""
        try:
            return page_text(self.data, self.charset)
        except UsageError:
            raise SourceError("it is not text in a known encoding") from None


@dataclass(slots=True)
class _Guard:
    """Makes a request's sockets. So it judges the very address that is connected to, however the
    link spells it and whatever its name resolved to a moment before."""

    host: str
    allowed: Allowed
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


class Fetcher:
    """For one source, whose own address is its `home`. The operator chose that, so it may be
    private, and its password goes to its origin alone."""

    def __init__(self, home: str | None, policy: SearchPolicy, allowed: Allowed) -> None:
        self._home = URL(home) if home else None
        self._policy, self._allowed = policy, allowed

    async def ask(self, url: str) -> Response:
        """An address that is made from the home."""
        return await self._get(url, None)

    async def follow(self, url: str, inside: bool) -> Response:
        """A link that was found. One to the home's origin is trusted only if the home answered
        from `inside`: the owner of a public feed could point its name elsewhere at any time."""
        return await self._get(url, inside)

    async def _get(self, link: str, inside: bool | None) -> Response:
        url = _parsed(link)
        for _ in range(MAX_REDIRECTS + 1):
            trusted = self._is_home(url) and inside is not False
            guard = _Guard(url.host or "", self._allowed, trusted)
            try:
                got = await with_retries("A fetch", partial(self._once, url, guard))
            except RequestFailure as failure:
                raise SourceError(str(failure), failure.status) from None
            if inside is None:
                inside = not any(map(is_public, guard.opened))
            if not isinstance(got, str):
                return Response(str(url), *got, inside)
            url = _parsed(got, url)
        raise SourceError(f"it redirects more than {MAX_REDIRECTS} times")

    async def _once(self, url: URL, guard: _Guard) -> tuple[str, str | None, bytes] | str:
        """The content, or where it has moved to."""
        pace, seconds = Pace.of(guard.host, url.port), self._policy.fetch_timeout_seconds
        tls = await in_pool("pages", _tls) if url.scheme == "https" else True
        await pace.wait(self._policy.requests_per_second)
        try:
            # A session of its own, since a kept connection would not pass the guard again.
            async with (
                asyncio.timeout(seconds),
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(
                        ssl=tls, socket_factory=guard, resolver=aiohttp.ThreadedResolver()
                    ),
                    timeout=aiohttp.ClientTimeout(),
                    headers=_HEADERS | self._password_for(url),
                ) as session,
                session.get(url, allow_redirects=False) as response,
            ):
                if 300 < response.status < 309 and "Location" in response.headers:
                    return response.headers["Location"]
                if response.status >= 300:
                    raise _refusal(response, pace)
                return response.content_type, response.charset, await self._read(response)
        except TimeoutError:
            raise SourceError(f"no answer in {seconds:g} s") from None
        except (aiohttp.ClientError, HttpProcessingError, OSError, ValueError) as error:
            raise _failure(error, guard) from None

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


_tls = cache(tls_context)


def _parsed(link: str, base: URL | None = None) -> URL:
    try:
        # As it is spelled: a signed link does not survive being quoted afresh.
        url = URL(link, encoded=link.isascii() and link.isprintable() and " " not in link)
        url = base.join(url) if base else url
        if url.scheme in ("http", "https") and url.host and url.port:
            return url.with_user(None).with_fragment(None)
    except ValueError:
        pass
    raise SourceError("it does not lead to an http or https address")


def _refusal(response: aiohttp.ClientResponse, pace: Pace) -> RequestFailure:
    passing = response.status in (408, 429, 500, 502, 503, 504)
    failure = RequestFailure(f"HTTP {response.status}", retry=passing, status=response.status)
    if passing and (wait := retry_after(response.headers)) is not None:
        failure.wait = wait
        pace.rest(wait)
    return failure


def _failure(error: Exception, guard: _Guard) -> RequestFailure:
    """aiohttp's own wording is left out, as it can hold the link."""
    if guard.refused and not guard.opened:
        return RequestFailure(_REFUSED, retry=False)
    causes = (
        (aiohttp.ClientSSLError, "its certificate is not trusted, or TLS failed", False),
        (aiohttp.ClientConnectorDNSError, "its host was not found", False),
        (aiohttp.ClientConnectorError, "cannot connect", True),
        (ValueError, "its address is not valid", False),
        (Exception, "the connection broke", True),
    )
    text, retry = next((text, retry) for kind, text, retry in causes if isinstance(error, kind))
    return RequestFailure(text, retry=retry)
