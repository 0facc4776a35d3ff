"""The proxy and the certificate authorities, for every HTTP client that we make.

Each library reads the environment in a way of its own, so none of them is left to read it.
These functions can block, so they are not called on a loop.
"""

import os
import ssl
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address, ip_network
from typing import Any, Literal
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_NEVER_PROXIED = ("localhost", "127.0.0.1", "::1")


class ProxySettingError(ValueError):
    """The message names the variable, and leaves out its value, which may hold a password."""


@dataclass(frozen=True, slots=True, repr=False)
class Route:
    proxy: str | None
    tls: ssl.SSLContext | Literal[True]
    """True where nothing is encrypted, which spares loading the authorities."""


def route_to(url: str, *, direct: bool = False) -> Route:
    proxy = None if direct else _proxy_for(url)
    encrypted = any(each and urlsplit(each).scheme == "https" for each in (url, proxy))
    return Route(proxy, _tls_context() if encrypted else True)


def httpx_options(url: str) -> dict[str, Any]:
    """The arguments of an httpx client or transport that talks to this address."""
    import httpx

    tls, proxy = _tls_context(), _proxy_for(url)
    proxy_tls = tls if proxy and urlsplit(proxy).scheme == "https" else None
    through = httpx.Proxy(proxy, ssl_context=proxy_tls) if proxy else None
    return {"proxy": through, "verify": tls, "trust_env": False}


def _proxy_for(url: str) -> str | None:
    parts, proxies = urlsplit(url), getproxies()
    scheme = parts.scheme if parts.scheme in proxies else "all"
    host = parts.hostname or ""
    if (
        not (proxy := proxies.get(scheme, "").strip())
        or host in _NEVER_PROXIED
        or proxy_bypass(parts.netloc.rpartition("@")[2])
        or any(_covers(entry.strip(), host) for entry in proxies.get("no", "").split(","))
    ):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        through = urlsplit(proxy)
        if through.scheme in ("http", "https") and through.hostname and through.port != 0:
            return proxy
    raise ProxySettingError(
        f"{scheme.upper()}_PROXY must be like http://host:3128. SOCKS proxies are not supported."
    )


def _covers(entry: str, host: str) -> bool:
    """The forms in NO_PROXY that the standard library passes over: networks and wildcards."""
    if entry == "*" or entry.startswith("*."):
        return host.endswith(entry[1:].lower())
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        return False


def _tls_context() -> ssl.SSLContext:
    file, folder = map(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR"))
    return _load_authorities(file, folder, ssl.SSLContext)


@lru_cache(maxsize=1)
def _load_authorities(file: str | None, _folder: str | None, _kind: type) -> ssl.SSLContext:
    """OpenSSL reads the two variables itself. They are arguments so that a change is noticed.
    So is the class, as gevent's patch replaces it, and breaks older contexts."""
    import certifi

    context = ssl.create_default_context()
    if not file:
        # Some builds of Python come with no trusted roots.
        context.load_verify_locations(certifi.where())
    return context
