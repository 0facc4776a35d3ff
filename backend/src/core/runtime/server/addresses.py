"""Where a request comes from, and where it says that it is going."""

import contextlib
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import urlsplit

from fastapi import Request

from .refusals import Refusal

_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def is_local(request: Request) -> bool:
    """Whether the request was made on this machine, for this machine. What a proxy here passes
    on comes from loopback too, and is known by its headers."""
    ends = (request.scope.get("client"), request.scope.get("server"))
    direct = not any(name in request.headers for name in _SET_BY_PROXIES)
    return direct and all(end and is_loopback(end[0]) for end in ends) and is_loopback(_to(request))


def check_host(request: Request, allowed: set[str]) -> None:
    """Any site can point its own name at 127.0.0.1, so only known names are served there."""
    host, server = _to(request), request.scope.get("server")
    open_to_all = not allowed and not (server and is_loopback(server[0]))
    if not (host and (open_to_all or host in allowed or is_loopback(host) or _address(host))):
        raise Refusal(
            403,
            "forbidden_host",
            "This server does not answer to that Host. Name it in CREWYARD_ALLOWED_HOSTS.",
        )


def check_origin(request: Request, allowed: set[str]) -> None:
    """A link from another site may be followed, and nothing else. Another port is another site."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site == "same-origin":
        return
    if origin is not None:
        place = origin.lower().partition("://")[2]
        fine = place == request.headers["host"].lower() or _name(place) in allowed
    else:
        is_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
        fine = site in (None, "none") or is_link
    if not fine:
        raise Refusal(403, "forbidden_origin", "Requests from another site's pages are refused.")


def host_names(text: str) -> set[str]:
    """From CREWYARD_ALLOWED_HOSTS. A scheme or a port is dropped."""
    return {_name(part.rpartition("://")[2]) for part in text.replace(",", " ").split()} - {""}


def _to(request: Request) -> str:
    host = request.headers.get("host", "")
    return "" if set(host) & set("@/\\?# ") else _name(host)


def _name(authority: str) -> str:
    with contextlib.suppress(ValueError):
        return (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    return ""


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with contextlib.suppress(ValueError):
        address = ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    return None
