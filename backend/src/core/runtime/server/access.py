"""Access control: the Host and Origin checks, and finding a request's tenant from its key."""

import contextlib
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Annotated
from urllib.parse import quote, urlsplit

from fastapi import Depends, Request, Response
from fastapi.security import HTTPBearer
from sqlalchemy import Connection

from ...config.settings import DEFAULT_TENANT
from ...db import keys
from .errors import ApiError, SignInRequired
from .registry import on_pool
from .responses import route_path
from .service import Service

_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
COOKIE = "crewyard_sign_in"
TENANT = "crewyard.tenant"
"""Where a request's scope holds its tenant, once that is known."""

# This only declares the scheme in the OpenAPI document. `identify` checks the key.
_bearer = HTTPBearer(auto_error=False, scheme_name="key", description="From: crewyard keys create")
# The chat page asks for this several times a second while an answer streams.
_RATE_WEIGHTS = {"/web/markdown": 0.05}


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost" or host.endswith(".localhost")


def _is_local(request: Request) -> bool:
    """Whether the request is from and for this machine. A local proxy's requests also come from
    loopback, so they are recognised by their headers."""
    ends = (request.scope.get("client"), request.scope.get("server"))
    direct = not any(name in request.headers for name in _SET_BY_PROXIES)
    return (
        direct
        and all(end and is_loopback(end[0]) for end in ends)
        and is_loopback(_host_of(request))
    )


def check_host(request: Request, allowed: set[str]) -> None:
    """Guard against DNS rebinding: on loopback, only known host names are served."""
    host, server = _host_of(request), request.scope.get("server")
    open_to_all = not allowed and not (server and is_loopback(server[0]))
    if not (host and (open_to_all or host in allowed or is_loopback(host) or _address(host))):
        raise ApiError(
            403,
            "forbidden_host",
            "This server does not answer to that Host. Name it in CREWYARD_ALLOWED_HOSTS.",
        )


def check_origin(request: Request, allowed: set[str]) -> None:
    """Refuse cross-site requests, apart from following a link. Another port is another site."""
    origin, site = request.headers.get("origin"), request.headers.get("sec-fetch-site")
    if site == "same-origin":
        return
    if origin is not None:
        place = origin.lower().partition("://")[2]
        permitted = place == request.headers["host"].lower() or _host_name(place) in allowed
    else:
        is_link = request.method == "GET" and request.headers.get("sec-fetch-dest") == "document"
        permitted = site in (None, "none") or is_link
    if not permitted:
        raise ApiError(403, "forbidden_origin", "Requests from another site's pages are refused.")


def host_names(text: str) -> set[str]:
    """The host names in CREWYARD_ALLOWED_HOSTS, without schemes or ports."""
    return {_host_name(part.rpartition("://")[2]) for part in text.replace(",", " ").split()} - {""}


async def identify(request: Request) -> str:
    """Find the request's tenant, and count the request against its rate limit. Keys are not cached,
    so a revoked key stops working at once."""
    if TENANT not in request.scope:
        service = _service(request)
        request.scope[TENANT] = await on_pool(service.auth_pool, lambda: _look_up(request))
        service.rate.take(request.scope[TENANT], _RATE_WEIGHTS.get(route_path(request), 1))
    return request.scope[TENANT]


async def _tenant(request: Request, _: Annotated[object, Depends(_bearer)]) -> str:
    return await identify(request)


TenantDep = Annotated[str, Depends(_tenant)]


def require_own(named: str | None, tenant_id: str) -> None:
    if named not in (None, tenant_id):
        message = f'This request is for the tenant "{tenant_id}". Another needs its own key.'
        raise ApiError(403, "forbidden_tenant", message)


def needs_key(request: Request) -> bool:
    """Whether this request needs a key. It blocks, as do `sign_in` and `sign_out`."""
    with _service(request).database.read() as connection:
        return _needs_key(connection, request)


def sign_in(request: Request, response: Response, key: str) -> bool:
    """Give the browser its cookie. False if the key is wrong or revoked."""
    database, key = _service(request).database, key.strip()
    # Read first, so that wrong keys never queue for the write lock.
    with database.read() as connection:
        if keys.tenant_of_key(connection, key) is None:
            return False
    with database.write() as connection:
        keys.end_sign_in(connection, request.cookies.get(COOKIE, ""))
        token = keys.start_sign_in(connection, key)
    if token:
        secure, age = request.scope["scheme"] == "https", keys.SIGN_IN_SECONDS
        response.set_cookie(COOKIE, token, age, path=_root(request), secure=secure, httponly=True)
    return token is not None


def sign_out(request: Request, response: Response) -> None:
    """The cookie stops working, and so does any copy of it."""
    if token := request.cookies.get(COOKIE):
        with _service(request).database.write() as connection:
            keys.end_sign_in(connection, token)
    response.delete_cookie(COOKIE, _root(request))


def _host_of(request: Request) -> str:
    host = request.headers.get("host", "")
    return "" if set(host) & set("@/\\?# ") else _host_name(host)


def _host_name(authority: str) -> str:
    with contextlib.suppress(ValueError):
        return (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    return ""


def _address(host: str) -> IPv4Address | IPv6Address | None:
    with contextlib.suppress(ValueError):
        address = ip_address(host)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _look_up(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    key, token = key.strip() if scheme.lower() == "bearer" else "", request.cookies.get(COOKIE)
    with _service(request).database.read() as connection:
        if key:
            tenant_id = keys.tenant_of_key(connection, key)
        else:
            tenant_id = token and keys.tenant_of_sign_in(connection, token)
        if tenant_id:
            return tenant_id
        # OpenAI's clients always send a key, so ignore one unless it has the form of ours.
        if not (key.startswith(keys.PREFIX) or _needs_key(connection, request)):
            return DEFAULT_TENANT
    raise SignInRequired(
        "The key is wrong, or has been revoked."
        if key
        else "Send a key, as Authorization: Bearer KEY. One is made by: crewyard keys create"
    )


def _needs_key(connection: Connection, request: Request) -> bool:
    return not _is_local(request) or keys.has_had_keys(connection)


def _root(request: Request) -> str:
    return quote(request.scope.get("root_path", "").rstrip("/")) or "/"


def _service(request: Request) -> Service:
    return request.app.state.service
